"""Flicker many emergencies, amid faults, until the servers have seen enough goals cancelled.

Each round has one fault, a stretch of preemptions, and an audit: the tree is halted, and whatever
still runs is an orphan. The executor is killed only in the first half of the run, so that the
second half shows the memory of one process. In the last fifth the servers live on too.
"""

import bisect
import contextlib
import itertools
import re
import signal
import sys
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from harness import Executor, Process, Ros, scratch_ros, wait_for

from . import plan

ROUNDS = 100
LEAST_ROUNDS = 12
"""A short run has smaller rounds, so that it still meets every fault."""
STAGE_ENDS = [0.5, 0.8]
SECONDS_A_PREEMPTION = 0.0033
SPARE_SECONDS = 300
RECOVERY = 60.0
"""Seconds for every ladder to get a goal after a fault. A killed peer's lease is 20."""
HALT_TIMEOUT = 10.0
"""A resource is handed over after this long in any case. Fast DDS blocks a server for 0.1 s at each
reply to a killed client, so the one thread of all servers can stall for 5 s."""
ALLOWED_GROWTH_MB = 4.0
"""While the servers live on."""
UNANSWERED_MB = 25.0
"""While they die: each of 108 clients keeps up to 512 requests that no server has answered."""


class Soak:
    def __init__(self, ros: Ros) -> None:
        self._ros = ros
        self._counters_file = ros.folder / "counters"
        self.counters = plan.map_counters(self._counters_file, plan.Counters)
        self.faults: Counter[str] = Counter()
        self._edition = 0
        self._server_logs: list[Path] = []
        self._servers = self._start_servers()
        self.executor = self._start_executor()
        self._wait_served()

    def reload(self) -> None:
        self._edition += 1
        self._ros.write("nodes.yaml", plan.manifest(self._edition))
        self.executor.reload()

    def stall_log(self) -> None:
        """It stays stalled until the round's audit is over."""
        self.executor.process.stall_log()
        self.reload()

    def kill_executor(self) -> None:
        self.executor.process.kill()
        # A latch does not outlive its process, so the next one gets to see a press.
        self.counters.press_latching = True
        wait_for(lambda: not self.counters.press_latching, "the press")
        self.executor.process.close()
        self.executor.process = self._spawn_executor()

    def kill_servers(self) -> None:
        self._servers.kill()
        self._servers = self._start_servers()

    def restart_servers(self) -> None:
        self._servers.stop(signal.SIGTERM)
        self._servers = self._start_servers()

    def play(self, fault: Callable[[], None], preemptions: int) -> None:
        """One round. The fault strikes while goals are being preempted."""
        end = self.counters.preemptions + preemptions
        self._preempt_until(self.counters.preemptions + preemptions // 10)
        fault()
        self.faults[fault.__name__] += 1
        self._preempt_until(max(end, self.counters.preemptions + preemptions // 2))
        self.audit()
        self.executor.process.resume_log()
        self.executor.start()
        self._wait_served()

    def audit(self) -> None:
        self.executor.halt()
        for _ in ("what runs", "what was on its way"):
            with contextlib.suppress(TimeoutError):
                wait_for(lambda: self.counters.live == 0, "every goal to end", 15)
            time.sleep(0.1)
        self.counters.audit = True
        wait_for(lambda: not self.counters.audit, "the audit")

    @property
    def memory_mb(self) -> float:
        """Without shared memory, which comes and goes with the executor's peers."""
        status = Path(f"/proc/{self.executor.process.popen.pid}/status").read_text()
        return int(re.findall(r"RssAnon:\s*(\d+)", status)[0]) / 1024

    @property
    def violations(self) -> list[str]:
        lines = (line for log in self._server_logs for line in log.read_text().splitlines())
        return [line for line in lines if "VIOLATION" in line]

    def _preempt_until(self, count: int) -> None:
        while (before := self.counters.preemptions) < count:
            self.executor.wait(lambda: self.counters.preemptions > before, "a preemption", RECOVERY)
            time.sleep(0.05)

    def _wait_served(self) -> None:
        self.executor.wait(lambda: self.counters.unserved == 0, "a goal of each ladder", RECOVERY)

    def _start_servers(self) -> Process:
        starts = self.counters.server_starts
        servers = self._ros.spawn_module("soak.servers", str(self._counters_file))
        self._server_logs.append(servers.log_file)
        wait_for(lambda: self.counters.server_starts > starts, "the servers", RECOVERY)
        return servers

    def _start_executor(self) -> Executor:
        manifest = plan.manifest(self._edition)
        return self._ros.launch(
            plan.tree(), manifest, listen=False, stallable=True, halt_timeout=HALT_TIMEOUT
        )

    def _spawn_executor(self) -> Process:
        return self._ros.spawn(*self.executor.process.command, stallable=True)


def growth(memory: list[float], when: str) -> float:
    if len(memory) < 2:
        print(f"Memory {when}: the run is too short to tell")
        return 0.0
    print(f"Memory {when}: from {memory[0]:.1f} to {memory[-1]:.1f} MB in {len(memory)} rounds")
    return memory[-1] - memory[0]


def run(ros: Ros, target: int) -> list[str]:
    """Return what went wrong."""
    soak = Soak(ros)
    counters = soak.counters
    start = time.monotonic()
    deadline = start + SPARE_SECONDS + target * SECONDS_A_PREEMPTION
    round_size = max(target // ROUNDS, min(target // LEAST_ROUNDS, 10_000), 1)
    gentle = [soak.reload, soak.stall_log, soak.restart_servers, soak.reload, soak.kill_servers]
    early = [soak.kill_executor, *gentle[:3], soak.kill_executor, *gentle[3:]]
    stages = [itertools.cycle(faults) for faults in (early, gentle, gentle[:2])]
    memory: list[list[float]] = [[] for _ in stages]

    print("seconds preemptions orphans overlaps drives in emergency     MB  fault", flush=True)
    while counters.preemptions < target and time.monotonic() < deadline:
        stage = bisect.bisect(STAGE_ENDS, counters.preemptions / target)
        fault = next(stages[stage])
        soak.play(fault, round_size)
        memory[stage].append(soak.memory_mb)
        print(
            f"{time.monotonic() - start:7.0f} {counters.preemptions:11} {counters.orphans:7}"
            f" {counters.overlaps:8} {counters.drives_in_emergency:19} {soak.memory_mb:6.1f}"
            f"  {fault.__name__}",
            flush=True,
        )

    exit_code = soak.executor.process.stop()
    counters.audit = True
    wait_for(lambda: not counters.audit, "the last audit")
    print("Faults:", ", ".join(f"{count} {name}" for name, count in soak.faults.items()))
    print(*soak.violations[:40], sep="\n")
    with_deaths = growth(memory[1], "while servers die")
    without = growth(memory[2], "while they live on")
    checks = {
        "time ran out": counters.preemptions < target,
        "orphans": counters.orphans,
        "two goals on one resource": counters.overlaps,
        "drive goals in an emergency": counters.drives_in_emergency,
        "memory grows": with_deaths > UNANSWERED_MB or without > ALLOWED_GROWTH_MB,
        f"the exit code was {exit_code}": exit_code != 0,
    }
    return [problem for problem, happened in checks.items() if happened]


if __name__ == "__main__":
    with scratch_ros() as scratch:
        problems = run(scratch, int(sys.argv[1]))
    if problems:
        sys.exit(f"FAILED: {'; '.join(problems)}")
    print("No orphan, no overlap on a resource, and no drive goal in an emergency")
