"""A child process that is always ended."""

import ctypes
import os
import re
import signal
import subprocess
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from .log_pipe import LogPipe
from .waiting import PATIENCE, wait_for


class Process:
    """A program whose output goes to a file.

    With `piped`, stdin and stdout are the caller's. With `stallable`, the output passes through a
    pipe, which `stall_log` blocks.
    """

    def __init__(
        self,
        command: Sequence[str | Path],
        env: Mapping[str, str],
        log_file: Path,
        *,
        piped: bool = False,
        stallable: bool = False,
    ) -> None:
        self.command = command
        self.log_file = log_file
        self._log_pipe = LogPipe(log_file) if stallable else None
        with self._log_pipe.writer() if self._log_pipe else log_file.open("wb") as log:
            self.popen = subprocess.Popen(
                command,
                env=env,
                stdin=subprocess.PIPE if piped else subprocess.DEVNULL,
                stdout=subprocess.PIPE if piped else log,
                stderr=log,
            )

    @property
    def alive(self) -> bool:
        return self.popen.poll() is None

    @property
    def log(self) -> str:
        """Everything that it has printed."""
        return self.log_file.read_text(errors="replace")

    @property
    def memory_mb(self) -> float:
        """The resident set."""
        status = Path(f"/proc/{self.popen.pid}/status").read_text()
        return int(re.findall(r"VmRSS:\s*(\d+)", status)[0]) / 1024

    @property
    def cpu_seconds(self) -> float:
        """The processor time that all its threads have used."""
        clock = ctypes.c_int()
        if error := ctypes.CDLL(None).clock_getcpuclockid(self.popen.pid, ctypes.byref(clock)):
            raise OSError(error, os.strerror(error))
        return time.clock_gettime(clock.value)

    @property
    def wake_ups(self) -> int:
        """How often its present threads have gone to sleep, and so been woken."""
        threads = Path(f"/proc/{self.popen.pid}/task").glob("*/status")
        text = "".join(status.read_text() for status in threads)
        return sum(map(int, re.findall(r"^voluntary_ctxt_switches:\s*(\d+)", text, re.MULTILINE)))

    def wait_log(self, pattern: str, timeout: float = PATIENCE) -> re.Match[str]:
        """Wait for output that matches a regular expression."""
        return wait_for(lambda: re.search(pattern, self.log), f"{pattern!r} in the log", timeout)

    def stall_log(self) -> None:
        """Make its next line of output block, as when the reader of a pipe hangs."""
        assert self._log_pipe, "start it with `stallable`"
        self._log_pipe.stall()

    def resume_log(self) -> None:
        assert self._log_pipe, "start it with `stallable`"
        self._log_pipe.resume()

    def wait_exit(self, timeout: float = PATIENCE) -> int:
        """Wait for it to end by itself, and return its exit code."""
        return self.popen.wait(timeout)

    def send_signal(self, number: int) -> None:
        self.popen.send_signal(number)

    def stop(self, number: int = signal.SIGINT) -> int:
        """Ask it to end, and return its exit code."""
        self.send_signal(number)
        return self.wait_exit()

    def kill(self) -> None:
        self.popen.kill()
        self.popen.wait()

    def close(self) -> None:
        """End it, gently first: Fast DDS leaves files in /dev/shm behind a killed process."""
        self.send_signal(signal.SIGCONT)
        self.send_signal(signal.SIGTERM)
        try:
            self.wait_exit(3)
        except subprocess.TimeoutExpired:
            self.kill()
        if self._log_pipe:
            self._log_pipe.close()
            self._log_pipe = None
