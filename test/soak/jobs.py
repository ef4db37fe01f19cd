"""Run queued jobs through kills, pauses and emergencies, one for every ten jobs.

The servers do the counting. They expect each step of each job once, and in order. A robot mostly
waits, for its disk and for discovery after a kill, so several share the jobs, each in a domain.
"""

import contextlib
import itertools
import random
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable
from concurrent import futures

from std_msgs.msg import Bool

from harness import Ros, action, scratch_ros, wait_for

from .job_servers import AHEAD, JOBS_A_FAULT, STEPS, JobCounters, steps_with_faults
from .plan import map_counters

MOST_ROBOTS = 8
LEAST_JOBS_A_ROBOT = 120
REPORT_PERIOD = 30.0
RECOVERY = 60.0
"""Seconds for the next step to be done after a fault. A killed peer's lease is 20."""

TREE = """
<ReactiveFallback>
  <ReactiveSequence><IsEmergency/><Brake/></ReactiveSequence>
  <Resumable persist="true">
    <Sequence>
      <Pop from="{orders}" value="{job}"/>
      <Drive order="{job.data}"/>
      <Pick order="{job.data}" _onSuccess="jobs_done += 1"/>
    </Sequence>
  </Resumable>
</ReactiveFallback>"""

MANIFEST = {
    "blackboard": {"jobs_done": 0},
    "persist": ["orders", "jobs_done"],
    "topics": {
        "orders": {"type": "std_msgs/msg/Int32", "queue": 2 * AHEAD, "qos": "latched"},
        "button": {"type": "std_msgs/msg/Bool", "qos": "latched", "required": True},
    },
    "conditions": {"IsEmergency": {"when": "button.data", "no_data": "success"}},
    "actions": {
        "Drive": action("drive", resource="base", server_timeout=RECOVERY),
        "Pick": action("pick", resource=["arm", "base"], server_timeout=RECOVERY),
        "Brake": action("brake", server_timeout=RECOVERY),
    },
}


class JobSoak:
    """One robot: its executor, its servers, and whoever gets in their way."""

    def __init__(self, ros: Ros, jobs: int, seed: int, is_over: threading.Event) -> None:
        self.jobs = jobs
        self.faults: Counter[str] = Counter()
        self._ros = ros
        self._is_over = is_over
        self._random = random.Random(seed)
        file = ros.folder / "counters"
        self.counters = map_counters(file, JobCounters)
        self._servers = ros.spawn_module("soak.job_servers", str(file), str(jobs), str(seed))
        self._button = ros.observer.latch("button", Bool(data=False))
        self._executor = ros.launch(TREE, MANIFEST, listen=False, on_finish="repeat")
        self._left_in_a_pause = 0

    def kill(self) -> None:
        process = self._executor.process
        process.kill()
        self._executor.process = self._ros.spawn(*process.command)

    def pause(self) -> None:
        """Half the pauses end at once, when the interrupted goal may not have."""
        self._insist("pause")
        if self._random.random() < 0.5 and not self._comes_to_rest():
            self._left_in_a_pause += 1
        self._insist("resume")

    def emergency(self) -> None:
        before = self.counters.brakes
        self._button.set(Bool(data=True))
        self._wait(lambda: self.counters.brakes > before, "the brake")
        self._button.set(Bool(data=False))

    def run(self) -> list[str]:
        """Return what went wrong."""
        counters = self.counters
        kinds = itertools.cycle([self.kill, self.pause, self.emergency])
        for step, fault in zip(steps_with_faults(self.jobs), kinds, strict=False):
            self._work_until(step)
            time.sleep(self._random.uniform(0, 0.02))
            fault()
            self.faults[fault.__name__] += 1
        self._work_until(self.jobs * len(STEPS) - 1)
        is_at_rest = self._comes_to_rest()
        with contextlib.suppress(TimeoutError):
            self._wait(lambda: self._jobs_counted() >= self.jobs, "the last job")
        counted = self._jobs_counted()
        exit_code = self._executor.process.stop()
        checks = {
            "steps were lost": counters.lost or counters.next_step != self.jobs * len(STEPS),
            "steps were done twice": counters.done_twice,
            "two steps ran at once": counters.overlaps,
            "goals were left": self._left_in_a_pause or not is_at_rest or counters.live,
            f"the tree has counted {counted} of {self.jobs} jobs": counted != self.jobs,
            f"the exit code was {exit_code}": exit_code != 0,
        }
        violations = [line for line in self._servers.log.splitlines() if "VIOLATION" in line]
        return [problem for problem, happened in checks.items() if happened] + violations[:10]

    def _jobs_counted(self) -> int:
        return int(self._executor.latched("blackboard")["values"]["jobs_done"])

    def _wait(self, holds: Callable[[], bool], what: str) -> None:
        self._executor.wait(lambda: holds() or self._is_over.is_set(), what, RECOVERY)
        if self._is_over.is_set():
            raise futures.CancelledError

    def _work_until(self, step: int) -> None:
        counters = self.counters
        while (before := counters.step_begun) < step:
            self._wait(lambda: counters.step_begun > before, f"the step after {before}")

    def _comes_to_rest(self) -> bool:
        try:
            self._wait(lambda: self.counters.live == 0, "every goal to end")
        except TimeoutError:
            return False
        return True

    def _insist(self, service: str) -> None:
        """A request may go to a killed process that still seems to be there."""
        for _ in range(round(RECOVERY)):
            with contextlib.suppress(TimeoutError):
                response = self._executor.trigger_later(service)
                wait_for(response.done, f"~/{service}", 1.0)
                assert response.result().success, response.result().message
                return
        raise TimeoutError(f"~/{service} is not answered")


def shares(jobs: int) -> list[int]:
    """Each robot's jobs, in tens as far as they go, so that no fault is left out."""
    robots = min(max(jobs // LEAST_JOBS_A_ROBOT, 1), MOST_ROBOTS)
    tens, rest = divmod(jobs, JOBS_A_FAULT)
    shared = [len(range(robot, tens, robots)) * JOBS_A_FAULT for robot in range(robots)]
    return [shared[0] + rest, *shared[1:]]


def run(robots: list[JobSoak], is_over: threading.Event) -> list[str]:
    """Return what went wrong."""
    start = time.monotonic()

    def total(counter: str) -> int:
        return sum(getattr(robot.counters, counter) for robot in robots)

    print("seconds   jobs faults steps lost done twice", flush=True)
    with futures.ThreadPoolExecutor(len(robots)) as pool:
        runs = [pool.submit(robot.run) for robot in robots]
        try:
            while not all(run.done() for run in runs):
                for ended in futures.wait(runs, REPORT_PERIOD, futures.FIRST_EXCEPTION).done:
                    ended.result()
                print(
                    f"{time.monotonic() - start:7.0f} {total('next_step') // len(STEPS):6}"
                    f" {sum(robot.faults.total() for robot in robots):6}"
                    f" {total('lost'):10} {total('done_twice'):10}",
                    flush=True,
                )
        finally:
            is_over.set()
    faults = sum((robot.faults for robot in robots), Counter[str]())
    print(
        f"Faults on {len(robots)} robots:", ", ".join(f"{n} {name}" for name, n in faults.items())
    )
    print(
        f"Of the steps that they met, {total('cancelled')} were cancelled and sent again, and"
        f" {total('done_in_spite_of_cancel')} succeeded in spite of their cancel"
    )
    return [problem for run in runs for problem in run.result()]


def main(jobs: int) -> None:
    is_over = threading.Event()
    with contextlib.ExitStack() as stack:
        robots = [
            JobSoak(stack.enter_context(scratch_ros()), share, seed, is_over)
            for seed, share in enumerate(shares(jobs))
        ]
        problems = run(robots, is_over)
    if problems:
        sys.exit("\n".join(["FAILED:", *problems]))
    print("No step lost, none done twice, and no goal left")


if __name__ == "__main__":
    main(int(sys.argv[1]))
