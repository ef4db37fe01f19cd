"""Time `bt check` on files at and past the limits, and print the table as Markdown."""

import tempfile
from collections.abc import Iterable, Iterator
from itertools import repeat
from pathlib import Path

from commands import BT, measure
from ros.table import print_table

LEAF = "<AlwaysSuccess/>"
RUNS = 3


# Files are written piece by piece, since a child's peak of memory starts at its parent's.
def document(*trees: Iterable[str]) -> Iterator[str]:
    yield '<root BTCPP_format="4" main_tree_to_execute="T0">'
    for pieces in trees:
        yield from pieces
    yield "</root>"


def tree(number: int, nodes: Iterable[str]) -> Iterator[str]:
    yield f'<BehaviorTree ID="T{number}"><Sequence>'
    yield from nodes
    yield "</Sequence></BehaviorTree>"


def calls(count: int, times: int, last: str) -> Iterator[str]:
    for number in range(count):
        yield from tree(number, repeat(f'<SubTree ID="T{number + 1}"/>', times))
    yield from tree(count, [last])


def aliases(levels: int) -> Iterator[str]:
    yield "blackboard:\n  a0: &a0 [1]\n"
    for level in range(1, levels + 1):
        yield f"  a{level}: &a{level} [{', '.join([f'*a{level - 1}'] * 9)}]\n"


def main() -> None:
    scripts = (f'<Script code="n := {number} + 1"/>' for number in range(99_999))
    empties = "<AlwaysSuccess" + "".join(f' a{number}=""' for number in range(100)) + "/>"
    copies = 30_000_000 // len(empties)
    cases: list[tuple[str, Iterable[str], Iterable[str], bool]] = [
        ("100,000 nodes, each with a script", tree(0, scripts), [], True),
        ("250,000 nodes", tree(0, repeat(LEAF, 249_999)), [], True),
        ("1,500,000 nodes", tree(0, repeat(LEAF, 1_500_000)), [], False),
        ("40 subtrees that each call the next twice", calls(40, 2, LEAF), [], False),
        ("A cycle through 100,000 trees", calls(99_999, 1, '<SubTree ID="T0"/>'), [], False),
        ("30 MB of empty attributes", tree(0, repeat(empties, copies)), [], False),
        ("YAML aliases, nine to a level, 30 levels", tree(0, [LEAF]), aliases(30), False),
    ]
    rows = []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for title, trees, manifest, loads in cases:
            with (folder / "tree.xml").open("w") as file:
                file.writelines(document(trees))
            (folder / "nodes.yaml").write_text("version: 1\n" + "".join(manifest))
            command = [BT, "check", "tree.xml", "--nodes", "nodes.yaml"]
            best = min((measure(command, folder) for _ in range(RUNS)), key=lambda run: run.seconds)
            if best.code != (0 if loads else 1):
                raise SystemExit(f"{title}: `bt check` has exited with {best.code}")
            result = "Loads" if loads else "Refused"
            rows.append([title, result, f"{best.seconds:.2f}", f"{best.megabytes:.0f}"])
    print_table("At the limits", ["Input", "Result", "Seconds", "MB"], rows)


main()
