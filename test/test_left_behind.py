"""No goal outlives the wish for it, whatever else is on the network or happens to the record."""

import os
import re
import shutil
import signal

import pytest
from std_msgs.msg import Bool

from harness import LATCHED, action, idle, stays, wait_for

DRIVE = {"actions": {"Drive": action("drive")}}
PROMPT = 5.0
HALT_TIMEOUT = 0.5


def records(ros):
    return list((ros.folder / "ros/bt_executor").rglob("domain_*/*/*.json"))


def killed_in_mid_drive(ros, drive, manifest=DRIVE):
    executor = ros.executor("<Drive/>", manifest)
    goal = drive.next_goal()
    executor.process.kill()
    return goal


def killed_before_the_goal_was_written(ros, drive):
    """Leave a goal behind that the record names only by its prefix, and as upcoming."""
    executor = ros.executor("<Drive/>", DRIVE, autostart=False)
    (record,) = wait_for(lambda: [it for it in records(ros) if "/drive" in it.read_text()], "it")
    before_the_goal = record.read_bytes()
    executor.start()
    goal = drive.next_goal()
    executor.process.kill()
    record.write_bytes(before_the_goal)
    return goal


def start_unseen_by(ros, server):
    """Start an executor that cannot discover the server, which is frozen."""
    server.process.send_signal(signal.SIGSTOP)
    known = records(ros)
    executor = ros.launch(idle("unseen"), halt_timeout=HALT_TIMEOUT)
    executor.wait_active("unseen")
    wait_for(lambda: set(records(ros)) - set(known), "its record")
    return executor


def test_a_cancel_leaves_while_a_recorder_reads_the_request_topic(ros):
    drive = ros.action_server("drive")
    executor = ros.executor("<Drive/>", DRIVE)
    goal = drive.next_goal()
    recording = ros.observer.record("recording", Bool, LATCHED)
    ros.spawn_module("harness.peer", "record", "drive")
    wait_for(lambda: recording, "the recorder")
    stays(lambda: drive.live == {goal.goal_id}, "the goal runs while the recorder is found", 1.5)

    executor.halt()

    assert drive.wait_end(goal, PROMPT) == "cancelled"


@pytest.mark.parametrize(
    ("quitter", "driver"),
    [
        ({"accept": False}, {"accept_delay": 0.3}),
        ({"duration": 0, "outcome": "aborted"}, {"accept_delay": 0.3}),
        ({"duration": 0.3, "outcome": "aborted"}, {}),
    ],
    ids=["rejects", "aborts at once", "aborts later"],
)
def test_a_goal_that_one_of_two_servers_ends_is_cancelled_on_the_other(ros, quitter, driver):
    ros.action_server("drive", **quitter)
    driver = ros.action_server("drive", **driver)
    executor = ros.executor("<Drive/>", DRIVE, autostart=False)
    executor.wait_warning("2 servers")
    executor.start()
    goal = driver.next_goal()
    executor.wait_status("failed")
    assert driver.wait_end(goal, PROMPT) == "cancelled"


def test_two_servers_of_one_name_are_a_warning(ros):
    first, second = ros.action_server("drive"), ros.action_server("drive")
    executor = ros.executor("<Drive/>", DRIVE)
    wait_for(lambda: first.live or second.live, "the goal")
    several = r"\b(2|two|several|more than one)\b"
    executor.wait(
        lambda: "/drive" in executor.warnings and re.search(several, executor.warnings), "a warning"
    )


def test_two_executors_of_one_name_are_a_warning(ros):
    first = ros.executor(idle("resting"))
    ros.launch(idle("resting"))
    first.wait_warning("name")


@pytest.mark.parametrize(
    ("tree", "manifest", "parameters", "code"),
    [
        ("<Drvie/>", DRIVE, {}, 1),
        ("<Drive/>", "actoins:", {}, 1),
        ("<Drive/>", DRIVE, {"tick_rate": -1}, 1),
        ("<AlwaysSuccess/>", DRIVE, {"on_finish": "exit"}, 0),
    ],
    ids=["bad tree", "bad manifest", "bad parameter", "ends at once"],
)
def test_a_start_that_does_not_last_cancels_what_was_left(ros, tree, manifest, parameters, code):
    drive = ros.action_server("drive")
    old = killed_in_mid_drive(ros, drive)
    assert ros.launch(tree, manifest, **parameters).process.wait_exit() == code
    assert drive.wait_end(old, PROMPT) == "cancelled"
    assert len(drive.requests) == 1


def test_a_record_in_a_read_only_folder_is_read(ros):
    via = []
    if os.geteuid() == 0:
        if not shutil.which("setpriv"):
            pytest.skip("root can write anywhere, and setpriv is not installed")
        via = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"]
    drive = ros.action_server("drive")
    old = killed_in_mid_drive(ros, drive)
    folder = records(ros)[0].parent
    for path in [*folder.iterdir(), folder]:
        path.chmod(0o555)

    executor = ros.launch("<Drive/>", DRIVE, via=via)

    drive.next_goal()
    executor.wait_warning("state_dir")
    folder.chmod(0o755)
    assert drive.wait_end(old, PROMPT) == "cancelled"
    assert drive.most_at_once == 1


def test_a_record_that_is_deleted_is_written_again(ros):
    drive = ros.action_server("drive")
    executor = ros.executor("<Drive/>", DRIVE)
    old = drive.next_goal()
    executor.wait_goal_event("accepted", old.goal_id)
    stays(lambda: records(ros), "the last write passes", 0.3)

    # In one step, or the removal would race with the new record.
    (ros.folder / "ros/bt_executor" / f"domain_{ros.domain}").rename(ros.folder / "removed")

    wait_for(lambda: records(ros), "a new record", 10)
    executor.process.kill()
    ros.launch(idle("resting"))
    assert drive.wait_end(old) == "cancelled"


def test_a_clean_exit_keeps_the_record_of_a_goal_that_was_never_answered(ros):
    drive = ros.faulty_server(
        "drive", lose_acceptance=True, lose_cancels=1000, publish_status=False
    )
    executor = ros.executor(
        "<Drive/>", {"actions": {"Drive": action("drive", server_timeout=3.0)}}, halt_timeout=0.1
    )
    goal = drive.next_goal()
    executor.halt()
    # Cancels on suspicion come at pauses of up to 8 s, and then stop.
    drive.wait_seen("cancel", 7, timeout=30)
    stays(lambda: drive.live == {goal.goal_id}, "the goal runs", 8.5)
    assert executor.process.stop() == 0

    drive.configure(lose_cancels=0)
    ros.launch(idle("resting"))

    assert drive.wait_end(goal) == "cancelled"


def test_a_clean_exit_keeps_an_inherited_prefix_that_it_could_not_check(ros):
    drive = ros.faulty_server("drive")
    old = killed_before_the_goal_was_written(ros, drive)
    second = start_unseen_by(ros, drive).process
    second.send_signal(signal.SIGTERM)
    assert second.wait_exit() == 0
    drive.process.send_signal(signal.SIGCONT)
    ros.launch(idle("resting"))
    assert drive.wait_end(old) == "cancelled"


def test_after_two_kills_the_first_goal_is_cancelled_before_a_new_one_is_sent(ros):
    drive = ros.faulty_server("drive", publish_status=False)
    old = killed_before_the_goal_was_written(ros, drive)
    start_unseen_by(ros, drive).process.kill()
    drive.process.send_signal(signal.SIGCONT)
    ros.launch("<Drive/>", DRIVE)
    drive.next_goal()
    assert drive.wait_end(old, PROMPT) == "cancelled"
    assert drive.most_at_once == 1


@pytest.mark.parametrize("how", ["reload", "restart"])
def test_the_handover_holds_when_a_resource_is_renamed(ros, how):
    def manifest(resource):
        return {"actions": {"Drive": action("drive", resource=resource)}}

    drive = ros.action_server("drive", cancel_delay=1.5)
    executor = ros.executor("<Drive/>", manifest("base"), halt_timeout=10.0)
    drive.next_goal()
    if how == "reload":
        ros.write("nodes.yaml", manifest("wheels"))
        executor.reload()
    else:
        executor.process.kill()
        ros.launch("<Drive/>", manifest("wheels"), halt_timeout=10.0)
    drive.next_goal()
    assert drive.most_at_once == 1
    drive.configure(cancel_delay=0.0)


def test_an_old_goal_is_cancelled_although_the_actions_type_has_changed(ros):
    drive = ros.action_server("drive")
    old = killed_in_mid_drive(ros, drive)
    changed = {"server": "drive", "type": "test_msgs/action/NestedMessage"}
    tree = f"<Sequence>{idle('resting')}<Drive/></Sequence>"
    executor = ros.launch(tree, {"actions": {"Drive": changed}})
    executor.wait_active("resting")
    assert drive.wait_end(old) == "cancelled"


def test_the_folder_is_synced_after_the_record_is_renamed(ros):
    """Otherwise a power cut can undo the rename."""
    if not shutil.which("strace"):
        pytest.skip("strace is not installed")
    trace = ros.folder / "trace"
    calls = "trace=fsync,fdatasync,rename,renameat,renameat2"
    strace = ["strace", "-D", "-f", "--seccomp-bpf", "-y", "-e", calls, "-o", str(trace)]
    ros.executor("<Drive/>", DRIVE, via=strace).wait_active("Drive")
    folder = re.escape(str(records(ros)[0].parent))
    synced = rf"(?s)rename.*\.json.*sync\(\d+<{folder}>"
    wait_for(lambda: re.search(synced, trace.read_text()), "a sync of the folder", PROMPT)
