"""What recording adds to the reaction, and to the processor time at rest."""

import statistics

from harness import Ros
from ros.reaction import WARM_UP, Bare, Tree, idle_shares, take_turns


def measure(ros: Ros, samples: int, idle_seconds: float) -> list[list[str]]:
    contenders = [
        Bare(ros),
        Tree(ros, "off", "/off", brakes=False, record_max_mb=0),
        Tree(ros, "on", "/on", brakes=False),
    ]
    take_turns(contenders, samples)
    bare, off, on = (statistics.median(c.latencies[WARM_UP:]) for c in contenders)
    idle_off, idle_on = (share * 100 for share in idle_shares(contenders[1:], idle_seconds))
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
