"""The node's parameters, services and names."""

import signal
import time

import pytest
from std_msgs.msg import Bool, Int32
from std_srvs.srv import Trigger

from harness import Ladder, action, idle, stays, tree_xml, wait_for

DRIVE = {"actions": {"Drive": action("drive")}}
TWO_TREES = f"""
    <root BTCPP_format="4" main_tree_to_execute="Day">
      <BehaviorTree ID="Day">{idle("working")}</BehaviorTree>
      <BehaviorTree ID="Night">{idle("sleeping")}</BehaviorTree>
      <BehaviorTree ID="Unfinished"><NotYetInAnyManifest/></BehaviorTree>
    </root>"""


def test_the_tree_starts_by_itself(ros):
    executor = ros.launch(idle("working"))
    executor.wait_active("working")
    assert executor.status["tree"] == "Main"
    assert executor.status["message"] == "running"


def test_no_thread_of_a_resting_node_is_woken_all_the_time(ros):
    executor = ros.launch(idle("working"), tick_rate=1)
    executor.wait_active("working")

    def is_at_rest():
        wake_ups, reports = executor.process.wake_ups, len(executor.tick_reports)
        began = time.monotonic()
        wait_for(lambda: len(executor.tick_reports) > reports + 1, "two more reports")
        return (executor.process.wake_ups - wake_ups) / (time.monotonic() - began) < 150

    wait_for(is_at_rest, "fewer than 150 wake-ups a second")


def test_a_waiting_tree_gets_all_its_ticks_with_few_wake_ups_and_still_reacts(ros):
    robot = Ladder(ros)
    executor = robot.executor

    def is_in_a_lull():
        wake_ups, reports = executor.process.wake_ups, len(executor.tick_reports)
        began = time.monotonic()
        wait_for(lambda: len(executor.tick_reports) > reports + 1, "two more reports")
        rate = float(executor.tick_reports[-1]["tick_rate"])
        return (executor.process.wake_ups - wake_ups) / (time.monotonic() - began) < 100 < rate + 5

    wait_for(is_in_a_lull, "fewer wake-ups than ticks")
    robot.stop()
    executor.wait(lambda: executor.latched("blackboard")["values"]["button"]["data"], "the value")


def test_the_tree_can_be_given_as_text(ros):
    ros.launch(tree_xml=tree_xml(idle("working"))).wait_active("working")


@pytest.mark.parametrize(("tree_id", "leaf"), [("", "working"), ("Night", "sleeping")])
def test_tree_id_chooses_and_the_other_trees_need_no_nodes(ros, tree_id, leaf):
    ros.launch(TWO_TREES, tree_id=tree_id).wait_active(leaf)


def test_tree_dirs_and_several_manifests(ros):
    drive = ros.action_server("drive")
    part = '<root BTCPP_format="4"><BehaviorTree ID="Go"><Drive order="{n}"/></BehaviorTree></root>'
    folder = ros.write("parts/go.xml", part).parent
    files = [ros.write("a.yaml", DRIVE), ros.write("b.yaml", {"blackboard": {"laps": 4}})]
    ros.launch(
        '<SubTree ID="Go" n="{laps}"/>', tree_dirs=[str(folder)], node_files=list(map(str, files))
    )
    assert drive.next_goal().message.order == 4


def test_files_may_have_a_bom_crlf_and_accents(ros):
    def saved_on_windows(name, text):
        return ros.write(name, "\ufeff" + text.replace("\n", "\r\n"))

    tree = f'<Sequence>\n<ScriptCondition code="a == 1"/>\n{idle("prêt")}\n</Sequence>'
    tree_file = saved_on_windows("mes arbres/été.xml", tree_xml(tree))
    manifest = saved_on_windows("nœuds.yaml", "# réglages\nblackboard:\n  a: 1\n")
    ros.launch(tree_file, manifest).wait_active("prêt")


def test_start_and_halt(ros):
    drive = ros.action_server("drive")
    executor = ros.executor("<Drive/>", DRIVE, autostart=False)
    stays(lambda: executor.status["message"] == "idle" and not drive.requests, "it waits")

    executor.start()
    first = drive.next_goal()
    executor.trigger("start")
    stays(lambda: drive.live == {first.goal_id}, "a second start changes nothing")

    executor.halt()
    assert drive.wait_end(first) == "cancelled"
    assert executor.wait_status("halted")["active"] == ""

    executor.start()
    drive.next_goal()
    executor.wait_status("running")


def test_a_finished_tree_stops_and_can_be_started_again(ros):
    drive = ros.action_server("drive", duration=0)
    executor = ros.executor("<Drive/>", DRIVE)
    executor.wait_status("succeeded")
    stays(lambda: len(drive.requests) == 1 and executor.process.alive, "it rests")
    executor.start()
    drive.wait_goal(2)


@pytest.mark.parametrize(("leaf", "code"), [("AlwaysSuccess", 0), ("AlwaysFailure", 1)])
def test_on_finish_exit(ros, leaf, code):
    assert ros.launch(f"<{leaf}/>", on_finish="exit").process.wait_exit() == code


def test_on_finish_exit_waits_for_the_goals_that_the_last_tick_halted(ros):
    drive = ros.action_server("drive", accept_delay=0.5)
    tree = '<ReactiveFallback><ScriptCondition code="done"/><Drive/></ReactiveFallback>'
    executor = ros.executor(tree, DRIVE | {"blackboard": {"done": False}}, on_finish="exit")
    drive.wait_seen("request")
    executor.set_blackboard(done=True)
    assert executor.process.wait_exit() == 0
    assert drive.wait_end(drive.next_goal()) == "cancelled"


@pytest.mark.parametrize("rate", [10, 12.5])
def test_a_repeating_tree_ticks_no_faster_than_tick_rate(ros, rate):
    arrivals = ros.observer.record("beat", Int32, convert=lambda _: time.monotonic())
    beat = {"topic": "beat", "type": "std_msgs/msg/Int32"}
    started = time.monotonic()
    ros.executor("<Beat/>", {"publishers": {"Beat": beat}}, on_finish="repeat", tick_rate=rate)
    wait_for(lambda: len(arrivals) > 20, "twenty ticks")
    assert arrivals[20] - started > 19 / rate
    assert arrivals[20] - arrivals[10] > 3 / rate


def test_ticks_missed_while_frozen_are_not_made_up_for(ros):
    beats = ros.observer.record("beat", Int32)
    beat = {"topic": "beat", "type": "std_msgs/msg/Int32", "qos": {"depth": 1000}}
    executor = ros.executor(
        "<Beat/>", {"publishers": {"Beat": beat}}, on_finish="repeat", tick_rate=20
    )
    wait_for(lambda: beats, "a tick")
    executor.process.send_signal(signal.SIGSTOP)
    stays(lambda: executor.process.alive, "it is frozen for 30 periods", 1.5)
    count, thawed = len(beats), time.monotonic()
    executor.process.send_signal(signal.SIGCONT)
    wait_for(lambda: len(beats) >= count + 20, "twenty more ticks")
    assert time.monotonic() - thawed > 15 / 20


def test_a_frozen_tree_reports_overruns_though_it_only_waits(ros):
    executor = ros.executor(idle("working"))
    wait_for(lambda: len(executor.tick_reports) > 3, "a lull")
    before = int(executor.tick_reports[-1]["overruns"])
    executor.process.send_signal(signal.SIGSTOP)
    stays(lambda: executor.process.alive, "it is frozen for 150 periods", 1.5)
    executor.process.send_signal(signal.SIGCONT)
    wait_for(lambda: int(executor.tick_reports[-1]["overruns"]) > before + 40, "the overruns")


def test_set_blackboard_takes_every_parameter_type(ros):
    code = "flag &amp;&amp; count == 3 &amp;&amp; speed == 0.5 &amp;&amp; room == 'hall'"
    tree = f"""
        <ReactiveFallback>
          <ScriptCondition code="go ? ({code} &amp;&amp; route[1] == 2.5) : false"/>
          {idle("waiting")}
        </ReactiveFallback>"""
    executor = ros.executor(tree, {"blackboard": {"go": False}})
    executor.wait_active("waiting")
    results = executor.set_blackboard(
        go=True, flag=True, count=3, speed=0.5, room="hall", route=[1.5, 2.5]
    )
    assert [result.successful for result in results] == [True] * 6
    executor.wait_status("succeeded")


def test_set_blackboard_takes_fields_and_json_and_guards_topics(ros):
    drive = ros.action_server("drive", duration=0)
    manifest = DRIVE | {
        "blackboard": {"job": {"a": 1, "b": 20}, "extra": {"c": 0}},
        "topics": {"button": {"type": "std_msgs/msg/Bool"}},
    }
    tree = """
        <Sequence>
          <Script code="sum := job.a + job.b + extra.c"/><Drive order="{sum}"/>
          <ScriptCondition code="button.data"/>
        </Sequence>"""
    executor = ros.executor(tree, manifest, autostart=False)

    field, whole, topic, typo = executor.set_blackboard(
        **{"job.a": 3}, extra='json:{"c": 100}', button=True, jobb=1
    )

    assert (field.successful, whole.successful, topic.successful) == (True, True, False)
    assert "did you mean `job`" in typo.reason
    executor.start()
    assert drive.next_goal().message.order == 123


def test_a_message_on_a_restarts_topic_starts_a_finished_tree_but_not_a_halted_one(ros):
    drive = ros.action_server("drive", duration=0)
    job = {"type": "std_msgs/msg/Int32", "required": True, "restarts": True}
    jobs = ros.observer.latch("job", Int32(data=1))
    executor = ros.executor('<Drive order="{job.data}"/>', DRIVE | {"topics": {"job": job}})
    executor.wait_status("succeeded")

    jobs.set(Int32(data=2))
    assert drive.wait_goal(2).message.order == 2

    executor.halt()
    jobs.set(Int32(data=3))
    stays(lambda: len(drive.requests) == 2, "the robot stays halted")


def test_two_robots_in_two_namespaces(ros):
    one, two = Ladder(ros, namespace="/one"), Ladder(ros, namespace="/two")
    one.stop()
    assert two.drive.live == {two.driving.goal_id}
    assert two.brake.idle

    one.executor.process.kill()
    ros.launch(idle("resting"), namespace="/one")
    wait_for(lambda: one.brake.idle, "the first robot's old goal to be cancelled")
    assert not two.drive.cancels_of(two.driving)
    assert two.executor.is_active("Drive")


def test_relative_absolute_and_private_names_and_remapping(ros):
    drive = ros.action_server("/base/move", duration=0)
    dock = ros.action_server("/dock", duration=0)
    ping = ros.service_server("/robot/pong", Trigger)
    ros.observer.latch("/safety/button", Bool(data=True))
    said = ros.observer.record("/robot/bt_executor/count", Int32)
    heard = ros.observer.record("/robot/renamed", Int32)
    manifest = {
        "topics": {"button": {"topic": "button", "type": "std_msgs/msg/Bool", "required": True}},
        "actions": {"Drive": action("drive"), "Dock": action("/dock")},
        "services": {
            "Ping": {"server": "ping", "type": "std_srvs/srv/Trigger", "server_timeout": 20}
        },
        "publishers": {
            "Private": {"topic": "~/count", "type": "std_msgs/msg/Int32"},
            "Remapped": {"topic": "number", "type": "std_msgs/msg/Int32"},
        },
    }
    rules = ["drive:=/base/move", "ping:=pong", "button:=/safety/button", "number:=renamed"]
    tree = """
        <Sequence>
          <ScriptCondition code="button.data"/><Drive/><Dock/><Ping/><Private/><Remapped/>
        </Sequence>"""
    ros_args = [word for rule in rules for word in ("-r", rule)]

    ros.executor(tree, manifest, namespace="/robot", ros_args=ros_args).wait_status("succeeded")

    wait_for(lambda: drive.requests and dock.requests and ping.requests, "every request")
    wait_for(lambda: said and heard, "both messages")
