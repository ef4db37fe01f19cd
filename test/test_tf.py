"""`frames` and `transform()` follow /tf and /tf_static."""

import importlib.util
import math
import os
import time

import pytest
from geometry_msgs.msg import PointStamped, PoseStamped
from rclpy.time import Time
from rosgraph_msgs.msg import Clock

from harness import LATCHED, binary, idle, stays, tree_xml, wait_for
from harness.tf import link, tf_message_type

HERE = {
    "frames": {"here": {"frame": "base_link", "in": "map", "max_age": 1.0}},
    "conditions": {
        "IsLost": {"when": "here.pose.position.x > 1e9", "no_data": "success"},
        "IsHome": {"when": "distance(here, [0, 0]) < 0.5"},
    },
}
WHERE = f"""
    <ReactiveFallback>
      <ReactiveSequence><IsLost/>{idle("lost")}</ReactiveSequence>
      <ReactiveSequence><IsHome/>{idle("home")}</ReactiveSequence>
      {idle("away")}
    </ReactiveFallback>"""


class Broadcaster:
    """Publishes `moving`, a list of arguments of `link`, at 50 Hz with the stamp of `clock`."""

    def __init__(self, ros, namespace="", clock=time.time):
        self.moving = []
        self.clock = clock
        self._type = tf_message_type()
        self._tf = ros.observer.publisher(f"{namespace}/tf", self._type)
        self._static = ros.observer.publisher(f"{namespace}/tf_static", self._type, LATCHED)
        ros.observer.node.create_timer(0.02, self._step)

    def fix(self, *links):
        self._static.publish(self._type(transforms=links))

    def send(self, *links):
        self._tf.publish(self._type(transforms=links))

    def _step(self):
        stamp = self.clock()
        for arguments in self.moving:
            self.send(link(*arguments, stamp=stamp))


def test_a_frame_follows_static_and_moving_links_and_goes_stale(ros):
    tf = Broadcaster(ros)
    tf.fix(link("wheel", "base_link", 1))
    executor = ros.executor(WHERE, HERE)
    executor.wait_active("lost")
    executor.wait_warning("here", "tf has no frame `map`")

    tf.moving = [("/map", "odom", 3, math.pi), ("odom", "wheel", 2)]
    executor.wait_active("home")
    executor.reload()
    executor.wait_active("home")
    tf.moving = [("/map", "odom", 3, math.pi), ("odom", "wheel", 4)]
    executor.wait_active("away")

    # tf2 itself would give the last pose for ever.
    tf.moving = tf.moving[1:]
    executor.wait_active("lost")
    executor.wait_warning("here", "older than `max_age`")


def test_a_required_frame_holds_the_run_and_a_static_one_never_ages(ros):
    tf = Broadcaster(ros)
    nodes = HERE | {"frames": {"here": HERE["frames"]["here"] | {"required": True}}}
    executor = ros.executor(WHERE, nodes)
    waiting = "waiting for the pose of `base_link` in `map`"
    executor.wait(lambda: executor.status["reason"] == waiting, "the reason")
    tf.fix(link("map", "base_link", 0.1), link("map", "map", 1))
    executor.wait_active("home")
    stays(lambda: executor.is_active("home"), "the pose stays", 1.5)
    assert "`map` in `map` is ignored: the frame is its own parent" in executor.process.log


def test_a_robot_in_a_namespace_has_its_own_topics_and_frames(ros):
    own, other = Broadcaster(ros, "/r1"), Broadcaster(ros)
    own.moving = [("map", "r1/base_link", 0), ("map", "r2/base_link", 5)]
    other.moving = [("map", "r1/base_link", 9)]
    nodes = HERE | {
        "parameters": {"robot": {"default": "{namespace}"}},
        "frames": {"here": {"frame": "{robot}/base_link", "in": "map"}},
    }
    remaps = ["-r", "/tf:=tf", "-r", "/tf_static:=tf_static"]
    executor = ros.executor(WHERE, nodes, namespace="/r1", ros_args=remaps)
    executor.wait_active("home")
    stays(lambda: executor.is_active("home"), "/tf is not heard")
    assert executor.set_parameter("robot", "r2").successful
    executor.wait_active("away")


def test_transform_uses_the_stamp_and_waits_for_nothing(ros):
    tf = Broadcaster(ros)
    poses = ros.observer.record("/out", PoseStamped)
    seen = PointStamped()
    seen.header.frame_id, seen.header.stamp = "camera", Time(seconds=101).to_msg()
    seen.point.x = 1.0
    ros.observer.latch("/seen", seen)
    tf.fix(link("base_link", "camera", 1))
    report = {
        "header": "{transform(seen, 'map').header}",
        "pose": {"position": "{transform(seen, 'map').point}"},
    }
    nodes = {
        "topics": {"seen": {"type": "geometry_msgs/msg/PointStamped", "required": True}},
        "publishers": {
            "Report": {
                "topic": "out",
                "type": "geometry_msgs/msg/PoseStamped",
                "message": report,
                "required": True,
            }
        },
    }
    executor = ros.executor("<Report/>", nodes, on_finish="repeat", tick_rate=10.0)

    def fails_early():
        tf.send(link("map", "base_link", 0, 0, stamp=100))
        executor.halt()
        executor.start()
        return any("has not reached that time yet" in s["reason"] for s in executor.statuses)

    executor.wait(fails_early, "the reason")
    assert not poses
    tf.send(link("map", "base_link", 4, math.pi * 0.999, stamp=102))
    pose = wait_for(lambda: poses, "a pose")[0]
    assert (pose.header.frame_id, pose.header.stamp.sec) == ("map", 101)
    assert (pose.pose.position.x, pose.pose.position.y) == pytest.approx((2, 2), abs=0.01)


def test_a_clock_that_jumps_back_drops_the_moving_links_and_keeps_the_static_ones(ros):
    now = [1000.0]
    tf = Broadcaster(ros, clock=lambda: now[0])
    clock = ros.observer.feed("/clock", Clock(clock=Time(seconds=now[0]).to_msg()))
    tf.fix(link("odom", "base_link", 1))
    tf.moving = [("map", "odom", 5)]
    executor = ros.executor(WHERE, HERE, use_sim_time=True)
    executor.wait_active("away")

    tf.moving = []
    stays(lambda: executor.is_active("away"), "a paused clock ages nothing", 1.2)
    now[0] = 10.0
    clock.set(Clock(clock=Time(seconds=now[0]).to_msg()))
    executor.wait_active("lost")
    # A straggler from before the jump does not shut out what follows.
    tf.send(link("map", "odom", 5, stamp=1000))
    executor.wait_active("away")
    tf.moving = [("map", "odom", -1)]
    executor.wait_active("home")


def test_only_a_tree_that_uses_tf_needs_its_package(ros):
    installed = importlib.util.find_spec("tf2_msgs")
    if installed and "interfaces" not in installed.origin:
        pytest.skip("tf2_msgs is installed")
    prefixes = os.environ["AMENT_PREFIX_PATH"].split(os.pathsep)
    env = {"AMENT_PREFIX_PATH": os.pathsep.join(p for p in prefixes if "tf2_msgs" not in p)}

    def run(body):
        files = ros.write("tree.xml", tree_xml(body)), ros.write("nodes.yaml", HERE)
        settings = [f"tree_file:={files[0]}", f"node_files:=[{files[1]}]", "on_finish:=exit"]
        words = [word for setting in settings for word in ("-p", setting)]
        process = ros.spawn(binary("bt_executor"), "--ros-args", *words, env=env)
        wait_for(lambda: not process.alive, "the exit")
        return process

    assert run("<AlwaysSuccess/>").popen.returncode == 0
    assert "`frames` and `transform()` need the package tf2_msgs" in run("<IsHome/>").log
