"""A scripted action server on rclpy's own `ActionServer`."""

import random
from functools import partial
from typing import Any

from rclpy.action import ActionServer, CancelResponse, GoalResponse
from rclpy.action.server import ServerGoalHandle
from rclpy.task import Future

from ..messages import to_message
from ..protocol import ActionScript
from .base import Scripted, answer


def id_of(handle: ServerGoalHandle) -> str:
    return bytes(handle.goal_id.uuid).hex()


class ScriptedAction(Scripted[ActionScript]):
    def advertise(self, name: str) -> None:
        self._live: dict[str, ServerGoalHandle] = {}
        self._results: dict[str, Future] = {}
        self._random = random.Random(0)
        self._server = ActionServer(
            self.node,
            self.interface,
            name,
            execute_callback=self._execute,
            callback_group=self.group,
            goal_callback=self._on_request,
            handle_accepted_callback=self._on_accepted,
            cancel_callback=self._on_cancel,
            result_timeout=self.script.keep_results,
        )

    def finish(self, outcome: str, result: Any, goal_id: str | None) -> None:
        """End one goal, or all."""
        for key in [key for key in self._live if goal_id in (None, key)]:
            handle = self._live.pop(key)
            delay = self.script.result_delay
            if not delay:
                self.record(outcome, key)
            ends = {
                "succeeded": handle.succeed,
                "aborted": handle.abort,
                "cancelled": handle.canceled,
            }
            ends[outcome]()
            message = answer(self.interface.Result, result, handle.request)
            if delay:
                self.after(delay, partial(self._deliver_late, outcome, key, message))
            else:
                self._results[key].set_result(message)

    def _deliver_late(self, outcome: str, key: str, result: Any) -> None:
        self.record(outcome, key)
        self._results[key].set_result(result)

    def feedback(self, fields: Any, goal_id: str | None) -> None:
        for key, handle in self._live.items():
            if goal_id in (None, key):
                handle.publish_feedback(to_message(self.interface.Feedback, fields))

    async def _on_request(self, goal: Any) -> GoalResponse:
        self.record("request", message=goal)
        script = self.script
        delay = script.accept_delay
        await self.sleep(self._random.uniform(*delay) if isinstance(delay, tuple) else delay)
        if script.accept:
            return GoalResponse.ACCEPT
        self.record("rejected")
        return GoalResponse.REJECT

    def _on_accepted(self, handle: ServerGoalHandle) -> None:
        script, key = self.script, id_of(handle)
        if script.preempt:
            self.finish("aborted", None, None)
        self._live[key] = handle
        self._results[key] = Future(executor=self.node.executor)
        self.record("accepted", key, handle.request)
        handle.execute()
        if script.duration is not None:
            self.after(script.duration, lambda: self.finish(script.outcome, script.result, key))

    async def _execute(self, handle: ServerGoalHandle) -> Any:
        await self._results[id_of(handle)]
        return self._results.pop(id_of(handle)).result()

    def _on_cancel(self, handle: ServerGoalHandle) -> CancelResponse:
        key = id_of(handle)
        self.record("cancel", key)
        if not self.script.accept_cancel:
            return CancelResponse.REJECT
        if self.script.cancel_delay is not None:
            self.after(self.script.cancel_delay, lambda: self.finish("cancelled", None, key))
        return CancelResponse.ACCEPT
