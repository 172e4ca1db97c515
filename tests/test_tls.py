"""Servers whose TLS is incomplete, careless or broken."""

import ssl
from pathlib import Path

import pytest
from cryptography.hazmat.primitives.serialization import Encoding, pkcs7

from ampelopsis.web import tls as causes
from harness import column, outcomes
from mockweb import Server, TwoSchemeSite, links, ok, raw, redirect, reply
from pki import Certificate
from test_setups import Proxy

FORMATS = {
    "der": lambda certificate: certificate.public_bytes(Encoding.DER),
    "pem": lambda certificate: certificate.public_bytes(Encoding.PEM),
    "pkcs7": lambda certificate: pkcs7.serialize_certificates([certificate], Encoding.DER),
}


@pytest.fixture
def root():
    root = Certificate("root")
    Path("ca.pem").write_bytes(root.pem)
    return root


def published(certificate, format="der"):
    return ok(FORMATS[format](certificate.x509), "application/pkix-cert")


def detail(crawl):
    return column(crawl, "select detail from urls where is_seed")[0]


def test_missing_intermediates_are_fetched_once_and_with_no_login(serve, crawled, root):
    issuers, issuer, url = serve({}), root, None
    for format in FORMATS:
        issuer = Certificate(format, issuer, issuer_url=url)
        issuers.routes[f"/{format}"], url = published(issuer, format), f"{issuers.url}/{format}"
    issuers.routes["/moved"] = redirect(url)
    leaf = Certificate("127.0.0.1", issuer, issuer_url=issuers.url + "/moved")
    site = serve({"/": links("/a", "/b"), "/a": ok(), "/b": ok()}, "127.0.0.1", tls=leaf.server())
    crawl = crawled(site.url, ca_file="ca.pem", allow_private=True, basic_auth="me:pw", extra_header="X-Key: pw")
    assert outcomes(crawl, site) == dict.fromkeys(("/", "/a", "/b"), "fetched")
    assert issuers.targets == ["/moved", "/pkcs7", "/pem", "/der"]
    assert not any(request.header("authorization") or request.header("x-key") for request in issuers.log)


@pytest.mark.parametrize("flaw", ["unknown root", "self-signed", "no authority", "expired", "wrong name", "garbage"])
def test_a_fetched_issuer_is_not_trusted_for_being_fetched(serve, crawled, root, flaw):
    issuers, other = serve({}), Certificate("other")
    middle = {
        "unknown root": Certificate("middle", other, issuer_url=issuers.url + "/root"),
        "self-signed": other,
        "no authority": Certificate("127.0.0.9", root),
        "expired": Certificate("middle", root, days=-1),
    }.get(flaw) or Certificate("middle", root)
    issuers.routes |= {"/middle": ok() if flaw == "garbage" else published(middle), "/root": published(other)}
    leaf = Certificate("127.0.0.9" if flaw == "wrong name" else "127.0.0.1", middle, issuer_url=issuers.url + "/middle")
    site = serve({"/": ok()}, "127.0.0.1", tls=leaf.server())
    crawl = crawled(site.url, ca_file="ca.pem", allow_private=True)
    assert (outcomes(crawl, site), site.log, issuers.targets[0]) == ({"/": "failed tls"}, [], "/middle")


def test_an_issuer_s_address_passes_the_guard(serve, crawled, root):
    middle = Certificate("middle", root)
    issuers = serve({"/": published(middle)})
    site = serve({"/": ok()}, "127.0.0.1", tls=Certificate("127.0.0.1", middle, issuer_url=issuers.url).server())
    assert "private address" in detail(crawled(site.url, ca_file="ca.pem"))
    assert issuers.log == site.log == []


def test_an_issuer_is_fetched_through_the_proxy(serve, crawled, root):
    middle = Certificate("middle", root)
    context = Certificate("127.0.0.1", middle, issuer_url="http://issuer.invalid/").server()
    routes = {"/": ok(), "http://issuer.invalid/": [reply("503 Later"), published(middle)]}
    site = serve(routes, "127.0.0.1", kind=TwoSchemeSite, tls=context)
    assert crawled(site.url, ca_file="ca.pem", proxy=serve(site, kind=Proxy).host).status().pages == 1


def test_a_body_with_no_marked_end_is_kept_if_a_retry_ends_alike(serve, crawled, tls):
    def open_ended(*bodies):
        return [raw("200 OK", "Content-Type: text/html", body=body) for body in bodies]

    many = [f"/same/{n}" for n in range(12)]
    routes = {
        "/": links("/cut-once", "/cut-always", "/clock", "/short", *many),
        "/same/*": open_ended(b"<p>whole"),
        "/cut-once": open_ended(b"<p>wh", b"<p>whole"),
        "/cut-always": open_ended(*(b"<p>" + b"x" * n for n in range(9))),
        "/clock": open_ended(*(b"<p>whole<!--%d--></html>" % 10**n for n in range(9))),
        "/short": raw("200 OK", "Content-Length: 99", body=b"<p>wh"),
    }
    site = serve(routes, "127.0.0.1", tls=tls)
    crawl = crawled(site.url, ca_file="ca.pem", max_retries=3, give_up_after=2)
    failed = {path: outcome for path, outcome in outcomes(crawl, site).items() if outcome != "fetched"}
    assert failed == {"/cut-always": "failed truncated", "/short": "failed truncated"}
    assert column(crawl, "select text from pages where depth = 1") == ["whole"] * 14


class Scripted(Server):
    """Answers a ClientHello with the bytes that it is given."""

    def __init__(self, answer, address):
        self.answer = answer
        super().__init__(address)

    def serve(self, connection, _):
        connection.recv(65536)
        connection.sendall(self.answer)


def server_hello(version):
    """One with no extensions, and so with no word of secure renegotiation."""
    hello = version + bytes(33) + b"\xc0\x2f\0"
    return b"\x16" + version + (len(hello) + 4).to_bytes(2) + b"\2" + len(hello).to_bytes(3) + hello


def test_each_failure_names_its_cause(serve, crawled, root):
    def site(context):
        return serve({"/": ok()}, "127.0.0.1", tls=context)

    demanding = Certificate("127.0.0.1", root).server()
    demanding.verify_mode = ssl.CERT_REQUIRED
    servers = {
        causes.EXPIRED: site(Certificate("127.0.0.1", root, days=-1).server()),
        causes.WRONG_NAME: site(Certificate("127.0.0.9", root).server()),
        causes.UNTRUSTED: site(Certificate("127.0.0.1").server()),
        causes.INCOMPLETE: site(Certificate("127.0.0.1", Certificate("other")).server()),
        causes.CLIENT_CERTIFICATE: site(demanding),
        causes.NO_TLS: site(None),
        causes.RENEGOTIATION: serve(server_hello(b"\3\3"), kind=Scripted),
        causes.OLD_VERSION: serve(server_hello(b"\3\1"), kind=Scripted),
        causes.NO_AGREEMENT: serve(b"\x15\3\3\0\2\2\x28", kind=Scripted),
        causes.HUNG_UP: serve(b"", kind=Scripted),
    }
    crawl = crawled([f"https://{server.host}" for server in servers.values()], ca_file="ca.pem")
    found = {cause: crawl.why(f"https://{server.host}") for cause, server in servers.items()}
    assert {c: why.detail for c, why in found.items() if why.reason != "tls" or not why.detail.startswith(c)} == {}
