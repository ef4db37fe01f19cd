"""The scripted servers against rclpy's own clients: other tests rely on what they record."""

import pytest
from action_msgs.msg import GoalStatus
from rclpy.action import ActionClient
from test_msgs.action import Fibonacci
from test_msgs.srv import BasicTypes

from harness import ECHO, wait_for


def outcome(future):
    wait_for(future.done, "a reply")
    return future.result()


def client_of(ros, server):
    client = ActionClient(ros.observer.node, Fibonacci, server.name)
    wait_for(client.server_is_ready, "the server")
    return client


@pytest.mark.parametrize("start", ["action_server", "faulty_server"])
def test_action_servers_record_overlapping_goals_and_their_ends(ros, start):
    server = getattr(ros, start)("drive")
    client = client_of(ros, server)
    first, second = (outcome(client.send_goal_async(Fibonacci.Goal(order=n))) for n in (1, 2))
    assert server.wait_goal(2).goal_id == bytes(second.goal_id.uuid).hex()
    assert (len(server.live), server.most_at_once, server.idle) == (2, 2, False)

    assert outcome(first.cancel_goal_async()).goals_canceling
    assert outcome(first.get_result_async()).status == GoalStatus.STATUS_CANCELED
    server.finish(result={"sequence": [7]})

    assert list(outcome(second.get_result_async()).result.sequence) == [7]
    assert [server.wait_end(server.wait_goal(n)) for n in (1, 2)] == ["cancelled", "succeeded"]
    assert server.idle


def test_action_server_keeps_its_scripted_times(ros):
    server = ros.action_server("drive", accept_delay=0.2, duration=0.2, outcome="aborted")
    client_of(ros, server).send_goal_async(Fibonacci.Goal())
    request, accepted, end = (server.wait_seen(k) for k in ("request", "accepted", "aborted"))
    assert request.time + 0.2 <= accepted.time <= end.time - 0.2


def test_service_echoes_after_its_delay(ros):
    server = ros.service_server("echo", BasicTypes, response=ECHO, delay=0.1)
    client = ros.observer.client("echo", BasicTypes)
    assert ros.observer.call(client, BasicTypes.Request(int8_value=-3)).int8_value == -3
    assert server.wait_request().int8_value == -3
