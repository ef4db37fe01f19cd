"""`bt replay` over bags that other libraries have written, with CDR from rclpy."""

import json
import math
import sqlite3
from pathlib import Path

import pytest
import yaml
from ament_index_python import get_package_share_path
from mcap.writer import CompressionType
from mcap.writer import Writer as McapWriter
from rclpy.serialization import serialize_message
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore
from std_msgs.msg import Bool
from test_msgs import message_fixtures

from harness import ladder, plain, tree_xml
from harness.records import bt
from test_types import MESSAGES

START = 1_773_457_927 * 10**9
BOOL = "std_msgs/msg/Bool"
TYPES = get_typestore(Stores.ROS2_JAZZY)
PRESSES = [(START + n * 10**8, serialize_message(Bool(data=10 <= n < 15))) for n in range(30)]
"""Three seconds of a button, which is pressed for half a second after the first."""


def files(folder, tree=ladder.TREE, manifest=None):
    (folder / "tree.xml").write_text(tree_xml(tree))
    (folder / "nodes.yaml").write_text(yaml.safe_dump(manifest or ladder.manifest()))
    return [folder / "tree.xml", "--nodes", folder / "nodes.yaml"]


def replay(*arguments):
    """The lines of the story, the verdict, and the warnings."""
    done = bt("replay", *arguments, "--json")
    assert done.returncode == 0, done.stderr
    *story, verdict = map(json.loads, done.stdout.splitlines())
    return story, verdict, done.stderr


def goals(story):
    sent = (line for line in story if line["kind"] == "goal")
    return [(line["name"], round(line["time"] - START / 1e9, 1)) for line in sent]


def write_bag(path, storage=StoragePlugin.MCAP, mode=None, messages=PRESSES, topic="/button"):
    writer = Writer(path, version=9, storage_plugin=storage)
    if mode:
        writer.set_compression(mode, CompressionFormat.ZSTD)
    with writer:
        connection = writer.add_connection(topic, BOOL, typestore=TYPES)
        for time, data in messages:
            writer.write(connection, time, data)
    return path


def write_mcap(path, topics, **options):
    """Each of `topics` is a name, a type, an encoding, a definition, and times with messages."""
    with path.open("wb") as stream:
        writer = McapWriter(stream, **options)
        writer.start(profile="ros2")
        for name, type_name, encoding, definition, messages in topics:
            schema = writer.register_schema(type_name, encoding, definition.encode())
            channel = writer.register_channel(name, "cdr", schema)
            for time, data in messages:
                writer.add_message(channel, time, data, time)
        writer.finish()
    return path


def button(messages=PRESSES, definition="bool data"):
    return [("/button", BOOL, "ros2msg", definition, messages)]


LADDER_GOALS = [("Drive", 0.0), ("Brake", 1.0), ("Drive", 1.5)]


@pytest.mark.parametrize("storage", list(StoragePlugin))
@pytest.mark.parametrize("mode", [None, CompressionMode.FILE, CompressionMode.MESSAGE])
def test_each_storage_and_compression_is_read(tmp_path, storage, mode):
    story, verdict, _ = replay(write_bag(tmp_path / "bag", storage, mode), *files(tmp_path))

    assert goals(story) == LADDER_GOALS
    assert verdict["goals_sent"] == 3
    assert verdict["ticks"] >= 290


@pytest.mark.parametrize("compression", list(CompressionType))
def test_chunks_of_each_compression_are_read(tmp_path, compression):
    bag = write_mcap(tmp_path / "a.mcap", button(), compression=compression, chunk_size=200)

    assert goals(replay(bag, *files(tmp_path))[0]) == LADDER_GOALS


def test_a_split_bag_is_read_in_the_order_of_time_and_in_one_namespace(tmp_path):
    (tmp_path / "bag").mkdir()
    for name, part in [("bag_9", PRESSES[:12]), ("bag_10", PRESSES[12:])]:
        written = write_bag(tmp_path / name, messages=part, topic="/robot/button")
        next(written.glob("*.mcap")).rename(tmp_path / "bag" / f"{name}.mcap")

    assert goals(replay(tmp_path / "bag", *files(tmp_path))[0]) == LADDER_GOALS


def definition(name, encoding):
    """The files of a type and of all in `test_msgs` that it may use, as rosbag2 joins them."""
    names = [f"test_msgs/msg/{other}" for other in [name, *MESSAGES]]
    names += ["builtin_interfaces/msg/Time", "builtin_interfaces/msg/Duration"]
    suffix = encoding.removeprefix("ros2")
    parts = []
    for full_name in dict.fromkeys(names):
        package, _, short = full_name.split("/")
        text = (get_package_share_path(package) / "msg" / f"{short}.{suffix}").read_text()
        heading = f"MSG: {package}/{short}" if suffix == "msg" else f"IDL: {full_name}"
        parts.append(f"{'=' * 80}\n{heading}\n{text}" if parts or suffix == "idl" else text)
    return "\n".join(parts)


def as_json(value):
    """As `bt` writes it: an infinite number is text."""
    if isinstance(value, dict):
        return {name: as_json(field) for name, field in value.items()}
    if isinstance(value, list):
        return [as_json(item) for item in value]
    if isinstance(value, float):
        return pytest.approx(value) if math.isfinite(value) else str(value).replace("nan", "NaN")
    return value


@pytest.mark.parametrize("encoding", ["ros2msg", "ros2idl"])
def test_every_type_of_test_msgs_is_read_as_rclpy_wrote_it(tmp_path, encoding):
    cases = {
        f"{name}{index}": (name, message)
        for name in MESSAGES
        for index, message in enumerate(message_fixtures.get_test_msg(name))
    }
    manifest = {"topics": {}, "publishers": {}}
    topics = []
    for case, (name, message) in cases.items():
        type_name = f"test_msgs/msg/{name}"
        manifest["topics"][f"last{case}"] = {"topic": case, "type": type_name, "required": True}
        echo = {"topic": f"echo/{case}", "type": type_name, "message": f"{{last{case}}}"}
        manifest["publishers"][case] = echo
        messages = [(START, serialize_message(message))]
        topics.append((f"/{case}", type_name, encoding, definition(name, encoding), messages))
    tree = f"<Sequence>{''.join(f'<{case}/>' for case in cases)}</Sequence>"

    story, _, _ = replay(write_mcap(tmp_path / "a.mcap", topics), *files(tmp_path, tree, manifest))

    echoes = {line["peer"]: line["value"] for line in story if line["kind"] == "message"}
    for case, (_, message) in cases.items():
        assert echoes[f"/echo/{case}"] == as_json(plain(message)), case


def test_a_cut_bag_gives_what_is_whole(tmp_path):
    bag = write_mcap(tmp_path / "a.mcap", button(), use_chunking=False)
    content = bag.read_bytes()
    bag.write_bytes(content[: content.index(PRESSES[13][0].to_bytes(8, "little"))])

    story, _, warnings = replay(bag, *files(tmp_path))

    assert goals(story) == LADDER_GOALS[:2]
    assert "it is cut short; what is whole in it is read" in warnings


def test_a_cut_database_gives_what_is_whole(tmp_path):
    rest = [(START + n * 10**7, PRESSES[0][1]) for n in range(300, 3000)]
    bag = write_bag(tmp_path / "bag", StoragePlugin.SQLITE3, messages=PRESSES + rest)
    database = next(bag.glob("*.db3"))
    database.write_bytes(database.read_bytes()[: database.stat().st_size * 3 // 4])

    story, _, warnings = replay(bag, *files(tmp_path))

    assert goals(story) == LADDER_GOALS
    assert "damaged" in warnings


def test_a_message_that_does_not_fit_is_left_out(tmp_path):
    bag = write_mcap(tmp_path / "a.mcap", button([*PRESSES, (START + 3 * 10**9, b"\0\1\0\0")]))

    story, _, warnings = replay(bag, *files(tmp_path))

    assert goals(story) == LADDER_GOALS
    assert "1 of the messages of `/button` are left out" in warnings


def without_definitions(folder):
    bag = write_bag(folder / "bag", StoragePlugin.SQLITE3)
    with sqlite3.connect(next(bag.glob("*.db3"))) as database:
        database.execute("DROP TABLE message_definitions")
    return bag


def oversized(folder):
    content = write_mcap(folder / "a.mcap", []).read_bytes()
    return written(folder / "a.mcap", content[:8] + b"\x05" + (2**40).to_bytes(8, "little") * 9)


def written(path: Path, content):
    path.write_bytes(content)
    return path


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (without_definitions, "the bag does not define `std_msgs/msg/Bool`"),
        (oversized, "larger than the limit of 256 MiB"),
        (lambda folder: written(folder / "a.mcap", b"#ROSBAG V2.0\n"), "neither an MCAP nor"),
        (lambda folder: written(folder / "a.db3", b""), "neither an MCAP nor"),
        (lambda folder: write_mcap(folder / "a.mcap", []), "it has no messages"),
        (lambda folder: write_mcap(folder / "a.mcap", button(definition="bool on")), "no field"),
        (
            lambda folder: write_mcap(folder / "a.mcap", button([(0, b""), *PRESSES])),
            "longer than the limit",
        ),
    ],
)
def test_a_bag_that_cannot_be_used_gets_a_clear_message(tmp_path, make, words):
    done = bt("replay", make(tmp_path), *files(tmp_path))

    assert done.returncode == 1
    assert words in done.stderr


def test_a_topic_that_the_bag_lacks_is_named(tmp_path):
    _, verdict, warnings = replay(write_bag(tmp_path / "bag", topic="/other"), *files(tmp_path))

    assert verdict["lacks"] == ["the topic /button"]
    assert "which the bag lacks" in warnings


def test_a_run_over_a_bag_is_a_record_like_any_other(tmp_path):
    scenario = tmp_path / "press.scenario.yaml"
    exports = ["--out", tmp_path / "run", "--scenario", scenario, "--goal-time", "0.3"]
    story, _, warnings = replay(write_bag(tmp_path / "bag"), *files(tmp_path), *exports)

    assert goals(story)[:2] == [("Drive", 0.0), ("Drive", 0.3)]
    assert not warnings
    assert "button.data = true" in bt("why", tmp_path / "run", "--at", "1.1").stdout
    assert bt("replay", tmp_path / "run").returncode == 0
    assert bt("test", scenario).returncode == 0
