"""Tags with very many attributes."""

import pytest
from lxml import html

from ampelopsis.readers.html.attributes import MAX_ATTRIBUTES, limit_attributes
from ampelopsis.readers.markdown.page import convert

MANY = " ".join(f"a{n}='>'" for n in range(3 * MAX_ATTRIBUTES))


def test_a_crowded_tag_keeps_its_first_attributes_and_its_link():
    page = f"<p>1 < 2 <!--> <a {MANY} href=/x>one</a> <b {MANY}>two</b>".encode()
    root = html.fromstring(limit_attributes(page))
    assert [len(root.find(f".//{tag}").attrib) for tag in "ab"] == [MAX_ATTRIBUTES + 1, MAX_ATTRIBUTES]
    assert "[one](http://a.org/x) **two**" in convert("http://a.org/", None, page).markdown


@pytest.mark.parametrize("page", ["<script>a<b {}</script>", "<!-- <b {} -->", '<p title="<b {}">', "{}"])
def test_what_only_looks_like_one_is_left_alone(page):
    assert limit_attributes(markup := page.format(MANY).encode()) is markup
