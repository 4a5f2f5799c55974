"""What the guides say, with their snippets taken from their pages and run against Hookloft."""

import base64
import json
import os
import pty
import re
import subprocess
import sys
import termios
from contextlib import suppress

import pytest
import svix.webhooks
from standardwebhooks import Webhook

from emulator import ROOT, build, until
from manual import snippets

# Each gives `receive` the headers in its arguments and the body on its input, and prints the status.
DRIVERS = {
    "js": """
import { readFileSync } from "node:fs";
const headers = Object.fromEntries(process.argv.slice(2).map((header) => header.split(": ")));
console.log(receive(headers, readFileSync(0)));
""",
    "python": """
import sys
print(receive(dict(header.split(": ") for header in sys.argv[1:]), sys.stdin.buffer.read()))
""",
    "rust": """
fn main() {
    let (mut headers, mut body) = (HeaderMap::new(), Vec::new());
    for header in std::env::args().skip(1) {
        let (name, value) = header.split_once(": ").unwrap();
        headers.insert(name.parse::<http::HeaderName>().unwrap(), value.parse().unwrap());
    }
    std::io::Read::read_to_end(&mut std::io::stdin(), &mut body).unwrap();
    println!("{}", receive(&headers, &body).unwrap().as_u16());
}
""",
}


@pytest.fixture(scope="module")
def binaries():
    return build()["hookloft"].parent


@pytest.fixture
def shell(local, binaries):
    """The variables of a user who has `hookloft` and a key."""
    return {
        "PATH": f"{binaries}:{os.environ['PATH']}",
        "TERM": "xterm",
        "HOOKLOFT_URL": f"http://127.0.0.1:{local.port}",
        "HOOKLOFT_API_KEY": local.key,
        "HOOKLOFT_TENANT": local.tenant,
    }


def program(language, source, folder):
    """The command that runs a snippet."""
    source += DRIVERS[language]
    if language == "python":
        return [sys.executable, "-c", source]
    if language == "js":
        (folder / "node_modules").symlink_to(ROOT / "tests/peers/node_modules")
        (folder / "receive.mjs").write_text(source)
        return ["node", folder / "receive.mjs"]
    [dependencies] = snippets("verifying.md", "toml")
    (folder / "Cargo.toml").write_text(f'[package]\nname = "receive"\nedition = "2024"\n\n{dependencies}')
    (folder / "src").mkdir()
    (folder / "src/main.rs").write_text(source)
    subprocess.run(["cargo", "build", "--workspace", "--quiet", "--target-dir", "target"], cwd=folder, check=True)
    return [folder / "target/debug/receive"]


def accepts(command, request, **settings):
    body, headers = request
    arguments = [f"{name}: {value}" for name, value in headers.items()]
    done = subprocess.run([*command, *arguments], input=body, env=os.environ | settings, capture_output=True)
    accepted = f"{headers['webhook-id']} order.paid\n204\n".encode()
    assert done.stdout in (accepted, b"401\n"), done.stderr.decode()
    return done.stdout == accepted


def deliver(local, receiver):
    count = len(receiver.requests) + 1
    local.publish({"text": "żółć", "n": 9007199254740993})
    return receiver.wait_for(count)


def tampered(request):
    body, headers = request
    return body.replace(b"993", b"994"), headers


@pytest.mark.parametrize("language", DRIVERS)
def test_a_receiver_verifies_before_during_and_after_a_rotation(local, receiver, tmp_path, language):
    command = program(language, snippets("verifying.md", language)[0], tmp_path)
    webhook = local.webhook(url=receiver.url)
    rotate = f"/api/webhooks/{webhook['id']}/rotate-secret"
    before = deliver(local, receiver)
    second = local.call("POST", rotate)["secret"]
    during = deliver(local, receiver)
    third = local.call("POST", rotate, {"overlapSeconds": 0})["secret"]
    after = deliver(local, receiver)

    for request, expected in [
        (before, [True, False, False]),
        (during, [True, True, False]),
        (after, [False, False, True]),
        (tampered(during), [False, False, False]),
    ]:
        assert [accepts(command, request, WEBHOOK_SECRET=it) for it in (webhook["secret"], second, third)] == expected


@pytest.mark.parametrize("language", ["js", "python"])
def test_a_receiver_verifies_v2a_for_its_own_webhook_only(local, receiver, tmp_path, language):
    whole, opening = snippets("verifying.md", language)
    function = re.search(r"^(function|def) receive.*", whole, re.S | re.M)[0]
    command = program(language, opening + function, tmp_path)
    webhook = local.webhook(url=receiver.url, signatureScheme="v2a")
    request, key = deliver(local, receiver), {"WEBHOOK_PUBLIC_KEY": webhook["publicKey"]}

    assert accepts(command, request, WEBHOOK_ID=webhook["id"], **key)
    assert not accepts(command, request, WEBHOOK_ID="wh_another", **key)
    assert not accepts(command, tampered(request), WEBHOOK_ID=webhook["id"], **key)


def test_svixs_library_verifies_a_webhook_that_was_moved_as_the_guide_says(local, receiver, shell):
    secret = "whsec_" + base64.b64encode(os.urandom(24)).decode()
    [create] = snippets("from-svix.md", "sh")
    variables = {"APP": local.tenant, "ENDPOINT_URL": receiver.url, "ENDPOINT_SECRET": secret}
    subprocess.run(["sh", "-c", create], env=shell | variables, check=True)
    payload = {"type": "order.paid", "total": 42}
    local.publish(payload)
    body, headers = receiver.wait_for(1)

    assert body == json.dumps(payload).encode()
    svix.webhooks.Webhook(secret).verify(body, {name: headers[name] for name in headers if name.startswith("svix-")})


def test_a_request_made_with_sign_and_curl_verifies(receiver, shell, tmp_path):
    secret = "whsec_" + base64.b64encode(os.urandom(32)).decode()
    (tmp_path / "body.json").write_bytes(b'{\r\n  "total": 42\r\n}\n')
    [lines] = [it for it in snippets("cli.md", "sh") if it.startswith("hookloft sign")]
    sign, verify = lines.replace("whsec_…", secret).replace("localhost:3000", receiver.url).splitlines()[:2]
    subprocess.run(["sh", "-c", sign], env=shell, cwd=tmp_path, check=True)
    body, headers = receiver.wait_for(1)

    assert Webhook(secret).verify(body, headers) == {"total": 42}
    (tmp_path / "headers.txt").write_text("".join(f"{name}: {value}\n" for name, value in headers.items()))
    assert b"is valid" in subprocess.check_output(["sh", "-c", verify], env=shell, cwd=tmp_path)


def on_a_terminal(shell, *words):
    """All that `hookloft` writes to one."""
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 100))
    shown = b""
    with subprocess.Popen(["hookloft", *words], env=shell, stdout=terminal, stderr=terminal), open(screen, "rb") as it:
        os.close(terminal)
        # Linux ends a terminal with an error.
        with suppress(OSError):
            while more := it.read1():
                shown += more
    return shown.decode()


def test_publish_and_replay_show_progress_on_a_terminal(local, receiver, shell, tmp_path):
    local.webhook(url=receiver.url)
    (tmp_path / "events.jsonl").write_text('{"type": "order.paid", "data": 1}\n' * 3)
    shown = on_a_terminal(shell, "publish", tmp_path / "events.jsonl")
    assert re.search(r"100%  3 sent.*Sent 3 events", shown, re.S), shown

    until(lambda: len(local.call("GET", "/api/webhooks/deliveries?status=delivered")["items"]) == 3)
    shown = on_a_terminal(shell, "replay", "--mode", "all")
    assert re.search(r"100%  3 of 3.*Replayed 3 deliveries", shown, re.S), shown


def test_a_refused_argument_does_not_reach_a_terminal_as_escape_codes(shell):
    shown = on_a_terminal(shell, "webhooks", "get", "wh_\x1b[2J\x9b2J")
    assert "not the ID of a webhook" in shown and not {"\x1b", "\x9b"} & set(shown), shown
