"""The Groot2 server, against btview and against requests made with libzmq."""

import json
import socket
import struct
import subprocess
import sys
import time
from xml.etree import ElementTree

import msgpack
import pytest
import zmq

from harness import tree_xml, wait_for
from watched import LEVELS, MARKUP, Robot, switchable, work


class Client:
    """A REQ socket to a port that was free a moment ago."""

    def __init__(self, context):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.context = context
        self.socket = self.connect(zmq.REQ)

    def connect(self, kind):
        connection = self.context.socket(kind)
        connection.rcvtimeo = 20_000
        connection.connect(f"tcp://127.0.0.1:{self.port}")
        return connection

    def send(self, *frames):
        self.socket.send_multipart(frames)
        return self.socket.recv_multipart()

    def ask(self, kind, *argument):
        """Return the reply's frames, the first without the echo of the request."""
        request = struct.pack("<BcI", 2, kind, 0xC0FFEE)
        header, *rest = self.send(request, *argument)
        assert header == b"error" or (header[:6], len(header)) == (request, 22)
        return [header.removeprefix(request), *rest]

    def statuses(self):
        return dict(struct.iter_unpack("<HB", self.ask(b"S")[1]))

    def btview(self, *arguments):
        main = "import sys; from btview.cli import main; sys.exit(main())"
        options = ["--port", str(self.port), "--timeout", "20"]
        command = [sys.executable, "-c", main, *arguments, *options]
        return subprocess.check_output(command, text=True, timeout=60)


@pytest.fixture
def groot():
    context = zmq.Context()
    yield Client(context)
    context.destroy(linger=0)


def test_btview_reads_the_tree_its_statuses_and_its_blackboards(ros, groot):
    robot = Robot(ros, groot_port=groot.port)
    robot.executor.wait_active("Drive")
    lines = groot.btview("snapshot", "--ascii", "--no-legend", "--uid").splitlines()
    assert any("Drive" in line and "RUNNING" in line for line in lines)
    assert any("IsBatteryLow" in line and "FAILURE" in line for line in lines)

    def blackboards():
        found = json.loads(groot.btview("blackboard", "Main", "Patrol::5", "--json"))
        return found["Patrol::5"] and found

    found = wait_for(blackboards, "the subtree's blackboard")
    assert (found["Main"]["laps"], found["Patrol::5"]) == (7, {"lap": 1})
    robot.drain()
    assert groot.statuses() == {1: 1, 2: 1, 3: 2, 4: 1, 5: 11, 6: 11, 7: 12, 8: 11}


def test_each_subtree_instance_is_served_with_a_path_and_a_model(ros, groot):
    xml = f"""<root BTCPP_format="4" main_tree_to_execute="Main">
      <BehaviorTree ID="Main"><Sequence>
        <SubTree ID="Outer" name="a_b"/><SubTree ID="Outer" name="a;b"/>
      </Sequence></BehaviorTree>
      <BehaviorTree ID="Outer"><Inverter><SubTree ID="Inner" a.b="1"/></Inverter></BehaviorTree>
      <BehaviorTree ID="Inner">{work(MARKUP)}</BehaviorTree>
    </root>"""
    ros.executor(xml, groot_port=groot.port)
    root = ElementTree.fromstring(groot.ask(b"T")[1])

    paths = [tree.get("_fullpath") for tree in root.findall("BehaviorTree")]
    assert paths == ["", "a_b", "a_b/Inner::4", "a_b::6", "a_b::6/Inner::8"]
    calls = root.findall("BehaviorTree//SubTree")
    assert sorted(call.get("_fullpath") for call in calls) == sorted(paths[1:])
    assert sorted(int(n.get("_uid")) for n in root.iterfind(".//*[@_uid]")) == list(range(1, 10))
    assert root.find("BehaviorTree/Sleep").get("name") == MARKUP
    assert root.find("TreeNodesModel/Action[@ID='Sleep']/input_port").get("name") == "msec"
    assert root.find("TreeNodesModel/SubTree[@ID='Inner']/inout_port").get("name") == "a_b"
    assert msgpack.unpackb(groot.ask(b"B", b"nowhere")[1]) is None


def test_it_records_changes(ros, groot):
    executor = ros.executor(switchable(), LEVELS, groot_port=groot.port)
    executor.wait_active("Rest")
    assert int(groot.ask(b"r", b"start")[1]) / 1e6 == pytest.approx(time.time(), abs=60)
    executor.set_blackboard(level="high")
    executor.wait_active("Alarm")

    records = struct.iter_unpack("<6sHB", groot.ask(b"t")[1])
    assert {uid: status for _, uid, status in records} == {2: 1, 3: 2, 4: 1, 5: 0}
    groot.ask(b"r", b"stop")
    executor.set_blackboard(level="low")
    executor.wait_active("Rest")
    assert groot.ask(b"t")[1] == b""


def test_the_socket_survives_a_swap(ros, groot):
    executor = ros.executor(work("First"), groot_port=groot.port)
    old_id, _ = groot.ask(b"T")
    ros.write("tree.xml", tree_xml(work("Second")))
    executor.reload()
    executor.wait_active("Second")
    new_id, xml = groot.ask(b"T")
    assert new_id != old_id
    assert b"Second" in xml


def test_hooks_and_malformed_requests_get_an_error_and_stop_nothing(ros, groot):
    executor = ros.executor(switchable(), LEVELS, groot_port=groot.port)
    hook = {"uid": 3, "position": 0, "mode": 0, "enabled": True, "once": False}
    for kind in (b"I", b"R", b"U"):
        assert groot.ask(kind, json.dumps(hook).encode())[0] == b"error"
    assert groot.ask(b"D")[1] == b"[]"
    for request in ([b"?"], [b"B"], [b"r"], [b"r", b"\xff"]):
        assert groot.ask(*request)[0] == b"error"
    assert groot.send(b"")[0] == groot.send(b"\x02T")[0] == b"error"

    greeting = (b"\xff" + bytes(8) + b"\x7f\x03\x00NULL").ljust(64, b"\0")
    ready = b"\x04\x19\x05READY\x0bSocket-Type\0\0\0\x03REQ"
    endless_frame = b"\x02" + struct.pack(">Q", 1 << 60)
    for nonsense in (
        b"not ZeroMQ\n" * 10,
        greeting + b"\x04\x00",
        greeting + ready + endless_frame,
    ):
        with socket.create_connection(("127.0.0.1", groot.port), timeout=20) as connection:
            connection.sendall(nonsense)
            while connection.recv(4096):
                pass
    deaf = groot.connect(zmq.DEALER)
    for _ in range(500):
        deaf.send_multipart([b"", b"\x02T\0\0\0\0"])

    executor.set_blackboard(level="high")
    executor.wait_active("Alarm")
    assert groot.statuses()[4] == 1
    assert executor.process.stop() == 0


def test_a_parameter_chooses_the_address(ros, groot):
    executor = ros.executor(work("First"), groot_port=groot.port, groot_address="127.0.0.2")
    executor.wait_active("First")
    assert "RUNNING" in groot.btview("snapshot", "--no-legend", "--host", "127.0.0.2")


def test_it_listens_on_loopback_and_a_taken_port_is_named(ros, groot):
    ros.executor(work("First"), groot_port=groot.port)
    # Possible only because the executor has not taken the port on every address.
    socket.create_server(("127.0.0.2", groot.port)).close()
    second = ros.launch(work("Second"), namespace="/second", groot_port=groot.port)
    assert second.process.wait_exit() == 1
    assert f"cannot serve Groot2 on 127.0.0.1:{groot.port}" in second.process.log
