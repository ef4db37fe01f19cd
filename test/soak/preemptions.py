"""Flicker the emergency until the servers have seen a given number of goals cancelled."""

import random
import sys
import time

from std_msgs.msg import Bool

from harness import Ros, ladder, scratch_ros, wait_for

ROUND = 5.0
"""Seconds of flicker between two counts."""
ALLOWED_GROWTH_MB = 2.0


def soak(ros: Ros, target: int) -> None:
    # rclpy's ActionServer is too slow for this many goals. The lag puts halts before acceptances.
    servers = [ros.faulty_server("drive", acceptance_lag=0.001), ros.faulty_server("brake")]
    button = ros.observer.latch("button", Bool(data=False))
    executor = ros.launch(
        ladder.TREE,
        ladder.manifest(),
        listen=False,
        tick_rate=1000,
        halt_timeout=10.0,
        ros_args=["--log-level", "warn"],
    )
    servers[0].next_goal()
    draw, start = random.Random(1), time.monotonic()
    preemptions, memory = 0, []

    while preemptions < target:
        deadline = time.monotonic() + ROUND
        while time.monotonic() < deadline:
            for pressed in (True, False):
                button.set(Bool(data=pressed))
                time.sleep(draw.uniform(0.001, 0.006))

        executor.halt()
        wait_for(lambda: all(server.idle for server in servers), "every goal to end: an orphan")
        time.sleep(0.1)  # For a goal that was on its way when the servers looked idle.
        wait_for(lambda: all(server.idle for server in servers), "every goal to end: an orphan")
        assert all(server.most_at_once <= 1 for server in servers), "two goals on one server"
        cancelled = sum(len(server.seen("cancelled")) for server in servers)
        assert cancelled, "the executor has stopped sending goals"
        for server in servers:
            server.records.clear()
        executor.start()

        preemptions += cancelled
        memory.append(executor.process.memory_mb)
        elapsed = time.monotonic() - start
        print(f"{elapsed:5.0f} s {preemptions:7} preemptions, no orphan, {memory[-1]:.1f} MB")

    warm = memory[len(memory) // 10]
    print(f"Memory: {warm:.1f} MB after a tenth of the run, {memory[-1]:.1f} MB at its end")
    assert memory[-1] - warm < ALLOWED_GROWTH_MB, "memory grows"
    assert executor.process.stop() == 0


if __name__ == "__main__":
    with scratch_ros() as ros:
        soak(ros, int(sys.argv[1]))
