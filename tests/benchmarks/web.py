"""The sites that the benchmark crawls, served by its own nginx on loopback."""

import shutil
import subprocess
from collections import defaultdict
from itertools import pairwise
from pathlib import Path

from harness import until
from postgres import answers, free_port

DOCS = {
    "127.0.1.1": "/usr/share/doc/python3.11/html",
    "127.0.1.2": "/usr/share/doc/postgresql-doc-15/html",
    "127.0.1.3": "/usr/share/doc/debian-handbook/html",
}
# name: (hosts, depth of the ten-way tree that each one serves)
TREES = {
    "1k": (["127.0.3.3"], 3),
    "10k": (["127.0.3.4"], 4),
    "100k": (["127.0.3.5"], 5),
    "1m": (["127.0.3.6"], 6),
    "wide": ([f"127.0.2.{n}" for n in range(1, 201)], 2),
}
CHAIN = "127.0.4.1"
CHAIN_PAGES = 500
WEB = "127.0.1.9"
# The workloads that crawl it.
ON_WEB = ("web", "extract")
PACKAGES = "nginx-light wget2 python3.11-doc postgresql-doc-15 debian-handbook"


def tree_server(hosts, depth, port):
    """Page /42 links to /420 ... /429, to a menu, and across the tree to /2."""
    menu = "".join(f'<li><a href="/{n}">Section {n}</a>' for n in range(10))
    children = "".join(f'<p><a href="/${{id}}{n}">Item ${{id}}{n}</a> in stock.' for n in range(10))
    prose = "Page $id of $server_addr, with a few words to store and index. " * 12
    page = f'<!doctype html><title>Page $id</title><ul>{menu}</ul><p>{prose}<a href="/$tail">Related</a>'
    listen = "".join(f"listen {host}:{port};\n" for host in hosts)
    return f"""server {{ {listen} default_type text/html;
        location ~ "^/(?<id>\\d(?<tail>\\d{{{depth - 1}}}))$" {{ return 200 '{page}'; }}
        location ~ "^/(?<id>\\d?(?<tail>\\d{{0,{depth - 2}}}))$" {{ return 200 '{page}{children}'; }}
        location / {{ return 404; }} }}"""


class Web:
    def __init__(self, folder: Path, pages: Path | None = None):
        """`pages` is the folder that the workload `web` crawls."""
        self.port, self.pages = free_port(), pages
        self._log = folder / "access.log"
        chain = folder / "chain"
        chain.mkdir()
        for n in range(CHAIN_PAGES):
            onward = f'<a href="/{n + 1}.html">Next</a>' * (n + 1 < CHAIN_PAGES)
            (chain / f"{n or 'index'}.html").write_text(f"<!doctype html><title>Page {n}</title><p>Page {n}. {onward}")
        sites = DOCS | {CHAIN: chain, WEB: pages or folder / "none"}
        servers = [
            f"server {{ listen {host}:{self.port}; root '{root}'; autoindex on; }}" for host, root in sites.items()
        ]
        servers += [tree_server(hosts, depth, self.port) for hosts, depth in TREES.values()]
        temporary = "".join(
            f"{kind}_temp_path {folder};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        )
        (folder / "nginx.conf").write_text(f"""daemon off; master_process off; pid {folder}/nginx.pid;
            worker_rlimit_nofile 8192; events {{ worker_connections 4096; }}
            http {{ include /etc/nginx/mime.types; sendfile on; keepalive_requests 10000000; {temporary}
            log_format crawl '$msec $server_addr $status $request_uri $sent_http_content_type';
            access_log {self._log} crawl; {" ".join(servers)} }}""")
        nginx = shutil.which("nginx") or "/usr/sbin/nginx"
        self._process = subprocess.Popen([nginx, "-e", folder / "error.log", "-c", folder / "nginx.conf"])
        until(lambda: answers(self.port, CHAIN), 10)

    def close(self):
        self._process.terminate()
        self._process.wait()

    def seeds(self, workload):
        hosts = {"docs": DOCS, "chain": [CHAIN], "web": [WEB], "extract": [WEB]}.get(workload) or TREES[workload][0]
        return [f"http://{host}:{self.port}/" for host in hosts]

    def take_log(self):
        """The HTML pages served since the last call, and the gaps between requests to one host."""
        pages, times = set(), defaultdict(list)
        with self._log.open("r+") as log:
            for line in log:
                time, host, status, path, media_type = line.split()[:5]
                times[host].append(float(time))
                if status == "200" and media_type.startswith("text/html"):
                    pages.add(host + path)
            log.truncate(0)
        return pages, [later - earlier for each in times.values() for earlier, later in pairwise(each)]
