"""Every kind of field, through topics, publishers, services and actions, against rclpy."""

import array
import math

import pytest
from test_msgs import message_fixtures, msg, service_fixtures, srv
from test_msgs.action import NestedMessage

from harness import ECHO, action, plain, wait_for

MESSAGES = [
    "Arrays",
    "BasicTypes",
    "BoundedPlainSequences",
    "BoundedSequences",
    "Builtins",
    "Constants",
    "Defaults",
    "Empty",
    "MultiNested",
    "Nested",
    "Strings",
    "UnboundedSequences",
    "WStrings",
]
REPEATEDLY = {"on_finish": "repeat", "tick_rate": 4, "tick_on_event": False}


def fields(message_type):
    return list(message_type.get_fields_and_field_types())


def sequence_of(nodes):
    return f"<Sequence>{''.join(f'<{node}/>' for node in nodes)}</Sequence>"


def publisher(name, topic, message):
    return {"topic": topic, "type": f"test_msgs/msg/{name}", "message": message}


def service(name, **settings):
    return {"server": "echo", "type": f"test_msgs/srv/{name}", "server_timeout": 20, **settings}


def test_messages_written_in_a_manifest_arrive_as_rclpy_would_make_them(ros):
    cases = {
        f"{name}{index}": (name, message)
        for name in MESSAGES
        for index, message in enumerate(message_fixtures.get_test_msg(name))
    }
    publishers = {case: publisher(name, case, plain(m)) for case, (name, m) in cases.items()}
    for name in MESSAGES:
        cases[f"{name}Unset"] = (name, getattr(msg, name)())
        publishers[f"{name}Unset"] = publisher(name, f"{name}Unset", {})
    received = {case: ros.observer.record(case, type(m)) for case, (_, m) in cases.items()}

    ros.executor(sequence_of(cases), {"publishers": publishers}, **REPEATEDLY)

    wait_for(lambda: all(received.values()), "a message on every topic")
    for case, (_, message) in cases.items():
        assert plain(received[case][0]) == plain(message), case


@pytest.mark.parametrize("whole", [True, False], ids=["whole", "field_by_field"])
def test_messages_from_a_topic_come_back_unchanged(ros, whole):
    samples = {name: message_fixtures.get_test_msg(name) for name in MESSAGES}
    feeds = {name: ros.observer.latch(f"to/{name}", samples[name][0]) for name in MESSAGES}
    received = {name: ros.observer.record(f"from/{name}", getattr(msg, name)) for name in MESSAGES}
    manifest = {"topics": {}, "publishers": {}}
    for name in MESSAGES:
        topic = {"topic": f"to/{name}", "type": f"test_msgs/msg/{name}", "required": True}
        by_field = {field: f"{{last{name}.{field}}}" for field in fields(getattr(msg, name))}
        message = f"{{last{name}}}" if whole else by_field
        manifest["topics"][f"last{name}"] = topic
        manifest["publishers"][name] = publisher(name, f"from/{name}", message)
    ros.executor(sequence_of(MESSAGES), manifest, **REPEATEDLY)

    def behind(sent):
        return [name for name in MESSAGES if plain(received[name][-1:]) != [plain(sent[name])]]

    for index in range(max(map(len, samples.values()))):
        sent = {name: samples[name][index % len(samples[name])] for name in MESSAGES}
        for name, message in sent.items():
            feeds[name].set(message)
        try:
            wait_for(lambda sent=sent: not behind(sent), "the copies")
        except TimeoutError:
            pytest.fail(f"sample {index} did not come back for {behind(sent)}")


def test_special_floats_and_text_survive_ports(ros):
    echo = ros.service_server("echo", srv.BasicTypes, response=ECHO)
    names = ["float32_value", "float64_value", "int64_value", "uint64_value", "string_value"]
    call = service("BasicTypes", ports=dict.fromkeys(names), request={n: f"{{{n}}}" for n in names})
    tree = """
        <Call float32_value="-inf" float64_value="nan" int64_value="-9223372036854775808"
              uint64_value="18446744073709551615" string_value="007 &lt;größe&gt; 🤖"/>"""
    ros.executor(tree, {"services": {"Call": call}})
    request = echo.wait_request()
    assert request.float32_value == -math.inf
    assert math.isnan(request.float64_value)
    assert (request.int64_value, request.uint64_value) == (-(2**63), 2**64 - 1)
    assert request.string_value == "007 <größe> 🤖"


@pytest.mark.parametrize("name", ["Arrays", "BasicTypes", "Empty"])
def test_a_request_arrives_and_its_response_can_be_the_next_request(ros, name):
    request, response = service_fixtures.get_test_srv(name)[-1]
    server = ros.service_server("echo", getattr(srv, name), response=response)
    names = fields(type(request))
    services = {
        "First": service(name, request=plain(request), response={n: n for n in names}),
        "Second": service(name, ports=dict.fromkeys(names), request={n: f"{{{n}}}" for n in names}),
    }
    ports = " ".join(f'{n}="{{{n}}}"' for n in names)

    executor = ros.executor(
        sequence_of([f"First {ports}", f"Second {ports}"]), {"services": services}
    )

    executor.wait_status("succeeded")
    server.wait_request(2)
    assert plain(server.requests) == [plain(request), plain(response)]


def test_an_actions_result_and_feedback_can_be_the_next_goals(ros):
    def sample(number):
        stamp = {"sec": number, "nanosec": 999_999_999}
        return {
            "nested_field_no_pkg": {
                "duration_value": stamp | {"sec": -number},
                "time_value": stamp,
            },
            "nested_field": plain(msg.BasicTypes(int8_value=-number, uint64_value=2**64 - number)),
            "nested_different_pkg": stamp,
        }

    server = ros.action_server("nested", NestedMessage)
    names = fields(NestedMessage.Goal)
    base = action("nested", type="test_msgs/action/NestedMessage", ports={})
    first = base | {
        "goal": sample(1),
        "feedback": {f"feedback_{n}": n for n in names},
        "result": {f"result_{n}": n for n in names},
    }
    again = base | {"ports": dict.fromkeys(names), "goal": {n: f"{{{n}}}" for n in names}}
    outputs = " ".join(f'{port}="{{{port}}}"' for port in [*first["feedback"], *first["result"]])
    inputs = [" ".join(f'{n}="{{{part}_{n}}}"' for n in names) for part in ("feedback", "result")]
    tree = sequence_of([f"First {outputs}", *(f"Again {ports}" for ports in inputs)])
    executor = ros.executor(tree, {"actions": {"First": first, "Again": again}})

    def feedback_arrived():
        server.feedback(sample(2))
        return "999999999" in str(executor.latched("blackboard"))

    server.next_goal()
    wait_for(feedback_arrived, "the feedback")
    server.configure(duration=0)
    server.finish(result=sample(3))

    executor.wait_status("succeeded")
    assert plain(server.requests) == [sample(1), sample(2), sample(3)]


def test_large_messages_on_every_route_do_not_leak(ros):
    """A leak of one message a round, on any route, would be 30 MB."""
    text, numbers = "x" * 200_000, [1] * 50_000
    big = msg.UnboundedSequences(string_values=[text])
    ros.observer.feed("to", big, hz=50)
    ros.service_server("echo", srv.BasicTypes, response=ECHO)
    drive = ros.action_server("drive")
    manifest = {
        "topics": {
            "big": {"topic": "to", "type": "test_msgs/msg/UnboundedSequences", "required": True}
        },
        "publishers": {"Publish": publisher("UnboundedSequences", "from", "{big}")},
        "services": {
            "Call": service(
                "BasicTypes",
                request={"string_value": "{big.string_values[0]}"},
                response={"text": "string_value"},
            )
        },
        "actions": {
            "Drive": action("drive", feedback={"part": "sequence"}, result={"all": "sequence"})
        },
    }
    tree = sequence_of(["Publish", 'Call text="{text}"', 'Drive part="{part}" all="{all}"'])
    process = ros.executor(tree, manifest, on_finish="repeat").process
    reply = {"sequence": array.array("i", numbers)}

    def memory_after(rounds):
        for _ in range(rounds):
            goal = drive.next_goal()
            drive.feedback(reply)
            drive.finish(result=reply, goal=goal)
        return process.memory_mb

    # On a busy machine the queues fill once, at any time. A leak grows in every stretch.
    memory = [memory_after(40)]
    while len(memory) < 2 or memory[-1] - memory[-2] >= 12:
        assert len(memory) < 4, memory
        memory.append(memory_after(150))
