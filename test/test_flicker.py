"""Preemption faster than the servers can answer."""

import random
import time
from collections import Counter

import pytest

from harness import Ladder, wait_for


def flicker(ladder, seconds):
    """Press and release the button, each for 1 to 40 ms."""
    draw = random.Random(1)
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        for change in (ladder.press, ladder.release):
            change()
            time.sleep(draw.uniform(0.001, 0.040))


def assert_every_goal_has_one_fate(ladder):
    accepted = {
        g.goal_id for server in (ladder.drive, ladder.brake) for g in server.seen("accepted")
    }

    def fates():
        ends = ladder.executor.find_events(kind="goal", phase="ended")
        return Counter(end["goal_id"] for end in ends if end["fate"] != "not_sent")

    wait_for(lambda: accepted <= fates().keys(), "a fate for every goal")
    assert fates() == Counter(accepted)


# BehaviorTree.ROS2#18, BehaviorTree.ROS2#110
@pytest.mark.parametrize(("one_resource", "seconds"), [(False, 15), (True, 4)])
def test_flicker_leaves_no_orphan_and_never_two_goals_on_a_server(ros, one_resource, seconds):
    ladder = Ladder(ros, one_resource=one_resource, halt_timeout=10.0)
    for server in (ladder.drive, ladder.brake):
        server.configure(accept_delay=(0.0, 0.030))

    flicker(ladder, seconds)

    assert ladder.executor.status["message"] == "running"
    ladder.settle()
    assert_every_goal_has_one_fate(ladder)
    assert (ladder.drive.most_at_once, ladder.brake.most_at_once) == (1, 1)
    assert len(ladder.drive.seen("cancelled")) > seconds
    if one_resource:
        turns = [r for s in (ladder.drive, ladder.brake) for r in s.seen("request", "cancelled")]
        kinds = [record.kind for record in sorted(turns, key=lambda record: record.time)]
        assert kinds == ["request", "cancelled"] * (len(kinds) // 2)
    assert ladder.executor.process.stop() == 0


def test_halts_that_race_with_the_goals_end(ros):
    ladder = Ladder(ros, on_finish="repeat", halt_timeout=10.0)
    ladder.drive.configure(accept_delay=(0.0, 0.010), duration=0.015, cancel_delay=0.005)
    ladder.brake.configure(accept_delay=(0.0, 0.010), duration=0.015, outcome="aborted")

    flicker(ladder, 4)

    ladder.settle()
    assert_every_goal_has_one_fate(ladder)
    assert (ladder.drive.most_at_once, ladder.brake.most_at_once) == (1, 1)
    assert ladder.drive.seen("succeeded")
    assert ladder.drive.seen("cancelled")
