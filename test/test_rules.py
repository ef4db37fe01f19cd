"""The live node watches the rules, and reports a breach."""

import json
import subprocess

from std_msgs.msg import Bool

from harness import action, binary

MANIFEST = {
    "topics": {"button": {"type": "std_msgs/msg/Bool"}},
    "conditions": {"IsEmergency": {"when": "button.data"}},
    "actions": {"Drive": action("drive")},
    "rules": {
        "stops_for_emergency": {"never": "IsEmergency && live(Drive)"},
        "drives": {"always": "running(Drive)"},
    },
}


def test_a_breach_is_in_the_diagnostics_the_events_the_log_and_the_record(ros, tmp_path):
    records = tmp_path / "records"
    server = ros.action_server("drive")
    button = ros.observer.feed("button", Bool(data=False))
    executor = ros.executor("<Drive/>", MANIFEST, record_dir=str(records))
    server.next_goal()

    def standings():
        entries = (entry for entry in executor.diagnostics if entry.name.endswith(": rules"))
        return {pair.key: pair.value for entry in entries for pair in entry.values}

    assert executor.wait(standings, "the rules") == dict.fromkeys(MANIFEST["rules"], "kept")

    button.set(Bool(data=True))
    breach = "the rule `stops_for_emergency` is broken"
    executor.wait_warning(breach)
    assert standings() == {"stops_for_emergency": "broken", "drives": "kept"}
    assert breach in str(executor.wait_event(kind="log", level="error"))
    executor.wait(lambda: breach in executor.process.log, "the breach in the log")
    assert executor.is_active("Drive")

    def replayed():
        command = [binary("bt"), "replay", str(records), "--json"]
        lines = subprocess.run(command, capture_output=True, text=True, timeout=60).stdout
        verdict = json.loads(lines.splitlines()[-1]) if lines else {}
        return verdict if "breaches" in verdict else None

    verdict = executor.wait(replayed, "the breach in the record")
    assert (verdict["same"], verdict["breaches"]) == (True, 1)
