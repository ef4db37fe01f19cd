"""An action node: its goal, its ports, and what each end of the goal leads to."""

import pytest
from rclpy.action import ActionClient
from test_msgs.action import Fibonacci
from test_msgs.srv import BasicTypes

from harness import ECHO, action, idle, stays, wait_for

DRIVE = {"actions": {"Drive": action("drive")}}


def start_discovered(ros, server, **settings):
    """Run Drive only once its server has been found, which may take longer than its timeouts."""
    script = settings.pop("script", {})
    nodes = {"actions": {"Probe": action("drive"), "Drive": action("drive", **settings)}}
    executor = ros.executor("<Sequence><Probe/><Drive/></Sequence>", nodes)
    probe = server.next_goal()
    server.configure(**script)
    server.finish(goal=probe)
    return executor


def test_runs_until_the_goal_succeeds(ros):
    drive = ros.action_server("drive")
    executor = ros.executor('<Drive name="to the door" order="7"/>', DRIVE)
    goal = drive.next_goal()
    assert goal.message.order == 7
    executor.wait_active("to the door")
    assert executor.status["message"] == "running"

    drive.finish()

    executor.wait_status("succeeded")
    assert executor.wait_fate(goal.goal_id) == "succeeded"
    events = executor.find_events(kind="goal")
    assert [event["phase"] for event in events] == ["sent", "accepted", "ended"]
    assert {event["server"] for event in events} == {"/drive"}
    assert (len(drive.requests), drive.seen("cancel")) == (1, [])


@pytest.mark.parametrize(
    ("script", "fate"),
    [({"accept": False}, "rejected"), ({"duration": 0, "outcome": "aborted"}, "aborted")],
)
def test_a_rejected_or_aborted_goal_fails_with_that_reason(ros, script, fate):
    drive = ros.action_server("drive", **script)
    executor = ros.executor("<Drive/>", DRIVE)
    assert fate in executor.wait_status("failed")["reason"].lower()
    assert executor.wait_event(kind="goal", phase="ended")["fate"] == fate
    executor.process.wait_log(f"Drive.*{fate}")
    assert len(drive.requests) == 1


def test_a_goal_cancelled_by_someone_else_fails(ros):
    drive = ros.action_server("drive")
    executor = ros.executor("<Drive/>", DRIVE)
    goal = drive.next_goal()

    cancel_goal = Fibonacci.Impl.CancelGoalService
    cancel_all = ros.observer.client("drive/_action/cancel_goal", cancel_goal)
    ros.observer.call(cancel_all, cancel_goal.Request())

    assert "cancel" in executor.wait_status("failed")["reason"].lower()
    assert executor.wait_fate(goal.goal_id) == "cancelled"


@pytest.mark.parametrize("outcome", ["succeeded", "aborted"])
def test_feedback_and_result_reach_the_output_ports(ros, outcome):
    drive = ros.action_server("drive")
    report = ros.service_server("report", BasicTypes, response=ECHO)
    nodes = {
        "blackboard": {"progress": [0]},
        "actions": {
            "Drive": action("drive", feedback={"so_far": "sequence"}, result={"all": "sequence"})
        },
        "services": {
            "Report": {
                "server": "report",
                "type": "test_msgs/srv/BasicTypes",
                "ports": {"number": None},
                "request": {"int32_value": "{number}"},
                "server_timeout": 20,
            }
        },
    }
    tree = f"""
        <Sequence>
          <ReactiveSequence>
            <Script code="seen := progress[0]"/>
            <ForceSuccess><Drive so_far="{{progress}}" all="{{numbers}}"/></ForceSuccess>
          </ReactiveSequence>
          <Report number="{{numbers[2]}}"/>
          <Report number="{{seen}}"/>
          {idle("reported")}
        </Sequence>"""
    executor = ros.executor(tree, nodes)
    drive.next_goal()

    def feedback_is_on_the_blackboard():
        drive.feedback({"sequence": [4242]})
        return str(executor.latched("blackboard")).count("4242") >= 2

    wait_for(feedback_is_on_the_blackboard, "the feedback under both keys")
    drive.finish(outcome, {"sequence": [1, 2, 3]})

    executor.wait_active("reported")
    assert [request.int32_value for request in report.requests] == [3, 4242]


def test_each_start_is_a_new_goal_with_the_inputs_of_that_moment(ros):
    drive = ros.action_server("drive", duration=0)
    tree = """
        <Repeat num_cycles="3">
          <Sequence><Script code="lap += 1"/><Drive order="{lap}"/></Sequence>
        </Repeat>"""
    ros.executor(tree, DRIVE | {"blackboard": {"lap": 0}}).wait_status("succeeded")
    assert [request.order for request in drive.requests] == [1, 2, 3]
    assert len({goal.goal_id for goal in drive.seen("accepted")}) == 3


def test_goals_in_parallel_get_their_own_results(ros):
    drive = ros.action_server("drive")
    tree = '<Parallel><Drive name="left" order="1"/><Drive name="right" order="2"/></Parallel>'
    executor = ros.executor(tree, DRIVE)
    goals = {goal.message.order: goal for goal in (drive.next_goal(), drive.next_goal())}
    executor.wait_active("right")

    drive.finish(goal=goals[2])
    executor.wait(lambda: not executor.is_active("right"), "the right one to end")
    assert executor.is_active("left")
    drive.finish(goal=goals[1])
    executor.wait_status("succeeded")


def test_a_port_can_name_the_server(ros):
    left, right = (ros.action_server(side, duration=0) for side in ("left", "right"))
    nodes = {"actions": {"Lift": action("{arm}", ports={"arm": None, "order": 0})}}
    tree = '<Sequence><Lift arm="left" order="1"/><Lift arm="right" order="2"/></Sequence>'
    ros.executor(tree, nodes).wait_status("succeeded")
    assert [[goal.order for goal in arm.requests] for arm in (left, right)] == [[1], [2]]


# navigation2#4659, navigation2#4278, navigation2#6373
def test_a_goal_whose_acceptance_timed_out_is_cancelled_and_no_other(ros):
    drive = ros.action_server("drive")
    stranger = ActionClient(ros.observer.node, Fibonacci, "drive")
    wait_for(stranger.server_is_ready, "the server")
    stranger.send_goal_async(Fibonacci.Goal())
    foreign = drive.next_goal()

    executor = start_discovered(ros, drive, server_timeout=0.5, script={"accept_delay": 1.5})

    assert "server_timeout" in executor.wait_status("failed")["reason"]
    late = drive.next_goal()
    assert drive.wait_end(late) == "cancelled"
    assert executor.wait_fate(late.goal_id) == "cancelled"
    assert drive.live == {foreign.goal_id}
    assert not drive.cancels_of(foreign)


# BehaviorTree.ROS2#67, navigation2#1745
def test_a_long_quiet_goal_outlives_the_server_timeout(ros):
    drive = ros.action_server("drive")
    executor = start_discovered(ros, drive, server_timeout=1.0)
    goal = drive.next_goal()
    executor.wait_active("Drive")
    stays(lambda: executor.is_active("Drive") and not drive.seen("cancel"), "the goal runs", 8)
    drive.finish()
    assert executor.wait_fate(goal.goal_id) == "succeeded"


# BehaviorTree.ROS2#67
def test_timeout_cancels_the_goal_and_says_which_limit_it_was(ros):
    drive = ros.action_server("drive")
    executor = start_discovered(ros, drive, timeout=0.5)
    assert drive.wait_end(drive.next_goal()) == "cancelled"
    reason = executor.wait_status("failed")["reason"]
    assert "timeout" in reason
    assert "server_timeout" not in reason


def test_feedback_timeout_fires_only_once_the_feedback_stops(ros):
    drive = ros.action_server("drive")
    executor = start_discovered(ros, drive, feedback_timeout=1.5)
    goal = drive.next_goal()

    def runs_while_fed():
        drive.feedback({})
        return not drive.cancels_of(goal)

    stays(runs_while_fed, "a goal with feedback runs", 2.5)
    assert drive.wait_end(goal) == "cancelled"
    assert "feedback" in executor.wait_status("failed")["reason"]


def test_resend_replaces_the_goal_without_a_cancel(ros):
    drive = ros.action_server("drive", preempt=True)
    nodes = {"blackboard": {"target": 1}, "actions": {"Drive": action("drive", resend=True)}}
    executor = ros.executor('<Drive order="{target}"/>', nodes)
    old = drive.next_goal()

    executor.set_blackboard(target=2)

    new = drive.next_goal()
    assert new.message.order == 2
    assert executor.wait_fate(old.goal_id) == "replaced"
    assert not drive.seen("cancel")
    drive.finish()
    executor.wait_status("succeeded")
