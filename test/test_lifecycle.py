"""The executor as a managed node, driven as Nav2's lifecycle manager does it."""

import importlib.util

from lifecycle_msgs.msg import Transition, TransitionEvent
from lifecycle_msgs.srv import ChangeState, GetAvailableStates, GetAvailableTransitions, GetState
from test_msgs.action import Fibonacci

from harness import ROOT, action, stays, tree_xml, use_interfaces, wait_for
from harness.clients import GoalClient

DRIVE = {"actions": {"Drive": action("drive")}}


class Manager:
    def __init__(self, ros):
        self._observer = ros.observer
        self._change = ros.observer.client("/bt_executor/change_state", ChangeState)
        self._get = ros.observer.client("/bt_executor/get_state", GetState)

    @property
    def state(self):
        return self._observer.call(self._get, GetState.Request()).current_state.label

    def change(self, **transition):
        request = ChangeState.Request(transition=Transition(**transition))
        return self._observer.call(self._change, request).success

    def change_later(self, **transition):
        return self._change.call_async(ChangeState.Request(transition=Transition(**transition)))

    def ask(self, name, service):
        return self._observer.call(
            self._observer.client(f"/bt_executor/{name}", service), service.Request()
        )


def test_configure_loads_activate_starts_and_deactivate_waits_for_the_goals(ros):
    drive = ros.action_server("drive", cancel_delay=None)
    events = ros.observer.record("/bt_executor/transition_event", TransitionEvent)
    executor = ros.executor("<Drvie/>", DRIVE, lifecycle=True, autostart=True, halt_timeout=20.0)
    manager = Manager(ros)
    assert manager.state == "unconfigured"
    assert not manager.change(id=Transition.TRANSITION_ACTIVATE)
    assert not executor.trigger("reload").success
    assert not manager.change(id=Transition.TRANSITION_CONFIGURE)
    executor.process.wait_log("Drvie")
    assert manager.state == "unconfigured"

    assert executor.set_parameter(
        "tree_file", str(ros.write("good.xml", tree_xml("<Drive/>")))
    ).successful
    assert manager.change(id=Transition.TRANSITION_CONFIGURE)
    assert manager.state == "inactive"
    assert executor.trigger("start").message == "the node is not active"
    ways = manager.ask("get_available_transitions", GetAvailableTransitions).available_transitions
    assert [way.transition.label for way in ways] == ["cleanup", "activate", "shutdown"]
    assert not drive.requests

    assert manager.change(id=Transition.TRANSITION_CLEANUP, label="activate")
    goal = drive.next_goal()
    deactivated = manager.change_later(id=Transition.TRANSITION_DEACTIVATE)
    drive.wait_cancel(goal)
    assert manager.state == "deactivating"
    drive.finish("cancelled")
    wait_for(deactivated.done, "the reply")
    assert deactivated.result().success

    drive.configure(cancel_delay=0)
    assert manager.change(label="activate")
    goal = drive.next_goal()
    assert manager.change(label="shutdown")
    assert drive.wait_end(goal) == "cancelled"
    assert manager.state == "finalized"
    wait_for(lambda: events and events[-1].goal_state.label == "finalized", "the last event")
    assert [event.transition.id for event in events[-8:]] == [3, 30, 4, 40, 3, 30, 7, 50]
    assert len(manager.ask("get_available_states", GetAvailableStates).available_states) == 10
    assert executor.process.stop() == 0


def test_it_serves_and_keeps_the_bond_only_while_it_is_active(ros):
    if importlib.util.find_spec("bond") is None:
        use_interfaces(ROOT / "test/interfaces/bond")
    from bond.msg import Status

    beats = ros.observer.record("bond", Status)
    nodes = {"serve": {"job": {"type": "test_msgs/action/Fibonacci"}}}
    tree = '<Serve action="job"><Sleep msec="1000000"/></Serve>'
    ros.executor(tree, nodes, lifecycle=True, autostart_node=True, autostart=True)
    manager = Manager(ros)
    client = GoalClient(ros.observer, "job", Fibonacci)
    wait_for(lambda: len(beats) >= 3, "heartbeats")
    first = beats[0]
    assert (first.id, first.active) == ("bt_executor", True)
    goal = client.send()

    assert manager.change(label="deactivate")
    assert goal.wait_end() == "aborted"
    assert not client.send().accepted
    wait_for(lambda: not beats[-1].active, "the farewell")
    count = len(beats)
    stays(lambda: len(beats) == count, "the bond is silent", 0.3)

    assert manager.change(label="cleanup")
    wait_for(lambda: not client.is_ready, "the server to go")
    assert manager.change(label="configure")
    assert manager.change(label="activate")
    assert client.send().accepted
    assert wait_for(lambda: beats[count:], "a new bond")[0].instance_id != first.instance_id
