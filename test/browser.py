"""Headless Chromium, and what the tests of the page ask of it."""

import contextlib
import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from harness import binary

expect.set_options(timeout=20_000)


@contextlib.contextmanager
def launched():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


def serve(ros, *arguments):
    """Run `bt` with a page, and return the process and the page's address."""
    server = ros.spawn(binary("bt"), *arguments, "--web", "--port", "0")
    return server, server.wait_log(r"Serving (\S+)\n")[1]


@contextlib.contextmanager
def opened(chromium, url, **options):
    """The page, open. Afterwards it must have had no error and asked no other server."""
    errors, requests = [], []

    def note(line):
        # Chromium itself tells of each request that fails, as some are meant to.
        if line.type == "error" and "net::ERR" not in line.text:
            errors.append(line.text)

    with chromium.new_context(**options) as context:
        page = context.new_page()
        page.on("pageerror", lambda error: errors.append(error.stack))
        page.on("console", note)
        page.on("request", lambda request: requests.append(request.url))
        page.goto(url)
        try:
            yield page
        finally:
            print(*errors)
    assert errors == []
    assert all(request.startswith(url) for request in requests)


def node(page, name):
    title = page.get_by_text(name, exact=True).and_(page.locator(".title"))
    return page.locator(".node").filter(has=title)


def expect_status(page, name, status):
    expect(node(page, name)).to_have_attribute("data-status", status)


def value(page, key):
    """A value of the blackboard's panel, which has to be open."""
    return page.locator("#entries dt").get_by_text(key, exact=True).locator("+ dd")


def shown_tick(page):
    expect(page.locator("#past")).to_be_visible()
    return int(re.search(r"tick (\d+)", page.locator("#past").inner_text())[1])


def drag_to(page, share):
    """Drag the time line from its end to this share of its length."""
    box = page.get_by_label("Time line", exact=True).bounding_box()
    middle = box["y"] + box["height"] / 2
    page.mouse.move(box["x"] + box["width"] - 5, middle)
    page.mouse.down()
    page.mouse.move(box["x"] + share * box["width"], middle)
    page.mouse.up()
