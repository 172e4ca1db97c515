"""Whether a page says that it does not exist.

Its title or its heading must say that and nothing else, and it must have little else to say. So an article about
such pages is not one.
"""

import re

from turbohtml import Element

# Characters outside menus and links.
MAX_PROSE = 600

_PHRASES = (
    r"(?:(?:the |this |that )?(?:requested )?(?:page|file|product|article|item|post|content|document|resource|url)"
    r"(?: you(?: requested| were looking for| are looking for|'re looking for))? )?"
    r"(?:(?:was )?not found|(?:could not|couldn't|cannot|can not|can't) be found)",
    r"(?:the |this |that )?page(?: you(?: were| are|'re) looking for)? "
    r"(?:does not exist|doesn't exist|no longer exists)",
    r"we (?:could not|couldn't|cannot|can't) find (?:that|this|the|your) page(?: you(?: were| are|'re) looking for)?",
    r"nothing (?:was )?found|no such page",
    r"(?:die )?(?:seite )?(?:wurde )?nicht gefunden|page (?:introuvable|non trouvée)|página no encontrada",
    r"pagina (?:non trovata|niet gevonden)|página não encontrada|nie znaleziono strony|stránka nenalezena",
    r"sidan (?:kunde inte hittas|hittades inte)|sayfa bulunamadı|страница не найдена|сторінку не знайдено",
    r"(?:お探しの)?ページ[がは]見つかりません(?:でした)?|页面(?:未找到|不存在)|找不到(?:页面|網頁|网页)",
    r"페이지를 찾을 수 없습니다",
)
_CODE = r"(?:(?:http |error |fehler |erreur |ошибка )*404(?: error)?)"
_SAYS_SO = re.compile(rf"(?:(?:oops|whoops|sorry|uh oh|error|{_CODE}) )*(?:{'|'.join(_PHRASES)}|{_CODE})(?: {_CODE})?")
_BETWEEN_PARTS = re.compile(r"\s[-–—·•»:]+\s|\|")
_PUNCTUATION = re.compile(r"[^\w']+")


def words_of(root: Element) -> str | None:
    """The title or heading in which it says so. The tree must be without scripts, and may lose its menus."""
    title, heading = root.select_one("title"), root.select_one("h1") or root.select_one("h2")
    texts = [each.text[:200] for each in (heading, title) if each is not None]
    # A title has the site's name before or after it.
    parts = [*texts, *(_BETWEEN_PARTS.split(texts[-1]) if title is not None else ())]
    said = next((part for part in parts if _says_so(part)), None)
    if said is None or (heading is not None and heading.tag == "h1" and _is_about_one(texts[0])):
        return None
    root.remove("head,nav,header,footer,aside,form,a,[hidden],[role=navigation],[role=dialog]")
    return " ".join(said.split()) if len(" ".join(root.text.split())) <= MAX_PROSE else None


def _says_so(text: str) -> bool:
    return bool(_SAYS_SO.fullmatch(_PUNCTUATION.sub(" ", text.replace("’", "'").lower()).strip()))


def _is_about_one(heading: str) -> bool:
    """A heading such as "How to mend a 404" outweighs a title that has "404" as one of its parts."""
    return "404" in heading and not _says_so(heading) and len(heading.split()) > 4
