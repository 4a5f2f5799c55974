"""The snippets in the guides, taken from their pages and run on what Hookloft sends."""

import base64
import json
import os
import re
import subprocess
import sys

import pytest
import svix.webhooks

from emulator import ROOT, build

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


def snippets(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / "docs" / page).read_text(), re.S | re.M)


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
    subprocess.run(["cargo", "build", "--quiet", "--target-dir", "target"], cwd=folder, check=True)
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


def test_svixs_library_verifies_a_webhook_that_was_moved_as_the_guide_says(local, receiver):
    secret = "whsec_" + base64.b64encode(os.urandom(24)).decode()
    variables = {
        "PATH": f"{build()['hookloft'].parent}:{os.environ['PATH']}",
        "HOOKLOFT_URL": f"http://127.0.0.1:{local.port}",
        "HOOKLOFT_API_KEY": local.key,
        "APP": local.tenant,
        "ENDPOINT_URL": receiver.url,
        "ENDPOINT_SECRET": secret,
    }
    [create] = snippets("from-svix.md", "sh")
    subprocess.run(["sh", "-c", create], env=variables, check=True)
    payload = {"type": "order.paid", "total": 42}
    local.publish(payload)
    body, headers = receiver.wait_for(1)

    assert body == json.dumps(payload).encode()
    svix.webhooks.Webhook(secret).verify(body, {name: headers[name] for name in headers if name.startswith("svix-")})
