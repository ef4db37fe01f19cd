"""What the soak's driver and its servers agree on: the tree, and the counters that they share.

Each ladder has a button, which counts: positive while it is pressed and negative once it is
released. A goal carries the count that the executor had heard when it made the goal.
"""

import ctypes
import mmap
from pathlib import Path
from typing import TypeVar

from harness.executor import Json, action

FLICKERING = [f"flicker{number}" for number in range(16)]
ONE_RESOURCE = FLICKERING[::2]
"""The ladders whose brake and drive take turns on one resource."""
DEBOUNCED = "debounced"
"""A ladder whose button stays pressed throughout."""
LATCHING = "latching"
"""A ladder whose button falls to 0 after a press, so that only `until` keeps the emergency."""
LADDERS = [*FLICKERING, DEBOUNCED, LATCHING]


class Counters(ctypes.Structure):
    """Kept in a file that both processes map, so that they outlive a killed server."""

    _fields_ = (
        ("preemptions", ctypes.c_int64),
        ("overlaps", ctypes.c_int64),
        ("drives_in_emergency", ctypes.c_int64),
        ("orphans", ctypes.c_int64),
        ("live", ctypes.c_int64),
        ("server_starts", ctypes.c_int64),
        # The number of ladders that have had no goal since the last audit.
        ("unserved", ctypes.c_int64),
        # Requests, which the driver sets and the servers clear.
        ("press_latching", ctypes.c_bool),
        ("audit", ctypes.c_bool),
    )


C = TypeVar("C", bound=ctypes.Structure)


def map_counters(file: Path, layout: type[C]) -> C:
    with file.open("a+b") as opened:
        opened.truncate(ctypes.sizeof(layout))
        return layout.from_buffer(mmap.mmap(opened.fileno(), 0))


def tree() -> str:
    """An action that fails is tried again: a broken brake must not hand over to the drive."""

    def insist(node: str, name: str) -> str:
        leaf = f'<{node}_{name} order="{{{name}.data}}"/>'
        return f'<RetryUntilSuccessful num_attempts="-1">{leaf}</RetryUntilSuccessful>'

    ladders = (
        f"""<ReactiveFallback name="{name}">
              <ReactiveSequence><IsEmergency_{name}/>{insist("Brake", name)}</ReactiveSequence>
              {insist("Drive", name)}
            </ReactiveFallback>"""
        for name in LADDERS
    )
    return f"<Parallel>{''.join(ladders)}</Parallel>"


def manifest(edition: int) -> Json:
    """Editions differ in how they spell the topics, and in what they call the resources."""
    slash = "/" * (edition % 2)
    topics: Json = {}
    conditions: Json = {}
    actions: Json = {}
    for name in LADDERS:
        button = f"{slash}{name}/button"
        topics[name] = {"topic": button, "type": "std_msgs/msg/Int32", "required": True}
        conditions[f"IsEmergency_{name}"] = {"when": f"{name}.data > 0"}
        for node in ("Brake", "Drive"):
            resource = name if name in ONE_RESOURCE else f"{name} {node}"
            actions[f"{node}_{name}"] = action(
                f"{name}/{node.lower()}", resource=f"{resource} {edition % 3}", server_timeout=2.0
            )
    conditions[f"IsEmergency_{DEBOUNCED}"]["debounce"] = 0.2
    conditions[f"IsEmergency_{LATCHING}"]["until"] = f"{LATCHING}.data < 0"
    return {"topics": topics, "conditions": conditions, "actions": actions}
