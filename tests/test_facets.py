"""Faceted lists end, and no page is lost to that."""

import itertools
import os
import random
import signal
from urllib.parse import parse_qsl, quote, urlsplit

import pytest

from harness import column, finished, outcomes, until
from mockweb import ok, reply

FILTERS = [(name, name[0] + value) for name in ("color", "size", "brand", "wood") for value in "xyz"]
RARE = {FILTERS[0], FILTERS[7]}


def page(text, *hrefs):
    return ok(f"<p>{text}</p>" + "".join(f'<a href="{href}">link</a> ' for href in hrefs))


def distinct(chosen):
    return "&".join(f"{name}={value}" for name, value in sorted(chosen))


def clicked(chosen):
    return "&".join(f"{name}={value}" for name, value in chosen)


def joined(chosen):
    return "f=" + "|".join(value for _, value in chosen)


def chosen_in(target):
    values = [value for _, values in parse_qsl(urlsplit(target).query) for value in values.split("|")]
    return [each for value in values for each in FILTERS if each[1] == value]


def shop(spell, filters=FILTERS, says=lambda chosen: ""):
    """4,096 lists, 30 products on six pages, and one that only the third page of one pair of filters shows."""

    def route(request):
        query = dict(parse_qsl(urlsplit(request.target).query))
        if "id" in query or "next" in query:
            return page(f"Product {query.get('id')}")
        chosen, number = chosen_in(request.target), int(query.get("page", 1))
        products = range(30) if not chosen else random.Random(distinct(chosen)).sample(range(30), 5)
        products = [*products, *[1] * 5, 99] if set(chosen) == RARE else products
        toggled = ([*chosen, each] if each not in chosen else [c for c in chosen if c != each] for each in filters)
        hrefs = [f"/index.php?route=list&{spell(each)}" if each else "/index.php?route=list" for each in toggled]
        hrefs += [f"/index.php?route=product&id={n}" for n in products[number * 5 - 5 : number * 5]]
        if len(products) > number * 5:
            hrefs.append(f"{request.target.partition('&page')[0]}&page={number + 1}")
        back = quote(f"/index.php?{distinct(chosen)}", safe="")
        return page(f"{len(products)} results {says(chosen)}", *hrefs, f"http://login.invalid/?next={back}")

    return {"/index.php*": route}


def products(site):
    return {int(target.rpartition("=")[2]) for target in site.targets if "route=product" in target}


@pytest.mark.parametrize("spell", [distinct, clicked, joined])
def test_a_shop_ends_with_every_product(serve, crawled, spell):
    site = serve(shop(spell))
    crawl = crawled(site.url + "/index.php?route=list")
    assert products(site) == {*range(30), 99}
    assert len(site.targets) < 1500
    cut = column(crawl, "select url from urls where reason = 'trap'")
    assert min(len(chosen_in(url)) for url in cut) >= 3
    assert ("the filters f," if spell is joined else "brand, color, size, wood") in crawl.why(cut[0]).detail


def test_a_killed_crawl_ends_says_so_and_recrawls_with_no_change(serve, cli):
    site = serve(shop(clicked))
    process = cli.start("crawl", site.url + "/index.php?route=list", "--set", "parsers=2")
    until(lambda: len(site.log) > 150)
    os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    assert "of the filters brand, color, size, wood cut" in finished(cli.start("crawl", "--set", "parsers=2"))
    assert products(site) == {*range(30), 99}
    assert "0 changed, 0 new, 0 gone" in cli("recrawl").stdout
    cli("verify")


def test_what_the_user_or_the_site_names_is_not_cut(serve, crawled):
    nine = FILTERS[:9]
    seed, linked = (f"/index.php?route=list&{distinct(chosen)}" for chosen in (nine, nine[1:]))
    site = serve({"/offer": page("Our pick", linked)} | shop(distinct, nine))
    crawl = crawled(site.url + "/index.php?route=list")
    assert "skipped trap" in outcomes(crawl, site).values()
    found = outcomes(crawled(site.url + seed, site.url + "/offer"), site)
    assert found[seed] == found[linked] == "fetched"
    assert set(outcomes(crawled(cut_traps=False), site).values()) == {"fetched"}
    assert len({target for target in site.targets if "route=list" in target and "page" not in target}) == 512


def test_kept_parameters_are_no_filters(serve, crawled):
    site = serve(shop(distinct, FILTERS[:9]))
    crawl = crawled(site.url + "/index.php?route=list", keep_params="color size brand")
    assert set(outcomes(crawl, site).values()) == {"fetched"}


def steps(says, names):
    def route(request):
        taken = [name for name, _ in parse_qsl(urlsplit(request.target).query)]
        onward = ("/?" + "&".join(f"{each}=1" for each in [*taken, name]) for name in names if name not in taken)
        return page(says(taken), *onward)

    return {"/robots.txt": reply("404 Not Found"), "/*": route}


def test_reorderings_are_one_page_where_the_site_says_so(serve, crawled):
    site = serve(steps(lambda taken: " ".join(sorted(taken)), "uvwxyz"))
    crawl = crawled(site.url)
    assert len({frozenset(parse_qsl(target[2:])) for target in site.targets}) == 64
    assert len(site.targets) < 400  # Of 1,957.
    [url, *_] = column(crawl, "select url from urls where reason = 'duplicate'")
    assert "in another order" in crawl.why(url).detail


def test_an_order_that_matters_is_kept(serve, crawled):
    site = serve(steps(" then ".join, "vwxyz"))
    crawled(site.url)
    assert len(site.targets) == 326


def test_prose_under_many_parameters_is_never_cut(serve, crawled):
    words = ["".join(letters) for letters in itertools.product("klmn", repeat=3)]
    site = serve(shop(distinct, FILTERS[:9], lambda chosen: " ".join(random.Random(str(chosen)).choices(words, k=40))))
    crawl = crawled(site.url + "/index.php?route=list")
    assert set(outcomes(crawl, site).values()) == {"fetched"}


def test_a_hierarchy_has_no_filters(serve, crawled):
    def route(request):
        depth = request.target.count("=")
        name = ["board", "topic", "post", "rev", None][depth]
        return page("Nothing new", *(f"{request.target}&{name}={n}" for n in range(4) if name))

    site = serve({"/forum*": route})
    crawled(site.url + "/forum?view", learn_params=False)
    assert len(site.targets) == 341
