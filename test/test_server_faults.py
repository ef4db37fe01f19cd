"""Servers that are absent, die, restart, or lose messages."""

import signal

import pytest

from harness import Ladder, action, idle, stays, wait_for

DRIVE = {"actions": {"Drive": action("drive")}}


def test_a_killed_server_fails_the_node(ros):
    """Nothing but the middleware's lease tells of this: 20 s with Fast DDS."""
    drive = ros.action_server("drive")
    executor = ros.executor("<Drive/>", DRIVE)
    goal = drive.next_goal()
    executor.wait_goal_event("accepted", goal.goal_id)
    drive.kill()
    assert "server" in executor.wait_status("failed", timeout=45)["reason"]
    assert executor.wait_fate(goal.goal_id) == "lost"


# navigation2#1745
def test_a_server_that_leaves_fails_the_node(ros):
    drive = ros.action_server("drive")
    executor = ros.executor("<Drive/>", DRIVE)
    goal = drive.next_goal()
    executor.wait_goal_event("accepted", goal.goal_id)
    drive.close()
    assert "server" in executor.wait_status("failed", timeout=10)["reason"]
    assert executor.wait_fate(goal.goal_id) == "lost"


def test_a_restart_is_noticed_before_the_lease_ends_and_the_new_server_is_used(ros):
    drive = ros.action_server("drive")
    tree = '<RetryUntilSuccessful num_attempts="2"><Drive/></RetryUntilSuccessful>'
    executor = ros.executor(tree, DRIVE)
    goal = drive.next_goal()
    executor.wait_goal_event("accepted", goal.goal_id)

    drive.kill()
    restarted = ros.action_server("drive")

    end = executor.wait_goal_event("ended", goal.goal_id, timeout=10)
    assert end["fate"] == "lost"
    assert "restart" in end["reason"]
    restarted.next_goal()
    restarted.finish()
    executor.wait_status("succeeded")
    assert len(restarted.requests) == 1


# navigation2#3682
def test_an_absent_server_is_reported_and_fails_only_its_own_node(ros):
    drive = ros.action_server("drive")
    actions = {"Dock": action("nowhere", server_timeout=0.5), "Drive": action("drive")}
    executor = ros.executor("<Fallback><Dock/><Drive/></Fallback>", {"actions": actions})
    drive.next_goal()
    end = executor.wait_event(kind="goal", server="/nowhere", phase="ended")
    assert end["fate"] == "not_sent"
    executor.wait_warning("/nowhere")


def test_a_server_that_appears_in_time_gets_the_goal(ros):
    executor = ros.executor("<Drive/>", DRIVE)
    executor.wait_warning("/drive")
    ros.action_server("drive", duration=0)
    executor.wait_status("succeeded")
    executor.wait(lambda: "/drive" not in executor.warnings, "the warning to clear")


def test_a_goal_halted_while_its_server_is_absent_is_not_sent_when_it_appears(ros):
    executor = ros.executor("<Drive/>", DRIVE)
    executor.wait_warning("/drive")
    executor.halt()
    drive = ros.action_server("drive")
    executor.wait(lambda: "/drive" not in executor.warnings, "the server to be found")
    stays(lambda: not drive.requests, "nothing is sent")


def test_a_frozen_server_gets_the_cancel_when_it_thaws(ros):
    ladder = Ladder(ros, halt_timeout=0.5)
    ladder.drive.process.send_signal(signal.SIGSTOP)
    ladder.stop()
    assert ladder.executor.wait_fate(ladder.driving.goal_id) == "unconfirmed"
    ladder.drive.process.send_signal(signal.SIGCONT)
    assert ladder.drive.wait_end(ladder.driving) == "cancelled"


@pytest.mark.parametrize(
    "faults",
    [
        {"lose_acceptance": True},
        {"lose_acceptance": True, "publish_status": False},
        {"acceptance_lag": 1.0, "publish_status": False},
        {"lose_cancels": 2},
        {"lose_cancel_replies": True},
        {"lose_cancel_replies": True, "publish_status": False},
        {"lose_results": 1000},
    ],
    ids=lambda faults: "+".join(faults),
)
def test_a_halted_goal_is_cancelled_whatever_is_lost(ros, faults):
    drive = ros.faulty_server("drive", **faults)
    executor = ros.executor("<Drive/>", DRIVE, halt_timeout=10.0)
    goal = drive.next_goal()
    executor.halt()
    assert drive.wait_end(goal) == "cancelled"
    assert executor.wait_fate(goal.goal_id) == "cancelled"
    assert {cancel.goal_id for cancel in drive.seen("cancel")} == {goal.goal_id}


def test_cancels_are_repeated_ever_more_slowly_and_go_on_past_halt_timeout(ros):
    drive = ros.faulty_server("drive", lose_cancels=4)
    executor = ros.executor("<Drive/>", DRIVE, halt_timeout=0.2)
    goal = drive.next_goal()
    executor.wait_goal_event("accepted", goal.goal_id)
    executor.halt()
    assert drive.wait_end(goal) == "cancelled"
    times = [cancel.time for cancel in drive.seen("cancel")]
    assert times[4] - times[3] > times[1] - times[0]


def test_the_status_topic_stands_in_for_a_lost_acceptance(ros):
    drive = ros.faulty_server("drive", lose_acceptance=True)
    executor = ros.executor("<Drive/>", DRIVE)
    executor.wait_goal_event("accepted", drive.next_goal().goal_id)
    drive.finish()
    executor.wait_status("succeeded")
    assert len(drive.requests) == 1


# py_trees_ros#234
@pytest.mark.parametrize("publish_status", [True, False])
def test_a_lost_result_is_asked_for_again(ros, publish_status):
    drive = ros.faulty_server("drive", lose_results=1, publish_status=publish_status)
    nodes = {"actions": {"Drive": action("drive", result={"all": "sequence"})}}
    tree = '<Sequence><Drive all="{all}"/><ScriptCondition code="all[0] == 5"/></Sequence>'
    executor = ros.executor(tree, nodes)
    drive.wait_seen("result_request")
    drive.finish(result={"sequence": [5]})
    executor.wait_status("succeeded")


def test_feedback_of_an_old_goal_does_not_reach_the_next_run(ros):
    drive = ros.faulty_server("drive")
    nodes = {
        "blackboard": {"progress": [0]},
        "actions": {"Drive": action("drive", feedback={"so_far": "sequence"})},
    }
    tree = f"""
        <ReactiveFallback>
          <ReactiveSequence>
            <ScriptCondition code="progress[0] == 9"/>{idle("misled")}
          </ReactiveSequence>
          <Drive so_far="{{progress}}"/>
        </ReactiveFallback>"""
    executor = ros.executor(tree, nodes)
    old = drive.next_goal()
    executor.halt()
    executor.wait_fate(old.goal_id)
    executor.start()
    new = drive.next_goal()

    def ignores(goal):
        drive.feedback({"sequence": [9]}, goal)
        return not executor.is_active("misled")

    stays(lambda: ignores(old), "the old goal's feedback is ignored")
    wait_for(lambda: not ignores(new), "the new goal's feedback")
