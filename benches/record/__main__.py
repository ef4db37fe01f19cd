"""Measure the flight record against its targets, and print a table as Markdown."""

import argparse

from harness import scratch_ros
from ros.table import print_table

from . import cost, demo, replay


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="short runs, to see that they work")
    quick = parser.parse_args().quick
    samples, idle_seconds, demo_seconds, hours = (30, 2, 6, 0.05) if quick else (250, 60, 36, 24)

    with scratch_ros() as ros:
        rows = cost.measure(ros, samples, idle_seconds)
    with scratch_ros() as ros:
        run, sizes = demo.measure(ros, demo_seconds)
        rows += sizes + replay.measure(run, ros.folder / "long", hours)
    print_table("The flight record", ["", "Measured", "Target"], rows)


main()
