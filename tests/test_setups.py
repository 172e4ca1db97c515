"""TLS, HTTP/2, logins and proxies, each against a real server."""

import select
import socket
from pathlib import Path

import h2.config
import h2.connection
import h2.events
import pytest

from ampelopsis import UsageError
from ampelopsis.config.settings import Settings
from ampelopsis.workers.download.curl.client import Client
from ampelopsis.workers.download.curl.multi import Multi
from ampelopsis.workers.download.curl.transfer import TransferRequest
from harness import column, outcomes, until
from mockweb import Server, Stream, links, ok, read_head, redirect, reply


def test_a_private_ca(serve, crawled, tls):
    site = serve({"/": links("/a"), "/a": ok()}, "127.0.0.1", tls=tls)
    assert set(outcomes(crawled(site.host, ca_file="ca.pem"), site).values()) == {"fetched"}
    assert site.targets == ["/", "/a"]


def test_bad_certificates(serve, crawled, tls):
    unknown, misnamed = serve({"/": ok()}, "127.0.0.1", tls=tls), serve({"/": ok()}, tls=tls)
    assert outcomes(crawled(unknown.url), unknown) == {"/": "failed tls"}
    assert outcomes(crawled(misnamed.url, ca_file="ca.pem"), misnamed) == {"/": "failed tls"}
    assert unknown.log == misnamed.log == []


class Http2(Server):
    def __init__(self, tls, address):
        self.tls, self.connections = tls, 0
        tls.set_alpn_protocols(["h2"])
        super().__init__(address)

    def serve(self, connection, _):
        self.connections += 1
        peer = h2.connection.H2Connection(h2.config.H2Configuration(client_side=False))
        peer.initiate_connection()
        with self.tls.wrap_socket(connection, server_side=True) as secure:
            while data := secure.recv(65536):
                for event in peer.receive_data(data):
                    if isinstance(event, h2.events.RequestReceived):
                        peer.send_headers(event.stream_id, [(":status", "200"), ("content-type", "text/html")])
                        peer.send_data(
                            event.stream_id, b"".join(b"<a href=/%d>" % n for n in range(9)), end_stream=True
                        )
                secure.sendall(peer.data_to_send())


def test_http2(serve, crawled, tls):
    server = serve(tls, "127.0.0.1", kind=Http2)
    crawl = crawled(f"https://{server.host}", ca_file="ca.pem")
    assert (crawl.status().pages, server.connections) == (10, 1)
    assert crawl.dump(f"https://{server.host}/3")[0].startswith(b"HTTP/2 200")


def test_logins_go_only_to_their_hosts_and_are_never_stored(serve, cli, watcher):
    other = serve({"/*": ok()})
    site = serve({"/robots.txt": redirect(other.url + "/r"), "/out": redirect(other.url + "/landing")})
    site.routes["/"] = lambda r: (
        links("/out") if r.header("authorization") == "Basic bWU6aHVudGVyMg==" else reply("401 Who")
    )
    Path("cookies.txt").write_text(
        f"# Netscape\n#HttpOnly_{site.host.split(':')[0]}\tFALSE\t/\tFALSE\t0\tsid\thunter3\r\n"
    )
    cli.ini(
        f"[host:{site.host}]\nbasic_auth = me:hunter2\ncookie_file = cookies.txt\nextra_header = X-Key: hunter4\n  Accept: a/b"
    )
    cli("crawl", site.url, other.url)
    assert site.targets == ["/", "/out"]
    assert [site.log[-1].header(name) for name in ("cookie", "x-key", "accept")] == ["sid=hunter3", "hunter4", "a/b"]
    assert "/landing" in other.targets
    assert not any(b"hunter" in request.head or b"Authorization" in request.head for request in other.log)
    for table in ("amp_crawl", "amp_cookie", "amp_host", "amp_fetch"):
        assert column(watcher, f"select count(*) from {table} t where t::text like '%hunter%'") == [0]
    assert "hunter" not in cli("config").stdout

    (cli.folder / "ampelopsis.ini").unlink()
    cli("seed", site.url + "/more")
    assert "logins are never stored" in cli("download", status=2).stderr
    cli("config", "--unset", "basic_auth", "--unset", "cookie_file", "--unset", "extra_header")
    cli("crawl")


def test_a_cookie_file_in_another_format_is_refused(serve, crawled):
    Path("cookies.json").write_text('[{"name": "sid"}]')
    with pytest.raises(UsageError, match=r"line 1.*Netscape"):
        crawled(serve({}).url, cookie_file="cookies.json")


class Proxy(Server):
    """HTTP, CONNECT and SOCKS5. Whatever it is asked for, it connects to one site."""

    def __init__(self, site, address):
        self.site, self.asked = site, []
        super().__init__(address)

    def serve(self, client, _):
        with socket.create_connection(self.site.host.split(":")) as upstream:
            if client.recv(1, socket.MSG_PEEK) == b"\x05":
                client.recv(257)
                client.sendall(b"\x05\x00")
                self.asked.append(client.recv(262))
                client.sendall(b"\x05\x00\x00\x01" + bytes(6))
            elif client.recv(7, socket.MSG_PEEK) == b"CONNECT":
                self.asked.append(read_head(client.makefile("rb")))
                client.sendall(b"HTTP/1.1 200 Connected\r\nContent-Type: proxy/own\r\n\r\n")
            while data := (source := select.select([client, upstream], [], [])[0][0]).recv(65536):
                (upstream if source is client else client).sendall(data)


def test_http_proxy(serve, crawled):
    site = serve({"http://vine.invalid/": links("/a"), "http://vine.invalid/a": ok()})
    proxy = serve(site, kind=Proxy)
    assert crawled("http://vine.invalid", proxy=f"http://me:pw@{proxy.host}").status().pages == 2
    assert site.log[0].header("proxy-authorization") == "Basic bWU6cHc="


def test_https_through_a_proxy(serve, crawled, tls):
    site = serve({"/": ok()}, "127.0.0.1", tls=tls)
    proxy = serve(site, "127.0.0.2", kind=Proxy)
    crawl = crawled(site.url, http_proxy_host="127.0.0.2", http_proxy_port=proxy.port, ca_file="ca.pem")
    assert column(crawl, "select content_type from pages") == ["text/html"]
    assert proxy.asked[0].startswith(f"CONNECT {site.host}".encode())


def test_socks5_proxy_resolves_the_names(serve, crawled):
    proxy = serve(serve({"/": ok()}), "127.0.0.2", kind=Proxy)
    assert crawled("http://vine.invalid", socks_proxy_host="127.0.0.2", socks_proxy_port=proxy.port).status().pages == 1
    assert b"vine.invalid" in proxy.asked[0]


def get(multi, client, url):
    responses = []
    multi.start(client, TransferRequest(url, lambda *_: 1000, None, responses.append))
    return until(lambda: multi.wait(0.1) or responses)[0]


def test_the_guard_looks_at_the_address_that_a_name_resolves_to(serve):
    site = serve({"/": ok()}, "127.0.0.1")
    # The client is told of a name that gives nothing away, and libcurl resolves localhost by itself.
    client, multi = Client(Settings(), "innocent.invalid", trusted=False), Multi([])
    response = get(multi, client, f"http://localhost:{site.port}/")
    assert (response.error.reason, site.log) == ("private_address", [])


@pytest.mark.parametrize("turns", range(4))
def test_a_request_on_a_used_handle_can_be_dropped_at_any_point(serve, turns):
    site = serve({"/": ok(), "/stall": Stream(b"HTTP/1.1 200 OK\r\n", b"")})
    client, multi = Client(Settings(), site.host, trusted=True), Multi([])

    def fetch():
        response = get(multi, client, site.url + "/")
        return response.status, response.raw, response.error

    assert fetch() == (200, b"<p>ok", None)
    multi.start(client, TransferRequest(site.url + "/stall", lambda *_: 1000, None, pytest.fail))
    for _ in range(turns):
        multi.wait(0.02)
    multi.abort()
    assert fetch() == (200, b"<p>ok", None)
