"""How fast a long record is replayed, and how soon one of its ticks is reached."""

import json
import math
import os
import time
from pathlib import Path
from typing import Any

from harness.records import bt

LOOKS = 12


def timed(*arguments: str | Path) -> tuple[float, Any]:
    """The seconds that a whole `bt` command takes, and the JSON that it prints last."""
    start = time.monotonic()
    done = bt(*arguments, "--json")
    seconds = time.monotonic() - start
    assert done.returncode == 0, done.stdout + done.stderr
    return seconds, json.loads(done.stdout.splitlines()[-1])


def length(record: Path) -> float:
    start, end = (timed("why", record, "--at", at)[1]["time"] for at in ("0", "-0"))
    return float(end - start)


def measure(run: Path, long_record: Path, hours: float) -> list[list[str]]:
    laps = math.ceil(hours * 3600 / length(run))
    made = bt("replay", run, "--laps", str(laps), "--out", long_record)
    assert made.returncode == 0, made.stderr
    recorded = length(long_record)
    seconds, verdict = timed("replay", long_record)
    ticks = [verdict["ticks"] * (look + 1) // LOOKS for look in range(LOOKS)]
    slowest = max(timed("why", long_record, "--at", f"tick:{tick}")[0] for tick in ticks)
    return [
        [
            f"Replay, {recorded / 3600:.2f} h, {verdict['ticks']:,} ticks, {os.cpu_count()} cores",
            f"{recorded / seconds:,.0f}x real time",
            "10,000x at least",
        ],
        [f"`bt why` at a tick of it, the slowest of {LOOKS}", f"{slowest:.2f} s", "under 1 s"],
    ]
