"""What a test and a scripted server's process say to each other, as pickles over pipes."""

from dataclasses import dataclass
from typing import Any

ECHO = "echo"
"""As a result or response: a copy of the request's fields."""


@dataclass(frozen=True)
class ActionScript:
    """How an action server treats the goals that arrive from now on. Times are in seconds."""

    accept: bool = True
    accept_delay: float | tuple[float, float] = 0.0
    """A fixed time, or a range to draw from."""
    duration: float | None = None
    """How long a goal runs; by default, until it is cancelled or `finish` is called."""
    outcome: str = "succeeded"
    """`succeeded` or `aborted`, after `duration`."""
    result: Any = None
    """A message, a dict of its fields, or `ECHO`."""
    accept_cancel: bool = True
    cancel_delay: float | None = 0.0
    """From accepting a cancel to the goal's end; with None, the goal runs on."""
    result_delay: float = 0.0
    """From the status that says a goal has ended to its result, and to the record of its end."""
    preempt: bool = False
    """Abort the running goal when another is accepted, as Nav2's servers do."""
    keep_results: float = 900.0
    """How long ended goals stay in the status topic. Read once, at the start."""


@dataclass(frozen=True)
class FaultScript:
    """What an action server made of raw services loses or delays."""

    lose_acceptance: bool = False
    """The goal runs, but the reply never comes."""
    acceptance_lag: float = 0.0
    """The goal runs at once, and the reply comes this much later."""
    lose_cancels: int = 0
    """This many cancel requests have no effect and no reply."""
    lose_cancel_replies: bool = False
    lose_results: int = 0
    """This many result requests have no reply."""
    publish_status: bool = True


@dataclass(frozen=True)
class RaceScript(FaultScript):
    """How a stand-in for one of Nav2's servers runs its goals."""

    window: float = 0.008
    """A goal that arrives this soon after the last one's end is accepted, and never runs."""
    duration: float | None = None
    """How long a goal runs; by default, until it is cancelled or `finish` is called."""


@dataclass(frozen=True)
class ServiceScript:
    """How a service answers from now on."""

    response: Any = None
    """A message, a dict of its fields, or `ECHO`."""
    delay: float | None = 0.0
    """With None, it never answers."""


@dataclass(frozen=True)
class Record:
    """One thing that a server saw or did.

    `kind` is `request`, `accepted`, `rejected`, `cancel`, `result_request` (raw servers only),
    `started` or `stuck` (Nav2's only), or a goal's end: `succeeded`, `aborted` or `cancelled`.
    """

    kind: str
    time: float
    """`time.monotonic()`, which all processes of a machine share."""
    goal_id: str = ""
    """32 hex digits, as in `~/events`."""
    message: Any = None
    """The goal or request, with `request` and `accepted`."""


ENDS = ("succeeded", "aborted", "cancelled")
