"""Seeding, pausing and running a crawl from the console, and what it says when sites go wrong."""

import threading

from playwright.sync_api import expect

from console.drivers import Console
from harness import until
from mockweb import links, ok, redirect, reply, tree


def site_row(screen, site):
    return screen.page.locator("#sites tr", has_text=site.host)


def test_a_mistyped_seed_is_kept_and_a_refusing_site_has_failed(cli, serve, watcher, screen):
    closed, console = serve({}), Console(cli, "--set", "parsers=1", "--set", "max_retries=0")
    closed.close()
    field = screen.page.get_by_label("Address of a site")
    screen.open(console)
    for typed, said in (("www.my shop.invalid", "has a space"), (f'{closed.url}, ftp://"x"', "not an http")):
        field.fill(typed)
        screen.press("Add seed")
        expect(screen.page.get_by_role("alert")).to_contain_text(said)
        expect(field).to_have_value(typed)
    assert watcher.status().queued == 0

    field.fill(closed.url)
    screen.press("Add seed")
    expect(field).to_have_value("")
    screen.press("Start")
    expect(screen.heading).to_have_text("Failed")
    expect(screen.page.locator("#figures")).to_contain_text("Check that the site is up, and the port.")
    expect(screen.main).not_to_contain_text("Started")
    expect(screen.main).to_contain_text("No page has been requested. Failures at robots.txt are not counted")
    expect(screen.main).not_to_contain_text("No answer")
    screen.check_fit()

    serve({"/": ok()}, closed.host.partition(":")[0], port=closed.port)
    screen.press(f"Retry {closed.host}")
    expect(screen.heading).to_have_text("Complete")
    expect(screen.page.get_by_role("status")).to_have_text("Queued 1 URL again.")


def test_each_site_that_failed_says_why(cli, serve, crawled, screen):
    def go_down(_):
        falling.close()
        return b""

    ended = threading.Event()
    sound, hanging = serve({"/": links("/missing")}), serve({"/": lambda _: ended.wait(60) and b""})
    falling = serve({"/": links("/a", "/b"), "/a": go_down, "/b": go_down})
    throttling, moved = serve({"/": reply("429 Too Many Requests")}), serve({"/": redirect(f"{serve({}).url}/new")})
    gone = serve({"/": ok()})
    crawl = crawled(
        *(site.url for site in (sound, hanging, falling, throttling, moved, gone)), timeout=2, max_retries=0
    )
    ended.set()
    gone.close()
    crawl.recrawl(gone.host)

    console = Console(cli)
    screen.open(console)
    expect(screen.heading).to_have_text("Partly failed")
    expect(screen.main).to_contain_text("5 sites could not be crawled")
    tiles = screen.page.locator(".tiles dd").all_inner_texts()
    [counts] = crawl.sql(
        "select (select count(*) from pages) as pages, count(*) filter (where state = 'failed') as failed,"
        " count(*) filter (where state = 'skipped') as skipped from urls"
    )
    assert tiles[:5] == [str(number) for number in (counts["pages"], 0, 0, counts["failed"], counts["skipped"])]
    screen.press("Sites", "link")
    for site, said in {
        hanging: "Raise timeout.",
        falling: "It stopped answering",
        gone: "Check that the site is up",
        throttling: "The site wants fewer requests.",
        moved: "redirects to another site",
    }.items():
        expect(site_row(screen, site)).to_contain_text(said)
        expect(site_row(screen, site).locator(".badge")).to_have_text("Failed")
    expect(site_row(screen, sound).locator(".badge")).to_have_count(0)
    for row in crawl.sql("select host, pages, queued, failed from hosts"):
        cells = screen.page.locator("#sites tr", has=screen.page.get_by_role("link", name=row.pop("host"), exact=True))
        assert cells.locator("td.n").all_inner_texts()[:3] == list(map(str, row.values()))


def test_a_site_that_is_down_with_urls_left_is_marked(cli, serve, screen):
    def go_down(_):
        site.close()
        return b""

    site = serve({"/": links(*(f"/{n}" for n in range(30))), "/0": go_down})
    # A second connection, made just as the site closes, might go on being answered.
    settings = ["parsers=1", "max_retries=0", "retry_delay=1h", "max_conn_per_host=1"]
    console = Console(cli, *(f"--set={each}" for each in settings))
    console.post("/do/seed", seeds=site.url)
    screen.open(console)
    screen.press("Start")
    expect(screen.heading).to_have_text("Waiting")
    expect(site_row(screen, site)).to_contain_text("Its last request failed.")
    expect(site_row(screen, site).locator(".badge")).to_have_text("Trying again")


def test_a_site_that_signed_the_crawl_out_says_so(cli, serve, crawled):
    form = ok('<form method="post"><input name="user"><input type="password" name="password"></form>')
    site = serve({"/": redirect("/login"), "/login": form})
    crawled(site.url, extra_header="Cookie: session=old")
    front = Console(cli).text("/")
    assert "Signed out" in front and "Renew the login" in front and "Complete" not in front


def test_a_long_retry_after_is_waited_out(cli, serve, watcher, screen):
    site = serve({"/": [reply("429 Too Many Requests", "Retry-After: 7200"), ok()]})
    console = Console(cli, "--set", "parsers=1")
    console.post("/do/seed", seeds=site.url)
    screen.open(console)
    screen.press("Start")
    expect(screen.heading).to_have_text("Waiting")
    until(lambda: not watcher.status().downloaders)
    [due] = watcher.sql("select next_fetch_at from hosts")
    screen.open(console)
    expect(screen.page.locator("#phase")).to_contain_text(f"Waiting until {due['next_fetch_at'].astimezone():%F %H:%M}")
    expect(site_row(screen, site)).to_contain_text("HTTP 429")
    screen.press("Stop")
    expect(screen.page.locator("#phase")).to_contain_text("Press Start")
    screen.press("Start")
    expect(screen.page.locator("#phase")).to_contain_text("goes on by itself")
    expect(screen.page.get_by_role("status")).to_contain_text("Started.")
    assert site.targets == ["/"]

    watcher.sql("update amp_url set due_at = null where state = 'queued'")  # Two hours pass.
    watcher.sql("update amp_host set next_fetch_at = now()")
    expect(screen.heading).to_have_text("Complete")
    expect(screen.page.get_by_role("status")).to_have_count(0)
    assert watcher.status().pages == 1


def test_steering_one_site_leaves_the_others_as_they_are(cli, serve, crawled, screen):
    done, held, other = (serve({"/": [ok("<p>", "text/html", 'ETag: "1"'), reply("304 Not Modified")]}) for _ in "123")
    crawl = crawled(done.url)
    crawl.seed(held.url, other.url)
    console = Console(cli)
    screen.page.on("dialog", lambda dialog: dialog.accept())
    screen.open(console, "/hosts")
    screen.press(f"Re-crawl {done.host}")
    expect(screen.page.get_by_role("status")).to_contain_text("stays stopped, since Start also fetches 2 URLs")
    screen.press(f"Pause {held.host}")
    console.post("/do/pause")
    screen.press("Overview", "link")
    expect(screen.heading).to_have_text("Paused")
    assert other.log == []

    screen.press("Resume")
    expect(screen.page.get_by_role("status")).to_contain_text("1 site keeps its own pause")
    expect(screen.page.locator("#phase")).to_contain_text("1 URL is left, on sites that you paused")
    assert (done.targets, held.log, other.targets) == (["/", "/"], [], ["/"])
    expect(screen.page.locator(".bars")).to_contain_text("Unchanged 304")
    expect(screen.page.locator(".bars")).to_contain_text("Redirect 3xx 0%", use_inner_text=True)

    crawl.pause()
    crawl.resume()
    assert crawl.sql("select from hosts where paused") == []
    crawl.pause()
    assert "Resumed every site" in console.post("/do/resume").text


def test_the_page_limit_is_told(cli, serve, crawled, screen):
    site = serve(tree(1))
    (cli.folder / "ampelopsis.ini").write_text(f"[host:{site.host}]\npage_limit = 9\n")
    crawled(site.url, page_limit=4)
    screen.open(Console(cli))
    expect(screen.heading).to_have_text("Page limit reached")
    expect(screen.main).to_contain_text("7 URLs were not fetched")
    expect(screen.main).to_contain_text(f"as under [host:{site.host}]")
    screen.press("Raise the limit", "link")
    screen.page.locator("[name=page_limit]").fill("6")
    with screen.page.expect_navigation():
        screen.page.keyboard.press("Enter")
    screen.press("Overview", "link")
    screen.press("Start")
    expect(screen.main).to_contain_text("5 URLs were not fetched")
