"""Time `bt verify` from the files to the verdict, and print the tables as Markdown."""

import argparse
import json
import shutil
import tempfile
from pathlib import Path

from commands import BT, Measured, measure
from ros.table import print_table

from . import families

ROOT = Path(__file__).parents[2]
WAREHOUSE = ["trees/warehouse.xml", "config/warehouse.yaml", "trees/warehouse.rules.yaml"]


def verify(files: list[Path], broken: set[str], runs: int) -> tuple[Measured, int]:
    """Give the fastest run and its count of states. A wrong verdict ends the benchmark."""
    tree, *manifests = files
    command = [BT, "verify", str(tree), "--json", "--time-limit", "600"]
    command += [f"--nodes={manifest}" for manifest in manifests]
    best = min((measure(command, ROOT) for _ in range(runs)), key=lambda run: run.seconds)
    report = json.loads(best.output)
    for rule in report["rules"]:
        if rule["verdict"] != ("broken" if rule["name"] in broken else "proved"):
            raise SystemExit(f"{tree.name}: the verdict is wrong: {rule}")
    return best, report["states"]


def verify_model(model: families.Model, folder: Path, runs: int) -> tuple[Measured, int]:
    files = [folder / "model.xml", folder / "model.json"]
    files[0].write_text(model.tree)
    files[1].write_text(json.dumps(model.manifest))
    return verify(files, model.broken, runs)


def spin(count: int, folder: Path) -> tuple[float, float]:
    """Give the seconds to translate and compile the checklist, and then those to search it."""
    (folder / "model.pml").write_text(families.checklist_in_promela(count))
    steps = [["spin", "-a", "model.pml"], ["cc", "-O2", "-DSAFETY", "-o", "pan", "pan.c"]]
    preparation = sum(measure(step, folder).seconds for step in steps)
    search = measure(["./pan"], folder)
    if "errors: 0" not in search.output or "Search not completed" in search.output:
        raise SystemExit(f"spin has not proved the checklist of {count}:\n{search.output}")
    return preparation, search.seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="short runs, to see that they work")
    is_quick = parser.parse_args().quick
    runs = 1 if is_quick else 5

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        models = [
            ("Binary tree, 2,055 nodes", families.binary_tree(10), "0.17 s"),
            ("Checklist of 50", families.checklist(50), "2 s"),
            ("Ladder of 100", families.ladder(100), "2 s"),
        ]
        results = [
            (title, *verify_model(model, folder, runs), target) for title, model, target in models
        ]
        warehouse = verify([ROOT / file for file in WAREHOUSE], set(), runs)
        results.append(("Warehouse", *warehouse, "30 s, 1,024 MB"))
        rows = [
            [title, f"{states:,}", f"{run.seconds:.3f}", f"{run.megabytes:.0f}", target]
            for title, run, states, target in results
        ]
        head = ["Tree", "States", "Seconds", "MB", "Target"]
        print_table("`bt verify`, from the files to the verdict", head, rows)

        if not (shutil.which("spin") and shutil.which("cc")):
            print("\nSkipped the baseline: spin or cc is not installed")
            return
        rows = []
        for count in [10, 20] if is_quick else [10, 20, 26]:
            ours, _ = verify_model(families.checklist(count), folder, runs)
            theirs = spin(count, folder)
            rows.append([str(count), *(f"{seconds:.3f}" for seconds in (*theirs, ours.seconds))])
        head = ["Checks", "spin: compile", "spin: search", "bt verify"]
        print_table("The checklist beside spin, in seconds", head, rows)


main()
