"""The program bt_navigator, against stand-in servers of the real `nav2_msgs` types."""

import contextlib
import importlib
import os
import subprocess
import time

import pytest
from geometry_msgs.msg import PoseStamped
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from nav_msgs.msg import Odometry, Path
from rclpy.qos import qos_profile_sensor_data
from std_msgs.msg import Bool
from std_srvs.srv import Trigger

from harness import ROOT, binary, to_message, tree_xml, wait_for
from harness.clients import GoalClient
from harness.tf import link, tf_message_type

pytestmark = [
    pytest.mark.skipif(os.environ.get("ROS_DISTRO") != "jazzy", reason="the types are Jazzy's"),
    pytest.mark.usefixtures("nav2_msgs"),
]

DRIVE = """
<Sequence>
  <ComputePathToPose goal="{target}" path="{path}"/>
  <FollowPath path="{path}" error_code_id="{follow_path_error_code}"/>
</Sequence>"""


def pose(x, frame="map"):
    fields = {"header": {"frame_id": frame}, "pose": {"position": {"x": float(x)}}}
    return to_message(PoseStamped, fields)


def start(ros, **parameters):
    """Bring the navigator up as Nav2's manager does, with the robot at x = 1."""
    ros.observer.latch("/tf_static", tf_message_type()(transforms=[link("map", "base_link", 1)]))
    file = ros.write("nav2_params.yaml", {"bt_navigator": {"ros__parameters": parameters}})
    process = ros.spawn(binary("bt_navigator"), "--ros-args", "--params-file", file)
    change = ros.observer.client("/bt_navigator/change_state", ChangeState)
    for label in ("configure", "activate"):
        request = ChangeState.Request(transition=Transition(label=label))
        assert ros.observer.call(change, request).success
    return process


def test_it_reads_nav2s_parameters_and_serves_goals_and_goal_pose(ros):
    actions = importlib.import_module("nav2_msgs.action")
    messages = importlib.import_module("nav2_msgs.msg")
    path = Path(poses=[pose(x) for x in (0, 1, 3)])
    planner = ros.action_server(
        "compute_path_to_pose", actions.ComputePathToPose, duration=0, result={"path": path}
    )
    controller = ros.action_server("follow_path", actions.FollowPath)
    log = ros.observer.record("/behavior_tree_log", messages.BehaviorTreeLog)
    ros.observer.feed("/wheels", to_message(Odometry, {"twist": {"twist": {"linear": {"x": 0.5}}}}))
    navigator = start(
        ros,
        default_nav_to_pose_bt_xml=str(ros.write("drive.xml", tree_xml(DRIVE))),
        odom_topic="wheels",
        goal_blackboard_id="target",
        bt_loop_duration=10,
        default_server_timeout=20,
        action_server_result_timeout=900.0,
        plugin_lib_names=["nav2_spin_action_bt_node", "my_lift_bt_node"],
        navigators=["navigate_to_pose", "cover"],
        navigate_to_pose={"plugin": "nav2_bt_navigator::NavigateToPoseNavigator"},
        cover={"plugin": "opennav_coverage_navigator::CoverageNavigator"},
    )
    client = GoalClient(ros.observer, "navigate_to_pose", actions.NavigateToPose)

    goal = client.send(pose=pose(2, "base_link"))
    following = controller.next_goal()
    assert planner.requests[0].goal.header.frame_id == "map"
    assert planner.requests[0].goal.pose.position.x == 3
    wait_for(
        lambda: any(it.estimated_time_remaining.sec == 4 for it in goal.feedback), "a time to go"
    )
    assert goal.feedback[-1].distance_remaining == 2
    assert goal.feedback[-1].current_pose.pose.position.x == 1
    controller.finish("aborted", {"error_code": 105}, following)
    assert (goal.wait_end(), goal.result.error_code) == ("aborted", 105)

    def statuses():
        events = [event for message in log for event in message.event_log]
        return [event.current_status for event in events if event.node_name == "FollowPath"]

    wait_for(lambda: statuses() == ["RUNNING", "FAILURE", "IDLE"], "the log of the controller")

    rviz = ros.observer.publisher("goal_pose", PoseStamped, qos_profile_sensor_data)
    wait_for(rviz.get_subscription_count, "a subscriber of goal_pose")
    for _ in range(10):  # Best effort loses a message until both sides have matched.
        rviz.publish(pose(7))
        with contextlib.suppress(TimeoutError):
            planner.wait_goal(2, timeout=2)
            break
    following = controller.next_goal()
    assert planner.requests[-1].goal == pose(7)
    assert navigator.stop() == 0
    assert controller.wait_end(following) == "cancelled"

    assert "the C++ plugin `my_lift_bt_node` cannot be loaded" in navigator.log
    assert "the navigator `cover` is a C++ plugin" in navigator.log
    assert navigator.log.count("warning") == 2, navigator.log
    replay = subprocess.run([binary("bt"), "replay"], env=ros.env, capture_output=True, text=True)
    assert replay.returncode == 0, replay.stdout + replay.stderr


def test_feedback_and_a_new_goal_follow_a_moving_robot(ros):
    actions = importlib.import_module("nav2_msgs.action")
    path = {"path": Path(poses=[pose(0), pose(9)])}
    planner = ros.action_server(
        "compute_path_to_pose", actions.ComputePathToPose, duration=0, result=path
    )
    controller = ros.action_server("follow_path", actions.FollowPath)
    tf = ros.observer.publisher("/tf", tf_message_type())
    tree = ros.write("drive.xml", tree_xml(DRIVE.replace("target", "goal")))
    start(ros, default_nav_to_pose_bt_xml=str(tree), robot_base_frame="body")
    client = GoalClient(ros.observer, "navigate_to_pose", actions.NavigateToPose)

    def keeps_saying(x, condition):
        tf.publish(tf_message_type()(transforms=[link("map", "body", x, stamp=time.time())]))
        return condition()

    def is_told(x):
        return goal.feedback and goal.feedback[-1].current_pose.pose.position.x == x

    wait_for(tf.get_subscription_count, "the listener")
    goal = client.send(pose=pose(9))
    wait_for(lambda: keeps_saying(2, lambda: is_told(2)), "the first pose")
    following = controller.next_goal()
    wait_for(lambda: keeps_saying(5, lambda: is_told(5)), "the next pose")

    client.send(pose=pose(1, "body"))
    controller.finish("succeeded", goal=following)
    wait_for(lambda: keeps_saying(5, lambda: len(planner.requests) == 2), "a new plan")
    assert planner.requests[1].goal.pose.position.x == 6


def test_a_tree_runs_only_for_a_goal_and_is_read_again_if_asked(ros):
    actions = importlib.import_module("nav2_msgs.action")
    tree = ros.write("tree.xml", tree_xml('<Log message="first version"/>'))
    navigator = start(ros, default_nav_through_poses_bt_xml=str(tree), always_reload_bt_xml=True)
    client = GoalClient(ros.observer, "navigate_through_poses", actions.NavigateThroughPoses)
    for body, end in [("<AlwaysFailure/>", "aborted"), ("<AlwaysSuccess/>", "succeeded")] * 2:
        ros.write("tree.xml", tree_xml(body))
        assert client.send(poses=[pose(1)]).wait_end() == end
    assert "first version" not in navigator.log


def test_a_manifest_and_a_tree_file_put_an_emergency_branch_above_each_goal(ros):
    actions = importlib.import_module("nav2_msgs.action")
    spin = ros.action_server("spin", actions.Spin)
    button = ros.observer.publisher("button", Bool)
    ladder = """
        <ReactiveFallback>
          <ReactiveSequence><IsEmergency/><Sleep msec="60000"/></ReactiveSequence><GoalTree/>
        </ReactiveFallback>"""
    nodes = {
        "include": str(ROOT / "config/nav2.yaml"),
        "topics": {"button": {"type": "std_msgs/msg/Bool"}},
        "conditions": {"IsEmergency": {"when": "button.data", "no_data": "failure"}},
        "actions": {"Turn": {"extends": "Spin", "resend_if_silent": 0}},
    }
    start(
        ros,
        tree_file=str(ros.write("ladder.xml", tree_xml(ladder))),
        node_files=[str(ros.write("nodes.yaml", nodes))],
    )
    client = GoalClient(ros.observer, "navigate_to_pose", actions.NavigateToPose)
    goal = client.send(pose=pose(2), behavior_tree=str(ros.write("turn.xml", tree_xml("<Turn/>"))))
    turning = spin.next_goal()
    wait_for(button.get_subscription_count, "a subscriber of the button")
    wait_for(lambda: button.publish(Bool(data=True)) or spin.end_of(turning), "the cancel")
    assert spin.wait_end(turning) == "cancelled"
    button.publish(Bool(data=False))
    spin.finish(goal=spin.next_goal())
    assert goal.wait_end() == "succeeded"
    replay = subprocess.run([binary("bt"), "replay"], env=ros.env, capture_output=True, text=True)
    assert replay.returncode == 0, replay.stdout + replay.stderr


def test_services_pause_and_resume_a_branch(ros):
    tree = """
        <PauseResumeController pause_service_name="hold" resume_service_name="go">
          <Sleep name="Work" msec="60000"/><Sleep name="Paused" msec="60000"/>
          <Log message="pausing"/>
        </PauseResumeController>"""
    executor = ros.executor(tree, ROOT / "config/nav2_lyrical.yaml")
    executor.wait_active("Work")
    for service, branch in [("/hold", "Paused"), ("/go", "Work")]:
        assert ros.observer.call(ros.observer.client(service, Trigger), Trigger.Request()).success
        executor.wait_active(branch)
    executor.process.wait_log("pausing")
