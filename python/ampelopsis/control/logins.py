"""What a run does about logins before its first request."""

from ampelopsis.config import Config
from ampelopsis.config.settings import ROOT
from ampelopsis.db import rules, sign_ins, urls
from ampelopsis.db.session import Session
from ampelopsis.errors import UsageError


def begin_run(session: Session, config: Config) -> None:
    """Gives the login a fresh chance: hosts sign in anew, and what failed as logged_out is queued again."""
    book = rules.rulebook(session, config)
    if not book.has_logins:
        return
    for section in book.sections:
        settings = book.root if section == ROOT else book.for_host(section)
        where = f" for {section}" if section else ""
        if settings.login_url and not settings.login_password and (section or len(book.sections) == 1):
            raise UsageError(f"login_url is set{where}, and login_password is not. Set that too.")
        if settings.login_password and not any(named.get("login_url") for named in book.sections.values()):
            raise UsageError(f"login_password is set{where}, and login_url is not. Set it to the page with the form.")
    if sign_ins.forget(session) and (hosts := sign_ins.signed_out_hosts(session)):
        config.require_logins(rules.remembered(session)[1])
        urls.retry(session, [host.id for host in hosts], ["logged_out"], None)
