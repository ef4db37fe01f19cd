"""Random trees, manifests and events give the same goals on the real node and in `bt simulate`.

The node ticks many times between two events, and the scenario a few. So a story only has events
after which the tree comes to rest, and the next event waits until both have.
"""

import itertools
import json
import random
import subprocess

from geometry_msgs.msg import Point

from harness import LATCHED, action, binary, tree_xml

STORIES = 8
EVENTS = 12
TICKS_PER_EVENT = 5
SERVERS = ["a", "b", "c"]
"""Besides these there is `steer`, which drops its goal for a new one."""


def random_manifest(rng):
    actions = {}
    for number in range(4):
        goal = rng.choice(["{order}", "{order + world.x}", "{order * 10 + world.y}", "{length}"])
        actions[f"Act{number}"] = action(
            rng.choice(SERVERS),
            goal={"order": goal},
            result={"first": "sequence[0]"},
            **rng.choice([{}, {"resource": "base"}]),
            **rng.choice([{}, {"success_if": "result.sequence[0] > 1"}]),
        )
    actions["Steer"] = action("steer", goal={"order": "{world.x}"}, resend=True)
    point = {"type": "geometry_msgs/msg/Point"}
    return {
        "blackboard": {"length": 0},
        "topics": {"world": point | {"topic": "world", "qos": "latched", "required": True}},
        "conditions": {
            "IsNear": {"when": f"world.x < {rng.randint(1, 2)}"},
            "IsLow": {"when": "world.y < 1", "until": f"world.y > {rng.randint(0, 2)}"},
            "IsAhead": {"when": "world.x > world.y"},
        },
        "actions": actions,
        "publishers": {"Echo": point | {"topic": "echo", "message": {"z": "{world.z}"}}},
    }


def random_tree(rng):
    numbers = itertools.count(1)
    steer = ['<Steer name="steer"/>']

    def leaf():
        if steer and rng.random() < 0.15:
            return steer.pop()
        number = next(numbers)
        output = rng.choice(["", ' first="{length}"'])
        return f'<Act{rng.randrange(4)} name="n{number}" order="{number}"{output}/>'

    def node(depth):
        if depth == 0:
            return leaf()
        guard = rng.choice(["<IsNear/>", "<IsLow/>", "<IsAhead/>"])
        form = rng.choice(
            [
                "<Sequence>{0}{1}</Sequence>",
                "<Fallback>{0}{1}</Fallback>",
                "<RecoveryNode>{0}{1}</RecoveryNode>",
                '<Parallel success_count="1">{0}{1}</Parallel>',
                "<ParallelAll>{0}{1}</ParallelAll>",
                "<WhileDoElse>{guard}{0}{1}</WhileDoElse>",
                "<ReactiveFallback><ReactiveSequence>{guard}{0}</ReactiveSequence>{1}"
                "</ReactiveFallback>",
                '<RetryUntilSuccessful num_attempts="2">{0}</RetryUntilSuccessful>',
                "<Inverter>{0}</Inverter>",
            ]
        )
        return form.format(node(depth - 1), node(rng.randrange(depth)), guard=guard)

    return tree_xml(f"<ReactiveSequence><Echo/>{node(3)}</ReactiveSequence>")


def random_event(rng, number, running):
    if not running or rng.random() < 0.5:
        point = {"x": float(rng.randrange(4)), "y": float(rng.randrange(4)), "z": float(number)}
        return {"publish": {"world": point}}
    status = rng.choice(["SUCCESS", "SUCCESS", "FAILURE"])
    answer = {"status": status, "result": {"sequence": [rng.randrange(5)]}}
    return {"leaves": {rng.choice(sorted(running)): [answer, "RUNNING"]}}


def simulate(ros, events):
    """The records of each event's ticks."""
    steps = [{"tick": 1 + TICKS_PER_EVENT * index} | event for index, event in enumerate(events)]
    ros.write("story.yaml", {"ticks": TICKS_PER_EVENT * len(events), "steps": steps})
    line = "simulate tree.xml --nodes nodes.yaml --scenario story.yaml --json --sent"
    command = [binary("bt"), *line.split()]
    run = subprocess.run(command, cwd=ros.folder, capture_output=True, text=True, timeout=60)
    assert run.returncode == 0, run.stderr
    records = [json.loads(line) for line in run.stdout.splitlines()]
    return [records[at : at + TICKS_PER_EVENT] for at in range(0, len(records), TICKS_PER_EVENT)]


def comes_to_rest(records):
    """Whether no goal is withdrawn by the mere passing of ticks, which a real one might outrun."""
    later = [event for record in records[1:] for event in record["events"]]
    last = [sent for record in records[-2:] for sent in record["sent"]]
    return not any(event.endswith(":halt") for event in later) and all(
        sent["kind"] == "message" for sent in last
    )


def traffic(records):
    return [sent for record in records for sent in record["sent"] if sent["kind"] != "message"]


def random_story(ros, rng):
    """Each event, with the goals and cancels that it leads to in the simulator."""
    events, expected, running = [], [], set()
    for number in range(3 * EVENTS):
        event = random_event(rng, number, running)
        records = simulate(ros, [*events, event])[-1]
        if not comes_to_rest(records):
            continue
        events.append(event)
        expected.append(traffic(records))
        running -= event.get("leaves", {}).keys()
        for sent in expected[-1]:
            (running.add if sent["kind"] == "goal" else running.discard)(sent["name"])
        if len(events) == EVENTS:
            break
    return list(zip(events, expected, strict=True))


def by_route(sent, resources):
    """The goals of one moment keep their order only on one server and resource.

    Each of the others leaves when its own wait is over, which depends on a real server's speed.
    """
    return sorted(sent, key=lambda goal: (goal[0], resources.get(goal[1], "")))


class RealRun:
    def __init__(self, ros, servers, namespace):
        self.servers = servers
        self.world = ros.observer.publisher(f"{namespace}/world", Point, LATCHED)
        self.echoes = ros.observer.record(f"{namespace}/echo", Point)
        self.executor = ros.executor(
            ros.folder / "tree.xml",
            ros.folder / "nodes.yaml",
            namespace=namespace,
            ros_args=[word for name in servers for word in ("-r", f"{name}:=/{name}")],
            on_finish="repeat",
        )

    def goals(self, phase, **fields):
        return self.executor.find_events(kind="goal", phase=phase, **fields)

    def arrival(self, event):
        """The server's record of the goal that an event names."""
        accepted = self.servers[event["server"].lstrip("/")].seen
        return self.executor.wait(
            lambda: [goal for goal in accepted("accepted") if goal.goal_id == event["goal_id"]],
            "a goal to arrive",
        )[0]

    def take(self, event):
        if "publish" in event:
            point = event["publish"]["world"]
            self.world.publish(Point(**point))
            self.executor.wait(lambda: self.echoes and self.echoes[-1].z == point["z"], "the echo")
        for name, (answer, _) in event.get("leaves", {}).items():
            sent = self.goals("sent", name=name)[-1]
            outcome = "succeeded" if answer["status"] == "SUCCESS" else "aborted"
            server = self.servers[sent["server"].lstrip("/")]
            server.finish(outcome, answer["result"], self.arrival(sent))
            self.executor.wait_fate(sent["goal_id"])

    def settle(self, goals, cancels):
        """Wait for so many in all, and then for a few ticks more."""
        self.executor.wait(lambda: len(self.goals("accepted")) >= goals, f"{goals} goals")
        self.executor.wait(lambda: len(self.cancelled()) >= cancels, f"{cancels} cancels")
        ticks = len(self.echoes) + TICKS_PER_EVENT
        self.executor.wait(lambda: len(self.echoes) >= ticks, "a few ticks")

    def cancelled(self):
        return self.goals("ended", fate="cancelled")


def test_the_node_and_the_simulator_send_the_same_goals(ros):
    servers = {name: ros.action_server(name) for name in SERVERS}
    servers["steer"] = ros.action_server("steer", preempt=True)
    compared = {"goals": 0, "cancels": 0}
    for seed in range(STORIES):
        rng = random.Random(seed)
        ros.write("nodes.yaml", random_manifest(rng))
        tree = ros.write("tree.xml", random_tree(rng)).read_text()
        story = random_story(ros, rng)
        real = RealRun(ros, servers, f"/story{seed}")
        goals = cancels = 0
        for event, expected in story:
            print(seed, event, expected)
            new_goals = [
                (sent["to"], sent["name"], sent["message"]["order"])
                for sent in expected
                if sent["kind"] == "goal"
            ]
            new_cancels = [sent["name"] for sent in expected if sent["kind"] == "cancel"]
            real.take(event)
            real.settle(goals + len(new_goals), cancels + len(new_cancels))
            sent = [
                (goal["server"], goal["name"], real.arrival(goal).message.order)
                for goal in real.goals("sent")[goals:]
            ]
            resources = {goal["name"]: goal["resource"] for goal in real.goals("sent")}
            assert by_route(sent, resources) == by_route(new_goals, resources), tree
            cancelled = [goal["name"] for goal in real.cancelled()[cancels:]]
            assert sorted(cancelled) == sorted(new_cancels), tree
            goals += len(new_goals)
            cancels += len(new_cancels)
        real.executor.process.close()
        compared["goals"] += goals
        compared["cancels"] += cancels
    print(compared)
    assert compared["goals"] >= 5 * STORIES
    assert compared["cancels"] >= STORIES
