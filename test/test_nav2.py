"""config/nav2.yaml, against stand-in servers of the real `nav2_msgs` types."""

import subprocess
import xml.etree.ElementTree as ET

import pytest
from geometry_msgs.msg import PoseStamped
from nav_msgs.msg import Path
from sensor_msgs.msg import BatteryState
from std_msgs.msg import String

from harness import ROOT, SHARED, binary, plain, stays, to_message, wait_for

NODES = ROOT / "config/nav2.yaml"
NAV2_TREES = SHARED / "trees/ros-navigation__navigation2"
DEFAULT_TREE = NAV2_TREES / "navigate_to_pose_w_replanning_and_recovery.xml"
LOCAL = "local_costmap/clear_entirely_local_costmap"
GLOBAL = "global_costmap/clear_entirely_global_costmap"
ACTIONS = {
    "navigate_to_pose": "NavigateToPose",
    "navigate_through_poses": "NavigateThroughPoses",
    "compute_path_to_pose": "ComputePathToPose",
    "compute_path_through_poses": "ComputePathThroughPoses",
    "follow_path": "FollowPath",
    "spin": "Spin",
    "wait": "Wait",
    "backup": "BackUp",
    "drive_on_heading": "DriveOnHeading",
}
FAILED_TO_MAKE_PROGRESS, GOAL_OCCUPIED, NO_VALID_PATH = 105, 206, 208

pytestmark = pytest.mark.usefixtures("nav2_msgs")


def pose(x, y=0.0):
    position = {"x": float(x), "y": float(y)}
    return to_message(PoseStamped, {"header": {"frame_id": "map"}, "pose": {"position": position}})


def serve(ros, name, **script):
    from nav2_msgs import action, srv

    if name in (LOCAL, GLOBAL):
        return ros.service_server(name, srv.ClearEntireCostmap, **script)
    return ros.action_server(name, getattr(action, ACTIONS[name]), **script)


class Navigation:
    """Nav2's default tree, with a planner and a controller whose goals the test ends."""

    def __init__(self, ros, *recoveries):
        self.planner = serve(ros, "compute_path_to_pose")
        self.controller = serve(ros, "follow_path", preempt=True)
        self.servers = {name: serve(ros, name) for name in recoveries}
        self._rviz = ros.observer.publisher("goal_pose", PoseStamped)
        self.executor = ros.executor(DEFAULT_TREE, NODES, autostart=True)
        wait_for(self._rviz.get_subscription_count, "a subscriber of goal_pose")

    def send_goal(self, x):
        self._rviz.publish(pose(x))

    def next_request(self):
        """The planner's goal that is live, once there is one."""

        def live():
            return [goal for goal in self.planner.seen("accepted") if not self.planner.end_of(goal)]

        return wait_for(live, "a goal for the planner")[-1]

    def plan(self):
        """Answer the planner until the controller has the path, and return its goal.

        One answer may not do, as a replan can be halted while it is being answered.
        """
        count = len(self.controller.seen("accepted"))

        def following():
            return self.controller.seen("accepted")[count:]

        def starts_over():
            return self.planner.live and not self.executor.is_active("FollowPath")

        while not following():
            goal = self.next_request()
            path = Path(poses=[pose(0, len(self.planner.requests)), goal.message.goal])
            self.planner.finish(result={"path": path}, goal=goal)
            wait_for(lambda: following() or starts_over(), "a goal for the controller")
        # As Nav2's controller does. A silent goal would be sent again.
        self.controller.feedback({}, following()[0])
        return following()[0]

    def fail_to_plan(self, error_code):
        self.planner.finish("aborted", {"error_code": error_code}, self.next_request())

    def get_stuck(self):
        """Fail the controller, and again after it has cleared its own costmap."""
        stuck = {"error_code": FAILED_TO_MAKE_PROGRESS}
        following = self.plan()
        count = len(self.controller.seen("accepted"))
        self.controller.finish("aborted", stuck, following)
        following = self.controller.wait_goal(count + 1)
        self.controller.finish("aborted", stuck, following)
        self.executor.wait_fate(following.goal_id)

    def arrive(self, following):
        self.controller.finish(goal=following)
        self.executor.wait_status("succeeded")

    def wait_idle(self):
        behaviors = (server for name, server in self.servers.items() if name in ACTIONS)
        servers = [self.planner, self.controller, *behaviors]
        wait_for(lambda: all(server.idle for server in servers), "every goal to end")


def test_the_default_tree_replans_at_1_hz_without_stopping_the_controller(ros):
    nav = Navigation(ros)
    nav.executor.wait(lambda: "goal_pose" in nav.executor.status["reason"], "a wait for the goal")
    assert not nav.planner.requests
    nav.send_goal(5)
    first, second, third = nav.plan(), nav.plan(), nav.plan()

    request = nav.planner.requests[0]
    assert (request.goal, request.planner_id, request.use_start) == (pose(5), "GridBased", False)
    assert (first.message.controller_id, first.message.path.poses[-1]) == ("FollowPath", pose(5))
    answers, requests = nav.planner.seen("succeeded"), nav.planner.seen("request")
    pauses = [asked.time - told.time for told, asked in zip(answers, requests[1:], strict=False)]
    assert all(pause >= 1.0 for pause in pauses)
    assert min(pauses) < 2.0
    nav.arrive(third)
    fates = [nav.executor.wait_fate(goal.goal_id) for goal in (first, second, third)]
    assert fates == ["replaced", "replaced", "succeeded"]
    assert not nav.controller.seen("cancel")
    nav.wait_idle()

    nav.send_goal(7)
    assert nav.plan().message.path.poses[-1] == pose(7)


def test_a_new_goal_on_the_way_changes_the_path_without_a_cancel(ros):
    nav = Navigation(ros)
    nav.send_goal(5)
    nav.plan()
    nav.send_goal(9)
    while (following := nav.plan()).message.path.poses[-1] != pose(9):
        assert len(nav.planner.requests) < 4
    assert not nav.controller.seen("cancel")
    nav.arrive(following)
    assert [status["message"] for status in nav.executor.statuses].count("succeeded") == 1


def test_a_stuck_controller_leads_through_clear_spin_wait_and_back_up(ros):
    nav = Navigation(ros, LOCAL, GLOBAL, "spin", "wait", "backup")
    for name in ("spin", "wait", "backup"):
        nav.servers[name].configure(duration=0.0)
    nav.send_goal(5)
    for _ in range(4):
        nav.get_stuck()
    nav.arrive(nav.plan())

    calls = [(r.time, name) for name, it in nav.servers.items() for r in it.seen("request")]
    assert [name for _, name in sorted(calls)] == [
        *(LOCAL, LOCAL, GLOBAL),
        *(LOCAL, "spin"),
        *(LOCAL, "wait"),
        *(LOCAL, "backup"),
    ]
    spin, wait, backup = (nav.servers[name].requests[0] for name in ("spin", "wait", "backup"))
    assert (spin.target_yaw, spin.time_allowance.sec) == (pytest.approx(1.57), 10)
    assert plain(wait) == {"time": {"sec": 5, "nanosec": 0}}
    assert (backup.target.x, backup.speed) == pytest.approx((0.3, 0.15))


def test_a_new_goal_interrupts_a_recovery(ros):
    nav = Navigation(ros, LOCAL, GLOBAL, "spin")
    spin = nav.servers["spin"]
    spin.configure(cancel_delay=0.3)
    nav.send_goal(5)
    nav.get_stuck()
    nav.get_stuck()
    spinning = spin.wait_goal()
    stays(lambda: not spin.seen("cancel"), "the old goal leaves the recovery alone")

    nav.send_goal(9)
    following = nav.plan()
    assert following.message.path.poses[-1] == pose(9)
    assert spin.wait_end(spinning) == "cancelled"
    assert spin.end_of(spinning).time < following.time
    nav.arrive(following)


def test_a_halt_leaves_no_goal_live(ros):
    nav = Navigation(ros)
    nav.send_goal(5)
    nav.plan()
    # The halt finds one path being followed and its replacement not yet accepted.
    nav.controller.configure(accept_delay=0.5)
    path = Path(poses=[pose(5)])
    nav.planner.finish(result={"path": path}, goal=nav.next_request())
    nav.controller.wait_seen("request", 2)
    nav.executor.halt()
    assert nav.controller.wait_end(nav.controller.wait_goal(2)) == "cancelled"
    nav.wait_idle()

    # This one finds the planner and the controller both at work.
    nav.controller.configure(accept_delay=0.0)
    nav.executor.start()
    following, planning = nav.plan(), nav.next_request()
    nav.executor.halt()
    assert nav.controller.wait_end(following) == "cancelled"
    assert nav.planner.wait_end(planning) == "cancelled"
    nav.wait_idle()


def test_a_failed_replan_keeps_the_robot_on_its_old_path(ros):
    nav = Navigation(ros, GLOBAL)
    nav.send_goal(5)
    nav.plan()
    nav.fail_to_plan(NO_VALID_PATH)
    nav.servers[GLOBAL].wait_request()
    nav.arrive(nav.plan())
    assert [len(goal.path.poses) for goal in nav.controller.requests] == [2, 2]
    assert not nav.controller.seen("cancel")


def test_the_error_of_one_run_calls_for_no_recovery_in_the_next(ros):
    nav = Navigation(ros, LOCAL, GLOBAL)
    nav.servers[GLOBAL].configure(delay=None)
    nav.send_goal(5)
    nav.get_stuck()
    nav.servers[GLOBAL].wait_request()
    nav.executor.halt()
    nav.wait_idle()
    cleared = len(nav.servers[LOCAL].requests)

    nav.executor.start()
    nav.fail_to_plan(GOAL_OCCUPIED)
    nav.executor.wait_status("failed")
    assert len(nav.servers[LOCAL].requests) == cleared


def test_the_selectors_choose_the_planner_and_the_controller(ros):
    ros.observer.latch("planner_selector", String(data="Lattice"))
    nav = Navigation(ros)
    nav.executor.wait(lambda: "Lattice" in str(nav.executor.latched("blackboard")), "the choice")
    nav.send_goal(5)
    first = nav.plan()
    assert nav.planner.requests[0].planner_id == "Lattice"

    ros.observer.latch("controller_selector", String(data="Slow"))
    second = nav.controller.wait_goal(2)
    assert (second.message.controller_id, second.message.path) == ("Slow", first.message.path)
    assert not nav.controller.seen("cancel")


def test_ports_reach_the_goals_in_nav2s_text_forms(ros):
    names = [name for name in ACTIONS if name not in ("spin", "backup")]
    servers = {name: serve(ros, name, duration=0.0) for name in names}
    servers["follow_path"].configure(duration=0.2)
    a, b = "0;map;1;2;0;0;0;0;1", "0;map;3;4;0;0;0;0;1"
    tree = f"""
        <Sequence>
          <NavigateToPose goal="{a}" behavior_tree="slow.xml" server_timeout="10"/>
          <NavigateThroughPoses goals="{a};{b}"/>
          <ComputePathToPose goal="{a}" start="{b}"/>
          <ComputePathToPose goal="{a}" start="{b}" use_start="false"/>
          <ComputePathThroughPoses goals="{a};{b}"/>
          <ComputePathThroughPoses goals="{a}" start="{b}" planner_id="Grid"/>
          <GoalCheckerSelector default_goal_checker="near" selected_goal_checker="{{near}}"/>
          <ProgressCheckerSelector default_progress_checker="on" selected_progress_checker="{{p}}"/>
          <FollowPath path="0;map;{a};{b}" goal_checker_id="{{near}}" progress_checker_id="{{p}}"/>
          <DriveOnHeading dist_to_travel="2" speed="0.25" time_allowance="12.5"/>
          <SetBlackboard output_key="pause" value="-1.5"/>
          <Wait wait_duration="{{pause}}" server_name="/wait"/>
          <SetBlackboard output_key="goal" value="{b}"/>
          <NavigateToPose goal="{{goal}}"/>
        </Sequence>"""
    ros.executor(tree, NODES).wait_status("succeeded")

    a, b = pose(1, 2), pose(3, 4)
    seen = {name: server.requests for name, server in servers.items()}
    assert [(it.pose, it.behavior_tree) for it in seen["navigate_to_pose"]] == [
        (a, "slow.xml"),
        (b, ""),
    ]
    assert seen["navigate_through_poses"][0].poses == [a, b]
    assert [(it.goal, it.start, it.use_start) for it in seen["compute_path_to_pose"]] == [
        (a, b, True),
        (a, b, False),
    ]
    assert [(it.goals, it.use_start) for it in seen["compute_path_through_poses"]] == [
        ([a, b], False),
        ([a], True),
    ]
    [follow], [drive], [wait] = seen["follow_path"], seen["drive_on_heading"], seen["wait"]
    assert (follow.path.header.frame_id, follow.path.poses) == ("map", [a, b])
    assert (follow.goal_checker_id, follow.progress_checker_id) == ("near", "on")
    assert (drive.target.x, drive.speed) == (2.0, 0.25)
    assert plain(drive.time_allowance) == {"sec": 12, "nanosec": 500_000_000}
    assert plain(wait.time) == {"sec": 1, "nanosec": 500_000_000}


def test_the_patrol_charges_and_resumes_at_its_waypoint(ros):
    navigator = serve(ros, "navigate_to_pose")
    battery = ros.observer.feed("battery_state", BatteryState(percentage=0.8))
    manifests = [str(NODES), str(ROOT / "config/patrol.yaml")]
    executor = ros.executor(ROOT / "trees/patrol.xml", node_files=manifests)

    def next_goal(x, y):
        goal = navigator.next_goal()
        assert (goal.message.pose.pose.position.x, goal.message.pose.pose.position.y) == (x, y)
        return goal

    navigator.finish(goal=next_goal(2, 0))
    interrupted = next_goal(2, 2)
    battery.set(BatteryState(percentage=0.1))
    navigator.finish(goal=next_goal(0, 0))
    assert navigator.wait_end(interrupted) == "cancelled"
    executor.wait_active("Charge")
    battery.set(BatteryState(percentage=0.95))
    navigator.finish(goal=next_goal(2, 2))
    next_goal(0, 2)
    assert navigator.most_at_once == 1


def bt(*arguments):
    command = [binary("bt"), *arguments, "--nodes", NODES]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_every_node_has_the_ports_that_nav2_publishes_for_it():
    def ports(model):
        return {
            node.get("ID"): {(port.tag, port.get("name")) for port in node if port.get("name")}
            for node in model.find("TreeNodesModel")
        }

    theirs = ports(ET.parse(NAV2_TREES / "nav2_tree_nodes.xml"))
    ours = ports(ET.fromstring(bt("model")))
    for node, published in theirs.items():
        assert published <= ours[node], node
