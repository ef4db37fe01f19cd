"""Flight records, as `bt` reads them: with no ROS."""

import os
import subprocess
from pathlib import Path

from .paths import binary

PATIENCE = 600
"""Enough for the record of a soak."""
HEADER_BYTES = 400
"""A process that is killed just as it begins its first file leaves less, and nothing to replay."""


def bt(*arguments: str | Path) -> subprocess.CompletedProcess[str]:
    """Run `bt` with nothing of ROS but the libraries that it is linked to, and dates in UTC."""
    env = {"TZ": "UTC", "LD_LIBRARY_PATH": os.environ.get("LD_LIBRARY_PATH", "")}
    command = [binary("bt"), *arguments]
    return subprocess.run(
        command, env=env, capture_output=True, text=True, timeout=PATIENCE, check=False
    )


def runs_in(records: Path) -> list[Path]:
    """The folder of each run that has written more than a header, a node's oldest first."""
    files = records.glob("*/*/*/*.mcap")
    return sorted({file.parent for file in files if file.stat().st_size > HEADER_BYTES})


def check_replays(records: Path) -> None:
    """Fail unless each run does the same again. `bt` has none of the tests' Rust nodes."""
    for run in runs_in(records):
        replay = bt("replay", run)
        is_fine = replay.returncode == 0 or "does not have it" in replay.stderr
        assert is_fine, f"the replay of {run} fails:\n{replay.stdout}{replay.stderr}"
