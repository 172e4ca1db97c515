"""Writes doc/console.png: the overview of a crawl of three made-up sites, which a loopback proxy serves."""

import random
import tempfile
import time
from pathlib import Path
from urllib.parse import urlsplit

from playwright.sync_api import sync_playwright

from console.drivers import Console
from harness import ROOT, Cli, program
from mockweb import Site, ok, redirect, reply

PAGES = {"docs.example.org": 5000, "shop.example.org": 2500, "blog.example.org": 420}
SECONDS = 52


def answer(request):
    url = urlsplit(request.target)
    if not (name := url.path[1:] or "0").isdigit():
        return redirect(f"/{name[4:]}", "301 Moved Permanently") if name.startswith("old/") else reply("404 Not Found")
    number, chance = int(name), random.Random(request.target)
    targets = [f"/{n}" for n in range(3 * number + 1, min(3 * number + 4, PAGES[url.hostname]))]
    rare = {f"/old/{number + 1}": 0.02, f"/lost/{number}": 0.005, f"http://example.net/{number}": 0.03}
    targets += [target for target, share in rare.items() if chance.random() < share]
    text = " ".join(f"{chance.getrandbits(20):x}" for _ in range(400))
    return ok(f"<title>Page {number}</title><p>{text}" + "".join(f'<a href="{each}">More</a>' for each in targets))


if __name__ == "__main__":
    proxy = Site({"*": answer})
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        Path(folder, "ampelopsis.ini").write_text(f"[root]\nproxy = {proxy.url}\ndelay = 0.05\n")
        cli = Cli(folder)
        cli("seed", *(f"http://{host}/" for host in PAGES))
        console = Console(cli)
        try:
            browser = playwright.chromium.launch(executable_path=program("chromium"))
            page = browser.new_page(viewport={"width": 1280, "height": 760})
            page.goto(console.url)
            page.get_by_role("button", name="Start", exact=True).click()
            time.sleep(SECONDS)
            page.goto(console.url)
            page.screenshot(path=ROOT / "doc/console.png")
        finally:
            console.stop()
