"""Finding the form to sign in with, and telling a page that asks for it from one that does not."""

import pytest

from ampelopsis.config.settings import Settings
from ampelopsis.policy.logins import may_get_password, sign_of_logout
from ampelopsis.policy.outcomes import Outcome, Response
from ampelopsis.readers.login.forms import read_login_page

PAIR = "<input name=u><input type=password name=p>"
PROSE = "<p>" + "Words of an article. " * 40


def form_of(markup, encoding="utf-8"):
    return read_login_page("https://a.org/in/", f"text/html; charset={encoding}", markup.encode(encoding)).form


def test_it_sends_what_a_browser_would():
    form = form_of(
        "<base href=/base/><form method=POST action='go?x=1&amp;y=2'><input type=hidden name=t value='a&amp;b'>"
        "<input name=trap style='display: none'><input name=company value=c><input type=email name=mail>"
        "<input type=PASSWORD name=pw><input type=checkbox name=stay><select name=realm><option>one</select>"
        "<button name=forgot>Forgot?</button><input type=submit name=do value='Log in'></form>",
        "windows-1252",
    )
    assert form.action == "https://a.org/base/go?x=1&y=2"
    sent = form.filled("a@b", "ü +", {"realm": "two"}).body
    assert sent == b"t=a%26b&trap=&company=c&do=Log+in&mail=a%40b&pw=%FC+%2B&realm=two"


@pytest.mark.parametrize(
    "other",
    [
        "<form action=/search><input name=q></form>",
        "<form method=post action=/news><input type=email name=mail></form>",
        f"<form method=post action=/register>{PAIR}</form>",
        f"<form method=post action=/new>{PAIR}<input type=password name=again></form>",
    ],
)
def test_it_passes_other_forms_over(other):
    assert form_of(f"{other}<form method=post>{PAIR}</form>").action == "https://a.org/in/"


def test_a_form_that_would_put_the_password_in_the_url_is_no_post():
    assert not form_of(f"<form>{PAIR}</form>").is_post


@pytest.mark.parametrize(
    ("login_url", "source", "target", "allowed"),
    [
        ("https://www.a.co.uk/", "https://www.a.co.uk/", "https://id.a.co.uk/", True),
        ("https://www.a.co.uk/", "https://www.a.co.uk/", "https://b.co.uk/", False),
        ("https://a.github.io/", "https://a.github.io/", "https://b.github.io/", False),
        ("https://a.org/", "https://b.org/", "https://b.org/", False),
        ("https://a.org/", "https://a.org/", "http://a.org/", False),
        ("http://a.org/", "https://a.org/", "http://a.org/", False),
        ("http://a.org/", "http://a.org/", "https://a.org/", True),
    ],
)
def test_where_a_password_may_go(login_url, source, target, allowed):
    assert may_get_password(login_url, source, target) is allowed


def asks(body=None, location=None, **settings):
    outcome = Outcome("page", None, body and body.encode(), "text/html", location)
    return bool(sign_of_logout(Settings(**settings), "https://a.org/orders", Response(0, 0, status=200), outcome))


def test_a_page_that_asks_to_sign_in():
    corner = f"<form action=/login>{PAIR}</form>{PROSE}"
    assert asks(f"<form>{PAIR}</form>") and asks(f"<title>Anmelden</title>{corner}")
    assert asks(corner, login_url="https://a.org/login") and not asks(corner)
    assert asks("<meta http-equiv=refresh content='0; url=/login'>")
    assert not asks(f"<a href=/logout>Bye</a><form>{PAIR}</form>")
    assert not asks(f"<form>{PAIR}<input type=password name=new></form>")


def test_a_redirect_that_asks_to_sign_in():
    for target in ("/accounts/login/?next=/", "/users/sign_in", "/wp-login.php", "/?title=Special:UserLogin"):
        assert asks(location="https://a.org" + target), target
    for target in ("/orders/", "/blog/how-to-log-in-with-ssh", "/catalog-index", "/"):
        assert not asks(location="https://a.org" + target, login_url="https://a.org/"), target
    assert asks(location="https://b.org/?back=https%3A%2F%2Fa.org%2Forders") and not asks(location="https://b.org/")
    assert asks(location="https://a.org/?timeout=1", logged_out_rx="timeout=")
