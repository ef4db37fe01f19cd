"""Queues, pauses and persistence, with real servers and a real disk."""

import pytest
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_msgs.msg import Int32
from test_msgs.action import Fibonacci

from harness import action, stays, wait_for
from harness.clients import GoalClient

STEPS = '<Work order="{job.data}"/><Work order="{job.data + 1}" sequence="{last}"/>'
JOB = f"""<Resumable persist="true">
  <Sequence><Pop from="{{orders}}" value="{{job}}"/>{STEPS}</Sequence>
</Resumable>"""


def nodes(qos="reliable", **work):
    return {
        "persist": ["orders"],
        "topics": {"orders": {"type": "std_msgs/msg/Int32", "queue": 50, "qos": qos}},
        "actions": {"Work": action("work", result={"sequence": "sequence"}, **work)},
    }


def orders_of(server):
    return [goal.order for goal in server.requests]


def send(ros, *jobs):
    publisher = ros.observer.publisher("orders", Int32)
    wait_for(publisher.get_subscription_count, "the queue's subscription")
    for job in jobs:
        publisher.publish(Int32(data=job))


def restart(ros, executor):
    executor.process.kill()
    executor.statuses.clear()
    executor.process = ros.spawn(*executor.process.command)


def working(ros, manifest, **script):
    """Return the server, and an executor that has two jobs and is at the first's second step."""
    work = ros.action_server("work", **script)
    executor = ros.executor(JOB, manifest, autostart=True, on_finish="repeat")
    send(ros, 10, 20)
    work.finish(goal=work.next_goal())
    executor.wait_goal_event("accepted", work.next_goal().goal_id)
    return work, executor


def test_a_burst_is_queued_in_order_and_what_is_too_much_is_dropped_aloud(ros):
    work = ros.action_server("work", duration=0.0)
    job = '<Sequence><Pop from="{orders}" value="{job}"/><Work order="{job.data}"/></Sequence>'
    executor = ros.executor(job, nodes() | {"persist": []}, autostart=False, on_finish="repeat")
    send(ros, *range(52))
    executor.wait_warning("the queue `orders` was full")
    executor.wait(lambda: "50 of 50 queued, 2 dropped" in str(executor.latched("snapshot")), "it")
    assert 'the newest is dropped: {"data":51}' in executor.process.log
    executor.start()
    work.wait_goal(50)
    assert orders_of(work) == list(range(50))


def test_a_goal_that_ends_in_a_pause_gives_its_result_and_is_not_sent_again(ros):
    work, executor = working(ros, nodes(), cancel_delay=None)
    assert executor.trigger("resume").message == "the tree is already running"
    executor.pause()
    executor.wait_status("paused")
    work.wait_seen("cancel")
    work.finish(result={"sequence": [7]})
    executor.resume()
    work.wait_goal(3)
    assert orders_of(work) == [10, 11, 20]
    executor.wait(lambda: executor.latched("blackboard")["values"]["last"] == [7], "the result")


def test_so_does_one_that_refuses_its_cancel_for_longer_than_the_halt_timeout(ros):
    work, executor = working(ros, nodes(), accept_cancel=False, result_delay=0.2)
    assert executor.set_parameter("halt_timeout", 0.0).successful
    executor.pause()
    executor.wait_event(kind="goal", phase="ended", goal_id=work.wait_goal(2).goal_id)
    executor.resume()
    work.finish(result={"sequence": [7]})
    executor.wait(lambda: executor.latched("blackboard")["values"].get("last") == [7], "the result")


@pytest.mark.parametrize(("ends", "expected"), [(True, [10, 11, 20]), (False, [10, 11, 11])])
def test_after_a_crash_the_server_is_asked_what_became_of_the_step(ros, ends, expected):
    work, executor = working(ros, nodes(once=True))
    executor.process.kill()
    if ends:
        work.finish()
    restart(ros, executor)
    work.wait_goal(3)
    assert (orders_of(work), work.most_at_once) == (expected, 1)


def test_once_fails_where_the_server_has_restarted_too(ros):
    work, executor = working(ros, nodes(once=True))
    executor.process.kill()
    work.close()
    work = ros.action_server("work")
    restart(ros, executor)
    assert work.wait_goal().message.order == 20
    executor.process.wait_log("nobody can tell")


@pytest.mark.parametrize(("service", "state"), [("halt", "halted"), ("pause", "paused")])
def test_an_answered_halt_or_pause_holds_across_a_crash(ros, service, state):
    work, executor = working(ros, nodes())
    assert executor.trigger(service).success
    restart(ros, executor)
    executor.process.wait_log(f"Tree (is )?{state}: waiting for")
    executor.wait_status(state)
    stays(lambda: len(work.requests) == 2, "the robot stands")
    executor.start()
    assert work.wait_goal(3).message.order == 11


def test_a_latched_queue_gets_what_was_sent_to_a_dead_executor_and_nothing_twice(ros):
    work = ros.action_server("work", duration=0.0)
    history = QoSProfile(depth=10, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    publisher = ros.observer.publisher("orders", Int32, history)
    publisher.publish(Int32(data=10))
    executor = ros.executor(JOB, nodes("latched"), autostart=True, on_finish="repeat")
    work.wait_seen("succeeded", 2)
    executor.process.kill()
    publisher.publish(Int32(data=20))
    restart(ros, executor)
    work.wait_goal(4)
    assert orders_of(work) == [10, 11, 20, 21]


def test_a_torn_state_is_set_aside_with_a_warning(ros):
    work, executor = working(ros, nodes())
    executor.process.kill()
    [file] = ros.folder.rglob("jobs.json")
    file.write_bytes(file.read_bytes()[:-20])
    restart(ros, executor)
    executor.wait_warning("is damaged", "starts afresh")
    wait_for(lambda: work.idle, "the dead process's goal to be cancelled")
    stays(lambda: len(work.requests) == 2, "no job goes on")
    assert file.with_suffix(".refused").exists()


def test_jobs_run_with_a_warning_where_nothing_can_be_saved(ros):
    work = ros.action_server("work", duration=0.0)
    blocked = str(ros.write("file", "") / "state")
    executor = ros.executor(JOB, nodes(), on_finish="repeat", state_dir=blocked)
    send(ros, 10)
    work.wait_goal(2)
    executor.wait_warning("a restart would lose them")


@pytest.mark.parametrize("names_its_tree", [False, True])
def test_a_served_goal_goes_on_after_a_crash_under_its_own_id(ros, names_its_tree):
    work = ros.action_server("work")
    entry = {
        "type": "test_msgs/action/Fibonacci",
        "goal": {"first": "order"},
        "result": {"sequence": ["{goal.order}"]},
    }
    steps = STEPS.replace("job.data", "first")
    kept = f'<Resumable persist="true"><Sequence>{steps}</Sequence></Resumable>'
    manifest = nodes() | {"persist": [], "serve": {"job": entry}}
    if names_its_tree:
        entry["tree"] = "{goal.order > 0 ? 'Main' : ''}"
    tree = kept if names_its_tree else f'<Serve action="job">{kept}</Serve>'
    executor = ros.executor(tree, manifest, autostart=True)
    goal = GoalClient(ros.observer, "job", Fibonacci).send(order=10)
    work.finish(goal=work.next_goal())
    work.next_goal()
    restart(ros, executor)
    work.finish(goal=work.next_goal())

    # A request that leaves before the new process has been found is lost.
    requests = []

    def answered():
        requests.append(goal.handle.get_result_async())
        return next((request for request in requests if request.done()), None)

    result = wait_for(answered, "the result").result().result
    assert (list(result.sequence), orders_of(work)) == ([10], [10, 11, 11])
