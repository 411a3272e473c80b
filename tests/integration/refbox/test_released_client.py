"""A client of release 0.1.0: every exchange is held to the OpenAPI file of that release."""
import json

import pytest

import daemon
from daemon import OPERATOR_KEY, SOURCE_ROOT

RELEASED = SOURCE_ROOT / "tests/stored/0.1.0/openapi.json"


def open_ended(node):
    """That file says that later releases may add fields."""
    if node.get("additionalProperties") is False:
        del node["additionalProperties"]
    return node


@pytest.fixture
def released(monkeypatch):
    described = json.loads(RELEASED.read_text(), object_hook=open_ended)
    monkeypatch.setattr(daemon, "OPENAPI", described)
    return described


def test_every_route_is_still_described():
    for path, methods in json.loads(RELEASED.read_text())["paths"].items():
        for method, operation in methods.items():
            assert set(operation["responses"]) <= \
                set(daemon.OPENAPI["paths"][path][method]["responses"])


def test_its_exchanges_are_unchanged(refbox, released):
    sandbox = refbox.create(timeout_sec=60)
    done = sandbox.exec("cat f; sleep 600 & exit 3", "shell", files=[{"path": "f", "content": "é"}])
    assert (done.status, done["stdout"], done["exit_code"]) == (200, "é", 3)
    assert "sleep" not in sandbox.output("cat /proc/[0-9]*/cmdline", "shell")
    sandbox.output("x = 1")
    assert "NameError" in sandbox.exec("x")["stderr"]
    denied = sandbox.exec("getent hosts evil.test", "shell")
    assert (denied.status, denied["host"]) == (403, "evil.test")
    flooded = sandbox.exec("yes", "shell")
    assert (flooded.status, flooded["resource"]) == (413, "output")

    assert [tool["name"] for tool in refbox.request("GET", "/v1/tools")["tools"]] == \
        released["components"]["schemas"]["Tool"]["enum"]
    sandbox.data("write_file", path="g.txt", content="text")
    assert sandbox.data("read_file", path="g.txt", offset=1) == \
        {"content": "ext", "size": 4, "truncated": False}
    assert sandbox.data("list_files")["entries"][1] == {"name": "g.txt", "type": "file", "size": 4}
    exported = refbox.request("POST", sandbox.path + "/export", {"path": "g.txt"})
    assert refbox.request("GET", exported["endpoints"]["fetch"]).text == "text"

    sleeping = sandbox.start_sleeping(601)
    daemon.wait_until(lambda: sandbox.status()["status"] == "busy", "the exec runs")
    assert {sandbox.exec("pass").status, sandbox.call("list_files").status,
            refbox.request("POST", sandbox.path + "/export", {"path": "f"}).status} == {409}
    refbox.request("POST", "/v1/kill", {"scope": "task", "sandbox_id": sandbox.id}, OPERATOR_KEY)
    assert (sleeping.result().status, sleeping.result()["reason"]) == (410, "killed")
    assert [event["exec"] for event in sandbox.events("exec_end")] == list(range(1, 11))
    assert sandbox.terminate()["audit_head"] == sandbox.events()[-1]["hash"]
