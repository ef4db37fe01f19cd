"""The executor as an action server, driven by stock rclpy clients."""

import os
import signal
import sys

import pytest
from action_msgs.msg import GoalStatus, GoalStatusArray
from rclpy.qos import qos_profile_action_status_default
from std_msgs.msg import Bool
from test_msgs.action import Fibonacci
from test_msgs.srv import Arrays

from harness import ROOT, SHARED, action, stays, tree_xml, use_interfaces, wait_for
from harness.clients import GoalClient

SERVE = '<Serve action="job"><Drive order="{order}"/></Serve>'


def manifest(server="drive", **entry):
    job = {
        "type": "test_msgs/action/Fibonacci",
        "goal": {"order": "order"},
        "accept_if": "goal.order >= 0",
        "feedback": {"sequence": ["{order}"]},
        "result": {"sequence": ["{order}", "{len(reason())}"]},
    }
    return {"serve": {"job": job | entry}, "actions": {"Drive": action(server)}}


def test_goals_get_feedback_results_and_a_status_in_order(ros):
    drive = ros.action_server("drive")
    executor = ros.executor(SERVE, manifest(on_new_goal="queue"))
    client = GoalClient(ros.observer, "job", Fibonacci)

    first, second, third = (client.send(order=order) for order in (1, 2, 3))
    assert not client.send(order=-1).accepted
    assert drive.next_goal().message.order == 1
    assert list(wait_for(lambda: first.feedback, "feedback")[0].sequence) == [1]
    wait_for(
        lambda: len(executor.latched("snapshot")["served"]) == 3, "three goals in the snapshot"
    )
    assert len(second.cancel().goals_canceling) == 1
    assert second.wait_end() == "canceled"
    drive.finish()
    assert (first.wait_end(), list(first.result.sequence)) == ("succeeded", [1, 0])
    assert drive.next_goal().message.order == 3
    drive.finish("aborted")
    assert third.wait_end() == "aborted"

    event = executor.wait_event(kind="served", goal_id=third.id, status="aborted")
    assert (event["goal"], event["result"]["sequence"]) == (
        {"order": 3},
        list(third.result.sequence),
    )
    assert event["reason"].startswith("Drive: /drive: ")
    assert "goal.order = -1" in executor.wait_event(kind="served", status="rejected")["reason"]
    qos = qos_profile_action_status_default
    lists = ros.observer.record("job/_action/status", GoalStatusArray, qos)
    ends = [GoalStatus.STATUS_SUCCEEDED, GoalStatus.STATUS_CANCELED, GoalStatus.STATUS_ABORTED]
    wait_for(
        lambda: lists and [goal.status for goal in lists[-1].status_list] == ends, "the status"
    )


def test_a_cancel_at_the_top_of_two_executors_reaches_the_bottom(ros):
    drive = ros.action_server("/drive", cancel_delay=None)
    ros.executor(SERVE, manifest("/drive"), namespace="/robot", halt_timeout=20.0)
    ros.executor(SERVE, manifest("/robot/job"), namespace="/fleet", halt_timeout=20.0)
    goal = GoalClient(ros.observer, "/fleet/job", Fibonacci).send(order=7)
    driving = drive.next_goal()
    assert driving.message.order == 7

    goal.cancel()

    drive.wait_cancel(driving)
    stays(lambda: not goal.has_ended, "the goal waits for the drive to end", 0.3)
    drive.finish("cancelled")
    assert goal.wait_end() == "canceled"


def test_a_halt_a_reload_and_a_signal_each_give_the_client_its_result(ros):
    drive = ros.action_server("drive")
    executor = ros.executor(SERVE, manifest())
    client = GoalClient(ros.observer, "job", Fibonacci)

    def halt():
        executor.halt()
        assert not client.send().accepted
        executor.start()

    for stop in (halt, executor.reload, lambda: executor.process.send_signal(signal.SIGINT)):
        goal = client.send()
        driving = drive.next_goal()
        stop()
        assert goal.wait_end() == "aborted"
        assert drive.wait_end(driving) == "cancelled"
    assert executor.process.wait_exit() == 0


def test_a_client_that_dies_holds_up_nobody(ros):
    drive = ros.action_server("drive")
    ros.executor(SERVE, manifest(on_new_goal="queue"))
    script = (
        "import rclpy; from rclpy.action import ActionClient as C;"
        "from test_msgs.action import Fibonacci as F;"
        "rclpy.init(); node = rclpy.create_node('doomed'); client = C(node, F, 'job');"
        "client.wait_for_server();"
        "client.send_goal_async(F.Goal(order=1))"
        ".add_done_callback(lambda sent: sent.result().get_result_async());"
        "rclpy.spin(node)"
    )
    doomed = ros.spawn(sys.executable, "-c", script)
    drive.next_goal()
    goal = GoalClient(ros.observer, "job", Fibonacci).send(order=2)
    doomed.kill()
    drive.configure(duration=0)
    drive.finish()
    assert goal.wait_end() == "succeeded"


def test_goals_and_cancels_are_answered_while_a_load_hangs(ros):
    drive = ros.action_server("drive")
    executor = ros.executor(SERVE, manifest())
    client = GoalClient(ros.observer, "job", Fibonacci)
    wait_for(lambda: client.is_ready, "the server")
    slow = ros.folder / "slow.xml"
    os.mkfifo(slow)
    executor.set_parameter_later("tree_file", str(slow))

    goal = client.send()
    drive.next_goal()
    goal.cancel()
    assert goal.wait_end() == "canceled"


def test_a_topic_starts_goals_under_a_remapped_name(ros):
    drive = ros.action_server("drive")
    nodes = manifest(goal_from={"button": {"order": "{button.data ? 5 : 6}"}})
    nodes["topics"] = {"button": {"type": "std_msgs/msg/Bool"}}
    ros.executor(SERVE, nodes, ros_args=["-r", "job:=work"])
    goal = GoalClient(ros.observer, "work", Fibonacci).send(order=1)
    drive.next_goal()
    ros.observer.latch("button", Bool(data=True))
    assert drive.next_goal().message.order == 5
    assert goal.wait_end() == "aborted"


def test_each_goal_runs_the_tree_that_it_names(ros):
    drive = ros.action_server("drive", duration=0)
    for number in (1, 2, 4):
        ros.write(
            f"trees/{number}.xml",
            tree_xml(f'<Drive order="{number * 10}"/>').replace("Main", f"T{number}"),
        )
    nodes = manifest(
        tree="T{goal.order}", list_trees={"server": "list", "type": "test_msgs/srv/Arrays"}
    )
    executor = ros.executor(None, nodes, tree_dirs=[str(ros.folder / "trees")])
    client = GoalClient(ros.observer, "job", Fibonacci)

    ends = [client.send(order=order).wait_end() for order in (1, 2, 3, 1, 1)]

    assert ends == ["succeeded", "succeeded", "aborted", "succeeded", "succeeded"]
    assert [goal.order for goal in drive.requests] == [10, 20, 10, 10]
    assert "there is no tree `T3`" in executor.wait_event(kind="served", status="aborted")["reason"]
    wait_for(lambda: executor.latched("snapshot")["statuses"] == ["SUCCESS"], "the last status")
    assert executor.latched("tree")["tree"] == "T1"
    listing = ros.observer.call(ros.observer.client("list", Arrays), Arrays.Request())
    assert sorted(listing.string_values) == ["T1", "T2", "T4"]


def test_it_stands_in_for_the_tree_execution_server(ros):
    package = SHARED / "interfaces/btcpp_ros2_interfaces"
    if not package.is_dir():
        pytest.skip(f"{package} is absent")
    use_interfaces(package)
    from btcpp_ros2_interfaces.action import ExecuteTree

    bodies = {
        "Check": "<ScriptCondition code=\"payload == 'yes'\"/>",
        "Endless": '<Sleep msec="1000000"/>',
        "Broken": '<Script code="x := y + 1"/>',
    }
    for name, body in bodies.items():
        ros.write(f"trees/{name}.xml", tree_xml(body).replace("Main", name))
    ros.executor(None, ROOT / "config/execute_tree.yaml", tree_dirs=[str(ros.folder / "trees")])
    client = GoalClient(ros.observer, "bt_execution", ExecuteTree)

    def end(goal):
        return goal.wait_end(), goal.result.node_status.status

    endless = client.send(target_tree="Endless")
    waiting = client.send(target_tree="Check", payload="yes")
    endless.cancel()
    assert end(endless) == ("canceled", 1)
    assert end(waiting) == ("succeeded", 2)
    assert waiting.result.return_message == "Tree finished with status: SUCCESS"
    assert end(client.send(target_tree="Check", payload="no")) == ("aborted", 3)
    for name in ("Broken", "Unknown"):
        goal = client.send(target_tree=name)
        assert end(goal) == ("aborted", 0)
        assert goal.result.return_message.startswith("Behavior Tree exception: ")
