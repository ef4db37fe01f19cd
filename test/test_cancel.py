"""Halting and handover, against rclpy action servers that are slow or unwilling."""

import re

from harness import Ladder, action, stays

DRIVE = {"actions": {"Drive": action("drive")}}


def test_losing_priority_cancels_the_goal_and_regaining_it_sends_a_new_one(ros):
    ladder = Ladder(ros)
    braking = ladder.stop()
    assert ladder.drive.wait_end(ladder.driving) == "cancelled"
    assert ladder.executor.wait_fate(ladder.driving.goal_id) == "cancelled"
    ladder.executor.wait_active("Brake")

    ladder.release()

    assert ladder.brake.wait_end(braking) == "cancelled"
    assert ladder.drive.next_goal().goal_id != ladder.driving.goal_id
    ladder.executor.wait_active("Drive")


def test_the_log_has_a_line_for_each_switch_and_each_end_and_none_in_between(ros):
    ladder = Ladder(ros)
    process = ladder.executor.process
    ladder.stop()
    process.wait_log(r"Drive.*cancelled")
    process.wait_log(r"(?s)Brake.*cancelled.*IsEmergency")
    assert (
        len(re.findall(r"^\[INFO\] \[[\d.]+\] \[bt_executor\]: .*cancelled", process.log, re.M))
        == 2
    )

    log = process.log
    stays(lambda: process.log == log, "a steady tree logs nothing", 1.2)


# navigation2#6426, BehaviorTree.CPP#1117
def test_a_slow_acceptance_and_a_slow_cancel_hold_up_neither_ticks_nor_the_emergency(ros):
    ladder = Ladder(ros, halt_timeout=10.0)
    executor = ladder.executor
    ladder.request_drive(accept_delay=2.5, cancel_delay=0.8)
    requests = len(ladder.drive.requests)
    executor.wait_fate(ladder.brake.seen("accepted")[-1].goal_id)
    stays(lambda: ladder.brake.idle, "the brake rests for longer than the gap after a goal", 0.1)

    ladder.press()

    braking, late = ladder.brake.next_goal(), ladder.drive.next_goal()
    assert braking.time < late.time
    assert ladder.drive.wait_end(late) == "cancelled"
    assert executor.wait_fate(late.goal_id) == "cancelled"
    assert len(ladder.drive.requests) == requests

    brake_sent = executor.wait_goal_event("sent", braking.goal_id)["tick"]
    assert brake_sent == executor.find_events(kind="switch")[-1]["tick"]
    accepted, ended = (executor.wait_goal_event(p, late.goal_id) for p in ("accepted", "ended"))
    assert accepted["tick"] - brake_sent > 20
    assert ended["tick"] - accepted["tick"] > 20


def test_a_goal_halted_before_its_rejection_needs_no_cancel(ros):
    ladder = Ladder(ros)
    ladder.request_drive(accept_delay=1.0, accept=False)
    ladder.press()
    ladder.executor.wait_event(kind="goal", server="/drive", fate="rejected")
    assert ladder.executor.is_active("Brake")
    assert ladder.drive.idle


# BehaviorTree.CPP#1031, BehaviorTree.CPP#83
def test_a_new_goal_waits_for_the_halted_one_on_its_resource(ros):
    ladder = Ladder(ros, one_resource=True, halt_timeout=20.0)
    ladder.drive.configure(cancel_delay=None)
    ladder.press()
    ladder.drive.wait_cancel(ladder.driving)
    ladder.executor.wait_active("Brake")
    stays(lambda: ladder.brake.idle, "the brake waits")

    ladder.drive.finish("cancelled")

    assert ladder.brake.next_goal(timeout=5).time > ladder.drive.end_of(ladder.driving).time


def test_a_new_goal_on_another_resource_does_not_wait(ros):
    ladder = Ladder(ros, halt_timeout=60.0)
    ladder.drive.configure(cancel_delay=None)
    ladder.press()
    ladder.brake.next_goal()
    assert ladder.drive.live == {ladder.driving.goal_id}
    ladder.drive.finish("cancelled")


def test_the_wait_ends_after_halt_timeout_and_the_cancel_is_reported_unconfirmed(ros):
    ladder = Ladder(ros, one_resource=True, halt_timeout=1.0)
    ladder.drive.configure(cancel_delay=None)
    ladder.press()
    cancel = ladder.drive.wait_cancel(ladder.driving)
    assert ladder.brake.next_goal().time - cancel.time > 0.5
    assert ladder.executor.wait_fate(ladder.driving.goal_id) == "unconfirmed"
    ladder.executor.wait_warning("unconfirmed")


def test_a_goal_halted_while_it_waits_is_never_sent(ros):
    ladder = Ladder(ros, one_resource=True, halt_timeout=20.0)
    ladder.drive.configure(cancel_delay=None)
    requests = len(ladder.brake.requests)
    ladder.press()
    ladder.executor.wait_active("Brake")
    ladder.release()
    ladder.executor.wait_event(kind="goal", server="/brake", fate="not_sent")

    ladder.drive.configure(cancel_delay=0.0)
    ladder.drive.wait_cancel(ladder.driving)
    ladder.drive.finish("cancelled")

    ladder.drive.next_goal()
    assert len(ladder.brake.requests) == requests
    assert ladder.drive.most_at_once == 1


# BehaviorTree.ROS2#57
def test_a_refused_cancel_is_reported(ros):
    ladder = Ladder(ros, halt_timeout=1.0)
    ladder.drive.configure(accept_cancel=False)
    ladder.press()
    assert ladder.executor.wait_fate(ladder.driving.goal_id) == "cancel_refused"
    ladder.executor.wait_warning("refused", "drive")
    assert ladder.executor.is_active("Brake")


# BehaviorTree.ROS2#57, BehaviorTree.ROS2#18
def test_a_goal_that_finishes_before_its_cancel_takes_effect_is_reported(ros):
    ladder = Ladder(ros, halt_timeout=20.0)
    ladder.drive.configure(cancel_delay=None)
    ladder.press()
    ladder.drive.wait_cancel(ladder.driving)
    ladder.drive.finish("succeeded")
    assert ladder.executor.wait_fate(ladder.driving.goal_id) == "finished_before_cancel"
    assert ladder.executor.status["message"] == "running"


# BehaviorTree.ROS2#19
def test_the_next_run_of_a_node_does_not_get_the_old_goals_result(ros):
    ladder = Ladder(ros, halt_timeout=0.3)
    executor = ladder.executor
    ladder.drive.configure(cancel_delay=None)
    ladder.stop()
    ladder.release()
    new = ladder.drive.next_goal()
    executor.wait_active("Drive")

    ladder.drive.finish("cancelled", goal=ladder.driving)

    stays(lambda: executor.is_active("Drive") and not ladder.drive.cancels_of(new), "it drives")
    ladder.drive.finish(goal=new)
    executor.wait_status("succeeded")


# BehaviorTree.ROS2#134
def test_halting_twice_and_then_shutting_down_is_harmless(ros):
    drive = ros.action_server("drive", cancel_delay=0.3)
    executor = ros.executor("<Drive/>", DRIVE)
    goal = drive.next_goal()
    executor.halt()
    executor.trigger("halt")
    assert executor.process.stop() == 0
    assert drive.wait_end(goal) == "cancelled"
    assert executor.wait_fate(goal.goal_id) == "cancelled"
    assert len(executor.find_events(kind="goal", phase="ended")) == 1


# BehaviorTree.CPP#573, BehaviorTree.CPP#652
def test_a_second_running_child_of_a_reactive_sequence_halts_the_other(ros):
    drive, look = ros.action_server("drive"), ros.action_server("look")
    tree = """
        <ReactiveSequence>
          <Fallback><ScriptCondition code="!curious"/><Look/></Fallback>
          <Drive/>
        </ReactiveSequence>"""
    actions = {"Drive": action("drive"), "Look": action("look")}
    executor = ros.executor(tree, {"blackboard": {"curious": False}, "actions": actions})
    goal = drive.next_goal()

    executor.set_blackboard(curious=True)

    look.next_goal()
    assert drive.wait_end(goal) == "cancelled"
    assert executor.status["message"] == "running"


def guarded(root_attributes):
    return f"""
        <root BTCPP_format="4" {root_attributes}>
          <BehaviorTree ID="Main">
            <ReactiveFallback>
              <Sequence><ScriptCondition code="allowed"/><Drive/></Sequence>
              <Sleep msec="1000000"/>
            </ReactiveFallback>
          </BehaviorTree>
        </root>"""


def test_recheck_guards_cancels_the_action_of_a_guard_that_stops_holding(ros):
    drive = ros.action_server("drive")
    executor = ros.executor(
        guarded('recheck_guards="true"'), DRIVE | {"blackboard": {"allowed": True}}
    )
    goal = drive.next_goal()
    executor.set_blackboard(allowed=False)
    assert drive.wait_end(goal) == "cancelled"
    assert "recheck_guards" not in executor.process.log


def test_without_recheck_guards_the_action_runs_on_and_loading_warns(ros):
    drive = ros.action_server("drive")
    executor = ros.executor(guarded(""), DRIVE | {"blackboard": {"allowed": True}})
    drive.next_goal()
    executor.set_blackboard(allowed=False)
    stays(lambda: not drive.seen("cancel"), "the goal runs")
    assert "recheck_guards" in executor.process.log
