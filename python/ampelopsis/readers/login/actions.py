"""Tells an action, a link that signs out or destroys, from a link to a page. It is a guard, and no guarantee."""

import re
from functools import lru_cache
from urllib.parse import parse_qsl, unquote, urlsplit

from turbohtml import Element

from ampelopsis.readers.html import tree
from ampelopsis.readers.html.reader import base_of
from ampelopsis.readers.login.words import DESTROY, END, FILLER, LEAVE, SIGN_OUT, THING, any_of, words_of
from ampelopsis.web.urls import normalize, route_of

_OBJECT = rf"(?:{THING}s?|{FILLER}|\d+)"
_SIGNS_OUT = re.compile(rf"(?:\w+ )?{SIGN_OUT}(?: \w+)?|(?:{_OBJECT} )*{SIGN_OUT}(?: {_OBJECT})*|{LEAVE}")
_SAYS_SIGN_OUT = re.compile(rf"(?:\w+ )?{SIGN_OUT}|{SIGN_OUT} (?:of |from |as )?\w+(?: \w+){{0,2}}|{LEAVE}")
_DESTROYS = re.compile(
    rf"(?:{_OBJECT} ?){{0,3}}{DESTROY}(?: ?{_OBJECT}){{0,4}}|{END}(?: {FILLER})* ?{THING}s?(?: {_OBJECT})*"
    rf"|{THING} ?{END}|move to (?:the )?(?:trash|bin)"
)
# A verb with any object. So could an article be named, and it counts only where the URL picks a record.
_MAY_DESTROY = re.compile(rf"{DESTROY}(?: \w+){{1,4}}|(?:\w+ ){{1,2}}{DESTROY}")
_ENDS = re.compile(END)
_IS_NAMED = re.compile(rf"\b(?:{SIGN_OUT}|{DESTROY}|trash)\b")
_PROSE = re.compile(any_of("how, why, what, when, about, guide, tips, vs, wie, comment on, cómo") + r"\b")
_SCRIPT = re.compile(r"\.(?:php\d?|aspx?|ashx|jspa?|do|action|cgi|pl|cfm)$", re.IGNORECASE)
_SUFFIX = re.compile(r"(?:\.(?:html?|json|xml))?(?:;.*)?$", re.IGNORECASE)
_ID = re.compile(r"\d+|[0-9a-f-]{16,}", re.IGNORECASE)
_STATIC = re.compile(r"\.(?:png|gif|jpe?g|svg|webp|ico|css|js|pdf)$", re.IGNORECASE)
# Under the first kind of folder all names are topics, and under the second the next one is.
_MANUALS = {"docs", "documentation", "help", "manual", "reference", "faq", "kb", "guide", "guides", "tutorials"}
_TOPICS = {"wiki", "blog", "tag", "tags", "category", "topic", "topics", "glossary"}
_COMMAND_KEY = re.compile(r"(?:\w+ )?(?:action|act|a|do|op|cmd|command|task|mode|method|func|fn|event|route|r|aktion)")
_PAGE_KEYS = ("page", "p", "view", "title", "controller", "module", "option")
_CONFIRM = ("data-confirm", "data-turbo-confirm", "hx-confirm", "wire:confirm", "data-confirm-message")
_METHOD = ("data-method", "data-turbo-method", "method")
_NAMES = ("class", "id", "rel", "data-action", "data-testid")


def action_in_url(url: str) -> str | None:
    """The part of a URL by which it signs out or destroys, if there is one."""
    parts = urlsplit(url)
    path, _, route_query = f"{parts.path}/{parts.fragment.lstrip('!')}".partition("?")
    fields = parse_qsl(f"{parts.query}&{route_query}", keep_blank_values=True)
    for key, value in fields:
        if _is_command_field(key, value):
            return f"{key}={value}"[:100].rstrip("=")
    segments = [unquote(each) for each in path.split("/") if each]
    if segments and _STATIC.search(segments[-1]):
        return None
    picks_record = bool(fields) or any(map(_ID.fullmatch, segments))
    is_topic = False
    for before, segment in zip(["", *segments], segments, strict=False):
        is_topic |= before.lower() in _MANUALS
        if (is_topic or before.lower() in _TOPICS) and not picks_record:
            continue
        name = _words(_SUFFIX.sub("", _SCRIPT.sub("", segment), 1))
        # In a dated article's URL, a number comes before the name.
        has_record = bool(fields or _SCRIPT.search(segment)) or bool(_ID.fullmatch(segments[-1]))
        if _is_command(name) or (has_record and name.count(" ") < 2 and _MAY_DESTROY.fullmatch(name)):
            return segment[:100]
        if _ID.fullmatch(before) and _ENDS.fullmatch(name):
            return segment
    return None


_words = lru_cache(maxsize=10_000)(words_of)


@lru_cache(maxsize=10_000)
def _is_command(name: str) -> bool:
    return bool(_SIGNS_OUT.fullmatch(name) or _DESTROYS.fullmatch(name)) and not _PROSE.match(name)


def _is_command_field(key: str, value: str) -> bool:
    name = _words(key)
    if _is_command(name):
        return True
    if _COMMAND_KEY.fullmatch(name):
        return bool(_IS_NAMED.search(_words(value)) or _ENDS.fullmatch(_words(value)) or _is_command(_words(value)))
    return name in _PAGE_KEYS and _is_command(_words(re.split(r"[/:.]", value)[-1]))


def actions_on_page(url: str, content_type: str | None, body: bytes) -> dict[str, bool]:
    """The URLs that a page links to as actions, by text or markup, and for each whether a GET may be what acts.

    It is not if a script sends another method, as to the very URL that shows a record. A plain link overrules those.
    """
    encoding, markup = tree.decode(body, content_type, url)
    found: dict[str, bool] = {}
    plain: set[str] = set()
    base = None
    for piece in tree.trees(markup):
        base = base or normalize(base_of(piece) or "", url, encoding) or url
        for link in piece.iter_elements(("a", "area")):
            href = (link.attr("href") or "").strip()
            if not href or (href[0] == "#" and not route_of(href)) or not (target := normalize(href, base, encoding)):
                continue
            target += route_of(href)
            if _has_other_method(link):
                found.setdefault(target, False)
            elif _acts(link, target):
                found[target] = True
            else:
                plain.add(target)
    return {target: by_get for target, by_get in found.items() if by_get or target not in plain}


def offers_sign_out(root: Element) -> bool:
    """Whether a page has a link, a button or a form to sign out with, as pages do for those who are signed in."""
    for element in root.iter_elements(("a", "button", "form")):
        place = (element.attr("href") or element.attr("action") or "").partition("?")[0].rstrip("/")
        names = [place.rpartition("/")[2].partition(".")[0], "" if element.tag == "form" else element.text]
        if any(re.fullmatch(SIGN_OUT, _words(name.strip()[:100])) for name in names) and not element.closest(
            "template"
        ):
            return True
    return False


def _has_other_method(link: Element) -> bool:
    if any((link.attr(name) or "get").strip().lower() != "get" for name in _METHOD):
        return True
    return any(link.attr(f"hx-{method}") is not None for method in ("delete", "post", "put", "patch"))


def _acts(link: Element, target: str) -> bool:
    if any(link.attr(name) is not None for name in _CONFIRM) or "confirm(" in (link.attr("onclick") or ""):
        return True
    inner = [each for each in link.iter_elements(("i", "span", "img", "svg", "use")) if each is not link][:5]
    text = _words(" ".join(link.strings).strip()[:200])
    labels = [each.attr(name) for each in (link, *inner) for name in ("title", "aria-label", "alt")]
    if any(_says_action(label, target) for label in (text, *(_words(each) for each in labels if each)) if label):
        return True
    # An icon speaks for a link only where no text does.
    names = [link.attr(name) for name in _NAMES]
    names += [] if text else [each.attr(name) for each in inner for name in ("class", "src", "href", "xlink:href")]
    return any(_names_action(token, bool(text)) for name in names if name for token in name.split()[:50])


def _says_action(label: str, target: str) -> bool:
    if _PROSE.match(label):
        return False
    parts = urlsplit(target)
    segments = [each for each in parts.path.split("/") if each]
    if not parts.query and not any(map(_ID.fullmatch, segments[-2:])):
        # An article's title is also in its URL, which is then judged alone.
        if segments and label in _words(unquote(segments[-1])):
            return False
        return bool(_SAYS_SIGN_OUT.fullmatch(label) or _DESTROYS.fullmatch(label))
    is_title = label.count(" ") > 0 and label in _words(unquote(parts.path[-200:]))
    is_search = not _DESTROYS.fullmatch(label) and label in _words(unquote(parts.query[-200:]))
    says = _SAYS_SIGN_OUT.fullmatch(label) or _DESTROYS.fullmatch(label) or _MAY_DESTROY.fullmatch(label)
    return bool(says) and not (is_title or is_search)


@lru_cache(maxsize=10_000)
def _names_action(token: str, has_text: bool) -> bool:
    """Whether a class or the like is that of an action: deletelink or js-logout, and not remove-underline."""
    name = _words(token.rpartition("/")[2])
    if not has_text:
        return bool(_IS_NAMED.search(name)) or _names_action(token, True)
    name = re.sub(r"^(?:js|is|btn|icon|submit|nav|menu|header) ?", "", name)
    return bool(re.search(rf"\b{SIGN_OUT}(?:link|btn|button)?\b", name) or _DESTROYS.fullmatch(name))
