"""When a goal counts as ended, and when the next one may leave."""

import pytest
from test_msgs.srv import Empty

from harness import ROOT, Ladder, action, stays, wait_for

DRIVE = {"actions": {"Drive": action("drive")}}


def test_a_loop_loses_no_goal_to_the_race_of_nav2s_servers(ros):
    spin = ros.nav2_server("drive", duration=0.005)
    executor = ros.executor('<Repeat num_cycles="40"><Drive/></Repeat>', DRIVE)
    executor.wait(lambda: spin.seen("stuck") or len(spin.seen("succeeded")) == 40, "the loop")
    assert not spin.seen("stuck")


def test_a_preemption_on_one_server_does_not_lose_the_winning_goal(ros):
    drive = ros.nav2_server("drive")
    nodes = {"blackboard": {"side": 0}, "actions": {"Drive": action("drive")}}
    tree = """
        <Switch2 variable="{side}" case_1="0" case_2="1">
          <Drive order="0"/><Drive order="1"/><AlwaysFailure/>
        </Switch2>"""
    executor = ros.executor(tree, nodes)
    for turn in range(1, 21):
        drive.next_goal()
        executor.set_blackboard(side=turn % 2)
    wait_for(lambda: len(drive.seen("started", "stuck")) == 21, "the last goal")
    assert not drive.seen("stuck")


def two_goals_in_a_row(ros, window, **settings):
    """Return the server once it has the second. A wide window outlasts the executor's gap."""
    drive = ros.nav2_server("drive", window=window)
    tree = '<Sequence><Drive order="1"/><Drive order="2"/></Sequence>'
    executor = ros.executor(tree, {"actions": {"Drive": action("drive", **settings)}})
    drive.finish(goal=drive.next_goal())
    drive.next_goal()
    return executor, drive


def test_a_goal_that_is_stuck_in_a_server_is_sent_again(ros):
    executor, drive = two_goals_in_a_row(ros, window=5.0, resend_if_silent=0.5)
    stuck = drive.wait_seen("stuck")
    assert drive.next_goal().message.order == 2
    drive.wait_seen("started", 2)
    drive.finish()
    executor.wait_status("succeeded")
    assert executor.wait_fate(stuck.goal_id) == "replaced"
    assert drive.idle


def test_a_goal_that_gives_feedback_is_not_sent_again(ros):
    _, drive = two_goals_in_a_row(ros, window=0.0, resend_if_silent=1.0)
    stays(lambda: len(drive.requests) == 2, "the goal runs on", 2)


def test_a_goal_that_may_be_stuck_is_a_warning(ros):
    executor, drive = two_goals_in_a_row(ros, window=5.0)
    drive.wait_seen("stuck")
    executor.wait_warning("/drive", "silent")
    assert len(drive.requests) == 2


def test_nav2s_manifest_recovers_a_stuck_goal(ros, nav2_msgs):
    from nav2_msgs.action import Spin

    spin = ros.nav2_server("spin", Spin, window=5.0, duration=0.1)
    tree = '<Repeat num_cycles="2"><Spin spin_dist="0"/></Repeat>'
    ros.executor(tree, ROOT / "config/nav2.yaml").wait_status("succeeded")
    assert [record.kind for record in spin.seen("started", "stuck")] == [
        "started",
        "stuck",
        "started",
    ]


def test_a_handover_waits_for_the_result_of_a_server_that_brakes_after_saying_cancelled(ros):
    robot = Ladder(ros, one_resource=True, halt_timeout=10.0)
    robot.drive.configure(result_delay=1.0)
    braking = robot.stop()
    assert robot.drive.wait_end(robot.driving) == "cancelled"
    assert robot.drive.end_of(robot.driving).time < braking.time


def test_a_server_may_clean_up_between_saying_succeeded_and_its_result(ros):
    ros.action_server("drive", duration=0, result={"sequence": [5]}, result_delay=7.0)
    drive = action("drive", result={"all": "sequence"})
    del drive["server_timeout"]
    tree = '<Sequence><Drive all="{all}"/><ScriptCondition code="all[0] == 5"/></Sequence>'
    executor = ros.executor(tree, {"actions": {"Drive": drive}})
    executor.wait(lambda: executor.status["message"] in ("succeeded", "failed", "error"), "the end")
    assert executor.status["message"] == "succeeded"


def test_the_result_of_a_goal_that_runs_is_asked_for_once(ros):
    drive = ros.faulty_server("drive")
    executor = ros.executor("<Drive/>", DRIVE)
    drive.wait_seen("result_request")
    stays(lambda: len(drive.seen("result_request")) == 1, "it is not asked for again", 5)
    drive.finish()
    executor.wait_status("succeeded")


def test_fifty_goals_of_one_tick_all_reach_one_server(ros):
    drive = ros.action_server("drive")
    goals = "".join(f'<Drive order="{number}"/>' for number in range(50))
    executor = ros.executor(f"<Parallel>{goals}</Parallel>", DRIVE, halt_timeout=10.0)
    drive.wait_goal(50)
    assert sorted(goal.order for goal in drive.requests) == list(range(50))
    executor.halt()
    wait_for(lambda: drive.idle, "every goal to end")


@pytest.mark.parametrize("order", ["<Ask/><Drive/>", "<Drive/><Ask/>"])
def test_an_action_and_a_service_may_share_a_name(ros, order):
    ros.action_server("drive", duration=0)
    ros.service_server("drive", Empty)
    ask = {"server": "drive", "type": "test_msgs/srv/Empty", "server_timeout": 20}
    executor = ros.executor(f"<Sequence>{order}</Sequence>", DRIVE | {"services": {"Ask": ask}})
    executor.wait_status("succeeded")
