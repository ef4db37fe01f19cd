"""The warehouse demo: a fleet manager and an operator give the robot work, and get in its way."""

import argparse
import time
from collections.abc import Callable
from typing import Any

import rclpy
from action_msgs.msg import GoalStatus
from bt_executor_sim.action import ExecuteJob
from bt_executor_sim.msg import Order, Stop
from narrator import Narrator
from rclpy.action import ActionClient
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions
from std_srvs.srv import SetBool, Trigger

INTRODUCTION = """
The robot picks items in a warehouse. Its tree, trees/warehouse.xml, takes jobs as action goals and
as orders on a queue. It will be sent to its dock, paused and killed, and must pick each item once.
Lines marked `tree` are the executor's log; `robot` is what the action servers see.
"""

JOB = [
    Stop(item="bolts", x=2.0, y=1.0),
    Stop(item="nuts", x=6.0, y=1.0),
    Stop(item="gears", x=6.0, y=5.0),
]
ORDERS = {
    "order 17": [Stop(item="washers", x=4.0, y=5.0)],
    "order 18": [Stop(item="springs", x=2.0, y=4.0)],
}
PATIENCE = 60.0
"""Seconds, at the usual speed, for anything that the story waits for."""


class Fleet(Node):
    """The people and programs around the robot."""

    def __init__(self, namespace: str, narrator: Narrator, speed: float) -> None:
        super().__init__("fleet", namespace=namespace)
        self._narrator = narrator
        self._speed = speed
        self._lines_seen = 0
        self._jobs = ActionClient(self, ExecuteJob, "execute_job")
        self._orders = self.create_publisher(Order, "orders", 10)

    def say(self, text: str) -> None:
        self._narrator.tell("fleet", f"* {text}")

    def until(self, holds: Callable[[], object]) -> None:
        deadline = time.monotonic() + PATIENCE / min(self._speed, 1.0)
        while not holds():
            if time.monotonic() > deadline:
                raise TimeoutError
            rclpy.spin_once(self, timeout_sec=0.01)

    def rest(self, seconds: float) -> None:
        end = time.monotonic() + seconds / self._speed
        self.until(lambda: time.monotonic() > end)

    def hear(self, words: str) -> None:
        """Wait for the next line of the story that has these words."""
        told = self._narrator.told
        while True:
            self.until(lambda: len(told) > self._lines_seen)
            self._lines_seen += 1
            if words in told[self._lines_seen - 1]:
                return

    def outcome(self, future: Any) -> Any:
        self.until(future.done)
        return future.result()

    def call(self, client: Any, **fields: Any) -> None:
        self.until(client.service_is_ready)
        self.outcome(client.call_async(client.srv_type.Request(**fields)))

    def send_job(self, name: str, stops: list[Any]) -> Any:
        self.until(self._jobs.server_is_ready)
        return self.outcome(self._jobs.send_goal_async(ExecuteJob.Goal(name=name, stops=stops)))

    def send_order(self, name: str, stops: list[Any]) -> None:
        self.until(self._orders.get_subscription_count)
        self._orders.publish(Order(name=name, stops=stops))


def tell_story(fleet: Fleet, narrator: Narrator, executor: list[str]) -> bool:
    """Tell whether the job has succeeded."""
    battery = fleet.create_client(SetBool, "sim/low_battery")
    pause = fleet.create_client(Trigger, "bt_executor/pause")
    resume = fleet.create_client(Trigger, "bt_executor/resume")
    with narrator.run("tree", *executor) as process:
        fleet.hear("Idle starts")
        fleet.say("A job of three stops arrives as a goal, and two orders on the queue.")
        goal = fleet.send_job("the morning job", JOB)
        for name, stops in ORDERS.items():
            fleet.send_order(name, stops)

        fleet.hear("started drive_to (6, 1)")
        fleet.rest(1.0)
        fleet.say("The battery drops to 18%.")
        fleet.call(battery, data=True)

        fleet.hear("gripped nuts")
        fleet.say("An operator pauses the robot, too late to stop this pick.")
        fleet.call(pause)
        fleet.rest(3.0)
        fleet.say("The operator lets it go on.")
        fleet.call(resume)

        fleet.hear("started drive_to (6, 5)")
        fleet.rest(0.5)
        fleet.say("The executor is killed.")
        process.kill()
        fleet.rest(1.0)

    fleet.say("It is started again, and told nothing.")
    with narrator.run("tree", *executor):
        fleet.hear("Finished the morning job")
        # A request dies with the process that holds it, so the result is asked of the new one.
        status = fleet.outcome(goal.get_result_async()).status
        fleet.hear("Finished order 18")
        fleet.rest(0.5)
    return bool(status == GoalStatus.STATUS_SUCCEEDED)


def play(options: argparse.Namespace, namespace: str, narrator: Narrator) -> bool:
    """Tell whether each item was picked once, by the robot's own account."""
    executor = [str(options.programs / "bt_executor"), "--ros-args", "-r", f"__ns:={namespace}"]
    executor += ["-p", "tree_file:=package://bt_executor/trees/warehouse.xml"]
    executor += ["-p", "node_files:=['package://bt_executor/config/warehouse.yaml']"]
    items = [stop.item for stops in (JOB, *ORDERS.values()) for stop in stops]
    rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
    fleet = Fleet(namespace, narrator, options.speed)
    try:
        while True:
            start = len(narrator.told)
            has_succeeded = tell_story(fleet, narrator, executor)
            picks = [line for line in narrator.told[start:] if line.startswith("finished pick ")]
            if not has_succeeded or [line.split()[2] for line in picks] != items:
                return False
            fleet.say(f"The goal has succeeded, and each item was picked once: {', '.join(items)}.")
            if not options.web:
                return True
    except TimeoutError:
        return False
    finally:
        rclpy.shutdown()
