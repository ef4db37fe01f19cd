#!/usr/bin/env python3
"""A small simulated robot for the trees in trees/. It prints what it is asked to do.

Topics:   battery_state, scan, emergency_stop, fix, position
Actions:  drive_to, drive_to_backup (DriveTo); brake, avoid, charge, back_up, spin (Maneuver);
          pick (Pick)
Services: sim/emergency, sim/obstacle, sim/low_battery, sim/gps_lost, sim/stuck (SetBool)
"""

import argparse
import contextlib
import functools
import itertools
import math
import sys
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass
from typing import Any

import rclpy
from bt_executor_sim.action import DriveTo, Maneuver, Pick
from geometry_msgs.msg import Point
from rclpy.action import ActionServer, CancelResponse
from rclpy.action.server import ServerGoalHandle
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data
from rclpy.task import Future
from rclpy.utilities import remove_ros_args
from sensor_msgs.msg import BatteryState, LaserScan, NavSatFix, NavSatStatus
from std_msgs.msg import Bool
from std_srvs.srv import SetBool

PERIOD = 0.05
"""Seconds between steps of the simulation, and between sensor messages."""

Routine = Generator[Any, None, Any]
"""Yields a goal's feedback at each step, and returns its result."""


class AbortError(Exception):
    """A routine cannot go on."""


@dataclass
class World:
    x: float = 0.0
    y: float = 0.0
    battery: float = 0.8
    emergency: bool = False
    obstacle: bool = False
    gps_lost: bool = False
    stuck: bool = False
    is_gripping: bool = False
    """A pick that has come this far is finished, even if it is cancelled."""


@dataclass
class Job:
    """A goal in progress."""

    title: str
    handle: ServerGoalHandle
    routine: Routine
    result: Future


def say(text: str) -> None:
    print(text, flush=True)


def describe(server: str, goal: Any) -> str:
    if isinstance(goal, DriveTo.Goal):
        return f"{server} ({goal.x:g}, {goal.y:g})"
    return f"{server} {goal.stop.item}" if isinstance(goal, Pick.Goal) else server


class Robot(Node):
    def __init__(self, speed: float) -> None:
        super().__init__("robot")
        self.world = World()
        self.dt = PERIOD * speed
        self._jobs: list[Job] = []
        self._battery = self.create_publisher(BatteryState, "battery_state", 10)
        self._scan = self.create_publisher(LaserScan, "scan", qos_profile_sensor_data)
        self._button = self.create_publisher(Bool, "emergency_stop", 10)
        self._fix = self.create_publisher(NavSatFix, "fix", qos_profile_sensor_data)
        self._position = self.create_publisher(Point, "position", 10)

        self._serve("drive_to", DriveTo, lambda goal: self._drive(goal, 1.0))
        self._serve("drive_to_backup", DriveTo, lambda goal: self._drive(goal, 0.5))
        self._serve("brake", Maneuver, lambda _: self._wait(math.inf))
        self._serve("avoid", Maneuver, lambda _: self._avoid())
        self._serve("charge", Maneuver, lambda _: self._charge())
        self._serve("back_up", Maneuver, lambda _: self._back_up())
        self._serve("spin", Maneuver, lambda _: self._wait(1.5))
        self._serve("pick", Pick, lambda goal: self._pick(goal.stop))
        for switch in ("emergency", "obstacle", "low_battery", "gps_lost", "stuck"):
            self.create_service(SetBool, f"sim/{switch}", functools.partial(self._flip, switch))
        self.create_timer(PERIOD, self._step)

    def _flip(self, switch: str, request: Any, response: Any) -> Any:
        if switch == "low_battery":
            self.world.battery = 0.18 if request.data else 1.0
        else:
            setattr(self.world, switch, request.data)
        response.success = True
        return response

    def _serve(self, name: str, interface: Any, start: Callable[[Any], Routine]) -> None:
        async def execute(handle: ServerGoalHandle) -> Any:
            goal = handle.request
            title = describe(name, goal)
            job = Job(title, handle, start(goal), Future(executor=self.executor))
            say(f"started {title}")
            self._jobs.append(job)
            await job.result
            return job.result.result() or interface.Result()

        ActionServer(
            self,
            interface,
            name,
            execute,
            callback_group=ReentrantCallbackGroup(),
            cancel_callback=lambda _: CancelResponse.ACCEPT,
        )

    def _step(self) -> None:
        for job in list(self._jobs):
            is_committed = self.world.is_gripping and isinstance(job.handle.request, Pick.Goal)
            if job.handle.is_cancel_requested and not is_committed:
                self._end(job, "cancelled", job.handle.canceled)
                continue
            try:
                job.handle.publish_feedback(next(job.routine))
            except StopIteration as done:
                self._end(job, "finished", job.handle.succeed, done.value)
            except AbortError as reason:
                self._end(job, f"aborted ({reason})", job.handle.abort)
        self._publish()

    def _end(self, job: Job, verb: str, conclude: Callable[[], None], result: Any = None) -> None:
        say(f"{verb} {job.title} at x={self.world.x:.1f} y={self.world.y:.1f}")
        self._jobs.remove(job)
        conclude()
        job.result.set_result(result)

    def _publish(self) -> None:
        world = self.world
        ranges = [4.0] * 9
        ranges[4] = 0.3 if world.obstacle else math.inf
        fix = NavSatStatus.STATUS_NO_FIX if world.gps_lost else NavSatStatus.STATUS_FIX
        self._battery.publish(BatteryState(percentage=world.battery, present=True))
        self._scan.publish(
            LaserScan(
                angle_min=-1.0, angle_max=1.0, angle_increment=0.25, range_max=8.0, ranges=ranges
            )
        )
        self._button.publish(Bool(data=world.emergency))
        self._fix.publish(NavSatFix(status=NavSatStatus(status=fix)))
        self._position.publish(Point(x=world.x, y=world.y))

    def _drive(self, goal: Any, speed: float) -> Routine:
        world, driven = self.world, 0.0
        while (left := math.hypot(goal.x - world.x, goal.y - world.y)) > 1e-6:
            if world.stuck:
                raise AbortError("stuck")
            step = min(left, speed * self.dt)
            world.x += (goal.x - world.x) * step / left
            world.y += (goal.y - world.y) * step / left
            world.battery = max(world.battery - 0.005 * step, 0.0)
            driven += step
            yield DriveTo.Feedback(distance_left=left - step)
        return DriveTo.Result(distance_driven=driven)

    def _wait(self, seconds: float) -> Routine:
        elapsed = 0.0
        while elapsed < seconds:
            elapsed += self.dt
            yield Maneuver.Feedback(seconds_elapsed=elapsed)

    def _pick(self, stop: Any) -> Routine:
        for _ in self._drive(stop, 0.5):
            yield Pick.Feedback()
        for feedback in self._wait(2.0):
            if feedback.seconds_elapsed > 0.5 and not self.world.is_gripping:
                say(f"gripped {stop.item}")
                self.world.is_gripping = True
            yield Pick.Feedback(seconds_elapsed=feedback.seconds_elapsed)
        self.world.is_gripping = False

    def _avoid(self) -> Routine:
        for feedback in self._wait(math.inf):
            if self.world.obstacle:
                self.world.y += 0.4 * self.dt
                self.world.obstacle = feedback.seconds_elapsed < 2.5
            yield feedback

    def _charge(self) -> Routine:
        for feedback in self._wait(math.inf):
            self.world.battery = min(self.world.battery + 0.2 * self.dt, 1.0)
            yield feedback

    def _back_up(self) -> Routine:
        for feedback in self._wait(1.0):
            self.world.x -= 0.3 * self.dt
            yield feedback
        self.world.stuck = False
        return None


def story(robot: Robot) -> Iterator[None]:
    """The mishaps of a drive along the x axis to 15 m, advanced one step at a time."""
    world = robot.world

    def until(condition: Callable[[], bool]) -> Iterator[None]:
        while not condition():
            yield

    yield from until(lambda: world.x > 3)
    say("* Someone leaves a box in the way.")
    world.obstacle = True
    yield from until(lambda: not world.obstacle)
    say("* The way is clear.")

    yield from until(lambda: world.x > 7)
    say("* The battery drops to 18%.")
    world.battery = 0.18
    yield from until(lambda: world.battery > 0.9)
    say("* The battery is above 90%.")

    yield from until(lambda: world.x > 11)
    say("* Someone presses the emergency button.")
    world.emergency = True
    yield from itertools.repeat(None, round(3 / robot.dt))
    say("* The button is released.")
    world.emergency = False

    yield from until(lambda: world.x > 14.99)
    say("* The robot has arrived.")


def stories(robot: Robot, repeat: bool) -> Iterator[None]:
    yield from story(robot)
    while repeat:
        say("* It is carried back to the start.")
        robot.world = World()
        yield from story(robot)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--story", choices=["once", "repeat"], help="play the demo's mishaps")
    parser.add_argument("--speed", type=float, default=1.0, help="run this many times as fast")
    options = parser.parse_args(remove_ros_args(sys.argv)[1:])

    rclpy.init()
    robot = Robot(options.speed)
    if options.story:
        steps = stories(robot, options.story == "repeat")
        robot.create_timer(PERIOD, lambda: next(steps, None))
    with contextlib.suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(robot)


if __name__ == "__main__":
    main()
