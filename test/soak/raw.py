"""Action servers that are fast enough for a soak.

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
from typing import Any

import rclpy
from action_msgs.msg import GoalStatus, GoalStatusArray
from action_msgs.srv import CancelGoal
from rclpy.impl.implementation_singleton import rclpy_implementation as rcl
from rclpy.qos import qos_profile_action_status_default
from test_msgs.action import Fibonacci

CDR = b"\0\1\0\0"
KEPT = 3
"""An ended goal is forgotten once this many newer ones have come."""
SendGoal = Fibonacci.Impl.SendGoalService
GetResult = Fibonacci.Impl.GetResultService
ACCEPTED = SendGoal.Response(accepted=True)
RESULTS = [GetResult.Response(status=status) for status in range(GoalStatus.STATUS_ABORTED + 1)]


@dataclass
class Goal:
    order: int
    status: int = GoalStatus.STATUS_EXECUTING
    result_requests: list[Any] = field(default_factory=list)


class Loop:
    """A node, its timers and the loop that serves."""

    def __init__(self, seed: int) -> None:
        self.node = rclpy.create_node("robot", enable_rosout=False, start_parameter_services=False)
        self.random = random.Random(seed)
        self._services: dict[int, tuple[Any, Any, Callable[[Any, Any], None]]] = {}
        self._timers: list[tuple[float, int, Callable[..., None], tuple[Any, ...]]] = []
        self._order = itertools.count()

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

    def run(self, each_round: Callable[[], None]) -> None:
        waiting = rcl.WaitSet(0, 0, 0, 0, len(self._services), 0, self.node.context.handle)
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
            each_round()


def reply(service: Any, response: Any, header: Any) -> None:
    # The middleware refuses a reply to a client that it has not matched, such as a dead one.
    with contextlib.suppress(rcl.RCLError):
        service.service_send_response(response, header.request_id)


def complain(text: str) -> None:
    print(f"{time.strftime('%T')} VIOLATION: {text}", file=sys.stderr, flush=True)


class RawServer:
    """Accepts every goal and every cancel. A subclass ends the goals."""

    def __init__(self, loop: Loop, name: str) -> None:
        self.name = name
        self.loop = loop
        self.live: dict[bytes, Goal] = {}
        self._goals: dict[bytes, Goal] = {}
        prefix = f"{name}/_action"
        self._status = loop.node.create_publisher(
            GoalStatusArray, f"{prefix}/status", qos_profile_action_status_default
        ).handle
        loop.node.create_publisher(Fibonacci.Impl.FeedbackMessage, f"{prefix}/feedback", 1)
        self._send_goal = loop.serve(f"{prefix}/send_goal", SendGoal, self._on_goal)
        self._cancel_goal = loop.serve(f"{prefix}/cancel_goal", CancelGoal, self._on_cancel)
        self._get_result = loop.serve(f"{prefix}/get_result", GetResult, self._on_result)
        self._cancel_response = CancelGoal.Response()

    def has_goal(self, key: bytes, order: int, /) -> None:
        raise NotImplementedError

    def has_cancel(self, key: bytes) -> None:
        raise NotImplementedError

    def has_ended(self, key: bytes, goal: Goal, /) -> None:
        raise NotImplementedError

    def end(self, key: bytes, status: int) -> None:
        """End a goal, unless it has ended."""
        if goal := self.live.pop(key, None):
            goal.status = status
            self.has_ended(key, goal)
            for header in goal.result_requests:
                reply(self._get_result, RESULTS[status], header)
            self._publish_status()

    def _on_goal(self, request: Any, header: Any) -> None:
        key = request.goal_id.uuid.tobytes()
        self._goals[key] = self.live[key] = Goal(request.goal.order)
        for old in list(self._goals)[:-KEPT]:
            if old not in self.live:
                del self._goals[old]
        self.loop.sometimes_late(reply, self._send_goal, ACCEPTED, header)
        self._publish_status()
        self.has_goal(key, request.goal.order)

    def _on_cancel(self, request: Any, header: Any) -> None:
        key = request.goal_info.goal_id.uuid.tobytes()
        goal = self._goals.get(key)
        response = self._cancel_response
        response.goals_canceling.clear()
        if goal is None:
            response.return_code = response.ERROR_UNKNOWN_GOAL_ID
        elif key not in self.live:
            response.return_code = response.ERROR_GOAL_TERMINATED
        else:
            response.return_code = response.ERROR_NONE
            response.goals_canceling.append(request.goal_info)
        reply(self._cancel_goal, response, header)
        if goal and goal.status == GoalStatus.STATUS_EXECUTING:
            goal.status = GoalStatus.STATUS_CANCELING
            self.has_cancel(key)

    def _on_result(self, request: Any, header: Any) -> None:
        key = request.goal_id.uuid.tobytes()
        goal = self._goals.get(key)
        if goal and key in self.live:
            goal.result_requests.append(header)
        else:
            status = goal.status if goal else GoalStatus.STATUS_UNKNOWN
            reply(self._get_result, RESULTS[status], header)

    def _publish_status(self) -> None:
        """An entry is the id, an empty stamp, and the status with its padding."""
        entries = (struct.pack("<16s8xi", key, goal.status) for key, goal in self._goals.items())
        self._status.publish_raw(CDR + struct.pack("<I", len(self._goals)) + b"".join(entries))
