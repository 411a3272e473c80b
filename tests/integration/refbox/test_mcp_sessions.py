"""Sessions over MCP, with the official clients: state, processes, images, cancels and exports."""
import base64
import hashlib
import json
import struct

import pytest

from daemon import (APPROVER_KEY, DATA_IMAGE, KEY_A, Refbox, configuration, import_data_image,
                    wait_until)
from mcp_kit import (GENERATIONS, call, events, live, rpc, run_shell, sdk, send, server_argv,
                     started)
from test_commands import command
from test_export import RUNSC

GIF = "R0lGODlhAQABAAAAACwAAAAAAQABAAACAkQBADs="
SLEEPERS = "grep -las '^sleep' /proc/[0-9]*/cmdline | wc -l"


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    tenant = {"export": {"patterns": [{"name": "customer", "regex": "CUST-[0-9]+"}]}}
    with Refbox(tmp_path_factory.mktemp("mcp"), RUNSC, configuration(tenant)) as daemon:
        yield daemon


def data(ask, name, **arguments):
    result, = ask(call(name, **arguments))
    assert not result["isError"], result
    return result["structuredContent"]["data"]


def error(ask, name, **arguments):
    result, = ask(call(name, **arguments))
    assert result["isError"], result
    return result["structuredContent"]["error"]


def shell(ask, code):
    return data(ask, "run_code", language="shell", code=code)["stdout"]


def value(ask, code, **arguments):
    return data(ask, "run_statement", code=code, **arguments)["results"][-1]["data"]["text/plain"]


@pytest.mark.sanitize
def test_variables_and_a_server_outlive_their_calls(served):
    with sdk(served, generation="2026") as ask:
        data(ask, "run_statement", code="x = 20")
        other = data(ask, "create_context")["operation"]
        assert (value(ask, "x + 1"), value(ask, "'x' in dir()", context=other)) == ("21", "False")

        echo = data(ask, "run_process", argv=["cat"], stdin=True, background=True)["operation"]
        data(ask, "send_input", process=echo, content="héllo\n")
        wait_until(lambda: data(ask, "read_operation", operation=echo)["stdout"] == "héllo\n",
                   "it has echoed")
        assert echo in [each["operation"] for each in data(ask, "list_operations")["operations"]]
        data(ask, "signal_operation", operation=echo, signal="TERM")
        ended = wait_until(lambda: data(ask, "read_operation", operation=echo).get("result"),
                           "it has ended")
        assert ended["data"]["exit_code"] == 143
        assert error(ask, "signal_operation", operation=999) == "not_found"

        ask(call("make_folder", path="a/b"), call("move_file", path="a", to="c"),
            call("remove_file", path="c/b"))
        assert shell(ask, "find .") == ".\n./c\n"


@pytest.mark.sanitize
@pytest.mark.parametrize("generation", GENERATIONS)
def test_output_comes_as_progress_and_a_cancel_stops_the_work(served, generation):
    def cancelled(name, **arguments):
        result, = ask((*call(name, **arguments), {"cancelAt": "begun"}))
        assert result["cancelled"]
        return result["progress"]

    with sdk(served, generation=generation) as ask:
        code = r"(sleep 600 &); printf '\033[2Jbegun\n'; sleep 600"
        for tool in "run_code", "run_process":
            assert cancelled(tool, language="shell", code=code)[-1]["message"] == r"\x1b[2Jbegun"
            assert shell(ask, SLEEPERS) == "0\n"
        cancelled("run_statement", code="import time; x = 7; print('begun'); time.sleep(600)")
        assert value(ask, "x") == "7"
        assert [event["signal"] for event in events(served, "signal")] == [9] * 3

        code = r"printf 'é\0\377'; sleep 1; seq 50000; echo no >&2; exit 3"
        plain, watched = ask(call("run_code", language="shell", code=code),
                             (*call("run_code", language="shell", code=code), {}))
        for result in plain, watched:
            del result["structuredContent"]["data"]["duration_ms"]
        assert watched["structuredContent"]["data"] == plain["structuredContent"]["data"]
        counts = [report["progress"] for report in watched["progress"]]
        assert counts and counts == sorted(set(counts))


@pytest.mark.sanitize
def test_a_cancel_that_overtakes_its_call_leaves_nothing_running(served):
    with started(served, server_argv(served)) as server:
        send(server, run_shell(0, "true"))
        server.stdout.readline()
        for background in False, True:
            send(server, rpc(1, "tools/call", name="run_process",
                             arguments={"argv": ["sleep", "600"], "background": background}),
                 {"jsonrpc": "2.0", "method": "notifications/cancelled",
                  "params": {"requestId": 1}},
                 run_shell(2, f"until [ $({SLEEPERS}) = 0 ]; do :; done"))
            answer = json.loads(server.stdout.readline())
            assert (answer["id"], answer["result"]["isError"]) == (2, False)
        assert len(events(served, "signal")) == 2


def test_a_plot_is_an_image_and_not_text(tmp_path):
    import_data_image(tmp_path)
    (tmp_path / "task.json").write_text('{"timeout_sec": 300}')
    with Refbox(tmp_path, RUNSC, configuration({"images": [DATA_IMAGE]}, pool_size=0)) as refbox, \
            sdk(refbox, "--image", DATA_IMAGE, "--task", tmp_path / "task.json") as ask:
        plotted, = ask(call("run_statement", code="import matplotlib.pyplot as p; p.plot([1, 2]);"))
        text, image = plotted["content"]
        png = base64.b64decode(image["data"])
        assert (image["type"], image["mimeType"]) == ("image", "image/png")
        assert min(struct.unpack(">II", png[16:24])) > 300
        assert len(text["text"]) < 1000 and json.loads(text["text"]) == plotted["structuredContent"]
        assert plotted["structuredContent"]["data"]["results"][0]["image"] == 1


@pytest.mark.sanitize
def test_what_code_returns_cannot_break_the_client(served):
    with sdk(served) as ask:
        data(ask, "write_file", path="a.png", content_base64=GIF)
        shown, read = ask(call("view_image", path="a.png"), call("read_file", path="a.png"))
        assert shown["content"][1] == {"type": "image", "data": GIF, "mimeType": "image/gif"}
        assert GIF not in shown["content"][0]["text"]
        assert read["structuredContent"]["data"]["content_base64"] == GIF

        shell(ask, "echo text > b.png; cp a.png c.gif; head -c 2000000 /dev/zero >> c.gif")
        assert [error(ask, "view_image", path=path) for path in ("b.png", "c.gif", "d")] == [
            "not_an_image", "too_large", "file_error"]
        for forged in GIF[:20] + "!!!!", "QUJD" * 8:
            result, = ask(call("run_statement",
                               code=f"type('A', (), {{'_repr_png_': lambda _: '{forged}'}})()"))
            assert len(result["content"]) == 1 and forged in result["content"][0]["text"]

        flood = data(ask, "run_command", argv=["head", "-c", "1000000", "/dev/zero"])
        assert flood["truncated"] and set(flood["stdout"]) == {"\0"}


@pytest.mark.sanitize
def test_an_export_is_inspected_and_saved(served, tmp_path):
    with sdk(served, "--exports", tmp_path, generation="2026") as ask:
        shell(ask, "mkdir out; seq 400000 | tee copy.txt > 'out/résumé; $(x).txt'\n"
                   "echo CUST-1 > customer.txt; echo '#!/bin/sh' > script.txt; ln -s copy.txt link")
        exported = data(ask, "export_file", path="out/résumé; $(x).txt")
        saved, = tmp_path.iterdir()
        digest = hashlib.sha256(saved.read_bytes()).hexdigest()
        assert saved.read_text().split() == [str(number + 1) for number in range(400000)]
        assert (exported["digest"], exported["saved_as"]) == (f"sha256:{digest}", str(saved))
        assert (saved.name, saved.stat().st_mode & 0o777) == (
            f"{digest[:16]}-résumé____x_.txt", 0o600)
        assert data(ask, "export_file", path="copy.txt")["saved_as"] == str(saved)

        assert [error(ask, "export_file", path=path)
                for path in ("customer.txt", "script.txt", "link", "../a", 1)] == [
            "policy_denied", "policy_denied", "file_error", "bad_request", "bad_request"]
        assert list(tmp_path.iterdir()) == [saved]

        saved.unlink()
        saved.mkdir()
        assert error(ask, "export_file", path="copy.txt") == "not_saved"


def test_no_tool_gets_round_the_gate(served, tmp_path):
    task = tmp_path / "task.json"
    task.write_text(json.dumps({"commands": ["shell"], "paths": ["out/"], "tool_calls": 14,
                                "high_impact": ["read_file"]}))
    with sdk(served, "--task", task) as ask:
        shell(ask, "mkdir out; echo a | tee private.txt > out/a.txt")
        refused = ask(call("run_statement", code="1"), call("create_context"),
                      call("run_process", argv=["python3"], background=True),
                      call("view_image", path="private.txt"),
                      call("export_file", path="private.txt"),
                      call("move_file", path="private.txt", to="out/b.txt"),
                      call("remove_file", path="private.txt"))
        assert {each["structuredContent"]["error"] for each in refused} == {"policy_denied"}
        assert error(ask, "move_file", path="out/a.txt", to="out/b.txt") == "approval_required"

        waiting, = ask(call("export_file", path="out/a.txt"))
        assert not events(served, "export")
        command(served, "approvals", "approve", waiting["structuredContent"]["proposal_id"],
                key=APPROVER_KEY)
        exported = data(ask, "export_file", path="out/a.txt")
        assert served.request("GET", exported["endpoints"]["fetch"]).bytes == b"a\n"
        assert KEY_A not in json.dumps(exported)
        assert [error(ask, "export_file", path="out/a.txt") for _ in range(4)] == [
            "approval_required"] * 3 + ["resource_limit"]
        assert len(events(served, "export")) == 1
    wait_until(lambda: not live(served), "the sandbox has gone")
