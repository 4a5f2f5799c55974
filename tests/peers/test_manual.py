"""The manual's `api` examples, run as they are written, and its links."""

import re
import subprocess

from standardwebhooks import Webhook

from emulator import ROOT
from manual import PAGES, snippets


def test_every_api_example_works(server, receiver):
    scripts = [it for page in PAGES for it in snippets(page.name, "sh") if re.search(r"^api /", it, re.M)]
    script = "".join(sorted(scripts, key=lambda it: "api()" not in it))
    for written, here in [("127.0.0.1:8780", f"127.0.0.1:{server.port}"), ("http://localhost:3000/", receiver.url)]:
        script = script.replace(written, here)
    variables = {"PATH": "/usr/bin:/bin", "HOOKLOFT_API_KEY": server.key, "STRIPE_SECRET": "whsec_example"}
    variables["HOOKLOFT_TENANT"] = "manual"
    done = subprocess.run(["sh", "-ec", script], env=variables, capture_output=True, text=True)

    assert done.returncode == 0 and len(scripts) >= 6, done.stdout + done.stderr
    secret = re.search(r'"secret":"(.*?)"', done.stdout)[1]
    assert Webhook(secret).verify(*receiver.wait_for(1))["data"] == {"total": 42}
    assert snippets("shaping.md", "json")[0].strip() in done.stdout


def test_every_link_leads_somewhere():
    for page in [*ROOT.glob("*.md"), *PAGES]:
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), (page.name, path)
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
                assert anchor in [re.sub(r"[^\w -]", "", it).replace(" ", "-").lower() for it in headings], anchor
