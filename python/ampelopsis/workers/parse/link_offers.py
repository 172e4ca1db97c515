"""From what a page or a sitemap points at to offers and rows of links."""

import json
from collections.abc import Sequence

from ampelopsis.config.rulebook import Rulebook
from ampelopsis.db.records.offers import Offer
from ampelopsis.db.records.parsing import LinkPart, ParseBatch, StoredFetch
from ampelopsis.model import Link, Role
from ampelopsis.policy import scope
from ampelopsis.policy.options import to_jsonb
from ampelopsis.policy.traps import PLAIN, Chain, Step, without_noise
from ampelopsis.readers.sitemaps import Sitemap
from ampelopsis.web.urls import host_of, post_fragment
from ampelopsis.workers.parse.page_parser import ParsedPage

LINKS_PER_PART = 64
# Bytes, roughly, in each of the two generations of the cache.
CACHE_BYTES = 16_000_000
_KINDS = {"link": "lL", "frame": "fF", "refresh": "rR", "canonical": "cC", "asset": "aA", "parser": "pP"}

Target = tuple[int, int, int]
"""A URL's host id, its id, and the depth at which it was offered."""


def _mark_actions(parsed: ParsedPage) -> set[str]:
    """Returns a page's actions. Those that a GET sets off get an option, so that no other way to them counts either."""
    urls = set()
    for written, by_get in parsed.actions.items():
        urls.add(url := without_noise(written) if parsed.settings.cut_traps else written)
        parsed.options[url] = to_jsonb(json.loads(parsed.options.get(url, "{}")) | ({"action": True} if by_get else {}))
    return urls


class LinkOfferer:
    """Remembers URLs that the database has taken, so that most links cost no offer. It lasts one epoch."""

    def __init__(self, rules: Rulebook) -> None:
        self._rules = rules
        self._role: Role = "probe" if rules.root.check_external else "page"
        self._recent: dict[str, Target] = {}
        self._older: dict[str, Target] = {}
        self._recent_bytes = 0
        self._pending: dict[str, Target] = {}
        self.batch = ParseBatch()

    def stored(self, host_ids: list[int], url_ids: list[int]) -> None:
        """The batch is in the database, and their offers have these ids."""
        if self._recent_bytes > CACHE_BYTES:
            self._older, self._recent, self._recent_bytes = self._recent, {}, 0
        for url, (site, place, depth) in self._pending.items():
            self._recent[url] = host_ids[site - 1], url_ids[-place - 1], depth
        self._recent_bytes += sum(map(len, self._pending)) + 200 * len(self._pending)
        self._pending, self.batch = {}, ParseBatch()

    def add_page(self, page: StoredFetch, parsed: ParsedPage) -> None:
        """Adds a page's links to the batch, and offers the targets that the database may not have."""
        settings, text, options = parsed.settings, parsed.document.text or "", parsed.options
        links: Sequence[Link] = parsed.document.links
        depth = page.depth + 1
        recent, pending = self._recent, self._pending
        chain = None
        if settings.cut_traps:
            links = self._without_noise(page, links, options)
        actions = _mark_actions(parsed) if parsed.actions else ()
        targets = []
        for link in links:
            url = link.url
            if link.kind == "asset":
                targets.append(self._asset(page, url))
                continue
            if url in options:
                targets.append(self._offer(page, url, PLAIN, "action" if url in actions else None, options[url]))
                continue
            target = recent.get(url)
            if target is None or target[2] > depth:
                target = pending.get(url) or self._recall(url)
            if target is None or target[2] > depth:
                if settings.cut_traps and chain is None:
                    chain = Chain(page.url, Step(page.streak, page.mark), page.content_hash, parsed.body, text, links)
                step = chain.step(url) if chain else PLAIN
                target = self._offer(page, url, step, "nofollow" if link.nofollow and settings.obey_nofollow else None)
            targets.append(target)

        batch = self.batch
        before = len(batch.target_ids)
        batch.target_hosts += [target[0] for target in targets]
        batch.target_ids += [target[1] for target in targets]
        for part, start in enumerate(range(0, len(links), LINKS_PER_PART)):
            some = links[start : start + LINKS_PER_PART]
            kinds = "".join([_KINDS[link.kind][link.nofollow] for link in some])
            anchors = "\n".join([link.anchor for link in some])
            first = before + start + 1
            batch.parts.append(LinkPart(page.host_id, page.url_id, part, first, first + len(some) - 1, kinds, anchors))

    def forget(self, urls: Sequence[str]) -> None:
        """The database may yet skip these URLs of this batch, so the next link to each must be offered too."""
        for url in urls:
            self._pending.pop(url, None)

    def _asset(self, page: StoredFetch, url: str) -> Target:
        """It is remembered apart from a link to the same URL, which may have been refused."""
        key, offers = f"asset {url}", self.batch.offers
        if target := self._recent.get(key) or self._pending.get(key) or self._recall(key):
            return target
        site, depth = offers.site(host_of(url)), page.depth + 1
        # Stylesheets that import each other for ever end as redirects do.
        hops = page.hops + 1 if page.role == "asset" else 0
        place = offers.add(Offer(url, site, depth, None, "asset", page.host_id, page.url_id, hops=hops, needed=True))
        self._pending[key] = site, -place, depth
        return site, -place, depth

    def _recall(self, url: str) -> Target | None:
        if target := self._older.get(url):
            self._recent[url] = target
            self._recent_bytes += len(url) + 200
        return target

    def _without_noise(self, page: StoredFetch, links: Sequence[Link], options: dict[str, str]) -> Sequence[Link]:
        """A link leads to the clean URL. The one as written is recorded as its duplicate. A POST goes as written."""
        noisy = [
            (link, clean)
            for link in links
            if (clean := without_noise(link.url)) != link.url and link.kind != "asset" and not post_fragment(link.url)
        ]
        if not noisy:
            return links
        for link, clean in noisy:
            self._offer(page, link.url, PLAIN, "duplicate")
            if link.url in options:
                options[clean] = options[link.url]
            link.url = clean
        return list({(link.kind, link.url): link for link in reversed(links)}.values())[::-1]

    def _offer(
        self, page: StoredFetch, url: str, step: Step, route_reason: str | None, options: str | None = None
    ) -> Target:
        """`route_reason` refuses this way to the URL; another link to it may still count."""
        host, depth, offers = host_of(url), page.depth + 1, self.batch.offers
        settings = self._rules.for_host(host)
        route_reason = route_reason or ("trap" if step.cut else None)
        # Whether an off-site URL is a probe is the database's call, and the downloader judges it again.
        role = "page" if options and post_fragment(url) else self._role
        probing = role == "probe" and host != host_of(page.url)
        refusal = scope.refusal(settings, url, depth, "probe" if probing else "page")
        if not refusal and self._rules.has_logins and self._rules.guards_actions(host) and not post_fragment(url):
            refusal = scope.action(url)
        reason = route_reason or (refusal.reason if refusal else None)
        site = offers.site(host)
        offer = Offer(
            url,
            site,
            depth,
            reason,
            role,
            page.host_id,
            page.url_id,
            streak=step.streak,
            mark=step.mark,
            options=options,
        )
        target = site, -offers.add(offer), depth
        if not route_reason:
            self._pending[url] = target
        return target

    def add_sitemap(self, source: StoredFetch, sitemap: Sitemap) -> None:
        """Offers the pages and the further sitemaps that a sitemap lists."""
        offers = self.batch.offers
        origin = source.host_id, source.url_id
        for url in sitemap.pages:
            settings = self._rules.for_host(host := host_of(url))
            lastmod = settings.revisit_after and sitemap.lastmods.get(url)
            options = to_jsonb({"lastmod": lastmod}) if lastmod else None
            url = without_noise(url) if settings.cut_traps else url
            refusal = scope.refusal(settings, url, 1)
            offers.add(
                Offer(
                    url,
                    offers.site(host),
                    1,
                    refusal.reason if refusal else None,
                    "page",
                    *origin,
                    in_sitemap=True,
                    options=options,
                )
            )
        reason = "trap" if source.hops >= scope.MAX_SITEMAP_NESTING else None
        for url in sitemap.sitemaps:
            offers.add(Offer(url, offers.site(host_of(url)), 0, reason, "sitemap", *origin, hops=source.hops + 1))
        # A feed's pages follow each other and do not nest. They end with the first that is empty.
        reason = "trap" if source.streak >= scope.MAX_FEED_PAGES else None
        for url in sitemap.next_pages if sitemap.pages else ():
            offers.add(Offer(url, offers.site(host_of(url)), 0, reason, "sitemap", *origin, streak=source.streak + 1))
