"""Reads a page for what it says of signing in: its form, and whether it is one that only a visitor gets."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from urllib.parse import urlencode

from turbohtml import Element
from urllib3 import encode_multipart_formdata

from ampelopsis.model import Post
from ampelopsis.readers.html import text, tree
from ampelopsis.readers.html.reader import base_of
from ampelopsis.readers.login.actions import offers_sign_out
from ampelopsis.readers.login.words import SIGN_IN, any_of, words_of
from ampelopsis.web.http import refresh_target
from ampelopsis.web.urls import normalize

# A page with less text than this, beside its links, is about its form.
BRIEF = 400
_MAY_ASK = re.compile(rb"""type\s*=\s*["']?password|http-equiv\s*=\s*["']?refresh""", re.IGNORECASE)
_SIGN_IN = re.compile(rf"\b{SIGN_IN}\b")
_SIGN_UP = re.compile(any_of("register, registration, sign up, create account, registrieren, inscription"))
_USER = re.compile(r"user|login|mail|account|identifi|benutzer|usuario|^log$|^name$|^uid$", re.IGNORECASE)
_CODE = re.compile(r"one-time-code|\bt?otp|2fa|mfa", re.IGNORECASE)
_ERROR = re.compile(r"wrong|invalid|incorrect|denied|failed|\blocked|\berror\b(?!\"?: ?(?:null|false|\"\"))", re.I)


@dataclass(frozen=True)
class LoginForm:
    """A form that asks for a password, or for the user's name before that."""

    action: str
    is_post: bool
    is_multipart: bool
    encoding: str
    # What a browser would send if nothing were typed, with the first button.
    fields: list[tuple[str, str]]
    user_field: str | None
    password_field: str | None

    def filled(self, user: str | None, password: str, more: Mapping[str, str]) -> Post:
        """The request that submits it. The fields in `more` replace its own."""
        typed = {self.user_field: user, self.password_field: password}
        given = {name: value for name, value in typed.items() if name and value is not None} | dict(more)
        pairs = [(name, value) for name, value in self.fields if name not in given] + list(given.items())
        if self.is_multipart:
            body, content_type = encode_multipart_formdata(pairs)
            return Post(content_type, body)
        encoding = "utf-8" if self.encoding.lower().startswith("utf") else self.encoding
        query = urlencode(pairs, encoding=encoding, errors="xmlcharrefreplace")
        return Post("application/x-www-form-urlencoded", query.encode())


@dataclass(frozen=True)
class LoginPage:
    """What a page shows of the visitor's standing."""

    form: LoginForm | None = None
    offers_sign_out: bool = False
    offers_sign_in: bool = False
    # Its title or heading speaks of signing in, or it has little but its form.
    is_about_form: bool = False
    # Where it sends the reader, if it has little else to say.
    refresh: str | None = None
    asks_for_code: bool = False
    # It is brief, and tells of a failure.
    reports_error: bool = False

    @property
    def asks_for_password(self) -> bool:
        return bool(self.form and self.form.password_field and not self.offers_sign_out)


def may_ask_to_sign_in(body: bytes) -> bool:
    """A quick look, which spares most pages `read_login_page`."""
    return bool(_MAY_ASK.search(body))


def read_login_page(url: str, content_type: str | None, body: bytes) -> LoginPage:
    """Of a huge page it reads only the first piece."""
    encoding, markup = tree.decode(body, content_type, url)
    root = next(tree.trees(markup)).root
    assert root is not None
    base = normalize(base_of(root) or "", url, encoding) or url
    headings = words_of(" ".join(each.text[:100] for each in root.select("title,h1")[:2]))
    text.remove_unshown(root)
    forms = [found for form in root.iter_elements("form") if (found := _login_form(form, url, base, encoding))]
    tags = [each for each in root.iter_elements("meta") if (each.attr("http-equiv") or "").lower() == "refresh"]
    target = refresh_target(tags[0].attr("content") or "") if tags else None
    signs_out = offers_sign_out(root)
    labels = (words_of(each.text.strip()[:40]) for each in root.iter_elements(("a", "button")))
    signs_in = any(map(_SIGN_IN.search, labels))
    codes = (f"{each.attr('name')} {each.attr('autocomplete')}" for each in _inputs(root, "text", "tel", "number"))
    asks_for_code = any(map(_CODE.search, codes))
    root.remove("a,form:has(input[type=password i]) label,select")
    said = " ".join(" ".join(root.strings).split())
    return LoginPage(
        form=max(forms, key=lambda each: each[0])[1] if forms else None,
        offers_sign_out=signs_out,
        offers_sign_in=signs_in,
        is_about_form=len(said) < BRIEF or bool(_SIGN_IN.search(headings)),
        refresh=normalize(target, base, encoding) if target and len(said) < BRIEF else None,
        asks_for_code=asks_for_code,
        reports_error=len(said) < BRIEF and bool(_ERROR.search(said)),
    )


def _type(field: Element) -> str:
    return (field.attr("type") or ("submit" if field.tag == "button" else "text")).strip().lower()


def _inputs(within: Element, *types: str) -> list[Element]:
    """The fields that a person could fill in. One that is hidden from them is a trap for robots."""
    return [
        each
        for each in within.iter_elements("input")
        if _type(each) in types
        and each.attr("disabled") is None
        and each.attr("hidden") is None
        and not re.search(r"display\s*:\s*none", each.attr("style") or "")
    ]


def _login_form(form: Element, url: str, base: str, encoding: str) -> tuple[int, LoginForm] | None:
    """Returns how likely it is to be the form to sign in with, and the form; or None if it is for something else."""
    passwords, names = _inputs(form, "password"), _inputs(form, "text", "email", "tel")
    if len(passwords) > 1 or any(each.attr("autocomplete") == "new-password" for each in passwords if len(names) > 1):
        return None
    named = [each for each in names if _type(each) == "email" or _USER.search(each.attr("name") or "")]
    named.sort(key=lambda each: each.attr("autocomplete") != "username")
    user = next(iter(named or names), None)
    buttons = [each for each in form.iter_elements(("button", "input")) if _type(each) in ("submit", "image")]
    labelled = [each for each in buttons if _SIGN_IN.search(words_of(f"{each.text} {each.attr('value') or ''}"))]
    button = next(iter(labelled or buttons), None)
    written = (button.attr("formaction") if button is not None else None) or (form.attr("action") or "").strip()
    action = normalize(written, base, encoding) if written else url
    about = words_of(" ".join(form.attr(name) or "" for name in ("id", "name", "class", "action")))
    is_named = bool(labelled or _SIGN_IN.search(about))
    is_post = (form.attr("method") or "").strip().lower() == "post"
    is_first_step = len(names) == len(named) == 1 and is_post and (is_named or action == url)
    if not (passwords or is_first_step):
        return None
    fields = list(form.form_data())
    if button is not None and (name := button.attr("name")):
        is_image = _type(button) == "image"
        fields += [(f"{name}.x", "0"), (f"{name}.y", "0")] if is_image else [(name, button.attr("value") or "")]
    found = LoginForm(
        action or url,
        is_post and action is not None and all(each.attr("name") for each in passwords),
        (form.attr("enctype") or "").lower() == "multipart/form-data",
        "utf-8" if "utf-8" in (form.attr("accept-charset") or "").lower() else encoding,
        fields,
        None if user is None else user.attr("name"),
        (passwords[0].attr("name") or "password") if passwords else None,
    )
    return 8 * len(passwords) + 2 * is_named - 3 * bool(_SIGN_UP.search(about)) - (len(names) > 1), found
