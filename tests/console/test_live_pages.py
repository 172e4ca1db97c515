"""Pages that keep themselves fresh, while their reader does something else."""

from playwright.sync_api import expect

from ampelopsis import Crawl
from console.drivers import Console


def test_a_poll_does_not_overtake_a_slow_form(cli, dsn, serve, screen):
    console, page, held = Console(cli), screen.page, []
    screen.open(console)
    page.route("**/do/seed", lambda route: held.append(route))
    page.get_by_label("Address of a site").fill(serve({}).url)
    page.get_by_role("button", name="Add seed").click(no_wait_after=True)
    with Crawl(dsn=dsn) as crawl:
        crawl.seed(serve({}).url)
        # One poll may be from before the seed. The next finds the welcome page gone, and the third shows that it ended.
        for _ in range(3):
            page.wait_for_event("request", lambda sent: "poll=1" in sent.url)
        held[0].continue_()
        expect(page.get_by_role("status")).to_have_text("Added 1 seed.")
        assert crawl.status().queued == 2
    console.stop()


def test_a_page_follows_a_first_seed_from_elsewhere_and_a_lost_sign_in(cli, dsn, serve, screen):
    console, page = Console(cli, "--token"), screen.page
    page.goto(console.url)
    expect(screen.heading).to_have_text("Crawl your first site")
    with Crawl(dsn=dsn) as crawl:
        crawl.seed(serve({}).url)
    expect(screen.heading).to_have_text("Ready to start")
    assert "Welcome" not in page.title()

    page.context.clear_cookies()
    expect(page.get_by_label("Token")).to_be_focused()
    page.keyboard.type(console.url.partition("=")[2] + "\n")
    expect(screen.heading).to_have_text("Ready to start")
    console.stop()
