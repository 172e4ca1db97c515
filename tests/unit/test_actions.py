"""Links that sign out or destroy are told from links to pages."""

import pytest

from ampelopsis.config.rulebook import Rulebook
from ampelopsis.readers.login.actions import action_in_url, actions_on_page
from ampelopsis.web.http import without_cookie_values

ACTIONS = """/logout /Account/LogOff /users/sign_out /logout.php /wp-login.php?action=logout&_wpnonce=1 /?logout
/index.php?title=Special:UserLogout /index.php?route=account/logout /abmelden /d%C3%A9connexion /cerrar-sesion /#/logout
/admin/shop/product/3/delete/ /delete/3 /deleteUser?id=3 /delete_widget.php?id=3 /account/delete-account /cart/remove/7
/cart?remove_item=abc /post.php?post=1&action=trash /orders/5/cancel /?do=del&id=1 /cart/clear-cart /blog/5/delete
/blog/my-post/delete /docs/12/delete /eintrag/4/l%C3%B6schen /unsubscribe?u=1 /j_spring/logout;jsessionid=1 /signOut
/remove-widget/12 /?_method=DELETE /session/destroy /%E5%88%A0%E9%99%A4/3"""
PAGES = """/ /blog/how-to-delete-a-file /blog/why-logout-matters /blog/remove-stains /2024/05/remove-stains /trash
/products/stain-remover /docs/sql/delete /wiki/Delete /tags/logout /search?q=delete /login?next=/logout /deleted-scenes
/catalog-outlet /blog-outline /img/delete.png /help/delete-your-account /cancellation-policy /design-office /model/3
/hotel-del-mar /remove-stains-from-carpets?utm=1 /?action=edit /orders?status=cancelled /delivery /delta /silver"""


@pytest.mark.parametrize("target", ACTIONS.split())
def test_a_url_that_acts(target):
    assert action_in_url("http://a.org" + target)


@pytest.mark.parametrize("target", PAGES.split())
def test_a_url_that_only_shows(target):
    assert action_in_url("http://a.org" + target) is None


def found(markup):
    actions = actions_on_page("http://a.org/", "text/html; charset=utf-8", markup.encode())
    return {url.removeprefix("http://a.org"): by_get for url, by_get in actions.items()}


@pytest.mark.parametrize(
    "rest",
    [
        *(f">{text}" for text in ("Log out", " SIGN\nOFF ", "Logout (alice)", "Se déconnecter", "Выйти", "ログアウト")),
        *(f">{text}" for text in ("Delete", "🗑 Remove this item", "Konto löschen", "Cancel my order", "删除", "Usuń")),
        'data-confirm="Sure?">Go',
        "onclick=\"return confirm('Sure?')\">Go",
        'class="btn deletelink">Go',
        "rel=logout>Alice",
        'title="Delete">×',
        '><i class="fa fa-trash"></i>',
        '><img src="/x.png" alt="Sign out">',
    ],
)
def test_a_link_that_acts(rest):
    assert found(f"<a href=/x {rest}</a><a href=/x>again</a>") == {"/x": True}


def test_a_verb_with_any_object_counts_where_the_url_picks_a_record():
    assert found("<a href=/x?id=3>Delete Blue Widget</a><a href=/y>Remove Blue Stains</a>") == {"/x?id=3": True}


@pytest.mark.parametrize(
    "link",
    [
        "/x>How to delete a file",
        "/x?p=3>Why you should log out",
        "/x>Cancel",
        "/x>Deleted scenes",
        "/blog/delete-files>Delete files",
        "/3/remove-red-wine-stains>Remove red wine stains",
        "/docs/sql/delete>DELETE",
        '/x class="remove-underline btn-danger" rel=nofollow data-method=GET>Shop',
        '/x><i class="fa fa-trash"></i> Waste collection',
        "#>Log out",
    ],
)
def test_a_link_that_only_shows(link):
    assert found(f"<a href={link}</a>") == {}


def test_another_method_counts_unless_a_plain_link_leads_there_too():
    markup = "<a href=/1>Show</a><a href=/1 data-method=delete>Destroy</a><a href=/2 data-turbo-method=post>Go</a>"
    assert found(markup) == {"/2": False}


def test_the_guard_is_on_only_with_a_login():
    def guards(sections, origins={}):  # noqa: B006
        rules = Rulebook(sections, origins=origins)
        return [host for host in ("a.org", "b.org") if rules.guards_actions(host)]

    assert guards({"": {"extra_header": ["Accept-Language: de"]}}, {"": {"extra_header": "ini"}}) == []
    assert guards({"": {"extra_header": ["X-Key: 1"]}, "b.org": {"follow_actions": True}}) == ["a.org"]
    assert guards({}, {"b.org": {"cookie_file": "on another machine"}}) == ["b.org"]


def test_a_cookies_value_is_cut_from_a_head():
    head = "HTTP/1.1 200 OK\r\nset-cookie: a=1;\r\n\tPath=/\r\nSet-Cookie: bare\r\nServer: x=1\r\n\r\n"
    assert without_cookie_values(head) == "HTTP/1.1 200 OK\r\nset-cookie: a=\r\nSet-Cookie:\r\nServer: x=1\r\n\r\n"
