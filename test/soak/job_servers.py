"""The robot of the jobs: it hands out the jobs, does their steps, and counts what it has done.

Job `n` is a drive and then a pick, whose goals both carry `n`. A step is done when its goal
succeeds, which a third of the cancelled goals do all the same. Steps take a few milliseconds, but
one that a fault is aimed at runs until it is cancelled.
"""

import ctypes
import struct
import sys
from pathlib import Path

import rclpy
from action_msgs.msg import GoalStatus
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_msgs.msg import Int32

from .plan import map_counters
from .raw import CDR, Goal, Loop, RawServer, complain

STEPS = ("drive", "pick")
JOBS_A_FAULT = 10
AHEAD = 20
"""How many jobs wait on the queue."""
HISTORY = QoSProfile(depth=3 * AHEAD, durability=DurabilityPolicy.TRANSIENT_LOCAL)
"""Each new executor is handed the jobs that it has missed, and many that it has had."""


class JobCounters(ctypes.Structure):
    _fields_ = (
        # The number of the step that should be done next.
        ("next_step", ctypes.c_int64),
        # The highest number of a step that has had a goal.
        ("step_begun", ctypes.c_int64),
        ("lost", ctypes.c_int64),
        ("done_twice", ctypes.c_int64),
        ("overlaps", ctypes.c_int64),
        ("cancelled", ctypes.c_int64),
        ("done_in_spite_of_cancel", ctypes.c_int64),
        ("live", ctypes.c_int64),
        ("brakes", ctypes.c_int64),
    )


def steps_with_faults(jobs: int) -> list[int]:
    """Two drives and two picks in turn, since every second fault is aimed."""
    firsts = range(JOBS_A_FAULT // 2, jobs, JOBS_A_FAULT)
    return [job * len(STEPS) + index // 2 % len(STEPS) for index, job in enumerate(firsts)]


class Depot(Loop):
    def __init__(self, counters: JobCounters, jobs: int, seed: int) -> None:
        super().__init__(seed)
        self.counters = counters
        self.aimed_at = set(steps_with_faults(jobs)[::2])
        self.step_servers = [StepServer(self, name) for name in STEPS]
        self._brake = BrakeServer(self)
        self._orders = self.node.create_publisher(Int32, "orders", HISTORY).handle
        self._jobs = jobs
        self._handed_out = 0

    def each_round(self) -> None:
        counters = self.counters
        while self._handed_out < min(counters.next_step // len(STEPS) + AHEAD, self._jobs):
            self._orders.publish_raw(CDR + struct.pack("<i", self._handed_out))
            self._handed_out += 1
        counters.live = sum(len(server.live) for server in [*self.step_servers, self._brake])


class BrakeServer(RawServer):
    """Runs each goal until it is cancelled."""

    def __init__(self, depot: Depot) -> None:
        super().__init__(depot, "brake")
        self._counters = depot.counters

    def has_goal(self, _key: bytes, _order: int) -> None:
        self._counters.brakes += 1

    def has_cancel(self, key: bytes) -> None:
        self.end(key, GoalStatus.STATUS_CANCELED)

    def has_ended(self, _key: bytes, _goal: Goal) -> None:
        pass


class StepServer(RawServer):
    def __init__(self, depot: Depot, name: str) -> None:
        super().__init__(depot, name)
        self._depot = depot
        self._counters = depot.counters

    def has_goal(self, key: bytes, order: int) -> None:
        if sum(len(server.live) for server in self._depot.step_servers) > 1:
            self._counters.overlaps += 1
            complain(f"the {self.name} of job {order} overlaps another step")
        step = self._step_of(order)
        if step <= self._counters.step_begun or step not in self._depot.aimed_at:
            self._succeed_soon(key)
        self._counters.step_begun = max(step, self._counters.step_begun)

    def has_cancel(self, key: bytes) -> None:
        if self.loop.random.random() < 1 / 3:
            self._counters.done_in_spite_of_cancel += 1
            self._succeed_soon(key)
        else:
            self._counters.cancelled += 1
            self.end(key, GoalStatus.STATUS_CANCELED)

    def has_ended(self, _key: bytes, goal: Goal) -> None:
        if goal.status != GoalStatus.STATUS_SUCCEEDED:
            return
        counters = self._counters
        step = self._step_of(goal.order)
        if step < counters.next_step:
            counters.done_twice += 1
            complain(f"the {self.name} of job {goal.order} is done again")
            return
        if skipped := step - counters.next_step:
            counters.lost += skipped
            complain(f"{skipped} steps before the {self.name} of job {goal.order} are not done")
        counters.next_step = step + 1

    def _step_of(self, job: int) -> int:
        return job * len(STEPS) + STEPS.index(self.name)

    def _succeed_soon(self, key: bytes) -> None:
        seconds = self.loop.random.uniform(0, 0.008)
        self.loop.after(seconds, self.end, key, GoalStatus.STATUS_SUCCEEDED)


if __name__ == "__main__":
    rclpy.init()
    depot = Depot(map_counters(Path(sys.argv[1]), JobCounters), int(sys.argv[2]), int(sys.argv[3]))
    depot.run(depot.each_round)
