"""Small inputs with the right answer, from every file in `test/cases`.

| Key | Meaning |
|---|---|
| `id` | What the case shows |
| `from` | The public report or files that showed the fault |
| `tree` | A whole file if it starts with `<root`; otherwise the body of a version 4 tree |
| `sub` | The body of a second tree, `Sub` |
| `nodes` | A manifest, or a list of them |
| `config` | A manifest in `config/` to read first. No interface type is then looked up. |
| `scenario` | `bt simulate` must meet it |
| `check` | `bt check` must be `clean`, or it `warns`, or it `refuses` |
| `says` | Text that `bt check` must give in a message or a fix, or a list of such texts |
| `allow_unknown` | Adds that option to `bt check` |
"""

import json
import os
import subprocess

import pytest
import yaml

from harness import ROOT, binary

KEYS = {
    "id",
    "from",
    "tree",
    "sub",
    "nodes",
    "config",
    "scenario",
    "check",
    "says",
    "allow_unknown",
}
CASES = [
    pytest.param(case, id=f"{file.stem}: {case['id']}")
    for file in sorted((ROOT / "test/cases").glob("*.yaml"))
    for case in yaml.safe_load(file.read_text(encoding="utf-8"))
]


def listed(value):
    return value if isinstance(value, list) else [value]


def tree_file(case):
    if case["tree"].startswith("<root"):
        return case["tree"]
    trees = f'<BehaviorTree ID="Main">{case["tree"]}</BehaviorTree>'
    if "sub" in case:
        trees += f'<BehaviorTree ID="Sub">{case["sub"]}</BehaviorTree>'
    return f'<root BTCPP_format="4" main_tree_to_execute="Main">{trees}</root>'


@pytest.mark.parametrize("case", CASES)
def test_case(case, tmp_path):
    assert case.keys() <= KEYS
    assert "scenario" in case or "check" in case

    def saved(name, content):
        text = content if isinstance(content, str) else yaml.safe_dump(content, sort_keys=False)
        (tmp_path / name).write_text(text, encoding="utf-8")
        return name

    files = [saved("tree.xml", tree_file(case))]
    env = dict(os.environ)
    if "config" in case:
        files += ["--nodes", ROOT / "config" / case["config"]]
        env.pop("AMENT_PREFIX_PATH", None)
    for index, manifest in enumerate(listed(case.get("nodes", []))):
        files += ["--nodes", saved(f"nodes{index}.yaml", manifest)]

    def bt(command, *options):
        line = [binary("bt"), command, *files, *options]
        return subprocess.run(
            line, cwd=tmp_path, env=env, capture_output=True, text=True, timeout=60
        )

    if "scenario" in case:
        run = bt("simulate", "--scenario", saved("scenario.yaml", case["scenario"]))
        assert run.returncode == 0, run.stdout + run.stderr
    if "check" in case:
        run = bt("check", "--json", *(["--allow-unknown"] if case.get("allow_unknown") else []))
        found = json.loads(run.stdout)["diagnostics"]
        verdict = {(0, False): "clean", (0, True): "warns", (1, True): "refuses"}
        assert verdict[run.returncode, bool(found)] == case["check"], found
        said = "\n".join(f"{finding['message']}\n{finding['help']}" for finding in found)
        for text in listed(case.get("says", [])):
            assert text in said
