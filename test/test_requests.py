"""Requests from outside: one that is refused changes nothing, and one that is obeyed is logged."""

import signal

from rcl_interfaces.srv import SetParametersAtomically

from harness import action, idle, stays, tree_xml, wait_for
from harness.executor import set_request

NODES = {"blackboard": {"limit": 0.5, "place": {"x": 1.0}}, "actions": {"Drive": action("drive")}}
GUARDED = f"""
    <ReactiveSequence>
      <ScriptCondition code="limit > 0.2 &amp;&amp; place.x > 0"/>
      {idle("working")}
    </ReactiveSequence>"""


def working(ros):
    executor = ros.executor(GUARDED, NODES)
    executor.wait_active("working")
    return executor


def assert_undisturbed(executor):
    stays(lambda: executor.process.alive and executor.is_active("working"), "the tree runs on")


def test_a_refused_atomic_change_changes_nothing_while_other_requests_are_in_flight(ros):
    executor = working(ros)
    atomically = ros.observer.client(
        "/bt_executor/set_parameters_atomically", SetParametersAtomically
    )
    wait_for(atomically.service_is_ready, "the service")
    changes = {"tree_xml": tree_xml(idle("intruder")), "tick_rate": -1}
    request = set_request(changes, SetParametersAtomically)

    for name, value in [("tree_dirs", [str(ros.folder)]), ("tick_rate", 50), ("tree_id", "Main")]:
        # The executor is frozen so that it finds all the requests waiting at once.
        executor.process.send_signal(signal.SIGSTOP)
        refused = [atomically.call_async(request) for _ in range(3)]
        others = [executor.set_parameter_later(name, value) for _ in range(3)]
        executor.process.send_signal(signal.SIGCONT)
        for reply in refused + others:
            wait_for(reply.done, "an answer")
        assert not any(reply.result().result.successful for reply in refused)

    executor.reload()
    stays(lambda: not executor.is_active("intruder"), "the refused tree does not run")
    executor.wait_active("working")
    assert not any("intruder" in status["active"] for status in executor.statuses)


def test_a_value_that_the_tree_cannot_use_is_refused(ros):
    executor = working(ros)
    for key in ("limit", "place.x"):
        (result,) = executor.set_blackboard(**{key: "high"})
        assert not result.successful
        assert "high" in result.reason or "number" in result.reason
    assert_undisturbed(executor)
    assert executor.set_blackboard(limit=0)[0].successful
    executor.wait_status("failed")


def nested(levels):
    return "json:" + '{"a":' * levels + "1" + "}" * levels


def test_a_value_that_is_nested_too_deep_is_refused(ros):
    executor = working(ros)
    (result,) = executor.set_blackboard(deep=nested(70))
    assert not result.successful
    assert "64" in result.reason
    assert executor.set_blackboard(fine=nested(60))[0].successful
    assert_undisturbed(executor)
    assert "deep" not in executor.latched("blackboard")["values"]


def test_dotted_names_cannot_deepen_a_value_past_the_limit(ros):
    executor = working(ros)
    steps = {"deep" + ".a" * levels: nested(20) for levels in range(0, 3000, 20)}
    results = executor.set_blackboard(**steps)
    assert [result.successful for result in results] == [True] * 3 + [False] * 147
    assert "64" in results[3].reason
    assert_undisturbed(executor)


def test_new_keys_are_limited_and_old_ones_can_still_be_set(ros):
    executor = working(ros)
    results = []
    for batch in range(11):
        results += executor.set_blackboard(**{f"key_{batch}_{n}": n for n in range(100)})
    assert [result.successful for result in results] == [True] * 1000 + [False] * 100
    assert "1000" in results[-1].reason.replace(",", "")
    assert all(result.successful for result in executor.set_blackboard(limit=0.7, key_0_0=1))
    assert_undisturbed(executor)


def test_a_change_of_a_key_is_logged_with_its_value(ros):
    executor = working(ros)
    executor.set_blackboard(limit=0.625)
    executor.process.wait_log(r"limit.*0\.625", 5)


def test_a_change_of_a_parameter_is_logged_with_its_value(ros):
    executor = working(ros)
    executor.set_parameter("tick_rate", 37)
    executor.process.wait_log(r"tick_rate.*37", 5)
