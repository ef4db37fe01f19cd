"""A stand-in for Nav2's `SimpleActionServer`, with its race."""

import math
import time
from typing import Any, cast

from action_msgs.msg import GoalStatus

from ..protocol import RaceScript
from .faulty_action import FaultyAction

FEEDBACK_PERIOD = 0.05


class RacingAction(FaultyAction):
    """Runs one goal at a time, with feedback. A new goal aborts the one before.

    A goal that arrives while the worker thread is ending is stuck: it is listed as executing, and
    never runs. A cancel of it is accepted, but only the next goal ends it.
    """

    def advertise(self, name: str) -> None:
        super().advertise(name)
        self._running: str | None = None
        self._ended_at = -math.inf
        self.node.create_timer(FEEDBACK_PERIOD, self._report)

    def finish(self, outcome: str, result: Any, goal_id: str | None) -> None:
        """End the goal that runs."""
        if self._running and goal_id in (None, self._running):
            self._ended_at = time.monotonic()
            super().finish(outcome, result, self._running)
            self._running = None

    def _report(self) -> None:
        if self._running:
            self.feedback({}, self._running)

    def _begin(self, key: str) -> None:
        script = cast("RaceScript", self.script)
        for older, goal in self._goals.items():
            if older != key and not goal.result.done():
                is_cancelling = goal.status == GoalStatus.STATUS_CANCELING
                super().finish("cancelled" if is_cancelling else "aborted", None, older)
        if time.monotonic() < self._ended_at + script.window:
            self._ended_at = -math.inf
            self.record("stuck", key)
            return
        self._running = key
        self.record("started", key)
        if script.duration is not None:
            self.after(script.duration, lambda: self.finish("succeeded", None, key))

    def _cancel(self, key: str) -> None:
        if key == self._running:
            self.finish("cancelled", None, key)
        else:
            self._goals[key].status = GoalStatus.STATUS_CANCELING
            self._publish_status()
