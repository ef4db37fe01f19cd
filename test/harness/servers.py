"""A test's handles on scripted servers, which run in their own processes."""

import contextlib
import pickle
import queue
import subprocess
import threading
from typing import IO, Any, cast

from .process import Process
from .protocol import ENDS, Record
from .waiting import PATIENCE, wait_for


class Server:
    """A server that is up, and the records of what it has seen."""

    def __init__(self, process: Process, kind: str, name: str, interface: Any, script: Any) -> None:
        self.name = name
        self.process = process
        self.records: list[Record] = []
        self._commands = cast("IO[bytes]", process.popen.stdin)
        self._replies: queue.Queue[None] = queue.Queue()
        threading.Thread(target=self._read, daemon=True).start()
        self._ask(kind, name, interface, script)

    @property
    def requests(self) -> list[Any]:
        """The goal or request messages that have arrived, accepted or not."""
        return [record.message for record in self.seen("request")]

    def seen(self, *kinds: str) -> list[Record]:
        return [record for record in self.records if record.kind in kinds]

    def wait_seen(self, kind: str, count: int = 1, timeout: float = PATIENCE) -> Record:
        """Wait for the `count`th record of a kind."""
        what = f"record {count} of kind {kind!r} on {self.name}"
        return wait_for(lambda: self.seen(kind)[count - 1 :], what, timeout)[0]

    def configure(self, **changes: Any) -> None:
        """Change fields of the script."""
        self._ask("configure", (changes,))

    def kill(self) -> None:
        self.process.kill()

    def close(self) -> None:
        """Shut it down in good order, whatever goals it has."""
        with contextlib.suppress(BrokenPipeError, subprocess.TimeoutExpired):
            self._commands.close()
            self.process.wait_exit(3)

    def _ask(self, *command: Any) -> None:
        self._commands.write(pickle.dumps(command))
        self._commands.flush()
        try:
            self._replies.get(timeout=PATIENCE)
        except queue.Empty:
            raise TimeoutError(f"{self.name} does not answer:\n{self.process.log}") from None

    def _read(self) -> None:
        stream = cast("IO[bytes]", self.process.popen.stdout)
        with stream, contextlib.suppress(EOFError, pickle.UnpicklingError):
            while True:
                if record := pickle.load(stream):
                    self.records.append(record)
                else:
                    self._replies.put(None)


class ServiceServer(Server):
    """A scripted service."""

    def wait_request(self, count: int = 1) -> Any:
        """Wait for the `count`th request, and return it."""
        return self.wait_seen("request", count).message


class ActionServer(Server):
    """A scripted action server."""

    _goals_taken = 0

    @property
    def live(self) -> set[str]:
        """The ids of the goals that are accepted and have not ended."""
        records = self.seen("accepted", *ENDS)
        ended = {record.goal_id for record in records if record.kind in ENDS}
        return {record.goal_id for record in records} - ended

    @property
    def most_at_once(self) -> int:
        """The most goals that it ever had, counting each from its request, not its acceptance."""
        count = most = 0
        for record in self.seen("request", "rejected", *ENDS):
            count += 1 if record.kind == "request" else -1
            most = max(most, count)
        return most

    @property
    def idle(self) -> bool:
        """Whether every goal that arrived has been rejected or has ended."""
        kinds = [record.kind for record in self.seen("request", "rejected", *ENDS)]
        return 2 * kinds.count("request") == len(kinds)

    def wait_goal(self, count: int = 1, timeout: float = PATIENCE) -> Record:
        """Wait for the `count`th accepted goal. The record has its `goal_id` and `message`."""
        return self.wait_seen("accepted", count, timeout)

    def next_goal(self, timeout: float = PATIENCE) -> Record:
        """Wait for the first accepted goal that this method has not yet returned."""
        self._goals_taken += 1
        return self.wait_goal(self._goals_taken, timeout)

    def cancels_of(self, goal: Record) -> list[Record]:
        return [cancel for cancel in self.seen("cancel") if cancel.goal_id == goal.goal_id]

    def wait_cancel(self, goal: Record, timeout: float = PATIENCE) -> Record:
        what = f"a cancel of {goal.goal_id} on {self.name}"
        return wait_for(lambda: self.cancels_of(goal), what, timeout)[0]

    def end_of(self, goal: Record) -> Record | None:
        return next((end for end in self.seen(*ENDS) if end.goal_id == goal.goal_id), None)

    def wait_end(self, goal: Record, timeout: float = PATIENCE) -> str:
        """Wait for a goal to end, and return `succeeded`, `aborted` or `cancelled`."""
        what = f"goal {goal.goal_id} to end on {self.name}"
        return wait_for(lambda: self.end_of(goal), what, timeout).kind

    def finish(
        self, outcome: str = "succeeded", result: Any = None, goal: Record | None = None
    ) -> None:
        """End a goal, or all live ones. `result` is a message, a dict of its fields, or `ECHO`."""
        self._ask("finish", (outcome, result, goal and goal.goal_id))

    def feedback(self, fields: Any, goal: Record | None = None) -> None:
        """Publish feedback, a message or a dict of its fields, on a goal or on all of them."""
        self._ask("feedback", (fields, goal and goal.goal_id))
