"""Run the benchmarks of the engine, and print their tables as Markdown."""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from commands import BT
from ros.table import print_table

from . import node, trees

PROGRAMS = Path(os.environ["BT_EXECUTOR_BIN_DIR"])
PROBE = str(PROGRAMS / "examples/engine_probe")
# Instructions a tick, counted in the same way: of BehaviorTree.CPP 4.10.0 (GCC 12.2, Release), and
# of this project at commit 4d0cc35, which no later one is to exceed.
REFERENCE_INSTRUCTIONS = {
    "priority_8": (34_660, 2_084),
    "priority_100": (394_400, 22_038),
    "wide_1000": (818_200, 46_325),
    "deep_100": (71_400, 1_671),
    "scripts_100": (582_500, 23_762),
    "subtrees_100": (459_900, 21_039),
    "load_10000": (13_790_000, 819_701),
}

TOPICS = {
    "button": {"type": "std_msgs/msg/Bool"},
    "battery": {"type": "sensor_msgs/msg/BatteryState"},
    "odom": {"type": "nav_msgs/msg/Odometry"},
}
# None holds on a message of default values.
CONDITIONS = ["button.data", "battery.percentage > limit", "odom.pose.pose.position.x > limit"]

Figures = dict[str, float]


def instructions(tree: Path, ticks: int) -> int:
    """Count the instructions of a whole run of `bt simulate`."""
    valgrind = ["valgrind", "--tool=callgrind", f"--callgrind-out-file={tree}.callgrind"]
    # In the first ROS process since boot, LTTng forks. Those children's counts are not ours.
    valgrind.append("--child-silent-after-fork=yes")
    simulate = [BT, "simulate", str(tree), "--ticks", str(ticks), "--quiet"]
    command = valgrind + simulate
    report = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    (count,) = re.findall(r"Collected : (\d+)", report)
    return int(count)


def count_instructions(files: list[Path]) -> None:
    rows = []
    for tree in files:
        ours = (instructions(tree, 110) - instructions(tree, 10)) / 100
        theirs, ceiling = REFERENCE_INSTRUCTIONS[tree.stem]
        figures = [f"{theirs:,}", f"{ours:,.0f}", f"{theirs / ours:.1f}", f"{ceiling:,}"]
        rows.append([tree.stem, *figures])
    head = ["Tree", "BehaviorTree.CPP 4.10.0", "bt_executor", "Times fewer", "At 4d0cc35"]
    print_table("Instructions a tick (callgrind, 110 ticks minus 10)", head, rows)


def side_by_side(tree: Path, runs: int, batches: int) -> tuple[Figures, Figures]:
    """Alternate the two engines, and give the best figures of theirs and of ours."""
    peer = [sys.executable, str(Path(__file__).with_name("peer.py"))]
    commands = [peer, [PROBE]]
    results = [
        [json.loads(subprocess.check_output([*it, str(tree), str(batches)])) for it in commands]
        for _ in range(runs)
    ]
    theirs, ours = (
        {key: min(run[key] for run in side) for key in side[0]}
        for side in zip(*results, strict=True)
    )
    return theirs, ours


def time_condition(when: str, folder: Path, runs: int, batches: int) -> float:
    """Give the nanoseconds of one condition node, from a tick that checks a hundred."""
    count, tree, manifest = 100, folder / "conditions.xml", folder / "conditions.json"
    checks = [trees.el("Check")] * count
    tree.write_text(trees.document(trees.el("ReactiveFallback", *checks, trees.RUNNING)))
    condition = {"ports": {"limit": 0.2}, "when": when, "no_data": "success"}
    manifest.write_text(json.dumps({"topics": TOPICS, "conditions": {"Check": condition}}))
    command = [PROBE, str(tree), str(batches), str(manifest)]
    ticks: list[float] = [
        json.loads(subprocess.check_output(command))["tick_ns"] for _ in range(runs)
    ]
    return min(ticks) / count


def compare(label: str, sides: tuple[Figures, Figures], key: str, digits: int) -> list[str]:
    theirs, ours = (side[key] for side in sides)
    return [label, f"{theirs:,.{digits}f}", f"{ours:,.{digits}f}", f"{theirs / ours:.1f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="short runs, to see that they work")
    runs, batches, seconds = (1, 11, 2) if parser.parse_args().quick else (7, 31, 15)

    with tempfile.TemporaryDirectory() as folder:
        files = trees.write(Path(folder))
        if shutil.which("valgrind"):
            count_instructions(files)
            node.run(files[0], seconds)
        else:
            print("\nSkipped the instruction counts: valgrind is not installed")
        measured = {tree.stem: side_by_side(tree, runs, batches) for tree in files}
        conditions = {it: time_condition(it, Path(folder), runs, batches) for it in CONDITIONS}

    head = ["BehaviorTree.CPP 4.8.2", "bt_executor", "Times less"]
    rows = [compare(name, sides, "tick_ns", 0) for name, sides in measured.items()]
    print_table("Nanoseconds a tick (Python's overhead subtracted)", ["Tree", *head], rows)
    largest = measured["load_10000"]
    rows = [compare("Time, ms", largest, "load_ms", 1), compare("KiB", largest, "memory_kib", 0)]
    print_table("Loading 10,000 nodes", ["Figure", *head], rows)
    rows = [[f"`{when}`", f"{nanoseconds:.0f}"] for when, nanoseconds in conditions.items()]
    print_table("A manifest condition on a cached message", ["`when`", "Nanoseconds"], rows)


main()
