"""Messages share commits, and a broker's small window does not slow a backlog."""

import pytest

from adapters.mqtt import inbox
from adapters.mqtt.client import Message

BROKER = object()


@pytest.fixture
def clock(monkeypatch):
    now = [1000.0]
    monkeypatch.setattr(inbox.time, "monotonic", lambda: now[0])
    return now


def commits(clock, arrivals, window, topic="t"):
    """When each commit came, and its size, from a broker that sends no more than `window` unacknowledged."""
    box, start, done = inbox.Inbox(BROKER, 1000, "command"), clock[0], []
    while arrivals or box.messages:
        clock[0] += 0.01
        count = min(sum(arrival <= clock[0] - start for arrival in arrivals[:window]), window - len(box.messages))
        box.add([Message(topic, b"1", 0, False, 1, 1)] * count, BROKER)
        arrivals = arrivals[count:]
        if box.is_due(BROKER):
            done.append((clock[0] - start, len(box.take()[1])))
    return done


@pytest.mark.parametrize("window", [20, 1000])
def test_a_trickle_is_committed_in_groups(clock, window):
    assert len(commits(clock, [turn * 0.06 for turn in range(3000)], window)) <= 3000 / 19


@pytest.mark.parametrize("window", [1, 7, 20])
def test_a_backlog_waits_only_until_the_window_is_known(clock, window):
    assert commits(clock, [0] * 200 * window, window)[-1][0] < 2 + 200 * 0.01 + 0.1


def test_a_window_that_was_taken_for_small_is_tried_again(clock):
    done = commits(clock, [0, *(10 + turn * 0.06 for turn in range(2000))], 1000)
    assert min(size for time, size in done[:-1] if time > 70) > 30


def test_a_command_does_not_wait(clock):
    assert commits(clock, [0], 20, "command")[0][0] < 0.1
