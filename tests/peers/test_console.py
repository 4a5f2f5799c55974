"""The console and the portal, as a person uses them."""

import re
import subprocess

from playwright.sync_api import expect
from standardwebhooks import Webhook

from browser import address, confirm, follow, press, sign_in
from clients import Receiver

CUSTOMER = ["webhooks.view", "webhooks.manage", "webhooks.test"]


def shown_once(page):
    """The secret that the page reveals. It copies in a click, and is gone after a reload."""
    secret = page.locator("#secret code").inner_text()
    press(page.locator("#secret"), "Copy")
    expect(page.locator("#secret")).to_contain_text("Copied")
    assert page.evaluate("navigator.clipboard.readText()") == secret
    page.reload()
    assert secret not in page.content()
    return secret


def test_an_operator_creates_tests_mends_replays_rotates_and_switches(page, local, receiver):
    local.call("PUT", "/api/webhooks/events/walk.taken", {"example": {"miles": 3}})
    sign_in(page, local, "/webhooks")
    follow(page, "Create a webhook")
    page.get_by_label("Name", exact=True).fill("Walks")
    page.get_by_label("URL", exact=True).fill("https://10.0.0.1/")
    page.get_by_label("walk.taken", exact=True).check()
    page.get_by_label("Waits between attempts").fill("")
    press(page, "Create")
    expect(page.locator("#url-notes")).to_contain_text("private")
    page.get_by_label("URL", exact=True).fill(receiver.url + "old")
    press(page, "Create")
    secret, home = shown_once(page), page.url

    confirm(page, "Send a test")
    expect(page.locator("#delivery")).to_contain_text("HTTP 200")
    assert Webhook(secret).verify(*receiver.wait_for(1))["data"] == {"miles": 3}

    receiver.statuses = [404]
    local.delivery(local.publish("it's", "walk.taken"), "failed")
    follow(page, "Dead letters")
    follow(page, "walk.taken")
    expect(page.locator("#delivery")).to_contain_text("The receiver refused the request (HTTP 404)")
    curl = page.locator("details pre").text_content()
    subprocess.run(["sh", "-c", curl + " --noproxy '*'"], check=True)
    assert receiver.wait_for(3)[0] == receiver.wait_for(2)[0]

    with Receiver() as mended:
        follow(page, "Walks")
        follow(page, "Edit")
        page.get_by_label("URL", exact=True).fill(mended.url)
        press(page, "Save")
        follow(page, "Dead letters")
        confirm(page, "Replay all")
        expect(page.locator("#job")).to_contain_text(re.compile("finished.*1 of 1"))
        assert mended.wait_for(1)[1]["webhook-replay"] == "true"

        page.goto(home)
        confirm(page, "Rotate the secret")
        rotated = shown_once(page)

        follow(page, "Settings")
        confirm(page, "Switch off")
        expect(page.get_by_text("Webhooks are switched off.")).to_be_visible()
        local.delivery(local.publish(2, "walk.taken"), "held")
        press(page, "Switch on")
        for either in [secret, rotated]:
            assert Webhook(either).verify(*mended.wait_for(2))["data"] == 2
        mended.shutdown()


def test_the_preview_follows_what_is_typed(page, local):
    sign_in(page, local, "/webhooks/create")
    preview = page.locator("#preview")
    page.get_by_label("Its data").fill('{"n": 9007199254740993}')
    page.get_by_label("Template").fill('{"id": {{ data.n }}}')
    expect(preview).to_contain_text('"id": 9007199254740993')
    page.get_by_label("Filter", exact=True).fill("data.n < 0")
    expect(preview).to_contain_text("would not be sent")
    page.get_by_label("Filter", exact=True).fill("data.n <")
    expect(preview).to_contain_text("syntax error")

    page.get_by_label("Filter", exact=True).fill("data.n.m.k")
    for label, text in [("Name", "Faulty"), ("URL", "http://127.0.0.1:9/"), ("Patterns", "never.sent")]:
        page.get_by_label(label, exact=True).fill(text)
    press(page, "Create")
    expect(page.get_by_role("status")).to_contain_text("fails on the sample")


def test_the_link_that_dev_prints_signs_in(page, server):
    page.goto(re.search(r"Open the console: (\S+)", server.log.read_text())[1])
    page.goto(f"http://127.0.0.1:{server.port}/")
    expect(page.get_by_role("link", name="Tenants")).to_be_visible()


def test_a_portal_user_reaches_neither_another_tenant_nor_the_settings(page, local, receiver):
    theirs = local.of("someone-else").webhook(name="Theirs", url=receiver.url)["id"]
    local.webhook(name="Mine", url=receiver.url)
    link = local.call("POST", "/api/portal-links", {"permissions": CUSTOMER})
    page.goto(link["url"])
    expect(page.get_by_role("link", name="Mine")).to_be_visible()
    assert "token" not in page.url and "Settings" not in page.inner_text("body")

    for url, status in [
        (address(local, f"/webhooks/{theirs}"), 404),
        (address(local.of("someone-else"), f"/webhooks/{theirs}"), 403),
        (address(local, "/integrations/webhook_custom"), 403),
        (address(local, "/tenants"), 403),
    ]:
        assert page.goto(url).status == status and "Theirs" not in page.content()
    local.call("DELETE", f"/api/portal-links/{link['id']}")
    page.goto(address(local, "/webhooks"))
    expect(page.get_by_label("API key")).to_be_visible()


def test_a_portal_works_in_a_frame_of_a_listed_site_and_of_no_other(page, local, receiver):
    local.webhook(name="Framed", url=receiver.url)
    link = local.call("POST", "/api/portal-links", {"permissions": CUSTOMER})["url"]
    receiver.page = f'<iframe width="1100" height="600" src="{link}"></iframe>'
    # By this name it is another site than the console's.
    site = f"http://localhost:{receiver.server_port}"
    with page.expect_console_message(lambda line: "frame-ancestors" in line.text):
        page.goto(site)

    local.call("PUT", "/api/settings", {"portalOrigins": [site]})
    page.goto(site)
    frame = page.frame_locator("iframe")
    press(frame, "Pause")
    expect(frame.get_by_text("Framed is paused.")).to_be_visible()
