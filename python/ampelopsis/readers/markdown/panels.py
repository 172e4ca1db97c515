"""Tabs and accordions: what a click would show, each part under its title."""

import re
from itertools import islice

from turbohtml import Element, Text

from ampelopsis.readers.markdown.inline import HEADINGS

_CONTROLS = "[aria-controls],[aria-expanded],[data-toggle],[data-bs-toggle],[role=tab],.tabs > li > a[href^='#']"
_TAB_LISTS = "[role=tablist],.tabbed-labels"
_TAB_PANELS = "[role=tabpanel],.tabbed-block,.tab-pane"
_PANEL_CLASS = re.compile(
    r"accordion|collaps|faq|spoiler|(?<![a-z])tabs?[-_]*(?:pane|content|item|body)", re.IGNORECASE
)
# What these open is no part of the text.
_POPUP = (
    "nav,[role=navigation],[role=banner],[role=menu],[role=dialog],[role=listbox],[role=combobox],[role=tooltip],"
    "[aria-haspopup]:not([aria-haspopup=false]),.modal,.dropdown,.dropdown-menu,.dropdown-toggle"
)


def open_all(root: Element) -> set[Element]:
    """Turns the titles into text, with a tab's at the top of its panel. Returns the panels that have a control."""
    controls = [each for each in root.select(_CONTROLS) if not each.closest(_POPUP)]
    by_id = {each.attr("id") or "": each for each in root.select("[id]")} if controls else {}
    panel_of = {each: panel for each in controls if (panel := _target(each, by_id)) and not panel.matches(_POPUP)}
    for tab_list in root.select(_TAB_LISTS):
        tabs = tab_list.select("[role=tab]") or tab_list.select("label")
        if tabs and not any(tab in panel_of for tab in tabs):
            panel_of.update(zip(tabs, _panels_near(tab_list, len(tabs)), strict=False))
    for control, panel in panel_of.items():
        is_tab = control.matches("[role=tab],label,[data-toggle=tab],[data-bs-toggle=tab],.tabs > li > a")
        if is_tab and not any(control.iter_elements(HEADINGS)) and control not in (panel, *panel.ancestors):
            title = " ".join(control.text.split())
            panel.insert(0, Element("p", None, [Element("strong", None, [Text(title)])]))
            control.extract()
    for button in list(root.iter_elements("button")):
        is_title = button in panel_of or button.matches("[aria-expanded],[role=tab]") or _is_named_as_panel(button)
        if is_title and not button.closest(_POPUP):
            button.tag = "span" if button.closest("p,h1,h2,h3,h4,h5,h6") else "div"
    return set(panel_of.values())


def is_panel(hidden: Element) -> bool:
    """Whether a hidden element says by its role or its class that it opens."""
    if hidden.tag in ("span", "i", "img", "button", "a"):  # The signs for open and shut.
        return False
    return (hidden.matches(_TAB_PANELS) or _is_named_as_panel(hidden)) and not hidden.closest(_POPUP)


def show(element: Element) -> None:
    for name in ("hidden", "aria-hidden", "style"):
        element.attrs.pop(name, None)


def _is_named_as_panel(element: Element) -> bool:
    parent = element.parent
    classes = f"{element.attr('class')} {parent.attr('class') if isinstance(parent, Element) else ''}"
    return _PANEL_CLASS.search(classes) is not None


def _target(control: Element, by_id: dict[str, Element]) -> Element | None:
    """What a control names, or else what follows it or its heading."""
    for name in ("aria-controls", "data-bs-target", "data-target", "href"):
        if (value := control.attr(name)) and (panel := by_id.get(value.removeprefix("#"))):
            return panel
    if control.attr("aria-expanded") is None or control.attr("role") == "tab":
        return None
    following = islice((control.closest(",".join((*HEADINGS, "dt"))) or control).next_siblings, 2)
    return next((each for each in following if isinstance(each, Element)), None)


def _panels_near(tab_list: Element, count: int) -> list[Element]:
    """The panels of tabs that name none: as many as there are tabs, side by side, soon after them."""
    for holder in (tab_list, *islice(tab_list.ancestors, 2)):
        for after in islice(holder.next_siblings, 4):
            if not isinstance(after, Element):
                continue
            if first := after if after.matches(_TAB_PANELS) else after.select_one(_TAB_PANELS):
                row = (first, *islice(first.next_siblings, 4 * count))
                panels = [each for each in row if isinstance(each, Element) and each.matches(_TAB_PANELS)]
                return panels[:count] if len(panels) >= count else []
    return []
