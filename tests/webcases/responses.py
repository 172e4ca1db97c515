"""HTTP as servers really send it. The right results are RFC 9110's and the Fetch standard's."""

import gzip
import zlib

import brotli

from mockweb import Stream, links, ok, raw, redirect, reply, robots
from webcases.case import Case, spaced


def relative_redirect_and_base_after_it(a, b):
    routes = {"/v1/docs": redirect("docs/#top", "308 Permanent Redirect"), "/v1/docs/": links("intro.html")}
    return Case(routes, seeds=("/v1/docs",), fetched=("/v1/docs/", "/v1/docs/intro.html"))


def redirect_to_itself_that_sets_a_cookie(a, b):
    def gate(request):
        return (
            links("/inside") if b"ok=1" in request.head else redirect("/gate", "302 Found", "Set-Cookie: ok=1; Path=/")
        )

    return Case({"/gate": gate}, seeds=("/gate",), fetched=("/inside",), outcomes={"/gate": "fetched"})


def redirect_loop(a, b):
    routes = {"/": links("/ping"), "/ping": redirect("/pong"), "/pong": redirect("/ping")}
    return Case(routes, fetched=("/ping", "/pong"), outcomes={"/ping": "failed redirect_loop"}, max_requests=25)


def redirects_obey_scope_and_robots(a, b):
    routes = {
        "/robots.txt": robots("User-agent: *\nDisallow: /private\n"),
        "/": links("/out", "/in"),
        "/out": redirect(f"{b}/landing"),
        "/in": redirect("/private/x"),
    }
    return Case(routes, fetched=("/out", "/in"), outcomes={"/private/x": "skipped robots"})


def truncated_body_is_retried(a, b):
    cut = raw("200 OK", "Content-Type: text/html", "Content-Length: 36", body=b'<a href="/a">a</a>')
    routes = {"/flaky": [cut, links("/a", "/b")], "/always": cut}
    outcomes = {"/flaky": "fetched", "/always": "failed truncated"}
    return Case(routes, seeds=tuple(routes), fetched=("/a", "/b"), outcomes=outcomes)


def content_encoding_that_names_no_coding(a, b):
    routes = {
        "/label": ok('<a href="/a">a</a>', "text/html", "Content-Encoding: UTF-8"),
        "/gzip": ok(gzip.compress(b'<a href="/b">b</a>'), "text/html", "Content-Encoding: gzip"),
    }
    return Case(routes, seeds=tuple(routes), fetched=("/a", "/b"))


def missing_or_untidy_content_type(a, b):
    routes = {
        "/none": raw("200 OK", body=b'\n<!DOCTYPE html><a href="/a">a</a>'),
        "/odd": raw("200 OK", 'content-type: Text/HTML;;Charset="UTF-8"', body=b'<a href="/b">b</a>'),
        "/binary": raw("200 OK", body=b'%PDF-1.4\n\x00\xff<a href="/no">n</a>'),
    }
    return Case(routes, seeds=tuple(routes), fetched=("/a", "/b"))


def retry_after_in_seconds(a, b):
    busy = raw("429 Too Many Requests", "Retry-After: 3", "Content-Length: 0")
    return Case({"/": [busy, links("/next")]}, fetched=("/next",), check=spaced(3, "/"))


def response_that_never_ends(a, b):
    """It is cut at the time limit, with a reason, and the crawl ends."""
    live = Stream(raw("200 OK", "Content-Type: text/html"), b"<p>tick" * 100)
    routes = {"/": links("/live", "/next"), "/live": live}
    return Case(routes, fetched=("/live", "/next"), outcomes={"/live": "failed timeout"})


def every_content_coding(a, b):
    def page(n):
        return f'<a href="/{n}">x</a>'.encode()

    bodies = {
        "br": brotli.compress(page(1)),
        "deflate": zlib.compress(page(2)),
        "Deflate": zlib.compress(page(3))[2:-4],
        "gzip, br": brotli.compress(gzip.compress(page(4))),
        "x-gzip": gzip.compress(page(5)[:5]) + gzip.compress(page(5)[5:]) + b"\n",
        "identity": page(6),
    }
    routes = {
        f"/c{n}": ok(body, "text/html", f"Content-Encoding: {name}") for n, (name, body) in enumerate(bodies.items())
    }
    return Case(routes, seeds=tuple(routes), fetched=tuple(f"/{n}" for n in range(1, 7)))


def cut_short_in_other_ways(a, b):
    html = "Content-Type: text/html"
    routes = {
        "/gzip": raw("200 OK", html, "Content-Encoding: gzip", body=gzip.compress(bytes(range(256)) * 9)[:-40]),
        "/chunks": raw("200 OK", html, "Transfer-Encoding: chunked", body=b"3\r\n<p>\r\n"),
        "/head": b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n",
    }
    return Case(routes, seeds=tuple(routes), outcomes=dict.fromkeys(routes, "failed truncated"))


def not_http_at_all(a, b):
    routes = {"/junk": b"SSH-2.0-OpenSSH\r\n", "/silent": b"", "/nowhere": reply("302 Found")}
    routes["/coding"] = ok("<p>plain", "text/html", "Content-Encoding: gzip")
    routes["/headers"] = ok("", "text/html", *[f"X-{n}: {'x' * 5000}" for n in range(100)])
    return Case(routes, seeds=tuple(routes), outcomes=dict.fromkeys(routes, "failed bad_response"))


def untidy_heads(a, b):
    routes = {
        "/early": b"HTTP/1.1 103 Early Hints\r\nContent-Type: image/png\r\n\r\n" + links("/1"),
        "/lf": b'HTTP/1.0 200\nContent-Type: text/html\n\n<a href="/2">x</a>',
        "/folded": raw("200 OK", "Content-Type: text/html;", " charset=koi8-r", body=b"<title>\xc4\xc1</title>"),
        "/twice": raw("200 OK", "Content-Type: text/plain", "Content-Type: text/html", body=b'<a href="/3">x</a>'),
        "/bytes": ok('<a href="/4">x</a>', "text/html", b"X-Name: caf\xe9", b"Set-Cookie: a=\xff\xfe"),
        "/trailer": raw(
            "200 OK",
            "Content-Type: text/html",
            "Transfer-Encoding: chunked",
            body=b"b\r\n<a href=/5>\r\n0\r\nX-Sum: 1\r\n\r\n",
        ),
    }
    return Case(routes, seeds=tuple(routes), fetched=("/1", "/2", "/3", "/4", "/5"), titles={"/folded": "да"})


def location_bytes_go_out_as_they_came(a, b):
    routes = {"/utf8": redirect("/thé x"), "/latin": redirect(b"/th\xe9")}
    return Case(routes, seeds=tuple(routes), fetched=("/th%C3%A9%20x", "/th%E9"))


def cookie_gate_by_way_of_another_url(a, b):
    def page(request):
        return links("/inside") if request.header("cookie") else redirect("/consent")

    routes = {"/page": page, "/consent": redirect("/page", "302 Found", "Set-Cookie: seen=1")}
    return Case(
        routes, seeds=("/page",), fetched=("/consent", "/inside"), outcomes={"/page": "fetched", "/consent": "fetched"}
    )


def redirects_that_never_end(a, b):
    routes = {"/": links("/n0"), "/n*": lambda request: redirect(f"/n{int(request.target[2:]) + 1}")}
    return Case(routes, optional=("/n*",), outcomes={"/n0": "failed redirect_loop"}, max_requests=25)


def redirect_into_a_loop(a, b):
    routes = {"/": links("/in"), "/in": redirect("/self"), "/self": redirect("/self")}
    return Case(
        routes, fetched=("/in", "/self"), outcomes={"/in": "failed redirect_loop", "/self": "failed redirect_loop"}
    )


def redirect_that_insists_on_a_session(a, b):
    routes = {"/shop": redirect("/shop;jsessionid=A1"), "/shop;*": links("/item")}
    return Case(routes, seeds=("/shop",), fetched=("/shop;jsessionid=A1", "/item"))


def retry_after_as_a_date_on_another_clock(a, b):
    busy = reply("503 Busy", "Date: Mon, 01 Jan 2001 00:00:00 GMT", "Retry-After: Mon, 01 Jan 2001 00:00:02 GMT")
    return Case({"/": [busy, links("/next")]}, fetched=("/next",), check=spaced(2, "/"))


def only_errors_that_may_pass_are_retried(a, b):
    routes = {"/": links("/404", "/403", "/500"), "/403": reply("403 Forbidden"), "/500": reply("500 Oops")}

    def counts(log):
        seen = [sum(request.target == target for request in log) for target in ("/404", "/403", "/500")]
        return None if seen == [1, 1, 3] else f"requests: {seen}"

    return Case(routes, fetched=("/404", "/403", "/500"), outcomes={"/500": "failed http_error"}, check=counts)


def unwanted_type_is_not_read_to_its_end(a, b):
    radio = Stream(raw("200 OK", "Content-Type: audio/mpeg"), bytes(50_000))
    return Case(
        {"/": links("/radio"), "/radio": radio},
        fetched=("/radio",),
        outcomes={"/radio": "skipped mime_type"},
        max_requests=3,
    )


def bot_challenges(a, b):
    page = '<title>Just a moment...</title><script>window._cf_chl_opt={}</script><a href="/no">x</a>'
    article = "<title>On challenges</title><script></script><p>window._cf_chl_opt" + '<a href="/">x</a>' * 9
    routes = {
        "/header": reply("403 Forbidden", "cf-mitigated: challenge"),
        "/503": reply("503 Busy", "Content-Type: text/html", body=page),
        "/200": ok(page),
        "/": ok(article),
    }
    outcomes = dict.fromkeys(routes, "failed blocked") | {"/": "fetched"}
    return Case(routes, seeds=tuple(routes), outcomes=outcomes, titles={"/200": None})


def retry_after_on_a_redirect(a, b):
    routes = {"/": redirect("/later", "302 Found", "Retry-After: 1"), "/later": ok()}
    return Case(routes, fetched=("/later",), check=spaced(1, "/", "/later"))
