"""refbox mcp's protocol, with the official clients and with lines that no client sends."""
import json
import subprocess

import pytest

from daemon import APPROVER_KEY, KEY_A, PATIENCE, Refbox, configuration, wait_until
from mcp_kit import GENERATIONS, call, live, rpc, run_shell, sdk, send, server_argv, started
from test_commands import command
from test_export import RUNSC

META = "io.modelcontextprotocol/"


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    with Refbox(tmp_path_factory.mktemp("mcp"), RUNSC, configuration()) as daemon:
        yield daemon


@pytest.mark.sanitize
@pytest.mark.parametrize("generation", GENERATIONS)
def test_the_sdk_uses_the_six_tools_in_one_sandbox(served, generation):
    with sdk(served, generation=generation) as ask:
        version, listed = ask(["getServerVersion"], ["listTools"])
        assert (version["name"], live(served)) == ("refbox", [])
        schemas = {tool["name"]: tool["inputSchema"] for tool in listed["tools"]}
        assert len(schemas) == 18
        for tool in served.request("GET", "/v1/tools")["tools"]:
            assert schemas[tool["name"]] == tool["input_schema"]
        assert [tool["name"] for tool in listed["tools"] if "annotations" in tool] == [
            "read_file", "list_files", "list_operations", "read_operation", "view_image"]

        results = ask(call("write_file", path="a.txt", content="naïve\n"),
                      call("run_code", language="python",
                           code="print(open('a.txt').read(), '\\0')"),
                      call("run_command", argv=["cp", "a.txt", "b.txt"]),
                      call("read_file", path="b.txt"), call("list_files"),
                      call("fetch_url", url="http://denied.lab.test/"), call("read_file", pat="a"))
        for result in results:
            assert json.loads(result["content"][0]["text"]) == result["structuredContent"]
            assert result["structuredContent"]["untrusted"] is True
        assert [result["isError"] for result in results] == [False] * 5 + [True] * 2
        _, ran, _, read, _, fetched, mistyped = (each["structuredContent"] for each in results)
        assert (ran["data"]["stdout"], read["data"]["content"]) == ("naïve\n \0\n", "naïve\n")
        assert (fetched["error"], mistyped["error"]) == ("network_denied", "bad_request")
        assert ask(call("absent"), call("download_file", path="a.txt")) == [{"failed": -32602}] * 2

        sandbox, = live(served)
        evidence = served.request("GET", f"/v1/evidence/{read['evidence_id']}")
        assert evidence["sandbox_id"] == sandbox["sandbox_id"]
        assert "et_" not in json.dumps(results) and KEY_A not in json.dumps(results)
    wait_until(lambda: not live(served), "the sandbox has gone")


def test_an_approval_is_presented_once_and_a_kill_is_final(served, tmp_path):
    task = tmp_path / "task.json"
    task.write_text('\ufeff{"tools": ["run_code", "list_files"],\r\n"high_impact": ["run_code"]}')
    risky = call("run_code", language="shell", code="echo ran")
    with sdk(served, "--task", task) as ask:
        listed, first, second = ask(["listTools"], risky, risky)
        assert [tool["name"] for tool in listed["tools"]] == [
            "run_code", "list_files", "run_statement", "create_context", "run_process",
            "send_input", "list_operations", "read_operation", "signal_operation"]
        assert "same call again" in first["content"][1]["text"]
        proposal = first["structuredContent"]["proposal_id"]
        assert second["structuredContent"]["proposal_id"] == proposal

        command(served, "approvals", "approve", proposal, key=APPROVER_KEY)
        other, approved, again, unlisted = (each["structuredContent"] for each in ask(
            call("run_code", language="shell", code="echo other"), risky, risky,
            call("read_file", path="a")))
        assert approved["data"]["stdout"] == "ran\n"
        assert [each["error"] for each in (other, again, unlisted)] == [
            "approval_required", "approval_required", "policy_denied"]

        command(served, "kill", "task", live(served)[0]["sandbox_id"])
        for result in ask(call("list_files"), call("list_files")):
            assert (result["isError"], result["structuredContent"]["error"]) == (True, "gone")
        assert not live(served)


@pytest.mark.sanitize
def test_bad_lines_get_errors_and_the_rest_are_answered(served, tmp_path):
    lines = [json.dumps(rpc(1, "initialize", protocolVersion="2024-11-05")).encode("utf-8-sig"),
             json.dumps(rpc("two", "initialize", protocolVersion="1999")).encode(),
             b"", b"{", b"[]", b'{"jsonrpc": "2.0", "id": 3}', b'"\xff"', b"x" * (17 << 20),
             b'{"jsonrpc": "2.0", "method": "notifications/unknown"}',
             json.dumps(rpc(4, "tools/call")).encode(), json.dumps(run_shell(5, "echo a")).encode()]
    (tmp_path / "input").write_bytes(b"\r\n".join(lines))
    with open(tmp_path / "input") as requests, served.namespace.entered():
        result = subprocess.run(server_argv(served), stdin=requests, capture_output=True,
                                timeout=PATIENCE, check=True)
    old, unknown, *errors, last = map(json.loads, result.stdout.splitlines())
    assert [(each["id"], each["result"]["protocolVersion"]) for each in (old, unknown)] == [
        (1, "2024-11-05"), ("two", "2025-11-25")]
    assert [(each["id"], each["error"]["code"]) for each in errors] == [
        (None, -32700), (None, -32600), (3, -32600), (None, -32700), (None, -32600), (4, -32602)]
    assert last["result"]["structuredContent"]["data"]["stdout"] == "a\n"
    assert b"audit head sha256:" in result.stderr and not live(served)


@pytest.mark.sanitize
def test_cancellation_a_ping_and_a_signal_are_heard_during_a_call(served):
    cancel = {"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 2}}
    with started(served, server_argv(served)) as server:
        send(server, run_shell(1, "true"), run_shell(2, "touch a"), cancel, run_shell(3, "ls"))
        answers = [json.loads(server.stdout.readline()) for _ in range(2)]
        assert [(each["id"], each["result"]["structuredContent"]["data"]["stdout"])
                for each in answers] == [(1, ""), (3, "")]

        send(server, run_shell(4, "sleep 600"))
        wait_until(lambda: live(served)[0]["status"] == "busy", "the call runs")
        send(server, rpc(5, "ping"))
        assert json.loads(server.stdout.readline())["id"] == 5
        server.terminate()
        assert (server.stdout.read(), live(served)) == (b"", [])


@pytest.mark.sanitize
def test_each_request_says_which_revision_it_is_of(served):
    def meta(revision="2026-07-28", **rest):
        return {META + "protocolVersion": revision, META + "clientCapabilities": {}, **rest}

    requests = [
        rpc(1, "server/discover", _meta=meta()), rpc(2, "tools/list", _meta=meta()),
        rpc(3, "tools/list"), rpc(4, "ping"), rpc(5, "tools/list", _meta=meta("2099-01-01")),
        rpc(6, "ping", _meta=meta()), rpc(7, "server/discover"), rpc(8, "prompts/list"),
        rpc(9, "tools/call", name="list_files", _meta=meta(**{META + "clientCapabilities": 1})),
        rpc(10, "tools/call", name="read_operation", arguments={"operation": "../exec"},
            _meta=meta())]
    with started(served, server_argv(served)) as server:
        send(server, *requests)
        answers = [json.loads(server.stdout.readline()) for _ in requests]
        assert not live(served)
    found, new, old, pong, *errors, refused = (each.get("result", each.get("error"))
                                               for each in answers)
    assert found["supportedVersions"][:2] == ["2026-07-28", "2025-11-25"]
    for result in found, new, refused:
        assert result["resultType"] == "complete"
        assert result["_meta"][META + "serverInfo"]["name"] == "refbox"
    assert (new["ttlMs"], new["cacheScope"]) == (0, "private")
    assert (old, pong) == ({"tools": new["tools"]}, {})
    assert [error["code"] for error in errors] == [-32022, -32601, -32602, -32601, -32602]
    assert errors[0]["data"] == {"supported": found["supportedVersions"], "requested": "2099-01-01"}
    assert refused["isError"] and "operation" in refused["structuredContent"]["message"]


def test_a_refused_create_is_a_tools_error(served):
    with started(served, server_argv(served, "--image", "unapproved")) as server:
        send(server, run_shell(1, "true"))
        result = json.loads(server.stdout.readline())["result"]
        assert (result["isError"], result["structuredContent"]["error"]) == (True, "policy_denied")
