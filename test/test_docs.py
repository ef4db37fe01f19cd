"""The examples and links in README.md and docs/.

Every `xml` block must pass `bt check` without a warning, against the manifests of its page or a
shipped one. A fragment is wrapped, and may read keys that nothing writes; a whole tree may read
those that a scenario of its page gives. Every `yaml` block must be a manifest whose entries all
load, a scenario that passes, or a parameter file. In a `console` block, each `$ bt` line must print
what is shown, where `...` stands for any text.

Words after the language, which no reader sees, say more:

    file=NAME   Save the block in the page's folder, beside copies of trees/ and config/.
    from=PATH   The block is an excerpt of that file of the repository.
    unknown     The tree has nodes, or the manifest types, that are defined elsewhere.
    bad         The tree or manifest is meant to be refused or warned about.
    unchecked   The block is none of our formats.
"""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import textwrap
import xml.etree.ElementTree as ET
from dataclasses import dataclass

import pytest
import yaml
from ament_index_python import get_packages_with_prefixes

from harness import ROOT, SHARED, binary, tree_xml, use_interfaces

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
FENCE = re.compile(r"^( *)```(.*)\n((?s:.*?))^\1```$", re.M)
SECTIONS = json.loads((ROOT / "config/manifest.schema.json").read_text())["properties"].keys()
NODE_SECTIONS = ("conditions", "actions", "services", "publishers", "subscribers")
SHIPPED = [["config/robot.yaml"], ["config/nav2.yaml", "config/patrol.yaml"]]


@dataclass
class Block:
    where: str
    kind: str
    tags: dict
    text: str
    name: str


def kind_of(language, text, tags):
    if {"unchecked", "from"} & tags.keys() or language not in ("xml", "yaml", "console"):
        return "other"
    if language != "yaml":
        return language
    if "ros__parameters" in text:
        return "parameters"
    document = yaml.safe_load(text)
    topics = (document.get("topics") or {}).values()
    is_manifest = document.keys() <= SECTIONS and all("type" in (topic or {}) for topic in topics)
    return "manifest" if is_manifest or "bad" in tags else "scenario"


def blocks_of(page):
    source = page.read_text()
    for fence in FENCE.finditer(source):
        language, *words = fence[2].split() or [""]
        tags = dict(word.partition("=")[::2] for word in words)
        line, text = source.count("\n", 0, fence.start()) + 1, textwrap.dedent(fence[3])
        name = tags.get("file", f"line-{line}.{language}")
        yield Block(f"{page.name}:{line}", kind_of(language, text, tags), tags, text, name)


class Reader:
    """Follows one page in a folder of its own."""

    def __init__(self, page, folder):
        self.folder = folder
        self.blocks = list(blocks_of(page))
        self.tree = None
        for name in ("trees", "config"):
            shutil.copytree(ROOT / name, folder / name)
        for block in self.blocks:
            self.save(block.name, block.text)
        if (SHARED / "interfaces/nav2_msgs").is_dir():
            use_interfaces(SHARED / "interfaces/nav2_msgs")
        for package in [ROOT / "sim/package.xml", *folder.glob("src/*/package.xml")]:
            use_interfaces(package.parent)
        manifests = (it for it in self.blocks if it.kind == "manifest" and "bad" not in it.tags)
        self.manifests = list(dict.fromkeys(block.name for block in manifests))

    def save(self, name, text):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_text(text)
        return name

    def bt(self, *arguments):
        """Run `bt`, without ROS if a manifest names a package that is not installed."""
        files = [self.folder / it for it in arguments if it.endswith(".yaml")]
        texts = "".join(file.read_text() for file in files if file.is_file())
        for included in re.findall(r"^include: (config/\S+)", texts, re.M):
            texts += (self.folder / included).read_text()
        missing = set(re.findall(r"type: (\w+)/", texts)) - get_packages_with_prefixes().keys()
        env = os.environ | ({"AMENT_PREFIX_PATH": ""} if missing else {})
        output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        return subprocess.run([binary("bt"), *arguments], cwd=self.folder, env=env, **output)

    def findings(self, tree, manifests, *options, harmless=None):
        nodes = [word for manifest in manifests for word in ("--nodes", manifest)]
        found = json.loads(self.bt("check", "--json", tree, *nodes, *options).stdout)["diagnostics"]
        return [
            f"{it['file']}:{it['line']}: {it['message']}"
            for it in found
            if it["severity"] == "error" or not (harmless and re.search(harmless, it["message"]))
        ]

    def check_fragment(self, text, manifests, *options):
        """Each element goes in a tree of its own, unless it belongs directly under the root."""
        root = ET.Element("root", BTCPP_format="4")
        for number, element in enumerate(ET.fromstring(f"<all>{text}</all>")):
            is_top = element.tag in ("BehaviorTree", "TreeNodesModel", "include")
            parent = root if is_top else ET.SubElement(root, "BehaviorTree", ID=f"Example{number}")
            parent.append(element)
        file = self.save("fragment.xml", ET.tostring(root, encoding="unicode"))
        harmless = "but nothing (writes|creates) it"
        return self.findings(file, manifests, *options, harmless=harmless)

    def check_xml(self, block):
        options = ["--allow-unknown"] if "unknown" in block.tags else []
        is_whole = "<root" in block.text
        self.tree = block.name if is_whole else self.save("last.xml", tree_xml(block.text))
        check, tree = (self.findings, block.name) if is_whole else (self.check_fragment, block.text)
        attempts = (check(tree, manifests, *options) for manifests in [self.manifests, *SHIPPED])
        scenarios = (yaml.safe_load(it.text) for it in self.blocks if it.kind == "scenario")
        given = [key for scenario in scenarios for key in scenario.get("blackboard", {})]
        found = min(attempts, key=len)
        return [it for it in found if not any(f"`{key}` is read, but" in it for key in given)]

    def check_manifest(self, block):
        document = yaml.safe_load(block.text)
        uses = [f'<ScriptCondition code="age({key}) > 0"/>' for key in document.get("topics", {})]
        for section in NODE_SECTIONS:
            for node, entry in document.get(section, {}).items():
                if entry is None:
                    continue
                names = str([entry.get(key) for key in ("server", "topic", "resource")])
                required = [port for port, it in entry.get("ports", {}).items() if it is None]
                ports = {it: it if f"{{{it}}}" in names else f"{{some_{it}}}" for it in required}
                uses.append(ET.tostring(ET.Element(node, ports), encoding="unicode"))
        others = [name for name in self.manifests if name != block.name]
        found = self.check_fragment("".join(uses) or "<AlwaysSuccess/>", [*others, block.name])
        return [it for it in found if not ("unknown" in block.tags and "unknown interface" in it)]

    def check_scenario(self, block):
        if any(block.name in it.text for it in self.blocks if it.kind == "console"):
            return []
        nodes = [word for manifest in self.manifests for word in ("--nodes", manifest)]
        run = self.bt("simulate", self.tree, "--scenario", block.name, *nodes)
        return [run.stdout] if run.returncode else []

    def check_parameters(self, block):
        known = (ROOT / "config/bt_executor.yaml").read_text()
        names = (
            name for it in yaml.safe_load(block.text).values() for name in it["ros__parameters"]
        )
        return [f"there is no parameter {name}" for name in names if f" {name}: " not in known]

    def check_console(self, block):
        problems = []
        for entry in re.split(r"^\$ ", block.text.replace("\\\n", ""), flags=re.M)[1:]:
            line, _, shown = entry.partition("\n")
            if re.match(r"bt (check|simulate|show|model) [^|>]*$", line):
                printed = self.bt(*shlex.split(line, comments=True)[1:]).stdout
                pieces = (r"\s+".join(map(re.escape, it.split())) for it in shown.split("..."))
                if not re.fullmatch(".*".join(pieces), printed.strip(), re.S):
                    problems.append(f"`{line}` prints:\n{printed}")
        return problems

    def check_other(self, block):
        if "from" not in block.tags:
            return []
        whole = (ROOT / block.tags["from"]).read_text()
        is_excerpt = " ".join(block.text.split()) in " ".join(whole.split())
        return [] if is_excerpt else [f"this is not in {block.tags['from']}"]

    def problems(self):
        for block in self.blocks:
            self.save(block.name, block.text)
            problems = getattr(self, f"check_{block.kind}")(block)
            if "bad" in block.tags:
                problems = [] if problems else ["nothing is wrong with it"]
            yield from (f"{block.where}: {problem}" for problem in problems)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples(page, tmp_path):
    problems = list(Reader(page, tmp_path).problems())
    assert not problems, "\n".join(problems)


@pytest.mark.parametrize(
    "example",
    [
        "```xml\n<Sequense><AlwaysSuccess/></Sequense>\n```",
        "```xml bad\n<AlwaysSuccess/>\n```",
        "```yaml\npublishers: {Say: {topic: a, type: std_msgs/msg/Bool, message: {dat: 1}}}\n```",
        "```xml\n<AlwaysSuccess/>\n```\n```yaml\nsteps: [{expect: {status: FAILURE}}]\n```",
        "```yaml\n/**: {ros__parameters: {tick_rat: 1}}\n```",
        "```console\n$ bt show trees/recovery.xml\n... Dance ...\n```",
        "```xml from=trees/recovery.xml\n<Dance/>\n```",
    ],
)
def test_a_wrong_example_is_noticed(example, tmp_path):
    (tmp_path / "page.md").write_text(example)
    assert len(list(Reader(tmp_path / "page.md", tmp_path).problems())) == 1


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    def prose(file):
        return FENCE.sub("", file.read_text())

    def leads_somewhere(path, anchor):
        target = page.parent / path if path else page
        if not (anchor and target.is_file()):
            return target.exists()
        headings = re.findall(r"^#+ (.*)", prose(target).lower(), re.M)
        return anchor in (re.sub(r"[^\w -]", "", it).replace(" ", "-") for it in headings)

    links = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", re.sub("`.*?`", "", prose(page)))
    assert [link for link in links if not leads_somewhere(*link)] == []


def test_the_tutorial_runs(ros, tmp_path):
    Reader(ROOT / "docs/tutorial.md", tmp_path)
    garden = ros.spawn(sys.executable, tmp_path / "garden.py")
    executor = ros.executor(tmp_path / "water.xml", tmp_path / "garden.yaml")
    executor.wait_status("succeeded", 60)
    assert re.findall(r"(?:Watering|Cancelled|Watered) \w+", garden.log) == [
        *("Watering roses", "Watered roses"),
        *("Watering beans", "Cancelled beans"),
        *("Watering beans", "Watered beans"),
    ]
