"""What recording adds to the reaction, and to the processor time at rest."""

import statistics
import time

from harness import Ros
from ros.reaction import WARM_UP, Bare, Tree


def measure(ros: Ros, samples: int, idle_seconds: float) -> list[list[str]]:
    contenders = [
        Bare(ros),
        Tree(ros, "off", "/off", brakes=False, record_max_mb=0),
        Tree(ros, "on", "/on", brakes=False),
    ]
    for _ in range(WARM_UP + samples):
        for contender in contenders:
            contender.latencies.append(contender.sample())
    bare, off, on = (statistics.median(c.latencies[WARM_UP:]) for c in contenders)

    trees = contenders[1:]
    for tree in trees:
        tree.start_driving()
        tree.drive.next_goal()
    time.sleep(1.5)
    before = [tree.process.cpu_seconds for tree in trees]
    time.sleep(idle_seconds)
    idle_off, idle_on = (
        (tree.process.cpu_seconds - cpu) / idle_seconds * 100
        for tree, cpu in zip(trees, before, strict=True)
    )
    return [
        [
            f"Median reaction over the bare callback's, {samples} samples",
            f"{on / bare:.2f}x ({off / bare:.2f}x without)",
            "1.2x at most",
        ],
        [
            f"More idle CPU at 100 Hz, over {idle_seconds} s",
            f"{idle_on - idle_off:.2f} points ({idle_off:.2f}% without)",
            "0.1 at most",
        ],
    ]
