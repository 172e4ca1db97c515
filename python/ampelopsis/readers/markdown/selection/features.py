"""What the model is told of each block. After any change here, fit the weights again."""

import re
from collections import Counter
from functools import lru_cache, reduce
from operator import or_

import numpy as np

from ampelopsis.readers.markdown.selection.layout import HEADINGS, Array, PageBlocks
from ampelopsis.readers.markdown.selection.markup import NAME_SIZE

_NAME_PART = re.compile(r"[A-Z]?[a-z]{2,}|[A-Z]{2,}|h[1-6]|\b[a-z]\b")
_DIGITS = str.maketrans("123456789", "000000000")
_OWN_TAGS = (("p",), ("li",), ("td", "th"), ("div",), ("pre",), ("dt", "dd", "summary"))
_OUTER_TAGS = ("main", "article", "nav", "header", "footer", "aside", "form", "li", "table", "blockquote", "figure")
# Words in boxes' names that tell the kind of page. Replies are content in a forum, and not under an article.
_THEMES = (
    *("comment", "forum|thread|topic|message|bbp|discussion", "reply|answer", "product|price", "review|rating"),
    *("related|recommend|similar|upsell", "faq|accordion", "card|tile|teaser", "descri|detail|spec", "filter|facet"),
    *("author|user|profile|signature", "entry|article|blog", "quote|testimonial", "modal|popup|drawer|cookie|consent"),
)
_THEME = re.compile("|".join(f"({theme})" for theme in _THEMES))
_PRICE = re.compile(r"[$€£¥₹]")


def box_names(page: PageBlocks) -> list[str]:
    return [f"{tag} {a} {b} {c} {d}"[:NAME_SIZE] for tag, (a, b, c, d) in zip(page.tags, page.names, strict=True)]


@lru_cache(maxsize=8192)
def name_terms(names: str) -> frozenset[str]:
    """The words in a tag, classes and id: `div postBody` gives body, div and post."""
    return frozenset(map(str.lower, _NAME_PART.findall(names)))


@lru_cache(maxsize=8192)
def _term_themes(term: str) -> int:
    return sum({1 << (match.lastindex or 0) for match in _THEME.finditer(term)})


@lru_cache(maxsize=8192)
def _themes(names: str) -> int:
    """A bit for each theme that the names have."""
    return reduce(or_, map(_term_themes, name_terms(names)), 0)


def theme_features(page: PageBlocks, names: list[str]) -> list[Array]:
    """For each theme: whether a block is in such a box, and how much of the page is."""
    bits, features = np.array([_themes(name) for name in names]), []
    for theme in range(1, len(_THEMES) + 1):
        depth = page.inherited(bits >> theme & 1)
        depth -= depth.min()
        features += [depth, np.full(len(depth), page.size @ (depth > 0) / page.size.sum())]
    priced = np.array([len(text) < 60 and _PRICE.search(text) is not None for text in page.texts])
    return [*features, _nearby(priced, np.ones(len(priced)), 3), np.full(len(priced), priced.mean())]


def page_features(page: PageBlocks, chrome: Array) -> list[Array]:
    """What kind of page it says it is, whether a block has the words of its description, and what else there is."""
    count, size = len(page.size), page.size
    kind = page.metas.get("og:type", "").lower()
    features = [np.full(count, word in kind) for word in ("article", "product", "website")]
    description = set(page.metas.get("description", page.metas.get("og:description", ""))[:400].lower().split())
    described = np.zeros(count)
    if description:
        for block in np.flatnonzero((size > 40) & ~chrome).tolist():
            described[block] = len(description.intersection(page.texts[block][:400].lower().split())) / len(description)
    best = int(described.argmax())
    holds_best = (page.start <= best) & (best < page.end)
    features += [described, np.full(count, described[best]), page.inherited(holds_best) / holds_best.sum()]
    # On a page with no running text, the lists of links are the content.
    free = size * ~chrome
    whole = free.sum() + 1
    shares = free @ (size > 200), page.linked @ ~chrome, free[heading_ranks(page) > 0].sum()
    features += [np.full(count, share / whole) for share in shares]
    features += [np.cumsum(free) / whole, *((page.total(free) / whole)[boxes] for boxes in _levels(page)[1:])]
    return features


def text_terms(text: str) -> list[str]:
    """A block's first words."""
    return text[:140].lower().translate(_DIGITS).split()


def plain_features(page: PageBlocks, names: list[str], title: str | None, chrome: Array) -> list[Array]:
    """All the features that need no weights."""
    return shape_features(page, title, chrome) + theme_features(page, names) + page_features(page, chrome)


def shape_features(page: PageBlocks, title: str | None, chrome: Array) -> list[Array]:
    """Length, links, tags, repetition and place."""
    size, texts, count = page.size, page.texts, len(page.texts)
    place, links = np.arange(count), page.linked / size
    rank = heading_ranks(page)
    title_words = set((title or "").lower().split())
    like_title = np.zeros(count)
    for block in np.flatnonzero(rank):
        words = set(texts[block].lower().split())
        like_title[block] = len(words & title_words) / len(words | title_words)
    top = int(np.argmax(like_title + 0.5 * (rank == 1)))
    times = Counter(texts)
    first = {text: block for block, text in reversed(list(enumerate(texts)))}
    repeat = np.array([first[text] for text in texts]) < place
    sentence = np.array([text[-1] in '.!?:。！？”"' for text in texts])
    prose = (size - page.linked) * (size > 80) * ~repeat
    before = np.cumsum(size) - size
    features = [size, links, rank, like_title, repeat, sentence, chrome, place / count, before / size.sum()]
    features += [np.array([times[text] for text in texts]), np.array([text.count(" ") for text in texts]) / size]
    features += [np.array([text.endswith(("...", "…", "…]", "...]")) for text in texts])]
    features += [place - top, before - before[top], np.cumsum(prose) / (prose.sum() + 1)]
    features += [np.cumsum(rank > 0) - (rank[:top] > 0).sum(), page.inherited(np.ones(len(page.tags)))]
    features += [np.full(count, value) for value in (count, prose.sum(), size[~chrome].sum(), links.mean())]
    features += [page.tagged(*tags)[page.box] for tags in _OWN_TAGS]
    features += [page.inherited(page.tagged(tag)) for tag in _OUTER_TAGS]
    features += [_shifted(values, by) for values in (size, links, rank) for by in (-1, 1)]
    features += [_nearby(values, size, 4) for values in (links, sentence)]
    sizes, blocks = page.total(size) + 1, page.end - page.start
    holds_top = (page.start <= top) & (top < page.end)
    box_prose = page.total(prose) / (prose.sum() + 1)
    features += [
        page.inherited(holds_top) / holds_top.sum(),
        page.inherited(box_prose > 0.5) / (box_prose > 0.5).sum().clip(1),
    ]
    shares = (sizes, sizes / blocks.clip(1), page.total(page.linked) / sizes, box_prose)
    for boxes in _levels(page)[:3]:
        features += [values[boxes] for values in shares]
    features += [holds_top[page.group], (page.total(repeat) / blocks.clip(1))[page.group]]
    return features


def score_features(
    page: PageBlocks, kinds: Array, own: Array, outer: Array, lead: Array, wording: Array
) -> list[Array]:
    """The features made of the linear scores: each block's, and their averages over its neighbours and ancestors.

    `own` and `outer` are a box's score as a block's own box, and as any box around it; `kinds` numbers their names.
    """
    size, count = page.size, len(page.size)
    inherited = page.inherited(outer)
    naming = inherited + own[page.box] + lead
    both = 1 / (1 + np.exp(-(naming + wording).clip(-30, 30)))
    mass = both * size
    features = [naming, wording, both, inherited, own[page.box], lead, outer[page.group]]
    features += [naming - np.average(naming, weights=mass), np.cumsum(mass) / mass.sum()]
    features += [np.full(count, value) for value in (mass.sum(), mass.sum() / size.sum())]
    features += [page.inherited(outer.clip(max=0)), page.inherited(outer < -0.4), page.inherited(outer > 0.3)]
    features += [_shifted(both, by) for by in (-2, -1, 1, 2)]
    features += [_nearby(values, size, reach) for values in (both, wording) for reach in (2, 10)]
    sizes = page.total(size) + 1
    share, density, words = page.total(mass) / mass.sum(), page.total(mass) / sizes, page.total(wording * size) / sizes
    for boxes in _levels(page):
        features += [share[boxes], density[boxes], words[boxes]]
    # The box that agrees best with the scores.
    fit = share * density / (share + density + 1e-9)
    best = int(fit.argmax())
    place = np.arange(count)
    features += [(place - page.start[best]).clip(max=0) + (place + 1 - page.end[best]).clip(min=0)]
    features += [np.full(count, fit[best])]
    # Blocks in boxes of the same names, such as a forum's posts, mostly stand or fall together.
    alike = np.unique(kinds[page.box] * len(kinds) + kinds[page.group], return_inverse=True)[1]
    members, alike_size = np.bincount(alike), np.bincount(alike, size)
    features += [members[alike], (alike_size / members)[alike], (np.bincount(alike, mass) / mass.sum())[alike]]
    features += [(np.bincount(alike, values) / alike_size)[alike] for values in (wording * size, page.linked)]
    features += [np.bincount(kinds)[kinds[boxes]] for boxes in _levels(page)[:2]]
    # A heading such as "Related posts" speaks for what follows it.
    heading = np.maximum.accumulate(np.where(heading_ranks(page) > 0, place, 0))
    section = np.bincount(heading, size, count) + 1
    features += [wording[heading], both[heading], place - heading, (page.linked / size)[heading], section[heading]]
    features += [(np.bincount(heading, mass, count) / section)[heading]]
    return features


def heading_ranks(page: PageBlocks) -> Array:
    """For each block: 1 for an h1, 2 for an h2 and so on, and 0 if it is no heading."""
    return np.array([int(tag[1]) if tag in HEADINGS else 0 for tag in page.tags]).take(page.box)


def numbered(names: list[str]) -> Array:
    numbers: dict[str, int] = {}
    return np.array([numbers.setdefault(name, len(numbers)) for name in names])


def _levels(page: PageBlocks) -> list[Array]:
    """For each block, four ever wider boxes around it."""
    levels = [page.group]
    for _ in range(3):
        levels.append(page.wider[levels[-1]])
    return levels


def _shifted(values: Array, by: int) -> Array:
    return values.take(np.arange(len(values)) + by, mode="clip")


def _nearby(values: Array, weights: Array, reach: int) -> Array:
    window = np.ones(2 * reach + 1)
    return np.asarray(np.convolve(values * weights, window) / np.convolve(weights, window))[reach:-reach]
