"""Run processes, and merge what they print into one story."""

import contextlib
import os
import re
import shutil
import signal
import subprocess
import sys
import textwrap
import threading
import time
from collections.abc import Iterator
from pathlib import Path

ROUTINE = re.compile(
    r"Goal .* ended: (cancelled|succeeded)|\w+ starts after (\w+), because \2 succeeded|\[INFO\] \["
)
"""What the robot says as well, and the chatter of ros2 launch."""


class Narrator:
    """Prints the lines of several processes, each with its time and its speaker."""

    def __init__(self) -> None:
        self.told: list[str] = []
        self._start = time.monotonic()
        self._lock = threading.Lock()

    def tell(self, speaker: str, line: str) -> None:
        line = re.sub(r"^\[bt_executor-\d+\] ", "", line.rstrip())  # The prefix of ros2 launch.
        if ROUTINE.match(line):
            return
        if speaker == "robot" and not line.startswith("* "):
            time.sleep(0.02)  # The executor acts first and logs afterwards; a story needs the why.
        with self._lock:
            self.told.append(line)
            clock = f"{time.monotonic() - self._start:5.1f} s"
            if line.startswith("* "):
                bold, plain = ("\x1b[1m", "\x1b[0m") if sys.stdout.isatty() else ("", "")
                print(f"\n{clock}  {bold}{line[2:]}{plain}", flush=True)
            else:
                head = f"{clock}    {speaker:<6} "
                width = max(shutil.get_terminal_size((120, 0)).columns - len(head), 40)
                parts = re.split(r"(?<=,) (?=because )", line, maxsplit=1)
                rows = [row for part in parts for row in textwrap.wrap(part, width)]
                print(head + f"\n{' ' * len(head)}".join(rows), flush=True)

    @contextlib.contextmanager
    def run(self, speaker: str, *command: str | Path) -> Iterator["subprocess.Popen[str]"]:
        """Run a process for the length of a `with` block."""
        # In a session of its own it does not see Ctrl-C, so the processes can be ended in order.
        process = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
        )

        def relay() -> None:
            for line in process.stdout or []:
                self.tell(speaker, line)

        reader = threading.Thread(target=relay, daemon=True)
        reader.start()
        try:
            yield process
        finally:
            process.send_signal(signal.SIGINT)
            try:
                process.wait(8)
            except subprocess.TimeoutExpired:
                os.killpg(process.pid, signal.SIGKILL)
            reader.join(2)
