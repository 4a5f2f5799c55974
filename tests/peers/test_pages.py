"""Every page, empty and full, in both themes and at both widths.

With HOOKLOFT_SCREENSHOTS set to a folder, each is saved there too.
"""

import os
from urllib.parse import urlsplit

import pytest

from browser import address, serious_faults, sign_in
from emulator import free_port, until

LISTS = ["", "/webhooks", "/integrations/webhook_custom?tab=logs", "/dead-letters", "/events", "/catalog", "/sources"]
LISTS += ["/receipts", "/notifications", "/keys", "/portal-links", "/audit", "/tenants", "/webhooks/create"]
FORMS = ["/integrations/webhook_custom", "/installation", "/sources/create", "/catalog/declare", "/sign-in", "/nothing"]
SCREENS = [("light", 1280), ("dark", 390), ("dark", 1280), ("light", 390)]


def fill(api, receiver):
    """Stores some of everything, and gives the pages that show one thing each."""
    example = {"id": "ord_1042", "total": 129.5, "items": [{"sku": "lamp", "count": 2}]}
    declared = {"description": "A customer has paid.", "example": example, "schema": {"required": ["id"]}}
    api.call("PUT", "/api/webhooks/events/order.paid", declared)
    patterns = ["order.*", "invoice.paid", "customer.*", "inbound.*"]
    shop = api.webhook(name="Warehouse", url=receiver.url + "orders", subscribedEvents=patterns, retrySchedule=[0, 900])
    api.webhook(name="Billing", url=f"http://127.0.0.1:{free_port()}/", subscribedEvents=["order.*"], retrySchedule=[])
    api.webhook(name="Analytics", url=receiver.url + "x" * 60, subscribedEvents=["*"], status="paused", filter="data")
    receiver.statuses = [503, 503, 400]
    first = api.delivery(api.publish(example), "pending")
    for _ in range(8):
        api.publish(example)

    source = api.source("token", "secret")
    for query in ["", "?token=secret"]:
        api.send("POST", urlsplit(source["url"]).path + query, b'{"type": "lead.created"}')
    api.call("POST", "/api/keys", {"name": "Checkout", "permissions": ["events.publish", "webhooks.view"]})
    api.call("POST", "/api/portal-links", {"permissions": ["webhooks.view"]})
    job = api.call("POST", "/api/webhooks/deliveries/replay", {"dryRun": True})
    until(lambda: api.call("GET", "/api/webhooks/stats")["failed"] >= 10)
    webhooks, sources = f"/webhooks/{shop['id']}", f"/sources/{source['id']}"
    details = [f"/deliveries/{first['id']}", f"/events/{first['eventId']}", f"/jobs/{job['id']}"]
    return [webhooks, f"{webhooks}/edit", sources, f"{sources}/edit", *details]


@pytest.mark.parametrize("state", ["empty", "full"])
def test_every_page_fits_its_screen_and_is_accessible(page, server, receiver, state):
    api, faults = server.of({"empty": "globex", "full": "acme"}[state]), []
    paths = LISTS + (fill(api, receiver) if state == "full" else FORMS)
    sign_in(page, api)
    for index, path in enumerate(paths):
        assert page.goto(address(api, path)).status == (404 if path == "/nothing" else 200), path
        for theme, width in SCREENS:
            page.emulate_media(color_scheme=theme)
            page.set_viewport_size({"width": width, "height": 720})
            assert page.evaluate("document.documentElement.scrollWidth") <= width, (path, width)
            if (theme, width) in SCREENS[:2]:
                faults += [(path, theme, fault) for fault in serious_faults(page)]
            if folder := os.environ.get("HOOKLOFT_SCREENSHOTS"):
                page.screenshot(path=f"{folder}/{state}-{theme}-{width}-{index:02}.png", full_page=True)
    assert faults == []
