"""Service and publisher nodes."""

import pytest
from std_msgs.msg import String
from std_srvs.srv import SetBool
from test_msgs.srv import BasicTypes

from harness import LATCHED, idle, stays, wait_for

SAY = {
    "topic": "speech",
    "type": "std_msgs/msg/String",
    "ports": {"text": None},
    "message": {"data": "{text}"},
}


def set_brake(**settings):
    entry = {
        "server": "brake",
        "type": "std_srvs/srv/SetBool",
        "ports": {"engage": True},
        "request": {"data": "{engage}"},
        "response": {"note": "message"},
        "success_if": "response.success",
        "server_timeout": 20,
    }
    return {"services": {"SetBrake": entry | settings}}


@pytest.mark.parametrize(("success", "status"), [(True, "succeeded"), (False, "failed")])
def test_success_if_decides_and_the_response_reaches_its_port_either_way(ros, success, status):
    brake = ros.service_server("brake", SetBool, response={"success": success, "message": "worn"})
    executor = ros.executor('<SetBrake engage="false" note="{note}"/>', set_brake())
    executor.wait_status(status)
    assert brake.wait_request().data is False
    executor.wait(lambda: "worn" in str(executor.latched("blackboard")), "the note")


def test_an_absent_service_fails_after_server_timeout(ros):
    executor = ros.executor("<SetBrake/>", set_brake(server_timeout=0.5))
    assert "/brake" in executor.wait_status("failed")["reason"]
    executor.wait_warning("/brake")


def test_a_service_that_never_answers_fails_after_server_timeout(ros):
    brake = ros.service_server("brake", SetBool, delay=None)
    tree = '<RetryUntilSuccessful num_attempts="-1"><SetBrake/></RetryUntilSuccessful>'
    executor = ros.executor(tree, set_brake(server_timeout=0.3))
    brake.wait_request(3)
    brake.configure(delay=0.0, response={"success": True})
    executor.wait_status("succeeded")


def test_the_reply_to_a_halted_call_does_not_reach_the_next_run(ros):
    brake = ros.service_server("brake", SetBool, delay=1.0, response={"success": True})
    executor = ros.executor("<SetBrake/>", set_brake())
    assert brake.wait_request().data is True
    executor.halt()
    brake.configure(delay=None)
    executor.start()
    brake.wait_request(2)
    executor.wait_active("SetBrake")
    stays(lambda: executor.is_active("SetBrake"), "it waits for its own reply", 1.5)


def test_halted_calls_free_what_they_held(ros):
    """Each request is 100 kB, so keeping them would take 30 MB."""
    brake = ros.service_server("brake", BasicTypes, delay=None)
    call = {
        "server": "brake",
        "type": "test_msgs/srv/BasicTypes",
        "request": {"string_value": "x" * 100_000},
    }
    executor = ros.executor(
        '<Timeout msec="5"><Call/></Timeout>', {"services": {"Call": call}}, on_finish="repeat"
    )
    brake.wait_request(50)
    before = executor.process.memory_mb
    brake.wait_request(350)
    assert executor.process.memory_mb - before < 12


def test_a_publisher_sends_one_message_each_time_it_is_ticked(ros):
    speech = ros.observer.record("speech", String)
    tree = '<Sequence><Say text="one"/><Say text="{word}"/></Sequence>'
    executor = ros.executor(tree, {"blackboard": {"word": "two"}, "publishers": {"Say": SAY}})
    executor.wait_status("succeeded")
    wait_for(lambda: len(speech) >= 2, "both messages")
    stays(lambda: [message.data for message in speech] == ["one", "two"], "no more come")


def test_a_latched_publisher_reaches_a_later_subscriber(ros):
    latched = SAY | {"qos": {"durability": "transient_local"}}
    tree = f'<Sequence><Say text="hello"/>{idle("said")}</Sequence>'
    ros.executor(tree, {"publishers": {"Say": latched}}).wait_active("said")
    speech = ros.observer.record("speech", String, LATCHED)
    assert wait_for(lambda: speech, "the message")[0].data == "hello"
