"""A client of the API, and a receiver."""

import http.client
import json
import threading
from dataclasses import dataclass, replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from emulator import until


@dataclass
class Api:
    port: int
    key: str
    host: str = "127.0.0.1"
    tenant: str = "default"
    log: Path | None = None

    def of(self, tenant):
        return replace(self, tenant=tenant)

    def exchange(self, method, path, body=b"", headers=None):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
        connection.request(method, path, body, {"host": self.host, **(headers or {})})
        return connection.getresponse()

    def send(self, method, path, body=b"", headers=None):
        response = self.exchange(method, path, body, headers)
        return response.status, response.read()

    def call(self, method, path, body=None):
        headers = {"authorization": f"Bearer {self.key}", "hookloft-tenant": self.tenant}
        headers["content-type"] = "application/json"
        status, answer = self.send(method, path, b"" if body is None else json.dumps(body).encode(), headers)
        assert status < 300, f"{method} {path}: {status} {answer[:500]}"
        return json.loads(answer) if answer else None

    def webhook(self, **fields):
        return self.call("POST", "/api/webhooks", {"name": "Test", "subscribedEvents": ["*", "inbound.*"], **fields})

    def source(self, provider, secret, **config):
        body = {"name": "src", "provider": provider, "secret": secret, "config": config}
        return self.call("POST", "/api/webhooks/sources", body)

    def publish(self, data, event_type="order.paid"):
        return self.call("POST", "/api/events", {"type": event_type, "data": data})["id"]

    def delivery(self, event, status, seconds=60):
        """The event's delivery, once it has this status."""
        listed = f"/api/webhooks/deliveries?eventId={event}&status={status}"
        [found] = until(lambda: self.call("GET", listed)["items"], seconds)
        return self.call("GET", f"/api/webhooks/deliveries/{found['id']}")


class Receiver(ThreadingHTTPServer):
    """Answers with `statuses` in turn, and then with 200. A GET gets `page`."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/"
        self.statuses, self.requests, self.page = [], [], ""
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def wait_for(self, count, seconds=60):
        until(lambda: len(self.requests) >= count, seconds)
        return self.requests[count - 1]


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.requests.append((self.rfile.read(int(self.headers["content-length"])), dict(self.headers)))
        self.send_response(self.server.statuses.pop(0) if self.server.statuses else 200)
        self.end_headers()

    def do_GET(self):
        self.send_response(200)
        self.send_header("content-type", "text/html")
        self.end_headers()
        self.wfile.write(self.server.page.encode())

    def log_message(self, *_):
        pass
