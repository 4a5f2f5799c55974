"""Debian's Chromium, and what the console's tests do with it."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from emulator import ROOT

AXE = ROOT / "tests/peers/node_modules/axe-core/axe.min.js"
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def chromium():
    # No name resolves but loopback's, so the browser can reach nothing else.
    offline = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=[offline, "--no-proxy-server"])


@pytest.fixture
def page(chromium):
    """A tab that fails its test on a script's error, or on anything that the content policy blocks."""
    with chromium.new_context(permissions=["clipboard-read", "clipboard-write"]) as context:
        page, faults = context.new_page(), []
        page.on("pageerror", lambda error: faults.append(error.message))
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        yield page
        assert [fault for fault in faults if "frame-ancestors" not in fault] == []


def address(api, path=""):
    return f"http://127.0.0.1:{api.port}/backend{path}{'&' if '?' in path else '?'}tenant={api.tenant}"


def sign_in(page, api, path=""):
    page.goto(address(api, path))
    page.get_by_label("API key").fill(api.key)
    press(page, "Sign in")
    expect(page.get_by_role("button", name="Sign out")).to_be_visible()


def press(page, name):
    page.get_by_role("button", name=name, exact=True).first.click()


def confirm(page, name):
    """Presses a button that asks first, and says yes."""
    press(page, name)
    press(page.get_by_role("dialog"), name)


def follow(page, name):
    page.get_by_role("link", name=name, exact=True).first.click()


def serious_faults(page):
    """What axe-core finds on the page."""
    page.evaluate(AXE.read_text())
    found = page.evaluate("axe.run()")["violations"]
    return [(it["id"], it["nodes"][0]["html"]) for it in found if it["impact"] in ("serious", "critical")]
