"""From publishing an emergency to the server seeing the cancel, and the cost of waiting for it.

Each contender has a namespace with a button and an action server of its own. They take turns,
sample by sample, so that noise falls on all alike. The servers are the harness's raw ones, with no
faults: rclpy's ActionServer would add its own delay to every figure, and so flatter the ratios.
"""

import random
import statistics
import sys
import time
from collections.abc import Sequence
from typing import Any

from std_msgs.msg import Bool
from test_msgs.action import Fibonacci
from unique_identifier_msgs.msg import UUID

from harness import LATCHED, Process, Ros, binary, idle, ladder, wait_for
from harness.tf import tf_message_type

from . import tf_source
from .table import print_table

WARM_UP = 10
SEND_GOAL = Fibonacci.Impl.SendGoalService


class Contender:
    process: Process

    def __init__(self, ros: Ros, title: str, namespace: str) -> None:
        self.title = title
        self.latencies: list[float] = []
        self.drive = ros.faulty_server(f"{namespace}/drive")
        self.button = ros.observer.publisher(f"{namespace}/button", Bool, LATCHED)

    def start_driving(self) -> None:
        self.button.publish(Bool(data=False))

    def sample(self) -> float:
        self.start_driving()
        self.drive.next_goal()
        # At rest, and at no particular phase of the tick period.
        time.sleep(random.uniform(0.02, 0.03))
        return self.press()

    def press(self) -> float:
        """Milliseconds from the publish to the server's cancel callback."""
        count = len(self.drive.seen("cancelled")) + 1
        pressed = Bool(data=True)
        published = time.monotonic()
        self.button.publish(pressed)
        time.sleep(0.01)  # Polling would take a core from the processes being timed.
        self.drive.wait_seen("cancelled", count)
        cancel = next(record for record in self.drive.seen("cancel") if record.time > published)
        return (cancel.time - published) * 1e3


class Bare(Contender):
    """The floor. It sends no goals, so the benchmark does."""

    def __init__(self, ros: Ros) -> None:
        super().__init__(ros, "A bare rclrs callback", "/bare")
        program = binary("examples/bare_callback")
        self.process = ros.spawn(program, "--ros-args", "-r", "__ns:=/bare")
        self._client = ros.observer.client("/bare/drive/_action/send_goal", SEND_GOAL)
        wait_for(self._client.service_is_ready, "the server")
        self.start_driving()
        first = self.drive.next_goal()

        def cancels() -> bool:
            self.button.publish(Bool(data=True))
            return self.drive.end_of(first) is not None

        wait_for(cancels, "discovery")
        time.sleep(0.5)  # Or the last of those presses would cancel the next goal.

    def start_driving(self) -> None:
        super().start_driving()
        self._client.call_async(SEND_GOAL.Request(goal_id=UUID(uuid=[1] * 16)))


class Tree(Contender):
    """The executor with its default settings. With `brakes`, the emergency also sends a goal."""

    def __init__(
        self, ros: Ros, title: str, namespace: str, *, brakes: bool, **parameters: Any
    ) -> None:
        super().__init__(ros, title, namespace)
        if brakes:
            ros.faulty_server(f"{namespace}/brake")
        tree = ladder.TREE if brakes else ladder.TREE.replace("<Brake/>", idle("Stand"))
        executor = ros.launch(
            tree, ladder.manifest(), namespace=namespace, listen=False, **parameters
        )
        self.process = executor.process
        self.sample()  # It has read its files, which the next contender overwrites.


class TreeWithTf(Contender):
    """The executor, which drives only while it knows its pose through a chain of 30 frames."""

    def __init__(self, ros: Ros) -> None:
        super().__init__(ros, "bt_executor, following TF", "/tf_user")
        tf_message_type()
        here = {"frame": "base_link", "in": "map", "max_age": 1.0, "required": True}
        manifest = ladder.manifest() | {"frames": {"here": here}}
        guard = '<ScriptCondition code="distance(here, [0, 0]) &lt; 9"/>'
        body = ladder.TREE.replace("<Brake/>", idle("Stand"))
        ros.spawn(sys.executable, "-m", tf_source.__name__, label="tf_source")
        tree = f"<ReactiveSequence>{guard}{body}</ReactiveSequence>"
        self.process = ros.launch(tree, manifest, namespace="/tf_user", listen=False).process


def run(ros: Ros, samples: int, idle_seconds: float) -> None:
    contenders = [
        Bare(ros),
        Tree(ros, "bt_executor", "/plain", brakes=False),
        Tree(ros, "bt_executor, also sending a brake goal", "/braking", brakes=True),
    ]
    compare("Emergency to cancel", contenders, samples, idle_seconds)
    compare_in_a_lull(contenders[:2], samples // 20)


def run_with_tf(ros: Ros, samples: int, idle_seconds: float) -> None:
    title = "The same with /tf at 200 Hz and 30 frames"
    compare(title, [Bare(ros), TreeWithTf(ros)], samples, idle_seconds)


def take_turns(contenders: Sequence[Contender], samples: int) -> None:
    for _ in range(WARM_UP + samples):
        for contender in contenders:
            contender.latencies.append(contender.sample())


def idle_shares(contenders: Sequence[Contender], seconds: float) -> list[float]:
    """The share of a core that each takes at rest, with a live goal."""
    for contender in contenders:
        contender.start_driving()
        contender.drive.next_goal()
    time.sleep(1.5)
    before = [contender.process.cpu_seconds for contender in contenders]
    time.sleep(seconds)
    return [
        (contender.process.cpu_seconds - cpu) / seconds
        for contender, cpu in zip(contenders, before, strict=True)
    ]


def compare_in_a_lull(contenders: Sequence[Contender], samples: int) -> None:
    """The reaction after a long rest, when ticks are owed. Each contender must be driving."""
    times: dict[str, list[float]] = {contender.title: [] for contender in contenders}
    for _ in range(samples):
        time.sleep(random.uniform(2, 3))
        for contender in random.sample(contenders, len(contenders)):
            times[contender.title].append(contender.press())
            time.sleep(0.1)
        for contender in contenders:
            contender.start_driving()
            contender.drive.next_goal()
    rows = [[title, f"{statistics.median(own):.2f} ms"] for title, own in times.items()]
    print_table(f"The same after 2 to 3 s of rest ({samples} samples each)", ["", "p50"], rows)


def compare(title: str, contenders: Sequence[Contender], samples: int, idle_seconds: float) -> None:
    """The first contender is the floor."""
    take_turns(contenders, samples)
    shares = idle_shares(contenders, idle_seconds)
    percentiles = [
        statistics.quantiles(c.latencies[WARM_UP:], n=100, method="inclusive") for c in contenders
    ]
    rows = [
        [
            contender.title,
            *(f"{own[p]:.2f} ms ({own[p] / percentiles[0][p]:.2f}x)" for p in (49, 98)),
            f"{share:.3%} ({share / shares[0]:.1f}x)",
            f"{contender.process.memory_mb:.1f} MB",
        ]
        for contender, own, share in zip(contenders, percentiles, shares, strict=True)
    ]
    print_table(
        f"{title} ({samples} samples each), and at rest with a live goal at 100 Hz",
        ["", "p50", "p99", "Idle CPU", "Memory"],
        rows,
    )
