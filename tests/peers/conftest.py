"""Hookloft's real binaries, against other people's libraries and emulators."""

import pytest

from clients import Api, Receiver
from emulator import aws_environment, build, free_port, running

pytest_plugins = ["browser"]
KEY = "hl_only_for_these_tests_0123456789"


@pytest.fixture
def receiver():
    with Receiver() as server:
        yield server
        server.shutdown()


@pytest.fixture(scope="session")
def moto(tmp_path_factory):
    port = free_port()
    endpoint, log = f"http://127.0.0.1:{port}", tmp_path_factory.mktemp("moto") / "log"
    with running(["moto_server", "-H", "127.0.0.1", "-p", str(port)], aws_environment(endpoint), port, log):
        yield endpoint


@pytest.fixture(scope="session")
def server(tmp_path_factory, moto):
    port, folder = free_port(), tmp_path_factory.mktemp("serve")
    command = [str(build()["hookloft"]), "dev", "--listen", f"127.0.0.1:{port}", "--data-dir", str(folder / "data")]
    with running(command, aws_environment(moto) | {"HOOKLOFT_ADMIN_KEY": KEY}, port, folder / "log"):
        yield Api(port, KEY, log=folder / "log")


@pytest.fixture
def local(server, request):
    """`hookloft dev`, in a tenant of this test's own."""
    return server.of("".join(filter(str.isalnum, request.node.name)))
