"""What the scripted servers share. Each runs on one thread, and waits with timers."""

import dataclasses
import time
from collections.abc import Callable
from typing import Any, Generic, TypeVar

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from rclpy.task import Future
from rclpy.timer import Timer

from ..messages import to_message
from ..protocol import ECHO, ActionScript, FaultScript, Record, ServiceScript

Script = TypeVar("Script", ActionScript, FaultScript, ServiceScript)


def answer(answer_type: Any, scripted: Any, request: Any) -> Any:
    """Make the result or response that a script asks for."""
    if isinstance(scripted, str) and scripted == ECHO:
        scripted = {name: getattr(request, name) for name in request.get_fields_and_field_types()}
    return to_message(answer_type, {} if scripted is None else scripted)


class Scripted(Generic[Script]):
    """A server that follows a script and reports what it sees."""

    def __init__(
        self, node: Node, name: str, interface: Any, script: Script, send: Callable[[Record], None]
    ) -> None:
        self.node = node
        self.interface = interface
        self.script: Script = script
        self.group = ReentrantCallbackGroup()
        self._send = send
        self.advertise(name)

    def advertise(self, name: str) -> None:
        raise NotImplementedError

    def configure(self, changes: dict[str, Any]) -> None:
        self.script = dataclasses.replace(self.script, **changes)

    def record(self, kind: str, goal_id: str = "", message: Any = None) -> None:
        self._send(Record(kind, time.monotonic(), goal_id, message))

    def after(self, seconds: float, callback: Callable[[], None]) -> None:
        """Call back once, no sooner than the current callback's end."""
        if seconds == 0:
            self.node.executor.create_task(callback)
            return

        def fire() -> None:
            self.node.destroy_timer(timer)
            callback()

        timer: Timer = self.node.create_timer(seconds, fire)

    async def sleep(self, seconds: float | None) -> None:
        """Let other callbacks run meanwhile. None is for ever."""
        if seconds == 0:
            return
        done = Future(executor=self.node.executor)
        if seconds is not None:
            self.after(seconds, lambda: done.set_result(None))
        await done
