"""Processes that run side by side and outlive their calls, under the gate and its budgets."""
import json
from concurrent.futures import ThreadPoolExecutor

import jsonschema
import pytest

from daemon import KEY_B, OPERATOR_KEY, Refbox, configuration, wait_until

BUDGETS = {"processes": 16, "workspace_mb": 4, "files": 200, "output_bytes": 4096, "operations": 3}
# Runs its arguments as an orphan in a session of its own.
DETACH = ("python3 -Sc 'import os, sys; os.fork() and os._exit(0); os.setsid();"
          "os.execvp(sys.argv[1], sys.argv[1:])'")
SLEEPERS = "cat /proc/[0-9]*/cmdline | tr '\\0' ' ' | grep -o 'sleep 60[0-9]' | sort | xargs"


@pytest.fixture(scope="module")
def tight(runsc, tmp_path_factory):
    config = configuration({"budgets": BUDGETS})
    config["tenants"][1]["budgets"] = {"background_sec": 2, "output_bytes": 16 << 20}
    with Refbox(tmp_path_factory.mktemp("sessions"), runsc, config) as daemon:
        yield daemon


def sleepers(sandbox):
    return sandbox.output(SLEEPERS, "shell").replace("sleep ", "").split()


@pytest.mark.sanitize
def test_a_server_outlives_its_call_and_execs_until_it_is_killed(sandbox):
    sandbox.upload("page", b"served")
    server = sandbox.background("exec python3 -um http.server -b 127.0.0.1 8000", tag="web")
    sandbox.await_output(server, "Serving")
    ask = "curl -s http://localhost:8000/page"
    assert sandbox.output(ask, "shell") == sandbox.shell(ask)["stdout"] == "served"
    assert sandbox.status()["status"] == "ready"
    [listed] = sandbox.operations()
    assert (listed["operation"], listed["tag"], listed["status"]) == (server, "web", "running")
    assert "http.server" in sandbox.shell(f"cat /proc/{listed['pid']}/cmdline")["stdout"]

    assert sandbox.signal(server, "TERM").status == 200
    result = sandbox.await_result(server)
    assert result["data"]["exit_code"] == 143 and "GET /page" in result["data"]["stderr"]
    assert sandbox.shell(ask)["exit_code"] == 7 and not sandbox.operations()
    assert sandbox.signal(server).status == sandbox.signal(999).status == 404
    assert [(each["exec"], each["signal"]) for each in sandbox.events("signal")] == [(server, 15)]


@pytest.mark.sanitize
def test_calls_run_at_once_but_execs_do_not(sandbox):
    sandbox.shell("mkfifo pipe")
    with ThreadPoolExecutor(1) as client:
        reader = client.submit(sandbox.output, "cat pipe", "shell")
        wait_until(sandbox.operations, "the exec runs")
        assert sandbox.exec("pass").status == sandbox.call("list_files").status == 409
        assert sandbox.did("stat_file", path="pipe")["type"] == "other"
        sandbox.shell("echo met >pipe")
        assert reader.result() == "met\n"


def test_each_operation_takes_only_its_own_processes_with_it(sandbox):
    kept = sandbox.background(f"{DETACH} sleep 601; echo up; sleep 602")
    doomed = sandbox.background(f"{DETACH} sleep 603; echo up; sleep 604")
    for number in kept, doomed:
        sandbox.await_output(number, "up")
    left = sandbox.operate("run_process", language="shell", code=DETACH + " sleep 605")["operation"]
    sandbox.output(f"{DETACH} sleep 606; sleep 0.1", "shell")
    wait_until(lambda: sleepers(sandbox) == ["601", "602", "603", "604", "605"], "all are asleep")
    assert sandbox.operation(left)["status"] == "lingering"

    sandbox.signal(doomed)
    sandbox.signal(left)
    assert sandbox.await_result(doomed)["data"]["exit_code"] == 137
    late = sandbox.operate("run_process", language="shell", timeout_sec=1,
                           code=f"{DETACH} sleep 607; sleep 608")
    assert (late.status, late["budget"], late["limit"]) == (413, "timeout_sec", 1)
    assert sleepers(sandbox) == ["601", "602"]
    assert [each["operation"] for each in sandbox.operations()] == [kept]


@pytest.mark.sanitize
def test_output_is_streamed_and_input_is_taken(sandbox):
    code = r"printf 'a\303'; read line; printf '\251 %s' $line; cat >&2; exit 3"
    with sandbox.streaming("run_process", language="shell", code=code, stdin=True) as lines:
        number = next(lines)["operation"]
        assert next(lines) == {"event": "stdout", "text": "a"}
        sandbox.did("send_input", process=number, content="one\n")
        assert next(lines) == {"event": "stdout", "text": "é one"}
        with sandbox.streaming(number=number) as joined:
            assert [next(joined).get("text") for _ in range(2)] == [None, "aé one"]
        sandbox.did("send_input", process=number, content="x" * 300000, close=True)
        *rest, last = lines
    assert "".join(line["text"] for line in rest) == "x" * 300000
    assert (last["http_status"], last["result"]["data"]["exit_code"]) == (200, 3)
    assert sandbox.operate("send_input", process=number, content="late").status == 404
    deaf = sandbox.background("sleep 600")
    assert sandbox.operate("send_input", process=deaf, content="x").status == 400


def test_a_slow_reader_holds_back_only_its_own_process(tight):
    with tight.create(KEY_B) as sandbox, sandbox.streaming(
            "run_process", language="shell",
            code="for i in $(seq 15); do yes | head -c 1M; echo $i >count; done") as lines:
        number = next(lines)["operation"]
        sizes = []
        wait_until(lambda: sizes.append(len(sandbox.operation(number)["stdout"])) or
                   sizes[-1] > 500000 and sizes[-5:] == sizes[-1:] * 5, "it stands still")
        assert int(sandbox.shell("cat count || echo 0")["stdout"]) < 12
        *output, last = lines
        assert sum(len(line["text"]) for line in output) == 15 << 20
        assert last["http_status"] == 200


def test_variables_and_the_working_directory(refbox):
    with refbox.create(env={"A": "task", "B": "task"}, metadata={"owner": "é"}) as sandbox:
        sandbox.did("make_folder", path="d")
        sandbox.upload("show", b"#!/bin/sh\necho $A $B; pwd", mode="0755")
        assert sandbox.did("run_process", argv=["./show"], cwd="d", env={"B": "own value"})[
            "stdout"] == "task own value\n/workspace/d\n"
        assert sandbox.output("import os; print(os.environ['B'])") == "task\n"
        assert sandbox.shell("true", cwd="absent")["exit_code"] == 126
        assert sandbox.status()["metadata"] == {"owner": "é"}
        assert "own value" not in json.dumps(sandbox.events("tool_call"))
        assert sandbox.events("create")[0]["env"] == ["A", "B"]


def test_events_are_charged_to_the_operation_that_started_the_process(sandbox):
    waiting = sandbox.background(f"read _; {DETACH} sh -c ': >late; : >/etc/late' | cat; "
                                 "getent hosts late.test; exit 0", stdin=True)
    sandbox.did("send_input", process=waiting, close=True)
    result = sandbox.await_result(waiting)
    assert (result["status"], result["data"]["denied_host"]) == ("ok", "late.test")
    idle = sandbox.background("sleep 600")
    other = sandbox.operate("run_process", language="shell", code=": >late; getent hosts own.test")
    assert other.status == 200
    sandbox.output(": >late", "shell")

    assert [event["exec"] for event in sandbox.events("file_open") if event["path"] == "late"] == \
        [waiting, other["operation"], other["operation"] + 1]
    assert [event["exec"] for event in sandbox.events("file_deny")] == [waiting]
    assert {(event["host"], event.get("exec"), *event.get("execs", []))
            for event in sandbox.events("net_deny")} == \
        {("late.test", waiting), ("own.test", None, idle, other["operation"])}
    assert not sandbox.events("gap")


@pytest.mark.parametrize("code, budget", [
    ("python3 -c 'b\"x\" * (300 << 20)'; sleep 600", "mem_mb"),
    ("yes", "output_bytes"),
    ("for i in $(seq 300); do : >$i; done; sleep 600", "files"),
    pytest.param("for i in $(seq 6000); do true 2>/dev/null >/etc/$i; done; sleep 600",
                 "file_denials", marks=pytest.mark.thorough)])
def test_a_background_process_is_killed_for_an_overrun(tight, code, budget):
    with tight.create(mem_mb=128) as sandbox:
        number = sandbox.background(f"{DETACH} sleep 601; read _; {code}", stdin=True)
        sandbox.shell("true")  # another operation's end must not release a budget
        sandbox.did("send_input", process=number, close=True)
        result = sandbox.await_result(number)
        assert (result["error"], result["budget"]) == ("resource_limit", budget)
        assert not sleepers(sandbox)


def test_what_lingers_and_is_killed_for_the_count_of_files_is_logged(tight):
    with tight.create() as sandbox:
        code = "(until [ -e go ]; do sleep 0.1; done; touch $(seq 3000); sleep 601) &"
        left = sandbox.operate("run_process", language="shell", code=code)["operation"]
        sandbox.upload("go", b"")
        overrun = sandbox.await_event("overrun")
        assert (overrun["exec"], overrun["budget"]) == (left, "files")
        assert not sleepers(sandbox) and not sandbox.operations()


def test_background_processes_share_the_budgets_of_processes_space_and_operations(tight):
    with tight.create() as sandbox:
        full = sandbox.await_result(sandbox.background("head -c 5M /dev/zero >big"))
        assert "No space" in full["data"]["stderr"]
        sandbox.background("exec sleep 600")
        threads = sandbox.background("""if True:
            import _thread, time
            try:
                for count in range(64):
                    _thread.start_new_thread(time.sleep, (600,))
            except RuntimeError:
                print(count, 'threads')
            time.sleep(600)""", "python")
        sandbox.await_output(threads, "threads")
        assert int(sandbox.operation(threads)["stdout"].split()[0]) + 2 <= BUDGETS["processes"]
        wait_until(lambda: {event["budget"] for event in sandbox.events("overrun")} ==
                   {"workspace_mb", "processes"}, "both are logged")
        assert sandbox.operate("run_process", argv=["true"])["budget"] == "processes"
        sandbox.signal(threads)
        sandbox.await_result(threads)
        for _ in range(2):
            sandbox.background("exec sleep 600")
        assert sandbox.operate("stat_file")["budget"] == "operations"


def test_background_time_bounds_all_that_outlives_a_call(tight):
    with tight.create(KEY_B, timeout_sec=20) as sandbox:
        for more in {"timeout_sec": 21}, {"timeout_sec": 3, "background": True}:
            assert sandbox.operate("run_process", argv=["true"], **more)["error"] == "policy_denied"
        number = sandbox.background("sleep 601")
        left = sandbox.operate("run_process", language="shell", code="sleep 602 &")["operation"]
        assert sandbox.await_result(number)["budget"] == "background_sec"
        assert sandbox.await_event("overrun")["exec"] == left
        wait_until(lambda: not sandbox.operations(), "both have gone")
        assert not sleepers(sandbox)


@pytest.mark.sanitize
@pytest.mark.parametrize("reason", ["terminated", "killed", "expired"])
def test_a_background_process_dies_with_its_task(refbox, reason):
    sandbox = refbox.create()
    number = sandbox.background("trap '' TERM HUP; sleep 600")
    with sandbox.streaming(number=number) as lines:
        if reason == "terminated":
            sandbox.terminate()
        elif reason == "killed":
            refbox.request("POST", "/v1/kill", {"scope": "task", "sandbox_id": sandbox.id},
                           OPERATOR_KEY)
        else:
            refbox.request("POST", sandbox.path + "/lifetime", {"seconds": 1})
        last = list(lines)[-1]
    assert (last["http_status"], last["result"]["reason"]) == (410, reason)
    assert sandbox.operation(number).status == sandbox.operate("stat_file").status == 410
    assert [(event["type"], event["reason"]) for event in sandbox.events()[-2:]] == \
        [("exec_end", reason), ("end", reason)]


def test_a_life_can_be_extended_only_within_the_policy(refbox):
    with refbox.create(lifetime_sec=60) as sandbox:
        def ask(seconds, key=sandbox.key):
            return refbox.request("POST", sandbox.path + "/lifetime", {"seconds": seconds}, key)

        assert 2900 < ask(3000)["expires_in_sec"] <= 3000
        assert [ask(3601).status, ask(9, sandbox.token).status, ask(9, KEY_B).status] == \
            [403, 401, 404]


@pytest.mark.sanitize
def test_every_operation_passes_the_gate(refbox):
    examples = {"run_process": {"argv": ["true"]}, "create_context": {},
                "run_statement": {"code": "1"}, "list_folder": {}, "stat_file": {},
                "make_folder": {"path": "a"}, "move_file": {"path": "a", "to": "b"},
                "remove_file": {"path": "b"}}
    contracts = {each["name"]: each["input_schema"]
                 for each in refbox.request("GET", "/v1/operations", key=None)["operations"]}
    with refbox.create(tools=[], tool_calls=2 * len(examples) + 4) as sandbox:
        for name, example in examples.items():
            jsonschema.validate(example, contracts[name])
            assert sandbox.operate(name, **example)["error"] == "policy_denied"
            assert sandbox.operate(name, **example, extra=1)["error"] == "bad_request"
        for kind in "files", "folders":
            assert sandbox.upload("a", b"", kind).status == 403
            assert sandbox.download("a", kind).status == 403
        assert sandbox.operate("stat_file")["budget"] == "tool_calls"
        assert not sandbox.events("exec_end")
        assert {event["tool"] for event in sandbox.events("tool_call")} == \
            set(contracts) - {"send_input"}

    with refbox.create(commands=["cat"], high_impact=["run_command"]) as sandbox, \
            refbox.create() as other:
        assert sandbox.call("run_process", argv=["cat"]).status == 404
        assert sandbox.operate("download_file", path="a").status == 400
        assert "variables" in sandbox.operate("run_process", argv=["cat"], env={"A": ""})["message"]
        cat = {"argv": ["cat"], "stdin": True, "background": True}
        for name, arguments in ("run_process", cat), ("send_input", {"process": 5, "content": "x"}):
            proposed = sandbox.operate(name, **arguments)
            assert proposed["error"] == "approval_required"
            refbox.decide(proposed)
            assert sandbox.operate(name, proposed["proposal_id"], **arguments).status in (200, 202)
        sandbox.await_output(5, "x")
        for method, route in [("GET", "operations"), ("GET", "operations/5"), ("GET", "files"),
                              ("GET", "operations/5/output"), ("POST", "operations/5/signal"),
                              ("PUT", "folders")]:
            assert [refbox.request(method, f"{sandbox.path}/{route}", key=key).status
                    for key in (None, other.token, KEY_B)] == [401, 401, 404]
