"""How long an answer for robots.txt is kept."""

import pytest

from ampelopsis.config.settings import Settings
from ampelopsis.model import Claim
from ampelopsis.policy.outcomes import Response
from ampelopsis.workers.download.origin_robots import KEEP_RULES, OriginRobots


def kept_for(status, later):
    first, second = OriginRobots(1, "http", "a.org", Settings()), OriginRobots(1, "http", "a.org", later)
    first.learn(Response(0, 0, 0, status), Claim(1, "http://a.org/", 0), reached=True)
    second.restore(0, 0, *first.record()[2:])
    return second.expires


@pytest.mark.parametrize(("status", "login"), [(401, {"basic_auth": "a:b"}), (407, {"proxy": "http://a:b@proxy"})])
def test_a_refused_login_is_kept_briefly_and_not_for_another(status, login):
    assert 0 < kept_for(status, Settings()) < 3600
    assert kept_for(status, Settings(**login)) < 0
    assert kept_for(404, Settings(**login)) == KEEP_RULES
