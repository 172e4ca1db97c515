"""React's streamed content: it comes in hidden segments, which inline scripts move to their places."""

import re

from turbohtml import Comment, Element

# $RC and $RR name a boundary and then its segment; $RS names a segment and then its placeholder.
_CALL = re.compile(r"""\$R([CRS])\(\s*["']([^"']{1,200})["']\s*,\s*["']([^"']{1,200})["']""")


def place_segments(root: Element, scripts: list[Element]) -> None:
    """Does what those scripts would."""
    if not any(each.attr("id") for each in root.iter_elements("template")):
        return
    calls = [call for script in scripts for call in _CALL.findall(script.text)]
    by_id = {each.attr("id"): each for each in root.select("[id]")} if calls else {}
    for kind, first, second in calls:
        place, segment = by_id.pop(first, None), by_id.pop(second, None)
        if kind == "S":
            place, segment = segment, place
        if not (place and segment and place.parent) or segment in place.ancestors:
            continue
        if kind != "S":
            _remove_fallback(place)
        place.replace_with(segment)
        segment.unwrap()


def _remove_fallback(boundary: Element) -> None:
    """It reaches to the comment that ends the boundary, and may hold other boundaries."""
    depth, fallback = 0, []
    for node in boundary.next_siblings:
        if isinstance(node, Comment):
            depth += node.data.startswith("$") - (node.data == "/$")
            if depth < 0:
                break
        fallback.append(node)
    if depth < 0:
        for node in fallback:
            node.extract()
