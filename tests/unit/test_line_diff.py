"""The diff of two lists of lines is right, and short, however long they are."""

import difflib
import random
import re

import pytest

from ampelopsis.text import line_diff


def patched(old, diff):
    new, place = [], 0
    for line in diff:
        if found := re.match(r"@@ -(\d+)(,0 )?", line):
            start = int(found[1]) - (not found[2])
            new, place = new + old[place:start], start
            continue
        if line[0] != "+":
            assert old[place] == line[1:]
            place += 1
        if line[0] != "-":
            new.append(line[1:])
    return new + old[place:]


def edits(old, new):
    return [line for line in line_diff.hunks(old, new) if line[0] in "+-"]


@pytest.mark.parametrize("steps", [1, 50])
def test_a_diff_turns_the_old_into_the_new(steps, monkeypatch):
    monkeypatch.setattr(line_diff, "STEPS_PER_LINE", steps)
    chance = random.Random(1)
    for _ in range(500):
        words = "abcdefghijklmnopqrstuvwxyz"[: chance.randint(1, 26)]
        old, new = (chance.choices(words, k=chance.randint(0, 20)) for _ in range(2))
        assert patched(old, line_diff.hunks(old, new)) == new
        by_difflib = [line for line in list(difflib.unified_diff(old, new))[2:] if line[0] in "+-"]
        assert steps == 1 or len(edits(old, new)) <= len(by_difflib)


def test_the_format_is_that_of_difflib():
    old = list("abcdefghijklm")
    for new in ([], old, ["x", *old], [*old[:3], "x", *old[4:11]]):
        assert list(line_diff.hunks(old, new)) == list(difflib.unified_diff(old, new, n=2, lineterm=""))[2:]


def test_a_line_among_thousands_of_equal_ones():
    old = ["Kettle", "In stock"] * 5000
    assert edits(old, [*old[:7001], "Sold out", *old[7002:]]) == ["-In stock", "+Sold out"]


def test_thousands_of_changes():
    old = [line for n in range(1000) for line in (f"Item {n}", ("In stock", "Sold out")[n % 2])]
    new = [line.replace("In stock", "Sold out") for line in old[:-2]] + ["Item 999", "In stock"]
    found = edits(old, new)
    assert (len(found), {line[1:] for line in found}) == (1002, {"In stock", "Sold out"})
