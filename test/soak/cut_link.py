"""Cut and restore the link between the executor's host and the drive server's.

This runs in fresh network and mount namespaces, which are the executor's host, and makes a second
pair for the server. Each has a /dev/shm of its own, or Fast DDS would talk through shared memory.
"""

import os
import subprocess
import time

from harness import Ladder, Ros, scratch_ros, wait_for

HERE, THERE = "192.0.2.1", "192.0.2.2"
PRIVATE_SHM = "mount -t tmpfs none /dev/shm && ip link set lo up"


def shell(command: str, via: list[str] | None = None) -> None:
    subprocess.run([*(via or []), "sh", "-c", command], check=True)


def outage(ros: Ros, far: list[str], name: str, seconds: float, *, emergency: bool) -> None:
    drive = ros.action_server(f"/{name}/drive", via=far)
    ladder = Ladder(ros, namespace=f"/{name}", drive=drive)
    executor, goal = ladder.executor, ladder.driving

    shell("ip link set there down", far)
    cut = time.monotonic()
    if emergency:
        ladder.press()
        print(
            f"  the brake had its goal {(ladder.brake.next_goal().time - cut) * 1e3:.0f} ms later"
        )
    fate = executor.wait_fate(goal.goal_id, seconds)
    print(f"  the drive's fate was {fate!r} after {time.monotonic() - cut:.1f} s")
    assert fate in ("unconfirmed", "lost")
    time.sleep(max(cut + seconds - time.monotonic(), 0))
    assert drive.live == {goal.goal_id}, "the link was not cut"

    shell("ip link set there up", far)
    restored = time.monotonic()
    assert drive.wait_end(goal, 60) == "cancelled"
    print(f"  the goal was cancelled {time.monotonic() - restored:.1f} s after the link came back")

    ladder.release()
    executor.trigger("start")
    drive.next_goal()
    assert drive.most_at_once == 1
    assert executor.process.stop() == 0
    wait_for(lambda: drive.idle, "the last goal to end")


def main() -> None:
    if subprocess.check_output(["ip", "address", "show", "up"]).strip():
        raise SystemExit("run this through scripts/soak, which gives it a network of its own")
    shell(PRIVATE_SHM)
    shell(f"ip link add name here type veth peer name there && ip address add {HERE}/24 dev here")
    # The far host lives as long as this process holds the shell's stdin open.
    holder = ["unshare", "--net", "--mount", "sh", "-c", f"{PRIVATE_SHM} && echo && cat"]
    with subprocess.Popen(holder, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as host:
        assert host.stdout
        host.stdout.readline()
        far = ["nsenter", f"--target={host.pid}", "--net", "--mount"]
        shell(f"ip link set there netns {host.pid} && ip link set here up")
        shell(f"ip address add {THERE}/24 dev there && ip link set there up", far)
        os.environ["ROS_STATIC_PEERS"] = f"{HERE};{THERE}"

        with scratch_ros() as ros:
            print("A cut of 5 s, with an emergency:")
            outage(ros, far, "short", 5, emergency=True)
            print("A cut of 40 s, twice the middleware's lease, with an emergency:")
            outage(ros, far, "long", 40, emergency=True)
            print("A cut of 40 s, with no emergency:")
            outage(ros, far, "quiet", 40, emergency=False)


if __name__ == "__main__":
    main()
