"""When a host may be asked next."""

import pytest

from ampelopsis.config.settings import Settings
from ampelopsis.model import Verdict
from ampelopsis.policy.politeness import Pace, retry_wait


def answer(pace, now, took, times):
    for _ in range(times):
        now = max(now, pace.next_start)
        pace.sent(now)
        pace.answered(now, now := now + took)
    return now


def test_a_host_that_slows_down_is_given_room_until_it_recovers():
    pace = Pace(Settings(), 0.0)
    now = answer(pace, 0.0, 0.1, 10)
    assert pace.delay == 0.25
    now = answer(pace, now, 3.0, 10)
    assert pace.delay > 2 and pace.next_start > now + 1
    answer(pace, now, 0.1, 30)
    assert pace.delay == 0.25


def test_a_host_that_was_always_slow_is_not_backed_off():
    pace = Pace(Settings(), 0.0)
    answer(pace, 0.0, 3.0, 30)
    assert pace.delay == 0.25


def test_rests_double_before_a_host_is_given_up():
    pace, rests = Pace(Settings(), 0.0), []
    while not pace.gave_up:
        pace.failed(Verdict("connect", "refused"), 1.0, 0.0)
        rests.append(pace.next_start)
    assert (len(rests), sorted(set(rests))) == (30, [0, 5, 10, 20, 40, 80])


@pytest.mark.parametrize(("tries", "seconds"), [(0, 5), (1, 10), (3, 40), (1000, 3600)])
def test_retries_wait_twice_as_long_up_to_an_hour(tries, seconds):
    assert retry_wait(Settings(), tries) == seconds


@pytest.mark.parametrize(
    ("crawl_delay", "held_until", "next_start"), [(0, 0, 101), (0.5, 0, 101), (3, 0, 103), (3, 160, 160)]
)
def test_the_longest_wait_holds(crawl_delay, held_until, next_start):
    pace = Pace(Settings(delay=1), 0.0)
    pace.obey(crawl_delay)
    pace.hold(held_until)
    pace.sent(100)
    assert pace.next_start == next_start


def test_overload_doubles_the_delay_up_to_retry_delay():
    pace, delays = Pace(Settings(delay=1), 0.0), []
    for _ in range(4):
        pace.overloaded()
        delays.append(pace.delay)
    assert delays == [2, 4, 5, 5]


def test_an_answer_ends_a_run_of_failures():
    pace = Pace(Settings(give_up_after=2), 0.0)
    for _ in range(3):
        pace.failed(Verdict("connect", "refused"), 1.0, 0.0)
        pace.answered(0.0, 0.1)
    assert pace.gave_up is None
