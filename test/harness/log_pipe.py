"""A pipe for a program's output, whose reader can be made to hang."""

import contextlib
import os
import select
import threading
from pathlib import Path
from typing import IO


class LogPipe:
    """Copies what is written to it into a file, unless it is stalled."""

    def __init__(self, file: Path) -> None:
        self._file = file.open("wb", buffering=0)
        self._reader, self._writer = os.pipe()
        # Opened anew, or the program's own end would stop blocking too.
        self._filler = os.open(f"/proc/self/fd/{self._writer}", os.O_WRONLY | os.O_NONBLOCK)
        self._reading = threading.Lock()
        self._stalled = False
        self._thread = threading.Thread(target=self._copy, daemon=True)
        self._thread.start()

    def writer(self) -> IO[bytes]:
        """The program's end, which the caller closes."""
        return os.fdopen(self._writer, "wb")

    def stall(self) -> None:
        """Stop reading, and fill the pipe to its last byte."""
        self._reading.acquire()
        self._stalled = True
        for size in (select.PIPE_BUF, 1):
            with contextlib.suppress(BlockingIOError):
                while True:
                    os.write(self._filler, bytes(size))

    def resume(self) -> None:
        if self._stalled:
            self._stalled = False
            self._reading.release()

    def close(self) -> None:
        """Call this once the program has ended."""
        self.resume()
        os.close(self._filler)
        self._thread.join()
        os.close(self._reader)
        self._file.close()

    def _copy(self) -> None:
        while select.select([self._reader], [], []):
            with self._reading:
                data = os.read(self._reader, 1 << 16)
            if not data:
                return
            self._file.write(data.replace(b"\0", b""))
