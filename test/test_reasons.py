"""A reason names the failure that began the trouble."""

import re

from harness import action, idle, wait_for
from test_nav2 import Navigation

HAUL = {"server": "haul", "type": "hauler_msgs/action/Haul", "server_timeout": 20}
TOO_HEAVY = {"error_code": 41, "error_msg": "the axle bends"}
GOAL_OUTSIDE_MAP = 204


def test_the_reason_is_the_failed_action_and_not_the_check_for_a_recovery(ros, haul):
    ros.action_server("haul", haul, duration=0, outcome="aborted", result=TOO_HEAVY)
    manifest = {
        "actions": {"Haul": HAUL | {"result": {"code": "error_code"}}},
        "conditions": {"WouldWaitingHelp": {"ports": {"code": None}, "when": "code == 42"}},
    }
    tree = f"""
        <RecoveryNode>
          <Haul code="{{code}}"/>
          <Sequence><WouldWaitingHelp code="{{code}}"/>{idle("waiting")}</Sequence>
        </RecoveryNode>"""
    reason = ros.executor(tree, manifest).wait_status("failed")["reason"]
    assert re.match(r".*?Haul.*TOO_HEAVY", reason)


def test_nav2s_default_tree_blames_the_planner_for_a_goal_off_the_map(ros, nav2_msgs):
    nav = Navigation(ros)
    nav.send_goal(500)
    nav.fail_to_plan(GOAL_OUTSIDE_MAP)
    reason = nav.executor.wait_status("failed")["reason"]
    assert re.search("ComputePathToPose.*GOAL_OUTSIDE_MAP", reason)


def test_nav2s_default_tree_blames_a_controller_that_is_gone(ros, nav2_msgs):
    nav = Navigation(ros)
    nav.send_goal(5)
    nav.executor.wait_goal_event("accepted", nav.plan().goal_id)
    nav.controller.close()
    assert re.search("FollowPath.*server", nav.executor.wait_status("failed")["reason"])


def test_the_result_of_an_aborted_goal_under_a_retry_is_in_the_log_and_the_events(ros, haul):
    server = ros.action_server("haul", haul)
    tree = '<RetryUntilSuccessful num_attempts="2"><Haul/></RetryUntilSuccessful>'
    executor = ros.executor(tree, {"actions": {"Haul": HAUL}})
    first = server.next_goal()
    server.finish("aborted", TOO_HEAVY, first)
    server.finish(goal=server.next_goal())
    executor.wait_status("succeeded")

    event = str(executor.wait_goal_event("ended", first.goal_id).values())
    assert "TOO_HEAVY" in event
    assert "the axle bends" in event
    executor.process.wait_log("TOO_HEAVY.*the axle bends|the axle bends.*TOO_HEAVY", 5)


def test_the_end_of_a_parallel_with_a_heartbeat_is_no_preemption(ros):
    drive = ros.action_server("drive")
    tree = """
        <Sequence>
          <Parallel success_count="1">
            <Drive order="1"/>
            <KeepRunningUntilFailure>
              <Delay delay_msec="60000"><AlwaysSuccess/></Delay>
            </KeepRunningUntilFailure>
          </Parallel>
          <Drive order="2"/>
        </Sequence>"""
    executor = ros.executor(tree, {"actions": {"Drive": action("drive")}})
    for _ in range(2):
        drive.finish(goal=drive.next_goal())
    wait_for(lambda: executor.find_events(kind="state", state="succeeded"), "the end")
    assert not executor.find_events(kind="switch", preempted=True)
    assert "preempts" not in executor.process.log
