"""`bt lsp` as an editor uses it, and what `bt new` writes."""

import json
import os
import queue
import shutil
import subprocess
import threading

import pytest
import yaml
from std_msgs.msg import Bool, String

from harness import binary, tree_xml, wait_for
from harness.waiting import PATIENCE


def bt(folder, *words):
    command = [binary("bt"), *words]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=60)


class Editor:
    def __init__(self, process):
        self.process = process
        self.messages = queue.Queue()
        self.diagnostics = {}
        threading.Thread(target=self.listen, daemon=True).start()
        assert self.ask("initialize", {"capabilities": {}})["capabilities"]["definitionProvider"]
        self.send("initialized", {})

    def listen(self):
        while header := self.process.stdout.readline():
            self.process.stdout.readline()
            self.messages.put(json.loads(self.process.stdout.read(int(header.split(b":")[1]))))

    def send(self, method, params, **more):
        body = json.dumps({"jsonrpc": "2.0", "method": method, "params": params, **more}).encode()
        self.process.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.process.stdin.flush()

    def ask(self, method, params):
        self.send(method, params, id=1)
        while "id" not in (message := self.messages.get(timeout=PATIENCE)):
            pass
        return message.get("result", message.get("error"))

    def type_in(self, path, text):
        """Open a file with unsaved text. A `|` in it is the cursor."""
        before = text.split("|")[0].split("\n")
        character = len(before[-1].encode("utf-16-le")) // 2
        document = {"uri": path.as_uri(), "text": text.replace("|", "")}
        self.send("textDocument/didOpen", {"textDocument": document})
        position = {"line": len(before) - 1, "character": character}
        return {"textDocument": {"uri": path.as_uri()}, "position": position}

    def wait_diagnostics(self, path, count):
        while True:
            params = self.messages.get(timeout=PATIENCE)["params"]
            if params["uri"] == path.as_uri() and len(params["diagnostics"]) == count:
                return params["diagnostics"]


@pytest.fixture
def package(tmp_path):
    folder = tmp_path / "my ws é" / "my_robot"
    assert bt(tmp_path, "new", folder).returncode == 0
    return folder


@pytest.fixture
def editor():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([binary("bt"), "lsp"], **pipes) as process:
        try:
            editor = Editor(process)
            yield editor
            editor.ask("shutdown", None)
            editor.send("exit", None)
            assert process.wait(PATIENCE) == 0
        finally:
            process.kill()


def test_mistakes_show_and_go_as_one_types(package, editor):
    tree, nodes = package / "trees/mission.xml", package / "config/nodes.yaml"
    editor.type_in(tree, tree.read_text().replace('<Say text="{stop}"', '<Say name="😀" txt="a"'))
    [typo] = [it for it in editor.wait_diagnostics(tree, 1) if it["severity"] == 1]
    assert "did you mean `text`?" in typo["message"]
    assert (typo["range"]["start"]["character"], typo["range"]["end"]["character"]) == (27, 30)
    editor.send("textDocument/didClose", {"textDocument": {"uri": tree.as_uri()}})
    editor.wait_diagnostics(tree, 0)

    editor.type_in(nodes, nodes.read_text().replace("button.data", "button.date"))
    assert "no field `date`" in editor.wait_diagnostics(nodes, 1)[0]["message"]
    changes = {
        "textDocument": {"uri": nodes.as_uri()},
        "contentChanges": [{"text": nodes.read_text()}],
    }
    editor.send("textDocument/didChange", changes)
    editor.wait_diagnostics(nodes, 0)


def test_nodes_ports_and_keys_are_completed_and_a_node_leads_to_its_entry(package, editor):
    def ask(what, text):
        at = editor.type_in(package / "trees/unsaved.xml", tree_xml(text))
        return editor.ask(f"textDocument/{what}", at)

    def offers(text):
        return {item["label"] for item in ask("completion", text)}

    assert {"IsEmergency", "Say", "Sequence", "ForEach"} <= offers("<|")
    assert offers("<Say name='é😀' |") == {"text"}
    assert offers('<Say text="a" |/>') == set()
    assert offers('<Say text="{|"/>') == {"stops", "button"}
    assert "Say" not in offers('<Condition ID="|"/>')
    assert "The button is pressed" in ask("hover", "<IsEmer|gency/>")["contents"]["value"]

    nodes = package / "config/nodes.yaml"
    place = ask("definition", '<Action ID="S|ay"/>')
    assert place["uri"] == nodes.as_uri()
    assert nodes.read_text().splitlines()[place["range"]["start"]["line"]] == "  Say:"
    assert ask("definition", "<Seq|uence/>") is None
    assert editor.ask("textDocument/completion", {"position": -1})["code"] == -32602
    assert editor.ask("textDocument/rename", {})["code"] == -32601


def test_a_new_package_passes_the_commands_of_its_readme(package):
    lines = (package / "README.md").read_text().split("```sh\n")[1].split("```")[0].splitlines()
    assert [line.split()[1] for line in lines] == ["check", "test", "verify"]
    for line in lines:
        run = bt(package, *line.split("#")[0].split()[1:])
        assert (run.returncode, run.stderr) == (0, ""), run.stdout
    assert "is not empty" in bt(package.parent, "new", "my_robot").stderr
    assert "not the name of a ROS package" in bt(package.parent, "new", "My-Robot").stderr


def test_a_new_package_installs_and_runs(package, ros):
    build, prefix = package / "build", ros.folder / "install"
    configure = ["cmake", "-S", package, "-B", build, f"-DCMAKE_INSTALL_PREFIX={prefix}"]
    subprocess.run([*configure, f"-DPython3_EXECUTABLE={shutil.which('python3')}"], check=True)
    subprocess.run(["cmake", "--install", build], check=True)
    speech = ros.observer.record("/speech", String)
    button = ros.observer.publisher("/emergency_stop", Bool)
    words = ["--ros-args", "-p", "tree_file:=package://my_robot/trees/mission.xml"]
    words += ["-p", "node_files:=[package://my_robot/config/nodes.yaml]"]
    env = {"AMENT_PREFIX_PATH": f"{prefix}:{os.environ['AMENT_PREFIX_PATH']}"}
    ros.spawn(binary("bt_executor"), *words, env=env)
    assert wait_for(lambda: button.publish(Bool()) or speech, "speech")[0].data == "kitchen"


@pytest.mark.parametrize(
    ("type_name", "node"),
    [
        ("test_msgs/action/Fibonacci", '<DoIt order="3" sequence="{a}" result_sequence="{b}"/>'),
        ("std_srvs/SetBool", '<DoIt data="true" message="{why}"/>'),
        ("std_srvs/srv/Trigger", "<DoIt/>"),
        ("test_msgs/msg/Defaults", "<PublishDoIt/>"),
        ("test_msgs/msg/Strings", "<PublishDoIt/>"),
        ("test_msgs/msg/Arrays", "<PublishDoIt/>"),
        ("sensor_msgs/msg/JointState", '<PublishDoIt frame_id="arm" message_name="a;b"/>'),
        ("geometry_msgs/msg/PoseStamped", '<PublishDoIt pose="1;2;0;0;0;0;1"/>'),
    ],
)
def test_the_entry_for_an_installed_type_is_a_manifest(tmp_path, type_name, node):
    entry = bt(tmp_path, "new", "--from", type_name, "/robot/do_it").stdout
    (tmp_path / "nodes.yaml").write_text(entry)
    (tmp_path / "tree.xml").write_text(tree_xml(node))
    run = bt(tmp_path, "check", "tree.xml", "--nodes", "nodes.yaml", "--deny-warnings")
    assert run.returncode == 0, entry + run.stderr
    if type_name.endswith("Defaults"):
        assert yaml.safe_load(entry)["publishers"]["PublishDoIt"]["ports"]["int8_value"] == -50


def test_a_wrong_type_or_name_gets_a_fix(tmp_path):
    run = bt(tmp_path, "new", "--from", "std_srvs/srv/SetBol", "brake")
    assert run.returncode == 1
    assert "did you mean `std_srvs/srv/SetBool`?" in run.stderr
    assert (
        "not a valid ROS name" in bt(tmp_path, "new", "--from", "std_srvs/SetBool", "a: b").stderr
    )
