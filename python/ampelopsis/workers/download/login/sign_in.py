"""One try at signing in through the form at login_url."""

import re
from typing import Literal, NamedTuple

from ampelopsis.config.settings import Settings
from ampelopsis.model import Verdict
from ampelopsis.policy import logins, scope
from ampelopsis.policy.outcomes import Outcome, Response, decoded
from ampelopsis.readers.login.forms import LoginForm, LoginPage
from ampelopsis.web.urls import scheme_of, target_of
from ampelopsis.workers.download.login.errands import Answer, BrowserLanding, BrowserSignIn, Errand, Visit, visit

_FAILED_URL = re.compile(r"error|fail|denied|invalid|wrong|incorrect", re.IGNORECASE)


class SignInResult(NamedTuple):
    """How a try ended. After `unsure` nothing shows whether the password was right, and after `unsent` it is untried.

    With `lost`, the request that held it got no answer. With `browser`, it must be made by a worker that has one.
    """

    kind: Literal["accepted", "unsure", "refused", "unsent", "lost", "browser"]
    detail: str | None = None
    # The page that it led to offers to sign out.
    is_proven: bool = False
    may_pass: bool = False
    retry_after: float | None = None


class _StoppedError(Exception):
    def __init__(self, result: SignInResult) -> None:
        self.result = result


class SignIn:
    """Finds the form, sends it once, and judges where that leads."""

    def __init__(self, settings: Settings, has_browser: bool) -> None:
        assert settings.login_url
        self._settings, self._login_url, self._has_browser = settings, settings.login_url, has_browser
        # The page that has the form, once that is known.
        self.form_url: str | None = None

    def run(self) -> Errand[SignInResult]:
        try:
            if self._settings.render == "always":
                return (yield from self._in_browser())
            return (yield from self._with_curl())
        except _StoppedError as stopped:
            return stopped.result

    def _with_curl(self) -> Errand[SignInResult]:
        answer = yield from self._open((yield from visit(self._settings, Visit(self._login_url))))
        if (form := answer.page.form) and not form.password_field and not answer.page.offers_sign_out:
            answer = yield from self._open((yield from self._submit(answer.url, form)))  # It asks for the name first.
        page, place = answer.page, logins.place_of(answer.url)
        if page.offers_sign_out and not (page.form and page.form.password_field):
            return SignInResult("accepted", is_proven=True)
        if not (page.form and page.form.password_field and page.form.is_post):
            if self._settings.render != "never":
                return (yield from self._in_browser())
            lack = "no form with a password field that is sent by POST"
            return SignInResult("unsent", f"{place} has {lack}. If a script makes or sends it, set render = auto")
        self.form_url = answer.url
        sent = yield from self._submit(answer.url, page.form)
        if sent.outcome.may_pass:
            return _failure("lost", sent)
        if verdict := sent.outcome.verdict:
            return SignInResult("refused", f"{place} answered the form with {verdict.detail}")
        has_changed = bool(sent.outcome.location) or "set-cookie" in sent.response.headers
        return self._judge((yield from self._follow(sent)), has_changed)

    def _open(self, answer: Answer) -> Errand[Answer]:
        """The page that an answer leads to, on the way to the password's form."""
        answer = yield from self._follow(answer)
        # Some sites give their form the status 401 or 403.
        body = decoded(answer.response, self._settings.max_body_size) if answer.response.status in (401, 403) else None
        if isinstance(body, bytes) and (shown := answer._replace(outcome=Outcome("page", body=body))).page.form:
            return shown
        if answer.outcome.verdict:
            raise _StoppedError(_failure("unsent", answer))
        if target := answer.outcome.location:
            why = "which is plain HTTP" if scheme_of(target) != scheme_of(answer.url) else "and on without end"
            raise _StoppedError(SignInResult("unsent", f"login_url redirects to {logins.place_of(target)}, {why}"))
        return answer

    def _follow(self, answer: Answer) -> Errand[Answer]:
        """Follows redirects and refreshes, but not to an action, nor from https to plain HTTP."""
        for _ in range(scope.MAX_REDIRECTS):
            page = LoginPage() if answer.outcome.location else answer.page
            target = answer.outcome.location or (None if page.form else page.refresh)
            if (
                not target
                or scope.action(target)
                or (scheme_of(target), scheme_of(self._login_url)) == ("http", "https")
            ):
                break
            answer = yield from visit(self._settings, Visit(target))
        return answer

    def _submit(self, page_url: str, form: LoginForm) -> Errand[Answer]:
        settings = self._settings
        more = {
            name.strip(): value.strip() for name, _, value in (each.partition("=") for each in settings.login_fields)
        }
        post = form.filled(settings.login_user, settings.login_password or "", more)
        headers = (f"Referer: {page_url}", f"Origin: {'/'.join(page_url.split('/')[:3])}")
        source, target = page_url, form.action
        for hops in range(scope.MAX_REDIRECTS):
            if not logins.may_get_password(self._login_url, source, target):
                raise _StoppedError(_barred(target, was_sent=hops > 0))
            answer = yield from visit(settings, Visit(target, post, headers))
            if answer.response.status not in (307, 308) or not answer.outcome.location:
                break
            source, target = target, answer.outcome.location
        return answer

    def _in_browser(self) -> Errand[SignInResult]:
        if not self._has_browser:
            return SignInResult("browser")
        landing: BrowserLanding | Verdict = yield BrowserSignIn(self._settings)
        if isinstance(landing, Verdict):
            return SignInResult("lost", landing.detail, may_pass=True)
        if landing.barred:
            return _barred(landing.barred, was_sent=True)
        response = Response(0, 0, status=200, headers={"content-type": "text/html; charset=utf-8"})
        answer = Answer(landing.url, response, Outcome("page", body=landing.body, media_type="text/html"))
        if landing.submitted or answer.page.offers_sign_out:
            return self._judge(answer, has_changed=True)
        return SignInResult("unsent", f"{logins.place_of(landing.url)} shows no password field in the browser")

    def _judge(self, landing: Answer, has_changed: bool) -> SignInResult:
        """`has_changed` if the form's answer was a redirect or set a cookie. A landing page may well be a 404."""
        page, place = landing.page, logins.place_of(landing.url)
        if page.offers_sign_out:
            return SignInResult("accepted", is_proven=True)
        if page.asks_for_password:
            return SignInResult("refused", f"{place} showed the form again")
        if page.asks_for_code:
            return SignInResult("refused", f"{place} asks for a one-time code, so use cookie_file")
        if sign := logins.sign_of_logout(self._settings, *landing):
            return SignInResult("refused", f"it led to {place}, and {sign}")
        if (page.reports_error and landing.outcome.body) or _FAILED_URL.search(target_of(landing.url)):
            return SignInResult("refused", f"{place} reported an error")
        return SignInResult("accepted" if has_changed and not page.offers_sign_in else "unsure")


def _failure(kind: Literal["unsent", "lost"], answer: Answer) -> SignInResult:
    outcome = answer.outcome
    assert outcome.verdict
    detail = f"{logins.place_of(answer.url)} failed: {outcome.verdict.detail}"
    return SignInResult(kind, detail, may_pass=outcome.may_pass, retry_after=outcome.retry_after)


def _barred(target: str, was_sent: bool) -> SignInResult:
    rule = "which is outside the domain of login_url, or is plain HTTP after https"
    return SignInResult(
        "lost" if was_sent else "unsent", f"the password was to go to {logins.place_of(target)}, {rule}"
    )
