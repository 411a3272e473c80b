"""E2B's routes pass the same gate as refbox's own, and take bad input as those do."""
import contextlib
import json
import struct

import pytest

from daemon import KEY_B, OPERATOR_KEY, wait_until
from e2b_client import KEY, Client, ask, request
from samples import SECRET
from world import ALLOWED, ALLOWED6, RESOLVER, rule
from world import runsc_fixture, world_fixture  # noqa: F401

pytestmark = pytest.mark.sanitize

PATTERNS = [{"name": "customer-id", "regex": "CUST-[0-9]{8}"}]
TENANT = {"key": KEY, "allow": [rule("allowed.test"), rule("six.test")],
          "secrets": [{"name": "api", "value": SECRET, "host": "allowed.test"}],
          "export": {"patterns": PATTERNS}, "inputs": {"patterns": PATTERNS}}
STREAM = {"Content_Type": "application/connect+json"}
FORM = {"Content_Type": "multipart/form-data; boundary=edge"}
SANDBOX_ROUTES = [
    ("GET", "/health"), ("GET", "/files?path=a"), ("POST", "/files?path=a"), ("POST", "/execute"),
    ("GET", "/contexts"), ("POST", "/contexts"), ("DELETE", "/contexts/default"),
    ("POST", "/contexts/default/restart"),
    *(("POST", f"/process.Process/{name}")
      for name in "Start Connect List SendInput CloseStdin SendSignal StreamInput".split()),
    *(("POST", f"/filesystem.Filesystem/{name}")
      for name in "Stat ListDir MakeDir Move Remove".split())]


@pytest.fixture(scope="module")
def refbox(world, runsc, tmp_path_factory):
    with world.refbox(tmp_path_factory.mktemp("refbox"), runsc, **TENANT) as daemon:
        yield daemon


@pytest.fixture(scope="module")
def e2b(refbox):
    with Client(refbox, "current") as client:
        yield client


@contextlib.contextmanager
def policy(refbox, world, **tenant):
    refbox.reload(world.configuration(**TENANT, **tenant))
    try:
        yield
    finally:
        refbox.reload(world.configuration(**TENANT))


def frame(value):
    text = json.dumps(value).encode()
    return struct.pack(">BI", 0, len(text)) + text


def part(name, content):
    return (f'--edge\r\nContent-Disposition: form-data; name="file"; filename="{name}"\r\n\r\n'
            f"{content}\r\n").encode()


@pytest.mark.parametrize("options, reached", [
    ({}, ["allowed.test", "six.test"]),
    ({"network": {"allowOut": ["allowed.test"], "denyOut": ["0.0.0.0/0"]}}, ["allowed.test"]),
    ({"network": {"denyOut": ["0.0.0.0/0"]}}, []),
    ({"allowInternetAccess": False}, []),
])
def test_the_network_can_be_narrowed_and_a_refusal_is_an_ordinary_error(world, e2b, options,
                                                                        reached):
    hosts = ["allowed.test", "six.test", "forbidden.test"]
    with e2b.sandbox(**options) as sandbox, world.watch() as arrivals:
        assert e2b.shell(f"for host in {' '.join(hosts)}; do curl -fso /dev/null https://$host/ "
                         "&& echo $host; done; true").split() == reached
        assert {event["host"] for event in sandbox.events("net_deny")} == set(hosts) - set(reached)
    addresses = {"allowed.test": ALLOWED, "six.test": ALLOWED6}
    assert arrivals.addresses - {RESOLVER} == {addresses[host] for host in reached}


def test_the_network_cannot_be_widened(e2b):
    for host in "forbidden.test", "*.test", "0.0.0.0/0":
        error = e2b.error(f"Sandbox.create({{network: {{allowOut: ['{host}']}}}})")
        assert "the policy does not allow that host" in error["message"]
    with e2b.sandbox() as sandbox:
        raised = e2b.python("import urllib.request as u; u.urlopen('https://forbidden.test/')")
        assert raised["error"]["name"] == "URLError"
        assert sandbox.events("net_deny")[0]["host"] == "forbidden.test"


def test_each_route_needs_its_own_credential(e2b, refbox):
    with e2b.sandbox() as sandbox, refbox.create(KEY) as native:
        for method, target in SANDBOX_ROUTES:
            for token in native.token, KEY, "":
                assert ask(sandbox, method, target, X_Access_Token=token).status == 401, target
            assert request(refbox, method, target, E2b_Sandbox_Id=sandbox.id,
                           Authorization=f"Bearer {sandbox.token}").status == 401
            assert ask(sandbox, method, target, E2b_Sandbox_Id="sbx_0").status == 502
        assert sandbox.events("tool_call") == []

        for method, end in ("GET", ""), ("DELETE", ""), ("POST", "/connect"), ("POST", "/timeout"):
            def status(box, key):
                return request(refbox, method, f"/sandboxes/{box.id}{end}",
                               {"timeout": 1} if end else None, X_API_Key=key).status
            assert (status(sandbox, KEY_B), status(sandbox, sandbox.token)) == (404, 401)
            assert status(native, KEY) == 404  # a key must not become that one's token
        assert request(refbox, "GET", "/v2/sandboxes", X_API_Key=KEY_B).json == []
        assert sandbox.status()["status"] == native.status()["status"] == "ready"


def test_the_lists_govern_every_call(e2b, refbox, world):
    with policy(refbox, world, commands=["python"], paths=["data/"]), e2b.sandbox() as sandbox:
        e2b("box.files.write('data/a', 'kept')")
        assert e2b.python("open('b', 'w').write(open('data/a').read())")["text"] == "4"
        calls = ["commands.run('true')", "files.write('c', '')", "files.read('b')",
                 "files.read('data/../b')", "files.remove('b')", "files.rename('b', 'data/b')",
                 "files.makeDir('d')", "files.getInfo('b')", "files.write('/tmp/a', '')"]
        for call in calls:
            assert "policy_denied" in e2b.error(f"box.{call}")["message"], call
        assert [each["name"] for each in e2b("box.files.list('.', {depth: 2})")] == ["data", "a"]
        assert sum(event["decision"] == "deny" for event in sandbox.events("tool_call")) == \
            len(calls)
    with policy(refbox, world, tools=["read_file"]), e2b.sandbox():
        for call in ("runCode('1')", "createCodeContext()", "commands.run('true')",
                     "files.list('.')"):
            assert "does not allow the tool" in e2b.error(f"box.{call}")["message"], call


def test_a_call_that_is_approved_can_be_repeated_once(e2b, refbox, world):
    with policy(refbox, world, high_impact=["run_command", "run_code"]), e2b.sandbox() as sandbox:
        for call in "commands.run('echo x >>ran')", "createCodeContext()", "runCode('1')":
            message = e2b.error(f"box.{call}")["message"]
            proposal = sandbox.events("proposal")[-1]
            assert proposal["proposal_id"] in message
            assert refbox.decide(proposal).status == 200
            assert "approval_required" in e2b.error("box.commands.run('echo y >>ran')")["message"]
            e2b(f"box.{call}")
            assert "approval_required" in e2b.error(f"box.{call}")["message"]
        assert sandbox.download("ran").bytes == b"x\n"


def test_without_background_processes_a_command_has_a_calls_time(e2b, refbox, world):
    with policy(refbox, world, budgets={"background_sec": 0, "timeout_sec": 2}), e2b.sandbox():
        assert e2b.shell("echo ran") == "ran\n"
        assert "timeout_sec" in e2b.error("box.commands.run('sleep 600')")["message"]


def test_files_are_inspected_on_the_way_in_and_out(e2b):
    with e2b.sandbox() as sandbox:
        for options in "{}", "{useOctetStream: true}":
            assert "(pattern)" in \
                e2b.error(f"box.files.write('in', 'CUST-12345678', {options})")["message"]
        e2b.shell(f"echo CUST-$((12345677 + 1)) >out; echo {SECRET} >key; ln -s /etc/passwd link")
        for name, reason in ("out", "pattern"), ("key", "credential"), ("link", "link"):
            assert f"({reason})" in e2b.error(f"box.files.read('{name}')")["message"]
        for path in "/etc/passwd", "../../etc/passwd", "/home/username":
            assert "within the workspace" in e2b.error(f"box.files.read('{path}')")["message"]
        assert e2b("box.files.exists('in')") is False
        assert SECRET not in json.dumps(sandbox.events())


def test_the_kill_switch_ends_commands_and_refuses_creates(e2b, refbox):
    switch = {"scope": "tenant", "tenant": "a"}
    with e2b.sandbox():
        e2b.run("kept.sleeper = await box.commands.run('sleep 600', {background: true})")
        refbox.request("POST", "/v1/kill", switch, OPERATOR_KEY)
        try:
            assert "(killed)" in e2b.error("kept.sleeper.wait()")["message"]
            assert "kill switch" in e2b.error("Sandbox.create()")["message"]
        finally:
            refbox.request("POST", "/v1/kill/lift", switch, OPERATOR_KEY)


def test_malformed_requests_are_refused_and_write_nothing(e2b):
    with e2b.sandbox() as sandbox:
        start = frame({"process": {"cmd": "/bin/true"}})
        for body in b"", start[:-1], start + start, b"\1" + start[1:], frame([]), frame({}):
            reply = ask(sandbox, "POST", "/process.Process/Start", body, **STREAM).bytes
            assert reply[0] == 2 and json.loads(reply[5:])["error"]["code"] in (
                "invalid_argument", "unimplemented"), reply
        assert b'"exitCode":0' in \
            ask(sandbox, "POST", "/process.Process/Start", start, **STREAM).bytes

        for body in (b"", b"text", part("a", "cut short"), part("", "") + b"--edge--",
                     part("a" * 9000, "") + b"--edge--",
                     part("a", "").replace(b'"a"', b'"\xff"') + b"--edge--"):
            assert ask(sandbox, "POST", "/files", body, **FORM).status == 400, body
        assert ask(sandbox, "POST", "/files", b"no path").status == 400
        with contextlib.closing(sandbox.refbox.connect()) as connection:
            connection.request("POST", "/files", part("half", "x" * 100), {
                "E2b-Sandbox-Id": sandbox.id, "X-Access-Token": sandbox.token,
                "Content-Type": FORM["Content_Type"], "Content-Length": "1000"})
            wait_until(sandbox.operations, "it has begun")
        wait_until(lambda: not sandbox.operations(), "it is given up")
        assert e2b("box.files.list('.')") == []

        whole = part("a", "one") + part("b", "two") + b"--edge--\r\n"
        bytewise = iter([whole[at:at + 1] for at in range(len(whole))])
        assert ask(sandbox, "POST", "/files", bytewise, **FORM).status == 200
        assert e2b.shell("cat a b") == "onetwo"
