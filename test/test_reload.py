"""Changing the tree while it runs."""

import itertools

import pytest
from std_msgs.msg import Bool

from harness import Ladder, action, idle, stays, tree_xml, wait_for
from harness.ladder import TREE, manifest

DRIVE = {"actions": {"Drive": action("drive")}}


def test_setting_tree_file_halts_hands_over_and_swaps(ros):
    drive = ros.action_server("drive", cancel_delay=0.3)
    executor = ros.executor('<Drive order="1"/>', DRIVE)
    old = drive.next_goal()

    other = ros.write("other.xml", tree_xml('<Drive order="2"/>'))
    assert executor.set_parameter("tree_file", str(other)).successful

    assert drive.next_goal().message.order == 2
    assert executor.wait_fate(old.goal_id) == "cancelled"
    assert drive.most_at_once == 1


def test_reload_reads_the_edited_tree_and_manifest(ros):
    drive = ros.action_server("drive")
    executor = ros.executor(idle("resting"), DRIVE)
    executor.wait_active("resting")
    ros.write("tree.xml", tree_xml("<Go/>"))
    ros.write("nodes.yaml", {"actions": {"Go": action("drive", ports={"order": 9})}})
    executor.reload()
    assert drive.next_goal().message.order == 9


@pytest.mark.parametrize(
    ("file", "content", "place"),
    [("tree.xml", tree_xml("<Drvie/>"), "tree.xml:3"), ("nodes.yaml", "actoins:", "nodes.yaml:1")],
    ids=["tree", "manifest"],
)
def test_a_bad_reload_fails_and_leaves_the_old_tree_undisturbed(ros, file, content, place):
    ladder = Ladder(ros)
    ros.write(file, content)
    response = ladder.executor.trigger("reload")
    assert not response.success
    assert place in response.message
    stays(lambda: ladder.drive.live == {ladder.driving.goal_id}, "the goal runs")
    ladder.stop()


def test_a_bad_tree_file_is_refused_and_not_remembered(ros):
    drive = ros.action_server("drive")
    executor = ros.executor("<Drive/>", DRIVE)
    goal = drive.next_goal()

    result = executor.set_parameter("tree_file", "/no/such/tree.xml")

    assert not result.successful
    assert "/no/such/tree.xml" in result.reason
    stays(lambda: not drive.cancels_of(goal), "the goal runs")
    executor.reload()


def test_a_reload_does_not_start_a_tree_that_was_halted(ros):
    drive = ros.action_server("drive")
    executor = ros.executor("<Drive/>", DRIVE)
    drive.next_goal()
    executor.halt()
    executor.reload()
    stays(lambda: len(drive.requests) == 1, "the robot stays halted", 1)


# navigation2#2039
def test_a_goal_that_is_still_due_outlives_its_tree_and_its_manifest(ros):
    drive = ros.action_server("drive", accept_delay=1.0, cancel_delay=0.3)
    executor = ros.executor("<Drive/>", DRIVE, halt_timeout=10.0)
    drive.wait_seen("request")
    ros.write("tree.xml", tree_xml(idle("resting")))
    ros.write("nodes.yaml", {})
    executor.reload()
    assert executor.wait_fate(drive.next_goal().goal_id) == "cancelled"
    assert executor.is_active("resting")


def test_a_reload_does_not_forget_an_emergency(ros):
    """The button falls silent and is not latched, so only the cache knows that it is down."""
    drive, brake = ros.action_server("drive"), ros.action_server("brake")
    button = ros.observer.feed("button", Bool(data=True))
    executor = ros.executor(TREE, manifest())
    brake.next_goal()
    button.set(None)
    stays(lambda: not drive.requests, "it brakes", 0.2)
    executor.reload()
    brake.next_goal()
    assert not drive.requests


def test_a_hundred_reloads_under_load(ros):
    ladder = Ladder(ros, halt_timeout=10.0)
    for server in (ladder.drive, ladder.brake):
        server.configure(accept_delay=(0.0, 0.02))
    changes = itertools.cycle([ladder.press, ladder.release])
    flicker = ros.observer.node.create_timer(0.015, lambda: next(changes)())

    def memory_after(reloads):
        for _ in range(reloads):
            ladder.executor.reload()
            sent = len(ladder.drive.requests + ladder.brake.requests)
            wait_for(
                lambda n=sent: len(ladder.drive.requests + ladder.brake.requests) > n, "a goal"
            )
        return ladder.executor.process.memory_mb

    before = memory_after(20)
    assert memory_after(80) - before < 8
    flicker.cancel()
    ladder.settle()
    assert (ladder.drive.most_at_once, ladder.brake.most_at_once) == (1, 1)
    assert len(ros.observer.node.get_subscriptions_info_by_topic("/drive/_action/status")) == 1
    assert ladder.executor.process.stop() == 0
