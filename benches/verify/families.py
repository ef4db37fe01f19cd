"""Families of trees that other checkers have been measured on, each with its rules."""

from dataclasses import dataclass
from typing import Any

FLAG = {"type": "std_msgs/msg/Bool", "required": True}


@dataclass
class Model:
    body: str
    manifest: dict[str, Any]
    broken: set[str]
    """The rules that do not hold. All others do."""

    @property
    def tree(self) -> str:
        return f'<root BTCPP_format="4"><BehaviorTree ID="Main">{self.body}</BehaviorTree></root>'


def control(tag: str, *children: str) -> str:
    return f"<{tag}>{''.join(children)}</{tag}>"


def binary_tree(depth: int) -> Model:
    """MoVe4BT's family: a counter that is looked up in a binary tree of 2^depth conditions."""
    top = 2**depth

    def search(low: int, high: int) -> str:
        if high - low == 1:
            return f'<ScriptCondition code="v == {low}"/>'
        middle = (low + high) // 2
        return control("ReactiveFallback", search(low, middle), search(middle, high))

    down = control(
        "ReactiveFallback",
        '<ScriptCondition name="A" code="v == 0"/>',
        f'<ScriptCondition name="B" code="v == {top}" _onSuccess="was_top = true"/>',
        '<ScriptCondition name="Dec" code="stay.data" _onFailure="v = v - 1"/>',
    )
    up = control(
        "ReactiveFallback",
        f'<ScriptCondition code="v == {top}"/>',
        '<ScriptCondition name="Inc" code="rise.data" _onSuccess="v = v + 1"/>',
    )
    moves = " || ".join(f"succeeded({name}) || failed({name})" for name in ("Dec", "Inc"))
    manifest = {
        "blackboard": {"v": 0, "was_top": False},
        "topics": {"stay": FLAG, "rise": FLAG},
        "rules": {
            "stays_at_the_top": {"never": f"was_top && (failed(B) || succeeded(A) || {moves})"},
            "below_the_top": {"always": f"v < {top}"},
        },
    }
    body = control("ReactiveSequence", down, search(0, top), up)
    return Model(body, manifest, {"below_the_top"})


def checklist(count: int) -> Model:
    """BehaVerify's family: each check fails as it likes, and then its backup is used."""
    items = range(count)
    queue = [
        control("ReactiveFallback", f"<Check{i}/>", f'<AlwaysSuccess name="Backup{i}"/>')
        for i in items
    ]
    while len(queue) > 1:
        queue = [*queue[2:], control("ReactiveSequence", *queue[:2])]
    backed = {f"backed_{i}": {"never": f"failed(Check{i}) && !succeeded(Backup{i})"} for i in items}
    unused = {f"unused_{i}": {"never": f"failed(Check{i}) && succeeded(Backup{i})"} for i in items}
    manifest = {
        "topics": {f"item_{i}": FLAG for i in items},
        "conditions": {f"Check{i}": {"when": f"item_{i}.data"} for i in items},
        "rules": backed | unused,
    }
    return Model(queue[0], manifest, set(unused))


def checklist_in_promela(count: int) -> str:
    """The checklist's rules that hold, with one step for each tick as they are judged after it."""
    choices = "\n".join(
        f"    if :: failed[{i}] = 0; backup[{i}] = 0 :: failed[{i}] = 1; backup[{i}] = 1 fi;"
        for i in range(count)
    )
    rules = "\n".join(f"    assert(!failed[{i}] || backup[{i}]);" for i in range(count))
    resets = "\n".join(f"    failed[{i}] = 0; backup[{i}] = 0;" for i in range(count))
    declarations = f"bit failed[{count}], backup[{count}];"
    tick = f"atomic {{\n{choices}\n{rules}\n{resets}\n  }}"
    return f"{declarations}\nactive proctype tree() {{\n  do :: {tick} od\n}}\n"


def ladder(count: int) -> Model:
    """Guarded actions by priority. While a guard holds, the next action down does not run."""
    items = range(count)
    rungs = [control("ReactiveSequence", f"<Need{i}/>", f"<Act{i}/>") for i in items]
    action = {"type": "test_msgs/action/Fibonacci", "resource": "wheels"}
    manifest = {
        "topics": {f"need_{i}": FLAG for i in items},
        "conditions": {f"Need{i}": {"when": f"need_{i}.data"} for i in items},
        "actions": {f"Act{i}": action | {"server": f"act_{i}"} for i in items},
        "rules": {f"guarded_{i}": {"never": f"running(Act{i}) && !Need{i}"} for i in items}
        | {
            f"first_{i}": {"never": f"Need{i} && !failed(Act{i}) && running(Act{i + 1})"}
            for i in items[:-1]
        },
    }
    return Model(control("ReactiveFallback", *rungs), manifest, set())
