"""Run the benchmarks on ROS, and print their tables as Markdown."""

import argparse

from harness import scratch_ros

from . import load, reaction, serving


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="short runs, to see that they work")
    quick = parser.parse_args().quick
    samples, seconds = (50, 3) if quick else (1000, 20)

    with scratch_ros() as ros:
        reaction.run(ros, samples, seconds)
    with scratch_ros() as ros:
        reaction.run_with_tf(ros, samples, seconds)
    with scratch_ros() as ros:
        serving.run(ros, samples)
    with scratch_ros() as ros:
        load.many_topics(ros, seconds)
    with scratch_ros() as ros:
        load.long_path(ros, seconds)


main()
