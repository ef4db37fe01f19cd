"""Waiting for a condition, with a deadline."""

import time
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")

PATIENCE = 20.0
"""Seconds. Generous, because tests share a small machine; a passing test never waits this long."""

_POLL = 0.005


def wait_for(probe: Callable[[], T | None], what: str, timeout: float = PATIENCE) -> T:
    """Return the first true value of `probe`, or fail, naming `what` was awaited."""
    deadline = time.monotonic() + timeout
    while not (found := probe()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {timeout} s for {what}")
        time.sleep(_POLL)
    return found


def stays(probe: Callable[[], object], what: str, seconds: float = 0.5) -> None:
    """Fail unless `probe` stays true for a while, to show that something does not happen."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        if not probe():
            raise AssertionError(f"no longer true: {what}")
        time.sleep(_POLL)
