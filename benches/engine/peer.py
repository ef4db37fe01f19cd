"""Measure one tree in BehaviorTree.CPP, as `probe.rs` does in this engine.

Usage: `peer.py TREE BATCHES`. It prints the figures as JSON.
"""

import json
import statistics
import sys
import time
from pathlib import Path
from typing import Any

import behaviortreepy

BATCH_SECONDS = 0.01
LOADS = 21
# Its tick is the cost of the call from Python, and of one node.
SMALLEST = '<root BTCPP_format="4"><BehaviorTree ID="M"><AlwaysSuccess/></BehaviorTree></root>'


def resident_kib() -> int:
    return int(Path("/proc/self/status").read_text().split("VmRSS:")[1].split()[0])


def time_ticks(tree: Any, count: int) -> float:
    tick = tree.tick_exactly_once
    start = time.perf_counter()
    for _ in range(count):
        tick()
    return time.perf_counter() - start


def tick_ns(tree: Any, batches: int) -> float:
    count = 1
    while time_ticks(tree, count) < BATCH_SECONDS:
        count *= 2
    return statistics.median(time_ticks(tree, count) for _ in range(batches)) * 1e9 / count


def load_ms(factory: Any, text: str) -> float:
    start = time.perf_counter()
    _tree = factory.create_tree_from_text(text)
    return (time.perf_counter() - start) * 1e3


def main() -> None:
    text, batches = Path(sys.argv[1]).read_text(), int(sys.argv[2])
    factory = behaviortreepy.BehaviorTreeFactory()

    before = resident_kib()
    tree = factory.create_tree_from_text(text)
    time_ticks(tree, 10)
    memory_kib = resident_kib() - before
    if tree.tick_exactly_once() != behaviortreepy.NodeStatus.RUNNING:
        sys.exit("the tree has ended")

    overhead = tick_ns(factory.create_tree_from_text(SMALLEST), batches)
    figures = {
        "tick_ns": tick_ns(tree, batches) - overhead,
        "load_ms": statistics.median(load_ms(factory, text) for _ in range(LOADS)),
        "memory_kib": memory_kib,
    }
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
