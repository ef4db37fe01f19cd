"""The soak's robot: every ladder's button and two action servers, and the counting.

rclpy's executor and `ActionServer` are too slow for a million goals. So this waits on the raw
services itself, and publishes messages that it has serialised by hand.
"""

import contextlib
import heapq
import itertools
import random
import struct
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import rclpy
from action_msgs.msg import GoalStatus, GoalStatusArray
from action_msgs.srv import CancelGoal
from rclpy.impl.implementation_singleton import rclpy_implementation as rcl
from rclpy.qos import qos_profile_action_status_default
from std_msgs.msg import Int32
from test_msgs.action import Fibonacci

from harness import LATCHED

from . import plan

CDR = b"\0\1\0\0"
KEPT = 3
"""An ended goal is forgotten once this many newer ones have come."""
SendGoal = Fibonacci.Impl.SendGoalService
GetResult = Fibonacci.Impl.GetResultService
ACCEPTED = SendGoal.Response(accepted=True)
RESULTS = {
    status: GetResult.Response(status=status)
    for status in (GoalStatus.STATUS_UNKNOWN, GoalStatus.STATUS_CANCELED, GoalStatus.STATUS_ABORTED)
}


@dataclass
class Goal:
    status: int = GoalStatus.STATUS_EXECUTING
    result_requests: list[Any] = field(default_factory=list)


class Robot:
    """The node, its timers and the loop that serves."""

    def __init__(self, counters: plan.Counters) -> None:
        self.counters = counters
        self.node = rclpy.create_node("robot", enable_rosout=False, start_parameter_services=False)
        self.random = random.Random(counters.server_starts)
        self.unserved: set[str] = set(plan.LADDERS)
        self._services: dict[int, tuple[Any, Any, Callable[[Any, Any], None]]] = {}
        self._timers: list[tuple[float, int, Callable[..., None], tuple[Any, ...]]] = []
        self._order = itertools.count()
        self._ladders = {name: Ladder(self, name) for name in plan.LADDERS}

    def serve(self, name: str, service_type: Any, callback: Callable[[Any, Any], None]) -> Any:
        service = self.node.create_service(service_type, name, callback).handle
        self._services[service.pointer] = (service, service_type.Request, callback)
        return service

    def after(self, seconds: float, callback: Callable[..., None], *arguments: Any) -> None:
        due = time.monotonic() + seconds
        heapq.heappush(self._timers, (due, next(self._order), callback, arguments))

    def sometimes_late(self, callback: Callable[..., None], *arguments: Any) -> None:
        if self.random.random() < 0.25:
            self.after(self.random.uniform(0, 0.005), callback, *arguments)
        else:
            callback(*arguments)

    def run(self) -> None:
        waiting = rcl.WaitSet(0, 0, 0, 0, len(self._services), 0, self.node.context.handle)
        self.counters.server_starts += 1
        while rclpy.ok():
            waiting.clear_entities()
            for service, _, _ in self._services.values():
                waiting.add_service(service)
            pause = self._timers[0][0] - time.monotonic() if self._timers else 0.01
            waiting.wait(int(max(pause, 0) * 1e9))
            for pointer in waiting.get_ready_entities("service"):
                service, request_type, callback = self._services[pointer]
                request, header = service.service_take_request(request_type)
                if header is not None:
                    callback(request, header)
            now = time.monotonic()
            while self._timers and self._timers[0][0] <= now:
                _, _, due, arguments = heapq.heappop(self._timers)
                due(*arguments)
            self._obey_driver()

    def _obey_driver(self) -> None:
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


def reply(service: Any, response: Any, header: Any) -> None:
    # The middleware refuses a reply to a client that it has not matched, such as a dead one.
    with contextlib.suppress(rcl.RCLError):
        service.service_send_response(response, header.request_id)


def complain(text: str) -> None:
    print(f"{time.strftime('%T')} VIOLATION: {text}", file=sys.stderr, flush=True)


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


class Server:
    """Accepts every goal, and runs it until it is cancelled."""

    def __init__(self, ladder: Ladder, role: str, on_resource: set[bytes]) -> None:
        self.role = role
        self.name = f"{ladder.name}/{role}"
        self._ladder = ladder
        self._robot = robot = ladder.robot
        self._on_resource = on_resource
        self._goals: dict[bytes, Goal] = {}
        prefix = f"{self.name}/_action"
        self._status = robot.node.create_publisher(
            GoalStatusArray, f"{prefix}/status", qos_profile_action_status_default
        ).handle
        robot.node.create_publisher(Fibonacci.Impl.FeedbackMessage, f"{prefix}/feedback", 1)
        self._send_goal = robot.serve(f"{prefix}/send_goal", SendGoal, self._on_goal)
        self._cancel_goal = robot.serve(f"{prefix}/cancel_goal", CancelGoal, self._on_cancel)
        self._get_result = robot.serve(f"{prefix}/get_result", GetResult, self._on_result)
        self._cancel_response = CancelGoal.Response()

    def abort_orphans(self) -> None:
        for key in self._on_resource & self._goals.keys():
            self._robot.counters.orphans += 1
            complain(f"{key.hex()} is left on {self.name}")
            self._end(key, GoalStatus.STATUS_ABORTED)

    def _on_goal(self, request: Any, header: Any) -> None:
        key = request.goal_id.uuid.tobytes()
        if self._on_resource:
            self._robot.counters.overlaps += 1
            others = [other.hex() for other in self._on_resource]
            complain(f"{key.hex()} on {self.name} overlaps {others}")
        self._on_resource.add(key)
        self._robot.counters.live += 1
        self._goals[key] = Goal()
        for old in list(self._goals)[:-KEPT]:
            if old not in self._on_resource:
                del self._goals[old]
        self._robot.sometimes_late(reply, self._send_goal, ACCEPTED, header)
        self._publish_status()
        self._ladder.has_goal(self, request.goal.order)

    def _on_cancel(self, request: Any, header: Any) -> None:
        key = request.goal_info.goal_id.uuid.tobytes()
        goal = self._goals.get(key)
        response = self._cancel_response
        response.goals_canceling.clear()
        if goal is None:
            response.return_code = response.ERROR_UNKNOWN_GOAL_ID
        elif key not in self._on_resource:
            response.return_code = response.ERROR_GOAL_TERMINATED
        else:
            response.return_code = response.ERROR_NONE
            response.goals_canceling.append(request.goal_info)
        reply(self._cancel_goal, response, header)
        if goal and goal.status == GoalStatus.STATUS_EXECUTING:
            goal.status = GoalStatus.STATUS_CANCELING
            self._robot.counters.preemptions += 1
            self._robot.sometimes_late(self._end, key, GoalStatus.STATUS_CANCELED)

    def _on_result(self, request: Any, header: Any) -> None:
        key = request.goal_id.uuid.tobytes()
        goal = self._goals.get(key)
        if goal and key in self._on_resource:
            goal.result_requests.append(header)
        else:
            status = goal.status if goal else GoalStatus.STATUS_UNKNOWN
            reply(self._get_result, RESULTS[status], header)

    def _end(self, key: bytes, status: int) -> None:
        if key not in self._on_resource:
            return
        self._on_resource.remove(key)
        self._robot.counters.live -= 1
        goal = self._goals[key]
        goal.status = status
        for header in goal.result_requests:
            reply(self._get_result, RESULTS[status], header)
        self._publish_status()

    def _publish_status(self) -> None:
        """An entry is the id, an empty stamp, and the status with its padding."""
        entries = (struct.pack("<16s8xi", key, goal.status) for key, goal in self._goals.items())
        self._status.publish_raw(CDR + struct.pack("<I", len(self._goals)) + b"".join(entries))


if __name__ == "__main__":
    rclpy.init()
    shared = plan.map_counters(Path(sys.argv[1]))
    shared.live = 0
    Robot(shared).run()
