"""One curl handle's requests, against a real socket."""

import pytest

from ampelopsis.config.settings import Settings
from ampelopsis.model import Post
from ampelopsis.workers.download.curl.client import Client
from ampelopsis.workers.download.curl.multi import Multi
from ampelopsis.workers.download.curl.transfer import TransferRequest
from mockweb import ok, redirect


@pytest.fixture
def site(serve):
    return serve({"/drop": b"", "/moved": redirect("/", "307 Temporary Redirect"), "/*": ok()})


@pytest.fixture
def ask(site):
    client, multi = Client(Settings(), site.host, trusted=True), Multi([])

    def ask(target, post=None):
        got = []
        multi.start(client, TransferRequest(site.url + target, lambda *_: 1000, None, got.append, post=post))
        while not got:
            multi.wait(1)
        return got[0]

    yield ask
    multi.close()
    client.close()


@pytest.mark.parametrize("body", [b"", b"a\0\xff", b"x" * 2_000_000], ids=["empty", "binary", "large"])
def test_a_post_carries_its_body_and_the_handle_goes_back_to_get(site, ask, body):
    assert [ask("/a#post-1", Post("text/x", body)).status, ask("/b").status] == [200, 200]
    seen = [(r.method, r.target, r.header("content-type"), r.header("expect"), r.body, r.connection) for r in site.log]
    assert seen == [("POST", "/a", "text/x", None, body, 0), ("GET", "/b", None, None, b"", 0)]


def test_a_post_is_not_sent_again_when_a_kept_connection_drops_nor_after_a_redirect(site, ask):
    ask("/")
    dropped = ask("/drop", Post("text/x", b"once"))
    assert (dropped.status, dropped.error.reason, dropped.may_pass) == (None, "bad_response", True)
    assert ask("/moved", Post("text/x", b"once")).status == 307
    assert site.targets == ["/", "/drop", "/moved"]
