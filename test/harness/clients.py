"""A stock rclpy action client, for the actions that an executor serves."""

from typing import Any

from action_msgs.msg import GoalStatus
from rclpy.action import ActionClient

from .observer import Observer
from .waiting import wait_for

STATUS_NAMES = {
    GoalStatus.STATUS_SUCCEEDED: "succeeded",
    GoalStatus.STATUS_CANCELED: "canceled",
    GoalStatus.STATUS_ABORTED: "aborted",
}


def outcome_of(future: Any, what: str) -> Any:
    wait_for(future.done, what)
    return future.result()


class SentGoal:
    """A goal that the server has answered."""

    def __init__(self, client: ActionClient, goal: Any) -> None:
        self.feedback: list[Any] = []
        sent = client.send_goal_async(goal, lambda message: self.feedback.append(message.feedback))
        self.handle = outcome_of(sent, "the answer to a goal")
        self.accepted: bool = self.handle.accepted
        self.id = bytes(self.handle.goal_id.uuid).hex()
        self._result = self.handle.get_result_async() if self.accepted else None

    @property
    def has_ended(self) -> bool:
        return self._result is not None and self._result.done()

    def wait_end(self) -> str:
        """Wait for the result, and return `succeeded`, `canceled` or `aborted`."""
        return STATUS_NAMES[outcome_of(self._result, "a result").status]

    @property
    def result(self) -> Any:
        return outcome_of(self._result, "a result").result

    def cancel(self) -> Any:
        """Return the response."""
        return outcome_of(self.handle.cancel_goal_async(), "the answer to a cancel")


class GoalClient:
    def __init__(self, observer: Observer, name: str, interface: Any) -> None:
        self.name = name
        self._interface = interface
        self._client = ActionClient(observer.node, interface, name)

    @property
    def is_ready(self) -> bool:
        return bool(self._client.server_is_ready())

    def send(self, **fields: Any) -> SentGoal:
        """Wait for the server, send a goal, and wait for the answer."""
        wait_for(lambda: self.is_ready, f"the action {self.name}")
        return SentGoal(self._client, self._interface.Goal(**fields))
