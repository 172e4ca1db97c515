"""The links that are read from untidy markup are those that Chromium finds."""

import html
import json
import os
import re
import subprocess

from ampelopsis.readers.html.reader import read
from harness import program
from mockweb import ok

UNTIDY = [
    b'<a href=" a b ">1</a><a href="..\\c?d\\e">2</a><a href=?\xe4&copy=1&copy>3</a><A HREF=x href=y>4',
    b'<table><a href=1><tr><td><a href=2></table><select><option>x</select><p><a href=3><div><a href="/4/%2E%2e/5">',
    b'<base href="/b/c?q"><base href=/no/><a href="">1</a><a href="#f">2</a><a href="//a.invalid:80\\x">3</a>',
    b"<!--><a href=1>--><script><!--<script></script><a href=no>--></script><a href=2><xmp><a href=no></xmp><a/href=3>",
    b'<a href="http://\xe4\xe0.invalid/{}^`\'?{|}^`\'">1</a></html><map><area href=&#x80;></map><a href="&#9731;?&#9731;">',
]
LISTING = """<body><script>
for (let n = 0; n < %d; n++) document.write(`<iframe src="/d/${n}"></iframe>`);
onload = () => document.body.textContent = JSON.stringify(Array.from(frames, f => Array.from(f.document.links, a => a.href)));
</script>"""


def test_links_agree_with_chromium(serve, tmp_path):
    content_type = "text/html; charset=windows-1251"
    site = serve(
        {"/": ok(LISTING % len(UNTIDY)), **{f"/d/{n}": ok(page, content_type) for n, page in enumerate(UNTIDY)}}
    )
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update disable-sync dump-dom"
    command = [program("chromium"), *(f"--{flag}" for flag in flags.split()), f"--user-data-dir={tmp_path}"]
    command += [
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.*",
        *["--no-sandbox"] * (os.geteuid() == 0),
        site.url,
    ]
    dom = subprocess.run(command, capture_output=True, text=True, timeout=120).stdout
    theirs = json.loads(html.unescape(re.search(r"<body>(.*)</body>", dom, re.DOTALL)[1]))
    for n, (page, hrefs) in enumerate(zip(UNTIDY, theirs, strict=True)):
        ours = read(f"{site.url}/d/{n}", {"content-type": content_type}, page, 100).links
        assert {link.url for link in ours} == {href.partition("#")[0] for href in hrefs}
