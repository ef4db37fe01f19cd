"""Goals when the executor ends, in good order or not, and when it comes back."""

import signal
import time

import pytest
from std_msgs.msg import Bool
from std_srvs.srv import Trigger

from harness import Ladder, action, binary, idle, stays, tree_xml, wait_for

DRIVE = {"actions": {"Drive": action("drive")}}


def killed_in_mid_drive(ros, drive, **options):
    """Leave a goal behind, and return it."""
    executor = ros.executor("<Drive/>", DRIVE, **options)
    goal = drive.next_goal()
    executor.process.kill()
    return goal


# py_trees_ros#119
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_cancels_waits_for_the_end_and_exits_0(ros, number):
    drive = ros.action_server("drive", cancel_delay=0.5)
    executor = ros.executor("<Drive/>", DRIVE, halt_timeout=15.0)
    goal = drive.next_goal()

    assert executor.process.stop(number) == 0

    exited = time.monotonic()
    assert drive.wait_end(goal) == "cancelled"
    assert drive.end_of(goal).time < exited
    assert executor.wait_fate(goal.goal_id) == "cancelled"
    executor.wait_status("halted")


def test_shutdown_cancels_a_goal_that_is_not_yet_accepted(ros):
    drive = ros.action_server("drive", accept_delay=1.0)
    executor = ros.executor("<Drive/>", DRIVE, halt_timeout=15.0)
    drive.wait_seen("request")
    assert executor.process.stop() == 0
    assert drive.wait_end(drive.next_goal()) == "cancelled"


def test_shutdown_in_mid_handover_ends_the_old_goal_and_never_sends_the_new(ros):
    ladder = Ladder(ros, one_resource=True, halt_timeout=15.0)
    ladder.drive.configure(cancel_delay=None)
    requests = len(ladder.brake.requests)
    ladder.press()
    ladder.drive.wait_cancel(ladder.driving)

    ladder.executor.process.send_signal(signal.SIGINT)
    ladder.executor.wait_event(kind="goal", server="/brake", fate="not_sent")
    assert ladder.executor.process.alive
    ladder.drive.finish("cancelled")

    assert ladder.executor.process.wait_exit(5) == 0
    assert ladder.executor.wait_fate(ladder.driving.goal_id) == "cancelled"
    assert len(ladder.brake.requests) == requests


def test_shutdown_gives_up_after_halt_timeout_and_the_next_start_cancels_again(ros):
    drive = ros.faulty_server("drive", lose_cancels=1000)
    executor = ros.executor("<Drive/>", DRIVE, halt_timeout=0.5)
    goal = drive.next_goal()
    assert executor.process.stop() == 0
    assert executor.wait_fate(goal.goal_id) == "unconfirmed"

    drive.configure(lose_cancels=0)
    ros.launch(idle("resting"))
    assert drive.wait_end(goal) == "cancelled"


def test_a_panic_in_a_tick_cancels_the_goals_before_the_process_ends(ros):
    drive = ros.action_server("drive")
    button = ros.observer.latch("button", Bool(data=False))
    tree = """
        <ReactiveFallback>
          <Sequence><ScriptCondition code="button.data"/><Panic/></Sequence>
          <Drive/>
        </ReactiveFallback>"""
    topics = {"topics": {"button": {"type": "std_msgs/msg/Bool", "required": True}}}
    process = ros.spawn(
        binary("examples/panicking_node"),
        *("--ros-args", "-p", f"tree_xml:={tree_xml(tree)}"),
        *("-p", f"node_files:={ros.write('nodes.yaml', DRIVE | topics)}"),
    )
    goal = drive.next_goal()

    button.set(Bool(data=True))

    assert process.wait_exit() == 1
    assert drive.wait_end(goal) == "cancelled"


def test_losing_a_thread_cancels_the_goals_before_the_process_ends(ros):
    drive = ros.action_server("drive")
    process = ros.spawn(
        binary("examples/panicking_node"),
        *("--ros-args", "-p", f"tree_file:={ros.write('tree.xml', tree_xml('<Drive/>'))}"),
        *("-p", f"node_files:={ros.write('nodes.yaml', DRIVE)}"),
    )
    goal = drive.next_goal()
    reload = ros.observer.client("/bt_executor/reload", Trigger)
    wait_for(reload.service_is_ready, "~/reload")

    ros.write("tree.xml", tree_xml("<PanicAtLoad/>"))
    reload.call_async(Trigger.Request())

    assert process.wait_exit() == 1
    assert drive.wait_end(goal) == "cancelled"


def test_after_sigkill_the_old_goal_is_cancelled_before_a_new_one_is_sent(ros):
    drive = ros.action_server("drive", cancel_delay=0.3)
    old = killed_in_mid_drive(ros, drive)
    ros.launch("<Drive/>", DRIVE)
    new = drive.next_goal()
    assert drive.wait_end(old) == "cancelled"
    assert drive.most_at_once == 1
    assert drive.live == {new.goal_id}


def test_after_sigkill_the_old_goal_is_cancelled_by_a_tree_that_is_not_started(ros):
    drive = ros.action_server("drive")
    old = killed_in_mid_drive(ros, drive)
    ros.launch(idle("resting"), autostart=False)
    assert drive.wait_end(old) == "cancelled"


def test_a_goal_is_on_record_before_it_is_accepted(ros):
    drive = ros.action_server("drive", accept_delay=2.0)
    executor = ros.executor("<Drive/>", DRIVE)
    drive.wait_seen("request")
    executor.process.kill()
    ros.launch(idle("resting"))
    assert drive.wait_end(drive.next_goal()) == "cancelled"


def test_a_goal_that_left_after_the_last_write_is_cancelled_without_the_status_topic(ros):
    drive = ros.faulty_server("drive", publish_status=False)
    executor = ros.executor("<Drive/>", DRIVE, autostart=False)
    (record,) = (ros.folder / "ros/bt_executor").rglob("*.json")
    wait_for(lambda: "/drive" in record.read_text(), "the server to be on record")
    before_the_goal = record.read_bytes()
    executor.start()
    old = drive.next_goal()
    executor.process.kill()
    record.write_bytes(before_the_goal)

    ros.launch("<Drive/>", DRIVE)

    drive.next_goal()
    assert drive.wait_end(old) == "cancelled"
    assert drive.most_at_once == 1


def test_the_record_survives_a_restart_that_is_killed_too(ros):
    drive = ros.faulty_server("drive", lose_cancels=1000)
    old = killed_in_mid_drive(ros, drive)
    second = ros.launch(idle("resting"))
    drive.wait_cancel(old)
    second.process.kill()
    drive.configure(lose_cancels=0)
    ros.launch(idle("resting"))
    assert drive.wait_end(old) == "cancelled"


def test_a_clean_exit_leaves_nothing_to_cancel(ros):
    drive = ros.faulty_server("drive")
    executor = ros.executor("<Drive/>", DRIVE)
    old = drive.next_goal()
    assert executor.process.stop() == 0
    drive.wait_end(old)
    cancels = len(drive.seen("cancel"))
    ros.launch("<Drive/>", DRIVE)
    drive.next_goal()
    assert len(drive.seen("cancel")) == cancels


def test_records_are_kept_per_node_name(ros):
    drive = ros.action_server("drive")
    old = killed_in_mid_drive(ros, drive)
    ros.launch("<Drive/>", DRIVE, ros_args=["-r", "__node:=another"])
    drive.next_goal()
    stays(lambda: not drive.cancels_of(old), "the other node's goal is left alone")


def test_a_second_live_executor_of_the_same_name_leaves_the_first_ones_goal_alone(ros):
    drive = ros.action_server("drive")
    first = ros.executor("<Drive/>", DRIVE)
    goal = drive.next_goal()

    second = ros.launch("<Drive/>", DRIVE)
    its_own = drive.next_goal()
    assert second.process.stop() == 0

    assert drive.wait_end(its_own) == "cancelled"
    assert not drive.cancels_of(goal)
    first.process.kill()
    ros.launch(idle("resting"))
    assert drive.wait_end(goal) == "cancelled"


def test_a_torn_record_is_a_warning(ros):
    drive = ros.action_server("drive")
    state = ros.folder / "state"
    killed_in_mid_drive(ros, drive, state_dir=str(state))
    records = [file for file in state.rglob("*") if file.is_file() and file.stat().st_size]
    assert records
    for file in records:
        content = file.read_bytes().rstrip(b"\0\n ")
        file.write_bytes(content[:-20] + b"\xff\0")

    executor = ros.launch("<Drive/>", DRIVE, state_dir=str(state))

    drive.next_goal()
    executor.process.wait_log(f"WARN.*{state}")


def test_an_unwritable_state_dir_is_a_warning(ros):
    drive = ros.action_server("drive")
    under_a_file = ros.write("file", "") / "state"
    executor = ros.executor("<Drive/>", DRIVE, state_dir=str(under_a_file))
    goal = drive.next_goal()
    executor.process.wait_log(f"WARN.*{under_a_file}")
    assert executor.process.stop() == 0
    assert drive.wait_end(goal) == "cancelled"
