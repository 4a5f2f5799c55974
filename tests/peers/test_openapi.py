"""Schemathesis against `hookloft serve`: no 5xx, and no answer that the OpenAPI document does not describe.

HOOKLOFT_OPENAPI="--max-examples 300 --seed 2" makes a longer run. Schemathesis loads this file too, for its hooks.
"""

import json
import os
import re
import subprocess
import sys
import zlib

import schemathesis

from clients import Api
from emulator import aws_environment, build, environment, free_port, running, until

KEY = "hl_only_for_these_tests_0123456789"
QUICK = "--max-examples 10 --seed 1 --phases examples,fuzzing"
CHECKS = "never_fails,status_code_conformance,content_type_conformance,response_schema_conformance,ignored_auth"
DIALLED = {"url", "tokenUrl", "slackWebhookUrl"}


def pinned(value, url, name=None):
    """`value` with `url` in every field that the server dials, and in place of all else that could be a URL."""
    if isinstance(value, dict):
        return {key: pinned(inner, url, key) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [pinned(inner, url, name) for inner in value]
    if isinstance(value, bytes):
        # Raw bytes could spell any field.
        return value.replace(b":", b";")
    if isinstance(value, str) and (name in DIALLED or "http" in re.sub(r"\s", "", value).lower() and ":" in value):
        return url
    return value


def with_good_types(body):
    """An event, or a batch, whose types are well formed."""
    if isinstance(body.get("events"), list):
        return body | {"events": [with_good_types(it) if isinstance(it, dict) else it for it in body["events"]]}
    return body | {"type": "order.paid"} if "type" in body else body


@schemathesis.hook
def before_call(_, case, kwargs):
    """Pins URLs. Three requests in four also get real IDs and required fields, so as to pass the first refusal."""
    world = json.loads(os.environ["HOOKLOFT_WORLD"])
    if zlib.crc32(ascii((case.path_parameters, case.query, case.body)).encode()) % 4:
        case.headers["Hookloft-Tenant"] = "default"
        real = world["ids"].get(case.path.split("/{")[0])
        if real and case.method != "DELETE":
            case.path_parameters = dict.fromkeys(case.path_parameters, real)
        if case.method == "POST" and isinstance(case.body, dict):
            case.body = with_good_types(world["required"].get(case.path, {}) | case.body)
    if case.method == "DELETE" and any(
        it in ["default", *world["ids"].values()] for it in case.path_parameters.values()
    ):
        # The rest of the run needs these.
        case.path_parameters = dict.fromkeys(case.path_parameters, "spare")
    case.body = pinned(case.body, world["receiver"])


@schemathesis.check
def never_fails(_, response, case):
    """The run may switch the tenant off, and then providers are meant to get 503."""
    assert response.status_code < 500 or b'"switched_off"' in response.content, response.text


def populate(api, receiver):
    """Makes one of each thing, and says what the hook needs to know."""
    receiver.statuses.append(400)
    webhook = {"name": "Test", "subscribedEvents": ["*"], "url": receiver.url}
    source = {"name": "shop", "provider": "github", "secret": "only for these tests"}
    ids = {"/api/webhooks": api.webhook(**webhook)["id"], "/api/events": api.publish(1)}
    ids["/api/webhooks/deliveries"] = api.delivery(ids["/api/events"], "failed")["id"]
    ids["/api/webhooks/sources"] = api.call("POST", "/api/webhooks/sources", source)["id"]
    # Its secret is the header that every request carries.
    ids["/api/webhooks/inbound"] = api.source("token", KEY)["id"]
    ids["/api/jobs"] = api.call("POST", "/api/webhooks/deliveries/replay", {"dryRun": True})["id"]
    notifications = "/api/webhooks/notifications"
    ids[notifications] = until(lambda: api.call("GET", notifications)["items"])[0]["id"]
    required = {"/api/webhooks": webhook, "/api/webhooks/sources": source}
    return {"receiver": receiver.url, "ids": ids, "required": required}


def test_every_url_is_pinned():
    body = {"url": "a", "auth": ["oauth2", " HT\tTP:a"], "x": [{"tokenUrl": ["b"]}], "deliveryStrategy": "http"}
    assert pinned(body, "ours") == body | {"url": "ours", "auth": ["oauth2", "ours"], "x": [{"tokenUrl": ["ours"]}]}
    assert b":" not in pinned(b'{"url":"a"}', "ours")


def test_the_api_answers_as_its_document_says(receiver, tmp_path):
    api = Api(free_port(), KEY)
    address = f"127.0.0.1:{api.port}"
    serve = [str(build()["hookloft"]), "serve", "--listen", address, "--allow-target", "127.0.0.1"]
    # Whatever ARN is generated, the SDK calls the receiver.
    variables = aws_environment(receiver.url) | {"HOOKLOFT_ADMIN_KEY": KEY}
    with running([*serve, "--data-dir", str(tmp_path / "data")], variables, api.port, tmp_path / "log"):
        hooks = {
            "SCHEMATHESIS_HOOKS": "test_openapi",
            "PYTHONPATH": os.pathsep.join(sys.path),
            "HOOKLOFT_WORLD": json.dumps(populate(api, receiver)),
        }
        command = ["schemathesis", "run", f"http://{address}/api/openapi.json", "--checks", CHECKS]
        command += ["--header", f"Authorization: Bearer {KEY}", "--max-redirects", "0"]
        command += ["--suppress-health-check", "all", *os.environ.get("HOOKLOFT_OPENAPI", QUICK).split()]
        subprocess.run(command, cwd=tmp_path, env=environment(hooks), check=True)
    assert len(receiver.requests) > 1, "no generated request got as far as a delivery"
    assert not re.findall(r'.*(?:"level":"ERROR"|panicked).*', (tmp_path / "log").read_text())
