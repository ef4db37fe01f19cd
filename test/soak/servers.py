"""The robot of the preemptions: every ladder's button and two action servers, and the counting."""

import struct
import sys
from pathlib import Path

import rclpy
from action_msgs.msg import GoalStatus
from std_msgs.msg import Int32

from harness import LATCHED

from . import plan
from .raw import CDR, Goal, Loop, RawServer, complain


class Robot(Loop):
    def __init__(self, counters: plan.Counters) -> None:
        super().__init__(counters.server_starts)
        self.counters = counters
        self.unserved: set[str] = set(plan.LADDERS)
        self._ladders = {name: Ladder(self, name) for name in plan.LADDERS}

    def obey_driver(self) -> None:
        counters = self.counters
        if counters.press_latching:
            self._ladders[plan.LATCHING].set_button(pressed=True)
            counters.press_latching = False
        if counters.audit:
            for ladder in self._ladders.values():
                for server in ladder.servers:
                    server.abort_orphans()
            self.unserved = set(plan.LADDERS)
            counters.unserved = len(self.unserved)
            counters.audit = False
        counters.unserved = len(self.unserved)


class Ladder:
    """Flips its button soon after each goal, and now and then again before the next has come."""

    def __init__(self, robot: Robot, name: str) -> None:
        self.robot = robot
        self.name = name
        self._presses = robot.counters.server_starts * 1_000_000
        self._count = 0
        self._button = robot.node.create_publisher(Int32, f"{name}/button", LATCHED).handle
        on_brake: set[bytes] = set()
        on_drive = on_brake if name in plan.ONE_RESOURCE else set()
        self.servers = [Server(self, "brake", on_brake), Server(self, "drive", on_drive)]
        self.set_button(pressed=True)

    def set_button(self, *, pressed: bool) -> None:
        self._presses += 1
        self._publish(self._presses if pressed else -self._presses)

    def has_goal(self, server: "Server", count: int) -> None:
        flickers = self.name in plan.FLICKERING
        self.robot.unserved.discard(self.name)
        if server.role == "drive" and (count > 0 or not flickers):
            self.robot.counters.drives_in_emergency += 1
            complain(f"a goal on {server.name} in an emergency")
        if flickers:
            self.robot.after(self.robot.random.uniform(0, 0.008), self._flip, count)
        elif self.name == plan.LATCHING and count == self._count:
            self._publish(0)

    def _flip(self, count: int) -> None:
        if count == self._count:
            self.set_button(pressed=count < 0)
            if self.robot.random.random() < 0.1:
                self.robot.after(self.robot.random.uniform(0, 0.02), self._flip, self._count)
            # A flip that is undone at once can go unseen, and then no goal follows.
            self.robot.after(0.2, self._flip, self._count)

    def _publish(self, count: int) -> None:
        self._count = count
        self._button.publish_raw(CDR + struct.pack("<i", count))


class Server(RawServer):
    """Runs each goal until it is cancelled."""

    def __init__(self, ladder: Ladder, role: str, on_resource: set[bytes]) -> None:
        super().__init__(ladder.robot, f"{ladder.name}/{role}")
        self.role = role
        self._ladder = ladder
        self._counters = ladder.robot.counters
        self._on_resource = on_resource

    def abort_orphans(self) -> None:
        for key in list(self.live):
            self._counters.orphans += 1
            complain(f"{key.hex()} is left on {self.name}")
            self.end(key, GoalStatus.STATUS_ABORTED)

    def has_goal(self, key: bytes, order: int) -> None:
        if self._on_resource:
            self._counters.overlaps += 1
            others = [other.hex() for other in self._on_resource]
            complain(f"{key.hex()} on {self.name} overlaps {others}")
        self._on_resource.add(key)
        self._counters.live += 1
        self._ladder.has_goal(self, order)

    def has_cancel(self, key: bytes) -> None:
        self._counters.preemptions += 1
        self.loop.sometimes_late(self.end, key, GoalStatus.STATUS_CANCELED)

    def has_ended(self, key: bytes, _goal: Goal) -> None:
        self._on_resource.remove(key)
        self._counters.live -= 1


if __name__ == "__main__":
    rclpy.init()
    shared = plan.map_counters(Path(sys.argv[1]), plan.Counters)
    shared.live = 0
    robot = Robot(shared)
    shared.server_starts += 1
    robot.run(robot.obey_driver)
