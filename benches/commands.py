"""Time a whole command."""

import os
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

BT = str(Path(os.environ["BT_EXECUTOR_BIN_DIR"]) / "bt")


@dataclass
class Measured:
    seconds: float
    megabytes: float
    output: str
    code: int


def measure(command: list[str], folder: Path) -> Measured:
    """Run a command, and give its wall time and its peak of resident memory.

    That peak is never below this process's own.
    """
    with tempfile.TemporaryFile("w+") as output:
        began = time.perf_counter()
        process = subprocess.Popen(command, cwd=folder, stdout=output, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - began
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        return Measured(seconds, usage.ru_maxrss / 1024, output.read(), process.returncode)
