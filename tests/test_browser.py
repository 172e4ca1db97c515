"""Rendering, in real Chromium."""

import json
import os
import signal
import subprocess
from pathlib import Path

import pytest

from ampelopsis.readers.html.shells import is_shell
from harness import children, column, finished, outcomes, program, until
from mockweb import links, ok, raw, redirect, reply, robots, slowly
from pki import Certificate
from test_setups import Proxy

SHELL = ok(
    "<title>App</title><div id=app>Loading…</div><img src=/photo.png><script src=/app.js></script>".encode("cp1252"),
    "text/html; charset=windows-1252",
    "X-Real: yes",
)
APP = """setTimeout(async () => {
    const page = await (await fetch("/api" + location.pathname)).json();
    history.replaceState(null, "", location.pathname + "/view");
    app.innerHTML = `<h1>${page.name}</h1>` + page.links.map(to => `<a href="${to}">go</a>`).join("");
}, 100)"""


@pytest.fixture(autouse=True)
def _chromium():
    program("chromium")


def app(pages):
    def api(request):
        number = int(request.target.rpartition("/")[2])
        onward = [f"../{n}" for n in (2 * number + 1, 2 * number + 2) if n < pages]
        return ok(json.dumps({"name": f"Žluť {number}", "links": [*onward, "/about"]}), "application/json")

    static = ok("<h1>About</h1><p>A static page.<a href=/>Home</a><script>fetch('/ran')</script>")
    routes = {"/": links("/item/0"), "/about": static, "/item/*": SHELL, "/app.js": ok(APP, "text/javascript")}
    return routes | {"/api/*": lambda request: slowly(0.2, api(request))(request)}


def test_auto_renders_only_shells(serve, cli, watcher):
    site = serve(app(4))
    cli("crawl", "--set", "render=auto", site.url)
    rows = watcher.sql("select text, status, headers ->> 'x-real' as real from pages where rendered order by url")
    assert rows == [{"text": f"Žluť {n}\n{'go' * (3, 2, 1, 1)[n]}", "status": 200, "real": "yes"} for n in range(4)]
    assert watcher.status().pages == 6
    assert not {"/ran", "/photo.png"} & set(site.targets)
    assert watcher.verify().problems == []


def browser_of(driver):
    """The main process of the Chromium below a drive command."""
    queue = [driver.pid]
    while queue:
        pid = queue.pop(0)
        command = subprocess.run(["ps", "-o", "args=", "-ww", "-p", str(pid)], capture_output=True, text=True).stdout
        if "--remote-debugging-pipe" in command:
            return pid
        queue += children(pid)
    return None


def test_two_drivers_share_a_site_and_lose_nothing_with_their_browser(serve, cli, watcher):
    site = serve(app(24))
    cli("seed", "--set", "render=auto", "--set", "max_conn_per_host=3", "--set", "render_quiet=0.3", site.url)
    drivers = [cli.start("drive") for _ in range(2)]
    others = [cli.start("download"), cli.start("parse")]
    # A driver starts its browser for its first page.
    until(lambda: all(map(browser_of, drivers)) and watcher.status().pages > 8, 120)
    asked = len(site.log)
    until(lambda: any(request.target.startswith("/api") for request in site.log[asked:]))
    for driver in drivers:
        os.kill(browser_of(driver), signal.SIGKILL)
    for worker in drivers + others:
        finished(worker)
    assert column(watcher, "select count(*) from pages where text like 'Žluť%%'") == [24]
    assert set(column(watcher, "select count(*) from fetches where reason = 'crashed' group by url")) <= {1}
    assert watcher.verify().problems == []


def test_what_the_browser_may_do(serve, crawled):
    private, named = serve({"/*": ok()}), serve({"/*": ok("1", "text/javascript")})
    prying = f"""<script src={private.url}/script></script><script src=/bounce></script><script src=/to-named></script>
        <iframe src=/shut/frame></iframe><p id=out></p><script>
        new WebSocket("ws://{private.host}/"); window.open("/shut/popup"); document.cookie = "made=here";
        new Worker(URL.createObjectURL(new Blob(['fetch("{private.url}/worker")'])));
        out.attachShadow({{mode: "open"}}).innerHTML = "<a href=/leaving>on</a>"; fetch("/xhr")</script>"""
    routes = {
        "/robots.txt": robots("User-agent: *\nDisallow: /shut"),
        "/": ok(prying, "text/html", "Set-Cookie: given=1"),
    }
    routes |= {
        "/bounce": redirect(private.url + "/bounced"),
        "/to-named": redirect(named.url + "/script"),
        "/xhr": ok(),
    }
    site = serve(routes | {"/leaving": ok("<script>location = '/shut/page'</script>"), "/404": reply("404 No")})
    crawl = crawled(site.url, named.url + "/seed", render="always", extra_header="X-Key: secret")
    assert private.log == []
    assert not [target for target in site.targets if target.startswith("/shut")]
    assert outcomes(crawl, site) == {
        "/": "fetched",
        "/leaving": "fetched",
        "/shut/frame": "skipped robots",
        "/shut/page": "skipped robots",
    }
    requests = {request.target: request for request in site.log + named.log}
    assert (requests["/xhr"].header("x-key"), requests["/script"].header("x-key")) == ("secret", None)
    assert "given=1" in requests["/xhr"].header("cookie")
    assert "made=here" in requests["/leaving"].header("cookie")


def test_a_navigation_does_not_slip_out_as_its_tab_closes(serve, crawled):
    restless = ok("<script>setInterval(() => location = '/shut/page', 4)</script>")
    routes = {"/": links(*(f"/restless/{n}" for n in range(12))), "/restless/*": restless}
    site = serve(routes | {"/robots.txt": robots("User-agent: *\nDisallow: /shut")})
    crawl = crawled(site.url, render="always")
    assert outcomes(crawl, site)["/shut/page"] == "skipped robots"
    assert "/shut/page" not in site.targets


def test_settings_say_when_a_page_is_ready_and_a_hung_one_fails_alone(serve, crawled):
    late = "<script>setTimeout(() => document.body.insertAdjacentHTML('beforeend', '<b>late</b>'), 700)</script>x"
    endless = """<b></b><p style='height:2000px'>0<script>let n = 0; onscroll = () =>
        document.body.insertAdjacentHTML('beforeend', `<p style='height:2000px'>${++n}`)</script>"""
    site = serve({"/late": ok(late), "/endless": ok(endless), "/hung": ok("<script>for (;;);</script>")})
    settings = {"render": "always", "render_wait_for": "b", "render_scrolls": 2, "render_quiet": 0.2, "max_retries": 0}
    crawl = crawled(site.url + "/late", site.url + "/endless", **settings)
    assert column(crawl, "select text from pages order by url") == ["0\n1\n2", "xlate"]
    assert outcomes(crawled(site.url + "/hung", render_timeout=0.5), site)["/hung"] == "failed timeout"


def test_a_page_that_the_site_could_not_finish_is_tried_again(serve, crawled):
    shell = ok("<div id=app></div><script>fetch('/api').then(r => r.text()).then(t => app.textContent = t)</script>")
    busy = reply("503 Busy", body=b"Sorry")
    site = serve({"/": shell, "/api": redirect("/api/"), "/api/": [busy, ok("Good", "text/plain"), busy]})
    crawl = crawled(site.url, render="auto", render_quiet=0.2, max_retries=1, extra_header="X-Key: k")
    assert {request.header("x-key") for request in site.log} == {"k"}
    crawl.recrawl()
    assert column(crawl, "select text from pages") == ["Good"]
    assert crawl.why(site.url).detail.startswith("HTTP 503 for /api")


@pytest.mark.parametrize("login", [{}, {"extra_header": "X-Key: k"}])
def test_a_page_whose_script_broke_off_is_not_taken_for_empty(serve, crawled, login):
    script, cut = ok("document.write('Good')", "text/javascript"), raw("200 OK", "Content-Length: 99", body=b"docu")
    site = serve({"/": ok("<body><script src=/app.js></script>"), "/app.js": script})
    crawl = crawled(site.url, render="always", render_quiet=0, max_retries=0, **login)
    site.routes["/app.js"] = cut
    crawl.recrawl()
    assert column(crawl, "select text from pages") == ["Good"]
    assert crawl.why(site.url).detail.startswith("the connection failed for /app.js")


def test_a_page_that_did_without_is_stored_and_modules_know_their_address(serve, crawled):
    page = ok(f"<p>{'word ' * 120}<script>fetch('/beacon')</script><script type=module src=/lib></script>")
    routes = {"/": page, "/beacon": reply("429 Slow", "Retry-After: 3600"), "/lib": redirect("/v2/main.js")}
    routes["/v2/main.js"] = ok("import './dep.js'", "text/javascript")
    routes["/v2/dep.js"] = ok("document.body.append('loaded')", "text/javascript")
    crawl = crawled(serve(routes).url, render="always", extra_header="X-Key: k")
    assert column(crawl, "select right(text, 6) from pages") == ["loaded"]


def test_reloads_shadow_roots_and_lists_that_scroll(serve, crawled):
    gate = ok("<script>document.cookie = 'in=1'; location.reload()</script>")
    shadow = "<p id=host></p><script>host.attachShadow({mode: 'open'}).innerHTML = '<b>Shaded</b>'</script>"
    rows = """<div id=list style='height:100px; overflow:auto; scroll-behavior:smooth'><p style='height:900px'>0</div>
        <script>let n = 0; list.onscroll = () => list.insertAdjacentHTML('beforeend', `<p style='height:900px'>${++n}`)</script>"""
    site = serve({"/gate": lambda request: ok("Inside") if request.header("cookie") else gate})
    site.routes |= {"/rows": ok(rows), "/shadow": ok(shadow)}
    crawl = crawled(*(site.url + path for path in ("/gate", "/rows", "/shadow")), render="always", render_scrolls=2)
    assert column(crawl, "select text from pages order by url") == ["Inside", "0\n1\n2", "Shaded"]


def test_a_missing_browser_is_explained(serve, cli):
    assert (
        "Install one"
        in cli("crawl", "--set", "render=auto", "--set", "browser=/no/such", serve({}).url, status=2).stderr
    )


@pytest.mark.parametrize(
    ("shell", "markup"),
    [
        (True, "<div id=root></div><script src=a.js></script>"),
        (True, "<nav><a href=/>Home</a></nav><app-root>Loading...</app-root><SCRIPT type=module src=a.js></SCRIPT>"),
        (True, "<noscript>Please enable JavaScript.</noscript><h1>Shop</h1><script>go()</script>"),
        (True, "<script>document.write('<a href=/a>a</a>')</script>"),
        (True, "<a href=/>Start</a><div id=root><img src=spin.gif>Wird geladen</div><script src=a.js></script>"),
        (False, "<div id=root></div>"),
        (False, '<div id=root></div><script type="application/ld+json">{}</script>'),
        (False, "<h1>Short</h1><script src=analytics.js></script>"),
        (False, f"<div id=ad></div><p>{'word ' * 200}<script src=ads.js></script>"),
    ],
)
def test_shells(shell, markup):
    assert is_shell(markup.encode()) == shell


ROUTER = ok("""<div id=app></div><a href="#!">menu</a><a href="#top">top</a><a href="#/a">A</a><script>
    app.innerHTML = "view " + decodeURI(location.hash) + (location.hash == "#/a" ? "<a href='#!b/ž?x=1'></a>" : "");
</script>""")


def test_routes_are_pages(serve, cli, watcher):
    site = serve(
        {"/app": redirect("/app/"), "/app/": ROUTER, "/robots.txt": robots("User-agent: *\nDisallow: /*seeded")}
    )
    cli("crawl", "--set", "render=auto", "--set", "render_quiet=0", site.url + "/app#/seeded")
    texts = {row["url"].removeprefix(site.url): row["text"] for row in watcher.sql("select url, text from pages")}
    assert {url: text.partition("\n")[0] for url, text in texts.items()} == {
        "/app/": "view",
        "/app/#/seeded": "view #/seeded",
        "/app/#/a": "view #/a",
        "/app/#!b/%C5%BE?x=1": "view #!b/ž?x=1",
    }
    assert set(site.targets) == {"/app", "/app/"}
    assert watcher.why(site.url + "/app/#!b/ž?x=1").trail[-2][0] == site.url + "/app/#/a"
    assert watcher.why(site.url + "/app/#/other").state == "unseen"
    cli("export", "--format", "markdown", "-o", "out")
    assert len(list((cli.folder / "out").rglob("*~*.md"))) == 3
    cli("export", "-o", "app.warc")
    cli("import", "--set", "schema=copy", "app.warc")
    copied = column(watcher, "select url from copy.pages")
    assert sorted(copied) == sorted(site.url + path for path in texts)


def test_routes_are_dropped_where_nothing_is_rendered(serve, crawled):
    site = serve({"/": ROUTER})
    crawl = crawled(site.url + "/#/seeded")
    assert column(crawl, "select url from pages") == [crawl.why(site.url + "/#/a").url] == [site.url + "/"]


@pytest.mark.parametrize("login", [{}, {"extra_header": "X-Key: 1"}])
def test_the_browser_trusts_ca_file_and_no_more(serve, crawled, login):
    root = Certificate("root")
    Path("ca.pem").write_bytes(root.pem)
    leaves = {
        "signed": Certificate("127.0.0.1", root),
        "unsigned": Certificate("127.0.0.1", Certificate("other")),
        "misnamed": Certificate("127.0.0.9", root),
        "expired": Certificate("127.0.0.1", root, days=-1),
    }
    sites = [
        serve({"/s.js": ok(f"document.write('{name} ')", "text/javascript")}, "127.0.0.1", tls=leaf.server())
        for name, leaf in leaves.items()
    ]
    sites[0].routes["/"] = ok("<body>" + "".join(f"<script src={site.url}/s.js></script>" for site in sites))
    crawl = crawled(sites[0].url, render="always", render_quiet=0, ca_file="ca.pem", allow_private=True, **login)
    assert column(crawl, "select text from pages") == ["signed"]


def test_a_proxy_that_chromium_cannot_use_is_refused_by_name(serve, cli, watcher):
    proxy = serve(serve({"/": ok()}), kind=Proxy)
    options = "--set", f"proxy=socks5h://me:hunter2@{proxy.host}", "--set", "render=always"
    said = cli("crawl", *options, "http://vine.invalid", status=2).stderr
    assert "cannot use a SOCKS proxy with a login" in said
    assert "hunter2" not in said
    assert watcher.status().queued == 1
