"""What the downloaders of a run know together of signing in, so that a wrong password is tried once."""

from typing import Literal, NamedTuple

from ampelopsis.db.frontier import Registration
from ampelopsis.db.session import Session


class SignInTurn(NamedTuple):
    """Whether a host may sign in now or must wait; or else how that has already ended, and for a refusal why."""

    state: Literal["go", "wait", "accepted", "unsure", "refused"]
    detail: str | None


class SignedOutHost(NamedTuple):
    id: int
    host: str
    urls: int
    detail: str


class SignIns:
    """A downloader's calls. They are rare, so each waits for its answer."""

    def __init__(self, session: Session, registration: Registration) -> None:
        self._session, self._registration = session, registration

    def begin(self, host_id: int, account: str, again: bool) -> SignInTurn:
        """Asks for the account's turn. Unless it is `again`, a host that has signed in during this run needs none."""
        self._registration.wait()
        arguments = {"worker": self._registration.id, "host_id": host_id, "account": account, "again": again}
        return self._session.records(SignInTurn, "begin_sign_in", **arguments)[0]

    def end(self, host_id: int, account: str, result: str | None, detail: str | None) -> None:
        """Gives the turn up. With no `result`, the password was not judged."""
        self._registration.wait()
        self._session.run("end_sign_in", host_id=host_id, account=account, result=result, detail=detail)

    def earlier_witness(self, host_id: int) -> str | None:
        """The URL of a stored page of this host that offered to sign out."""
        self._registration.wait()
        url: str | None = self._session.value("earlier_witness", host_id=host_id)
        return url

    def keep_witness(self, host_id: int, url_id: int) -> None:
        """Is told of such a page."""
        self._registration.wait()
        self._session.run("keep_witness", host_id=host_id, url_id=url_id)

    def is_action(self, url: str) -> bool:
        """Whether a link has marked this URL as one that signs out or destroys."""
        self._registration.wait()
        return bool(self._session.value("is_known_action", url=url))


def forget(session: Session) -> bool:
    """Forgets the last run's sign-ins, unless it is still going. Returns whether it did."""
    return bool(session.value("forget_sign_ins"))


def signed_out_hosts(session: Session) -> list[SignedOutHost]:
    """Lists the hosts that have URLs which failed as logged_out, each with why."""
    return session.records(SignedOutHost, "signed_out_hosts")
