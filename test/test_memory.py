"""What the node holds is bounded by what the present tree needs."""

from harness import action, idle, tree_xml, wait_for

KEPT_TOPICS = 32
PER_TREE = 8


def swap_through(ros, executor, rounds, entries):
    """Load trees that each use names of their own, and return the memory after the last."""
    for turn in rounds:
        names = [f"n{turn}_{number}" for number in range(PER_TREE)]
        manifest, leaves = entries(names)
        ros.write("nodes.yaml", manifest)
        ros.write("tree.xml", tree_xml(f"<Sequence>{idle(f'turn {turn}.')}{leaves}</Sequence>"))
        executor.reload()
        executor.wait_active(f"turn {turn}.")
    return executor.process.memory_mb


def subscriptions(ros, prefix):
    found = ros.observer.node.get_subscriber_names_and_types_by_node("bt_executor", "/")
    return [name for name, _ in found if name.startswith(prefix)]


def test_the_actions_of_earlier_trees_are_freed(ros):
    def actions(names):
        leaves = "".join(f"<{name}/>" for name in names)
        return {"actions": {name: action(name) for name in names}}, leaves

    executor = ros.executor(idle("resting"), {"version": 1})
    warm = swap_through(ros, executor, range(4), actions)
    assert swap_through(ros, executor, range(4, 12), actions) - warm < 15
    wait_for(lambda: len(subscriptions(ros, "/n")) == 2 * PER_TREE, "only status and feedback")


def test_only_the_latest_topics_of_earlier_trees_stay_subscribed(ros):
    def topics(names):
        leaves = "".join(f'<ScriptCondition code="{name}.data"/>' for name in names)
        return {"topics": {name: {"type": "std_msgs/msg/Bool"} for name in names}}, leaves

    executor = ros.executor(idle("resting"), {"version": 1})
    warm = swap_through(ros, executor, range(7), topics)
    assert swap_through(ros, executor, range(7, 14), topics) - warm < 8
    latest = {f"/n{turn}_{number}" for turn in range(9, 14) for number in range(PER_TREE)}
    assert len(latest) == KEPT_TOPICS + PER_TREE
    wait_for(lambda: set(subscriptions(ros, "/n")) == latest, "the older topics to be dropped")
