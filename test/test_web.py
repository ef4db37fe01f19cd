"""`bt watch --web`, in headless Chromium against a running executor."""

import http.client
import signal
import subprocess
import sys
from urllib.parse import urlsplit
from xml.etree import ElementTree

import pytest
from playwright.sync_api import expect

from browser import expect_status, node, opened, serve, value
from harness import ROOT, binary, tree_xml, use_interfaces
from watched import LEVELS, MARKUP, REASON, Depot, Robot, large, switchable, work


@pytest.fixture
def page(ros, chromium):
    with opened(chromium, serve(ros, "watch", "bt_executor")[1]) as page:
        yield page


def test_it_shows_the_run_and_steps_back_through_it(ros, page):
    expect(page.locator("#trouble")).to_have_text("Waiting for /bt_executor")
    robot = Robot(ros)
    expect_status(page, "Drive", "RUNNING")
    robot.drive.feedback({"sequence": [3, 5]})
    expect(page.locator("#goals")).to_contain_text("[3,5]")
    node(page, "Drive").click()
    expect(page.locator("#node dd")).to_have_text(["{laps}", "7"])
    node(page, "IsBatteryLow").click()
    expect(page.locator("#node dl > *")).to_have_text(["threshold (default)", "0.2"])

    robot.drain()
    expect_status(page, "Drive", "HALTED")
    expect(page.locator(".cause .title")).to_have_text("IsBatteryLow")
    robot.recharge()
    expect_status(page, "Dock", "HALTED")
    page.reload()
    expect(page.locator("#timeline .preempted")).to_have_count(2)
    page.get_by_label("Earlier").click()
    page.keyboard.press("ArrowLeft")
    expect(page.locator("#past")).to_contain_text(REASON)
    expect_status(page, "Dock", "RUNNING")
    expect(page.locator(".cause .title")).to_have_text("IsBatteryLow")
    page.get_by_role("button", name="Live").click()
    expect_status(page, "Drive", "RUNNING")

    robot.battery.set(None)
    expect(page.locator("#inputs")).to_contain_text("stale")


def test_it_pans_zooms_and_folds_with_the_layout_of_bt_show(ros, page):
    Robot(ros)
    expect_status(page, "Drive", "RUNNING")
    show = [binary("bt"), "show", ros.folder / "tree.xml", "--format", "svg"]
    show += ["--nodes", ros.folder / "nodes.yaml"]
    drawn = ElementTree.fromstring(subprocess.check_output(show)).iterfind(".//{*}g[@data-id]")
    places = [cell.get_attribute("transform") for cell in page.locator(".node").all()]
    assert places == [cell.get("transform") for cell in drawn]

    before = node(page, "Patrol").bounding_box()
    page.mouse.move(100, 600)
    page.mouse.down()
    page.mouse.move(130, 550, steps=3)
    page.mouse.up()
    moved = node(page, "Patrol").bounding_box()
    assert (moved["x"] - before["x"], moved["y"] - before["y"]) == pytest.approx((30, -50), abs=1)
    page.get_by_label("Zoom out").click()
    assert node(page, "Patrol").bounding_box()["width"] < 0.8 * before["width"]

    node(page, "Patrol").locator(".handle").click()
    expect(page.locator(".node")).to_have_count(5)
    expect(page.locator(".active .title")).to_have_text("Patrol")
    node(page, "Patrol").get_by_text("+3").click()
    expect(page.locator(".node")).to_have_count(8)


def test_a_large_tree_opens_readable_and_follows_the_active_branch(ros, page):
    executor = ros.executor(large(), {"blackboard": {"zone": 40}})
    expect(page.locator(".active .title")).to_have_text("Approach")
    expect(node(page, "visit 40")).to_be_in_viewport()
    assert node(page, "visit 40").bounding_box()["height"] > 25
    executor.set_blackboard(zone=3)
    expect(node(page, "visit 3")).to_be_in_viewport()
    expect(page.locator("#trail button")).to_have_text(["zone 3", "visit 3", "Approach"])
    expect(node(page, "visit 40")).to_have_count(0)
    page.get_by_text("Unfold all").click()
    expect(page.locator(".node")).to_have_count(501)
    page.get_by_label("Find a node").fill("visit 17")
    expect(node(page, "visit 17").locator(".title")).to_be_in_viewport()


def test_names_and_values_stay_text(ros, page):
    executor = ros.executor(switchable(MARKUP), LEVELS)
    executor.wait_active("Rest")
    executor.set_blackboard(level=MARKUP, trigger=MARKUP, __proto__=2)
    page.locator(".active").filter(has_text="onerror").click()
    page.get_by_text("Blackboard").click()

    for panel in ("#node", "#timeline", "#entries", "#reason", "#trail"):
        expect(page.locator(panel)).to_contain_text(MARKUP)
    expect(page.locator("img")).to_have_count(1)
    assert page.evaluate("window.ran") is None


def test_it_follows_a_reload_and_says_when_the_executor_is_quiet(ros, page):
    executor = ros.executor(work("First"))
    expect_status(page, "First", "RUNNING")
    ros.write("tree.xml", tree_xml(work("Second")))
    executor.reload()
    expect_status(page, "Second", "RUNNING")
    executor.process.send_signal(signal.SIGSTOP)
    expect(page.locator("#trouble")).to_contain_text("gone quiet")
    executor.process.send_signal(signal.SIGCONT)
    expect(page.locator("#trouble")).to_be_hidden()


def test_values_are_true_or_marked_and_can_be_found(ros, page):
    values = {"east": 5411234.56, "time": 1798226400.25, "third": 1 / 3, "waits": [9] * 20}
    values |= {f"key{number}": number for number in range(2100)}
    sleeps = '<Sleep name="Cut" msec="{waits[10]}"/><Sleep name="Last" msec="{key2099}"/>'
    checks = '<ScriptCondition code="key1 == 55"/>' * 2
    ros.executor(f"<Sequence>{work('Rest')}{sleeps}{checks}</Sequence>", {"blackboard": values})
    page.get_by_text("Blackboard").click()
    for key, text in [("east", "5411234.56"), ("time", "1798226400.25"), ("third", "≈0.333333")]:
        expect(value(page, key)).to_have_text(text)
    page.get_by_label("Filter the values").fill("key1900")
    expect(page.locator("#entries dt")).to_have_text(["key1900"])
    for name in ("Cut", "Last"):
        node(page, name).click()
        expect(page.locator("#node dd").last).to_have_text("left out of the summary")

    page.get_by_label("Find a node").fill("key1 ==  55")
    page.keyboard.press("Enter")
    expect(page.locator("#found")).to_have_text("2 of 2")
    page.get_by_label("Find a node").fill("key1 == 56")
    expect(page.locator("#found")).to_have_text("Not found")


def test_a_busy_loop_keeps_the_preemption_in_the_list_and_an_error_marks_its_node(ros, page):
    steps = '<Sleep name="Tick" msec="5"/><Sleep name="Tock" msec="5"/>'
    loop = f'<Repeat num_cycles="150"><Sequence>{steps}</Sequence></Repeat>'
    tail = f'<Sequence>{loop}<Script name="Faulty" code="level := level * 2"/></Sequence>'
    high = {"blackboard": {"level": "high", "trigger": "high"}}
    expect(page.locator("#trouble")).to_contain_text("Waiting")
    executor = ros.executor(switchable().replace(work("Rest"), tail), high, tick_rate=200.0)
    expect(page.locator(".active")).to_be_visible()
    executor.set_blackboard(level="low")

    expect(page.locator(".at-fault .title")).to_have_text("Faulty")
    assert page.locator("#timeline li").count() < 200
    page.locator("#timeline .preempted").click()
    expect(page.locator(".at-fault")).to_have_count(0)
    page.get_by_role("button", name="Live").click()
    expect(page.locator("#timeline .fault")).to_be_in_viewport()


def test_it_shows_served_goals_queues_and_a_pause(ros, page):
    depot = Depot(ros)
    expect(page.locator("#served .pill")).to_have_text(["executing", "accepted"])
    expect(page.locator("#served")).to_contain_text("goal.order31")
    expect(page.locator("#inputs")).to_contain_text("/orders: 1 of 5 queued")
    depot.pause()
    expect(page.locator("#state")).to_have_text("paused")
    depot.first.cancel()
    expect(page.locator("#served .pill")).to_have_count(1)
    page.locator("#timeline").get_by_text("Tree is paused").click()
    expect(page.locator("#served .pill")).to_have_count(2)


def test_the_demo_shows_itself_in_the_page(ros, chromium):
    use_interfaces(ROOT / "sim")
    command = [sys.executable, ROOT / "scripts/demo.py", binary("bt").parent]
    demo = ros.spawn(*command, "--web", "--port=0", "--speed=4")
    with opened(chromium, demo.wait_log(r"Serving (\S+)\n")[1]) as page:
        expect(page.locator("#timeline")).to_contain_text("obstacle (Avoid) preempts Navigate")
    assert demo.stop() == 0


def test_the_server_is_local_and_read_only_and_checks_the_host(ros):
    server, url = serve(ros, "watch", "--allow-host", "robot.test")
    address = urlsplit(url)
    assert address.hostname == "127.0.0.1"

    def status(method, path, host):
        connection = http.client.HTTPConnection(address.netloc, timeout=20)
        connection.request(method, path, headers={"Host": host})
        with connection.getresponse() as response:
            return response.status

    assert status("GET", "/", "localhost:1234") == status("GET", "/stream", "robot.test") == 200
    assert status("GET", "/", "other.test") == status("GET", "/stream", "other.test") == 403
    assert status("POST", "/", "localhost") == 405
    assert status("GET", "/Cargo.toml", "localhost") == 404

    second = ros.spawn(binary("bt"), "watch", "--web", "--port", str(address.port))
    assert second.wait_exit() == 1
    assert "choose another --port" in second.log
    assert server.stop(signal.SIGTERM) == 0
