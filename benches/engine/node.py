"""Count the instructions of the whole node, on all its threads, and share them among its ticks."""

import re
import subprocess
import time
from functools import partial
from pathlib import Path
from typing import Any

from std_msgs.msg import Bool

from harness import Executor, Ros, ladder, scratch_ros
from ros.table import print_table

# Under callgrind the node starts some fifty times more slowly.
PATIENCE = 120.0
SETTLING_SECONDS = 4
# Each tick calls the walk once.
WALKS = re.compile(r"^cfn=.*::walk::tick\ncalls=(\d+)", re.MULTILINE)


def launch(ros: Ros, tree: str | Path, manifest: Any = None, **parameters: Any) -> Executor:
    out = f"--callgrind-out-file={ros.folder / 'counts'}"
    callgrind = ["valgrind", "--tool=callgrind", "--compress-strings=no", out]
    executor = ros.launch(tree, manifest, listen=False, via=callgrind, **parameters)
    executor.process.wait_log("Tree is running", PATIENCE)
    return executor


def count(ros: Ros, executor: Executor, seconds: float) -> float:
    for pause, option in [(SETTLING_SECONDS, "--zero"), (seconds, "--dump")]:
        time.sleep(pause)
        command = ["callgrind_control", option, str(executor.process.popen.pid)]
        subprocess.run(command, check=True, capture_output=True)
    dump = (ros.folder / "counts.1").read_text()
    (total,) = re.findall(r"^totals: (\d+)", dump, re.MULTILINE)
    return int(total) / sum(map(int, WALKS.findall(dump)))


def of_tree(tree: Path, seconds: float, **parameters: Any) -> float:
    with scratch_ros() as ros:
        return count(ros, launch(ros, tree, **parameters), seconds)


def of_ladder(message_rate: float, seconds: float, **parameters: Any) -> float:
    """A condition on a topic, over a live goal. At the rate 0, the topic is latched."""
    with scratch_ros() as ros:
        drive = ros.action_server("/drive")
        ros.action_server("/brake")
        if message_rate:
            ros.observer.feed("/button", Bool(data=False), hz=message_rate)
        else:
            ros.observer.latch("/button", Bool(data=False))
        executor = launch(ros, ladder.TREE, ladder.manifest(), **parameters)
        drive.next_goal()
        return count(ros, executor, seconds)


def run(tree: Path, seconds: float) -> None:
    # With each, the median of three counts at commit 4d0cc35, which kept no flight record.
    cases = [
        (tree.stem, partial(of_tree, tree), 5_100),
        ("A condition over a live goal", partial(of_ladder, 0), 5_500),
        ("The same, with 10 messages a second", partial(of_ladder, 10), 7_500),
    ]
    rows = []
    for title, measure, ceiling in cases:
        counts = [measure(seconds, record_max_mb=0), measure(seconds), ceiling]
        rows.append([title, *(f"{round(count, -2):,.0f}" for count in counts)])
    head = ["Tree", "Without the record", "With it", "At 4d0cc35"]
    print_table("Instructions a tick of the whole node, at 100 Hz", head, rows)
