"""What a page says without text: a tick in a table, a checked box, the gap between two labels."""

from turbohtml import Element, Text

_OUTER_TABLES = "table:not(table table)"
_ICONS = "svg,:is(i,span):is([aria-label],[title])"
_CHECKBOXES = "li > input[type=checkbox][disabled],li > p > input[type=checkbox][disabled]"
_LABELS = ":is(div,li,dt,td,summary) > span[class] + span[class]"


def spell_out(root: Element) -> None:
    icons = {
        each: name for table in root.select(_OUTER_TABLES) for each in table.select(_ICONS) if (name := _name(each))
    }
    cells = {icon.closest("td,th"): icon for icon in reversed(icons) if not icon.closest("button")}
    for cell, icon in cells.items():
        if cell is not None and _is_blank(cell):
            icon.replace_with(Text(icons[icon]))
    for box in root.select(_CHECKBOXES):
        box.replace_with(Text("☐ " if box.attr("checked") is None else "☑ "))
    for label in root.select(_LABELS):
        before = label.previous_sibling
        if isinstance(before, Element) and _are_two_words(before, label) and not label.closest("pre,code,.code"):
            label.insert(0, Text(" "))


def _name(icon: Element) -> str | None:
    title = icon.select_one("title") if icon.tag == "svg" else None
    return icon.attr("aria-label") or icon.attr("title") or (title.text if title else None)


def _is_blank(cell: Element) -> bool:
    drawn = sum(len("".join(picture.text.split())) for picture in cell.iter_elements("svg"))
    return len("".join(cell.text.split())) <= drawn


def _are_two_words(first: Element, second: Element) -> bool:
    """Whether two spans that touch are of different kinds, so that a style sheet most likely parts them."""
    joint = first.text[-2:] + second.text[:2]
    return len(joint) == 4 and joint.isalnum() and not joint.isdigit() and first.attr("class") != second.attr("class")
