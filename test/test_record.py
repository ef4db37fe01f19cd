"""The flight record of a real node, and what `bt why` and `bt replay` make of it.

The harness replays the record of every test, so these look at all but that.
"""

import json
import os
import signal
import time

from mcap.reader import make_reader
from sensor_msgs.msg import Image
from std_srvs.srv import SetBool

from harness import Ladder, action, idle, ladder, tree_xml, wait_for
from harness.records import bt, runs_in


def why(ros, *options):
    done = bt("why", ros.records, *options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def wait_why(ros, words):
    """What `bt why` says, once the record of a running node has these words."""
    wait_for(lambda: words in bt("why", ros.records).stdout, f"{words!r} in the record")
    return why(ros)


def verdict(*arguments):
    done = bt("replay", *arguments, "--json")
    return done.returncode, json.loads(done.stdout.splitlines()[-1])


def test_why_tells_of_a_pause_a_parameter_and_a_reload_with_none_of_the_files(ros):
    robot = Ladder(ros)
    robot.stop()
    braking = time.time()
    robot.executor.set_parameter("tick_rate", 50.0)
    ros.write("tree.xml", tree_xml(ladder.TREE.replace("emergency", "alarm")))
    robot.executor.reload()
    robot.brake.next_goal()
    robot.executor.pause()
    assert "the executor is running" in wait_why(ros, "State     paused")
    robot.executor.process.stop()

    then = why(ros, "--at", str(braking))
    assert "emergency (Brake) preempts Drive, because IsEmergency: button.data = true" in then
    assert 'Brake on /brake: {"order":0}' in then
    assert "it has changed since" in then
    (ros.folder / "tree.xml").unlink()
    (ros.folder / "nodes.yaml").unlink()
    end = why(ros, "--lines", "30")
    for words in ["tick_rate is set: 50.0 (it was 100.0)", "alarm (Brake) starts", "Told to pause"]:
        assert words in end
    assert time.strftime("%Y-%m-%d", time.gmtime(braking)) in then.splitlines()[0]
    assert len(why(ros).splitlines()) <= 30
    unchanged = bt("replay", ros.records, "--out", ros.folder / "out")
    assert unchanged.returncode == 0
    assert "`--out` and `--goal-time` do nothing" in unchanged.stderr


def test_why_tells_of_an_abort_a_hung_server_and_a_crash(ros):
    pick, place = ros.action_server("pick"), ros.action_server("place")
    nodes = {"actions": {"Pick": action("pick"), "Place": action("place")}}
    executor = ros.executor('<Fallback><Pick order="7"/><Place/></Fallback>', nodes)
    pick.wait_goal()
    pick.finish("aborted", {"sequence": [4, 2]})
    executor.wait_goal_event("accepted", place.wait_goal().goal_id)
    place.process.send_signal(signal.SIGSTOP)
    wait_why(ros, "accepted; no feedback and no result")
    executor.halt()
    assert "its server has not ended it" in wait_why(ros, "Told to halt")
    executor.process.kill()
    killed = time.time()
    place.process.send_signal(signal.SIGCONT)

    account = why(ros)
    assert "ends here with no shutdown" in account
    assert 'Result of the goal of Pick on /pick: {"sequence":[4,2]}' in account
    assert "The goal of Pick on /pick has ended: aborted" in account
    assert json.loads(why(ros, "--json"))["time"] > killed - 2

    down = time.time()
    ros.executor("<Place/>", nodes).process.stop()
    crashed, _ = runs_in(ros.records)
    assert f"`bt why {crashed}" in bt("why", ros.records, "--at", str(down)).stderr


def test_a_fix_is_tried_on_an_incident_which_then_becomes_a_test(ros):
    robot = Ladder(ros)
    robot.stop()
    wait_why(ros, "Branch    emergency > Brake")
    robot.executor.process.stop()
    deaf = ros.write("deaf.xml", tree_xml("<Drive/>"))

    code, same = verdict(ros.records)
    assert (code, same["same"], same["first_difference"], same["goals_sent"]) == (0, True, None, 3)
    code, changed = verdict(ros.records, deaf)
    assert (code, changed["same"]) == (1, False)
    # They differ in their first goals, each of which leaves once its server has been found.
    brake, drive = (
        f'{it.title()} sends a goal to /{it}: {{"order":0}}' for it in ("brake", "drive")
    )
    sides = [changed["first_difference"][side] for side in ("recorded", "replayed")]
    assert sides in ([[brake], [drive]], [[brake], []], [[], [drive]])
    assert changed["goals_sent"] == 1

    scenario = ros.folder / "stop.scenario.yaml"
    export = bt("replay", ros.records, "--scenario", scenario)
    assert (export.returncode, export.stderr) == (0, "")
    assert bt("test", scenario).returncode == 0
    (ros.folder / "tree.xml").write_text(deaf.read_text().replace("<Drive/>", SWAPPED))
    broken = bt("simulate", "--scenario", scenario)
    assert broken.returncode == 1
    # Which expectation fails first depends on the tick in which the brake's goal has left.
    assert "running leaves are" in broken.stderr or "`Brake` has sent nothing" in broken.stderr


SWAPPED = "<Fallback><Drive/><Brake/><IsEmergency/></Fallback>"


def test_a_scenario_has_the_answers_of_the_servers(ros):
    pick = ros.action_server("pick")
    ros.service_server("grip", SetBool, response={"success": True})
    nodes = {
        "actions": {"Pick": action("pick", result={"found": "sequence"})},
        "services": {"Grip": {"server": "grip", "type": "std_srvs/srv/SetBool"}},
    }
    retry = '<RetryUntilSuccessful num_attempts="2"><Pick found="{found}"/></RetryUntilSuccessful>'
    check = '<ScriptCondition code="found[0] == 5"/>'
    executor = ros.executor(f"<Sequence>{retry}{check}<Grip/>{idle('done')}</Sequence>", nodes)
    for outcome in ["aborted", "succeeded"]:
        pick.finish(outcome, {"sequence": [5]}, pick.next_goal())
    wait_why(ros, "Branch    done")
    executor.process.stop()

    scenario = ros.folder / "pick.scenario.yaml"
    assert bt("replay", ros.records, "--scenario", scenario).stderr == ""
    assert "{status: SUCCESS, result: {sequence: [5]}}" in scenario.read_text()
    assert "running: [done]" in scenario.read_text()


def test_the_files_open_in_another_reader_and_keep_only_what_is_read(ros):
    frame = Image(width=640, height=480, encoding="secret", data=os.urandom(300_000))
    ros.observer.feed("camera", frame, hz=10)
    nodes = {
        "topics": {"camera": {"type": "sensor_msgs/msg/Image", "required": True}},
        "conditions": {"IsWide": {"when": "camera.width > 600"}},
    }
    executor = ros.executor(f"<ReactiveSequence><IsWide/>{idle('wide')}</ReactiveSequence>", nodes)
    assert 'camera = {"width":640}' in wait_why(ros, "Branch    wide")
    executor.process.stop()

    [file] = ros.records.rglob("*.mcap")
    assert file.stat().st_size < 20_000
    with file.open("rb") as stream:
        reader = make_reader(stream, validate_crcs=True)
        assert next(reader.iter_metadata()).metadata["version"] == "1"
        texts = {attachment.name: attachment.data for attachment in reader.iter_attachments()}
        events = [json.loads(message.data) for *_, message in reader.iter_messages(["events"])]
    assert texts[str(ros.folder / "tree.xml")] == (ros.folder / "tree.xml").read_bytes()
    assert events[-1]["text"] == "The node exits with success"

    taller = ros.write("taller.yaml", nodes | {"conditions": {"IsWide": {"when": "camera.height"}}})
    code, changed = verdict(ros.records, "--nodes", taller)
    assert (code, changed["lacks"]) == (1, ["`camera.height` of /camera"])


def test_each_executor_keeps_within_its_own_limit(ros):
    chatter = (
        '<KeepRunningUntilFailure><Log level="debug" message="{now()}"/></KeepRunningUntilFailure>'
    )
    quiet = ros.executor(ros.write("quiet.xml", tree_xml(idle("quiet"))), namespace="/quiet")
    ros.executor(ros.write("off.xml", tree_xml(idle("off"))), namespace="/off", record_max_mb=0)
    busy = ros.executor(chatter, namespace="/busy", record_max_mb=0.03, tick_rate=300.0)

    def names():
        return sorted(file.name for file in ros.records.glob("*/busy.*/*/*.mcap"))

    wait_for(lambda: names() and names()[0] != "000001.mcap", "the first file to go")
    busy.process.stop()
    quiet.process.stop()

    of_busy, of_quiet = runs_in(ros.records)
    assert sum(file.stat().st_size for file in of_busy.iterdir()) <= 30_000
    assert verdict(of_busy / names()[-1])[1]["same"]
    assert [file.name for file in of_quiet.iterdir()] == ["000001.mcap"]


def test_a_disk_that_refuses_costs_the_record_and_no_cancel(ros):
    obstacle = ros.write("disk", "")
    robot = Ladder(ros, record_dir=str(obstacle))
    robot.executor.wait_warning("flight record has a gap", "not a directory")
    obstacle.unlink()
    wait_for(lambda: "flight record" not in robot.executor.warnings, "the warning to go")
    robot.stop()
    assert robot.executor.process.stop() == 0

    assert "has a gap" in bt("replay", obstacle).stderr
    assert verdict(obstacle)[1]["same"]


def test_a_disk_that_hangs_costs_the_record_and_neither_a_cancel_nor_the_exit(ros):
    # The ticks of a lull would take too little room to fill a file.
    robot = Ladder(ros, record_max_mb=0.03, tick_rate=500.0, tick_on_event=False)
    [run] = wait_for(lambda: runs_in(ros.records), "a first file")
    # To open a pipe that nobody reads is to wait for ever. The writer comes to one of these.
    last = int(max(run.iterdir()).stem)
    pipes = [run / f"{last + ahead:06}.mcap" for ahead in (2, 3)]
    for pipe in pipes:
        os.mkfifo(pipe)
    wait_for(lambda: "the disk was too slow" in robot.executor.warnings, "a warning", 60)
    robot.stop()
    assert robot.executor.process.stop() == 0

    assert verdict(run)[1]["same"]
    assert "or the disk failed" in why(ros)
