"""Real ROS 2 processes for the tests, the soak and the benchmarks.

A `Ros` is one private domain. It starts executors and scripted servers as child processes, watches
them through an rclpy node, and ends them all when it closes:

    def test_halt_cancels(ros):
        drive = ros.action_server("drive")
        executor = ros.executor("<Drive/>", {"actions": {"Drive": action("drive")}})
        goal = drive.wait_goal()
        executor.halt()
        assert drive.wait_end(goal) == "cancelled"
"""

from .executor import Executor, action, idle, tree_xml
from .ladder import Ladder
from .messages import plain, to_message
from .observer import BEST_EFFORT, LATCHED, RELIABLE, Observer
from .paths import ROOT, SHARED, binary, use_interfaces
from .process import Process
from .protocol import ECHO
from .ros import Ros, private_domain, scratch_ros
from .servers import ActionServer, ServiceServer
from .waiting import stays, wait_for

__all__ = [
    "BEST_EFFORT",
    "ECHO",
    "LATCHED",
    "RELIABLE",
    "ROOT",
    "SHARED",
    "ActionServer",
    "Executor",
    "Ladder",
    "Observer",
    "Process",
    "Ros",
    "ServiceServer",
    "action",
    "binary",
    "idle",
    "plain",
    "private_domain",
    "scratch_ros",
    "stays",
    "to_message",
    "tree_xml",
    "use_interfaces",
    "wait_for",
]
