"""An action server made of raw services and topics, so that it can lose and delay replies."""

from dataclasses import dataclass
from typing import Any

from action_msgs.msg import GoalInfo, GoalStatus, GoalStatusArray
from action_msgs.srv import CancelGoal
from rclpy.qos import qos_profile_action_status_default
from rclpy.task import Future

from ..messages import to_message
from ..protocol import FaultScript
from .base import Scripted, answer

STATUS = {
    "succeeded": GoalStatus.STATUS_SUCCEEDED,
    "aborted": GoalStatus.STATUS_ABORTED,
    "cancelled": GoalStatus.STATUS_CANCELED,
}
KEPT = 8
"""An ended goal is forgotten once this many newer ones have come."""


@dataclass
class Goal:
    info: GoalInfo
    request: Any
    result: Future
    status: int = GoalStatus.STATUS_EXECUTING


def hex_of(goal_id: Any) -> str:
    return bytes(goal_id.uuid).hex()


class FaultyAction(Scripted[FaultScript]):
    """Accepts every goal, and runs it until it is cancelled or told to finish."""

    def advertise(self, name: str) -> None:
        self._goals: dict[str, Goal] = {}
        self._types = self.interface.Impl
        self._status = self.node.create_publisher(
            GoalStatusArray, f"{name}/_action/status", qos_profile_action_status_default
        )
        self._feedback = self.node.create_publisher(
            self._types.FeedbackMessage, f"{name}/_action/feedback", 10
        )
        for service_type, suffix, callback in [
            (self._types.SendGoalService, "send_goal", self._on_goal),
            (CancelGoal, "cancel_goal", self._on_cancel),
            (self._types.GetResultService, "get_result", self._on_result),
        ]:
            self.node.create_service(
                service_type, f"{name}/_action/{suffix}", callback, callback_group=self.group
            )

    def finish(self, outcome: str, result: Any, goal_id: str | None) -> None:
        """End one goal, or all."""
        for key, goal in self._goals.items():
            if goal_id in (None, key) and not goal.result.done():
                self.record(outcome, key)
                goal.status = STATUS[outcome]
                goal.result.set_result(answer(self.interface.Result, result, goal.request))
        self._publish_status()

    def feedback(self, fields: Any, goal_id: str | None) -> None:
        """Publish feedback for one goal or all, ended or not."""
        feedback = to_message(self.interface.Feedback, fields)
        for key, goal in self._goals.items():
            if goal_id in (None, key):
                message = self._types.FeedbackMessage(goal_id=goal.info.goal_id, feedback=feedback)
                self._feedback.publish(message)

    def _begin(self, key: str) -> None:
        """A goal has been accepted."""

    def _cancel(self, key: str) -> None:
        self.finish("cancelled", None, key)

    def _publish_status(self) -> None:
        if self.script.publish_status:
            goals = [GoalStatus(goal_info=g.info, status=g.status) for g in self._goals.values()]
            self._status.publish(GoalStatusArray(status_list=goals))

    def _loses(self, counter: str) -> bool:
        left: int = getattr(self.script, counter)
        self.configure({counter: max(left - 1, 0)})
        return left > 0

    async def _on_goal(self, request: Any, response: Any) -> Any:
        key = hex_of(request.goal_id)
        info = GoalInfo(goal_id=request.goal_id, stamp=self.node.get_clock().now().to_msg())
        self._goals[key] = Goal(info, request.goal, Future(executor=self.node.executor))
        for old in list(self._goals)[:-KEPT]:
            if self._goals[old].result.done():
                del self._goals[old]
        self.record("request", message=request.goal)
        self.record("accepted", key, request.goal)
        self._begin(key)
        self._publish_status()
        await self.sleep(None if self.script.lose_acceptance else self.script.acceptance_lag)
        response.accepted, response.stamp = True, info.stamp
        return response

    async def _on_cancel(self, request: Any, response: Any) -> Any:
        key = hex_of(request.goal_info.goal_id)
        self.record("cancel", key)
        if self._loses("lose_cancels"):
            await self.sleep(None)
        goal = self._goals.get(key)
        if goal is None:
            response.return_code = response.ERROR_UNKNOWN_GOAL_ID
        elif goal.result.done():
            response.return_code = response.ERROR_GOAL_TERMINATED
        else:
            response.goals_canceling = [goal.info]
            self._cancel(key)
        if self.script.lose_cancel_replies:
            await self.sleep(None)
        return response

    async def _on_result(self, request: Any, response: Any) -> Any:
        key = hex_of(request.goal_id)
        self.record("result_request", key)
        if self._loses("lose_results"):
            await self.sleep(None)
        if goal := self._goals.get(key):
            await goal.result
            response.status, response.result = goal.status, goal.result.result()
        return response
