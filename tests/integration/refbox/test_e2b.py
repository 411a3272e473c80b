"""E2B's official clients, unchanged, against refbox. What they are told is checked by another way:
refbox's own API, its audit log, or code in the sandbox."""
import base64
import hashlib
import json
import re
import struct
from datetime import datetime, timezone

import pytest

from daemon import (DATA_IMAGE, IMAGE, REFBOX, Process, Refbox, configuration, import_data_image,
                    wait_until)
from e2b_client import KEY, RELEASES, Client

pytestmark = pytest.mark.sanitize


@pytest.fixture(scope="module")
def refbox(runsc, tmp_path_factory):
    tenant = {"key": KEY, "images": [IMAGE, "scratch"], "budgets": {"lifetime_sec": 1000}}
    with Refbox(tmp_path_factory.mktemp("refbox"), runsc, configuration(tenant)) as daemon:
        yield daemon


@pytest.fixture(scope="module", params=RELEASES)
def e2b(refbox, request):
    with Client(refbox, request.param) as client:
        yield client


@pytest.fixture
def sandbox(e2b):
    with e2b.sandbox(envs={"FROM_CREATE": "é"}) as own:
        yield own


def seconds_until(stamp):
    then = datetime.fromisoformat(stamp.replace("Z", "+00:00"))
    return (then - datetime.now(timezone.utc)).total_seconds()


@pytest.mark.parametrize("release", [
    "current", pytest.param("2.45", marks=pytest.mark.thorough)])
def test_a_table_is_uploaded_analysed_over_several_turns_and_plotted(tmp_path, runsc, release):
    import_data_image(tmp_path)
    config = configuration({"key": KEY, "images": [DATA_IMAGE]}, pool_size=0)
    with Refbox(tmp_path, runsc, config) as refbox, Client(refbox, release) as e2b, e2b.sandbox():
        rows = r"city,sum\nZürich,3\nOslo,4\nZürich,5\n"
        path = e2b(f"box.files.write('sales.csv', '{rows}')")["path"]
        assert path == "/home/user/sales.csv"
        e2b.python(f"import pandas\nsales = pandas.read_csv('{path}')", timeoutMs=0)
        assert e2b.python("len(sales)")["text"] == "3"
        [table] = e2b.python("totals = sales.groupby('city').sum(); totals")["results"]
        assert "<th>Zürich</th>\n      <td>8</td>" in table["html"]
        [plot] = e2b.python("totals.plot.bar();", timeoutMs=0)["results"]
        image = base64.b64decode(plot["png"])
        assert image.startswith(b"\x89PNG") and min(struct.unpack(">II", image[16:24])) > 300


def test_a_server_is_started_queried_from_the_next_call_and_killed(e2b, sandbox):
    e2b("box.files.write('site/index.html', 'hello')")
    pid = e2b.run("""
        const server = await box.commands.run('python3 -m http.server 8000',
                                              {background: true, cwd: '/home/user/site'});
        await server.disconnect();
        return server.pid""")
    assert e2b.shell("curl -s --retry 60 --retry-connrefused --retry-delay 1 localhost:8000") == \
        "hello"
    [listed] = e2b("box.commands.list()")
    assert (listed["pid"], listed["args"][-1], listed["cwd"]) == \
        (pid, "python3 -m http.server 8000", "/home/user/site")

    assert e2b(f"box.commands.kill({pid})") is True
    assert e2b.error("box.commands.run('curl -s localhost:8000')")["exitCode"] == 7
    assert e2b("box.commands.list()") == []
    assert e2b(f"box.commands.kill({pid})") is False
    assert [event["signal"] for event in sandbox.events("signal")] == [9]


def test_a_sandbox_is_found_again_given_more_time_and_killed(e2b):
    with e2b.sandbox(timeoutMs=100000, metadata={"mission_id": "m 1", "k&y": "é=%"}) as sandbox:
        assert (sandbox.status()["image"], sandbox.status()["mission_id"]) == (IMAGE, "m 1")
        info = e2b("box.getInfo()")
        assert (info["templateId"], info["state"], info["memoryMB"], info["metadata"]["k&y"]) == \
            (IMAGE, "running", 1024, "é=%")
        assert -90 < seconds_until(info["startedAt"]) <= 0 < seconds_until(info["endAt"]) <= 101

        e2b("box.files.write('note', 'kept')")
        again = f"(await Sandbox.connect('{sandbox.id}', {{timeoutMs: %d}})).files.read('note')"
        assert e2b(again % 1000) == "kept" and 10 < sandbox.status()["expires_in_sec"] <= 100
        assert e2b(again % 9000000) == "kept" and 900 < sandbox.status()["expires_in_sec"] <= 1000
        e2b("box.setTimeout(200000)")
        assert 110 < sandbox.status()["expires_in_sec"] <= 200
        assert "policy allows at most" in e2b.error("box.setTimeout(2000000)")["message"]

        assert e2b("box.isRunning()") is True
        e2b.run("kept.sleeper = await box.commands.run('sleep 600', {background: true})")
        assert e2b("box.kill()") is True
        assert sandbox.status()["reason"] == "terminated"
        assert "was not found" in e2b.error("kept.sleeper.wait()")["message"]
        assert (e2b("box.isRunning()"), e2b("box.kill()")) == (False, False)
        for call in "box.getInfo()", "box.setTimeout(1000)", f"Sandbox.connect('{sandbox.id}')":
            assert e2b.error(call)["name"] == "SandboxNotFoundError"
        for call in "box.commands.run('true')", "box.files.read('note')", "box.runCode('1')":
            assert re.search("was not found|not running", e2b.error(call)["message"])

    with e2b.sandbox() as sandbox:
        e2b("box.setTimeout(0)")
        assert sandbox.await_event("end")["reason"] == "expired"


def test_the_list_is_filtered_and_paged(e2b, refbox):
    def pages(options):
        return e2b.run(f"""
            const list = Sandbox.list({json.dumps(options)}), pages = [];
            while (list.hasNext) pages.push((await list.nextItems()).map(each => each.sandboxId));
            return pages""")

    with e2b.sandbox(metadata={"k&y": "é =%"}) as first, \
            e2b.sandbox(template="scratch") as second, \
            refbox.create(KEY):
        assert second.status()["image"] == "scratch"
        assert pages({}) == [[second.id, first.id]]
        assert pages({"limit": 1}) == [[second.id], [first.id]]
        assert pages({"query": {"metadata": {"k&y": "é =%"}}}) == [[first.id]]
        assert pages({"query": {"metadata": {"k&y": "other"}}}) == [[]]
        assert pages({"query": {"state": ["paused"]}}) == [[]]
        if e2b.release == "current":
            assert pages({"order": "asc", "limit": 1}) == [[first.id], [second.id]]
            assert pages({"query": {"template": "scratch"}}) == [[second.id]]


def test_commands_have_variables_folders_statuses_and_deadlines(e2b, sandbox):
    assert e2b.shell("echo $FROM_CREATE $OWN $(id -u); pwd -P", envs={"OWN": "x y"}, cwd="/tmp",
                     user="user") == "é x y 1000\n/tmp\n"
    assert e2b.shell("echo made >/home/user/a; cat ~/a") == "made\n"
    failed = e2b.error("box.commands.run('echo out; echo err >&2; exit 3')")
    assert failed == {"name": "CommandExitError", "message": "exit status 3", "exitCode": 3,
                      "stdout": "out\n", "stderr": "err\n"}
    assert e2b.shell("python3 -c \"print('€' * 200000)\"") == "€" * 200000 + "\n"

    flood = e2b.error("box.commands.run('head -c 1048577 /dev/zero | tr \"\\\\0\" x')")
    assert flood["exitCode"] != 0 and "output_bytes" in flood["message"]
    assert e2b.error("box.commands.run('sleep 600', {timeoutMs: 500})")["name"] == "TimeoutError"
    wait_until(lambda: not sandbox.operations(), "the command has been stopped")
    assert sandbox.events("exec_end")[-1]["resource"] == "time"


def test_a_command_takes_input_and_is_followed_by_another_client(e2b, sandbox):
    result = e2b.run("""
        let heard, seen = new Promise(resolve => heard = resolve);
        const first = await box.commands.run('cat; echo bye', {background: true, stdin: true,
                                                               onStdout: heard});
        await box.commands.sendStdin(first.pid, 'één\\n');
        const early = await seen;
        await first.disconnect();

        const other = await Sandbox.connect(box.sandboxId);
        const second = await other.commands.connect(first.pid);
        await other.commands.sendStdin(first.pid, 'twee\\n');
        await other.commands.closeStdin(first.pid);
        return [early, (await second.wait()).stdout]""")
    assert result == ["één\n", "één\ntwee\nbye\n"]
    assert e2b.shell("cat") == ""
    assert e2b.error("box.commands.connect(99999)")["name"] == "NotFoundError"


def test_files_are_written_in_each_way_and_read_back(e2b, sandbox):
    every_byte = bytes(range(256)) * 1000
    names = ["a b/ü.txt", '/home/user/"quoted"; x', "~/empty", "./d/../bytes"]
    written = e2b.run(f"""
        const names = {json.dumps(names)};
        kept.bytes = Uint8Array.from({{length: 256000}}, (_, i) => i);
        const data = ['\\r\\n--é\\r\\n', 'two', '', kept.bytes.buffer];
        return await box.files.write(names.map((path, i) => ({{path, data: data[i]}})))""")
    assert [each["path"] for each in written] == [
        "/home/user/" + name for name in ("a b/ü.txt", '"quoted"; x', "empty", "bytes")]
    assert [sandbox.download(each["path"].removeprefix("/home/user/")).bytes for each in written] \
        == ["\r\n--é\r\n".encode(), b"two", b"", every_byte]

    e2b("box.files.write('streamed', new Blob([kept.bytes]).stream(), {useOctetStream: true})")
    e2b("box.files.write('nothing', '', {useOctetStream: true})")
    assert (sandbox.download("streamed").bytes, sandbox.download("nothing").bytes) == \
        (every_byte, b"")
    assert e2b("Promise.all(['a b/ü.txt', '/workspace/empty'].map(p => box.files.read(p)))") == \
        ["\r\n--é\r\n", ""]
    assert e2b("Buffer.from(await box.files.read('bytes', {format: 'bytes'})).equals(kept.bytes)")
    assert e2b.error("box.files.read('absent')")["name"] == "FileNotFoundError"
    assert e2b.error("box.files.read('a b')")["name"] == "InvalidArgumentError"


def test_files_are_listed_moved_and_removed(e2b, sandbox):
    assert (e2b("box.files.makeDir('d/e')"), e2b("box.files.makeDir('d/e')")) == (True, False)
    e2b.shell("printf four >d/e/f; chmod 640 d/e/f; touch -d 2020-02-03T04:05:06Z d/e/f")
    assert [(each["path"], each["type"]) for each in e2b("box.files.list('/home/user')")] == \
        [("/home/user/d", "dir")]
    assert [each["name"] for each in e2b("box.files.list('.', {depth: 2})")] == ["d", "e"]
    entry = {"name": "f", "type": "file", "path": "/home/user/d/e/f", "size": 4, "mode": 0o640,
             "permissions": "-rw-r-----", "owner": "user", "group": "user",
             "modifiedTime": "2020-02-03T04:05:06.000Z"}
    assert e2b("box.files.list('d', {depth: 9})")[1] == e2b("box.files.getInfo('d/e/f')") == entry

    assert e2b("box.files.rename('d/e/f', 'g')") == {**entry, "name": "g", "path": "/home/user/g"}
    e2b("box.files.remove('d')")
    e2b("box.files.remove('d')")
    assert sandbox.shell("find . -mindepth 1; cat g")["stdout"] == "./g\nfour"
    assert (e2b("box.files.exists('g')"), e2b("box.files.exists('d')")) == (True, False)
    for call in "list('d')", "rename('d', 'e')":
        assert e2b.error(f"box.files.{call}")["name"] == "FileNotFoundError"


@pytest.mark.parametrize("megabytes", [24, pytest.param(200, marks=pytest.mark.thorough)])
def test_large_files_do_not_grow_the_daemon(e2b, refbox, sandbox, megabytes):
    def peak_kib():
        return int(Process(refbox.processes("refbox-api")[0].pid).status["VmHWM"].split()[0])

    before = peak_kib()
    sent, received = e2b.run(f"""
        const crypto = require('node:crypto'), slow = {{requestTimeoutMs: 0}};
        const data = new Blob(
            Array({megabytes}).fill(Buffer.alloc(1000000, 'line of text\\r\\n-')));
        const digest = async stream => {{
            const hash = crypto.createHash('sha256');
            for await (const piece of stream) hash.update(piece);
            return hash.digest('hex');
        }};
        await box.files.write([{{path: 'a', data}}, {{path: 'b', data}}], slow);
        await box.files.write('a', data.stream(), {{...slow, useOctetStream: true}});
        return [await digest(data.stream()),
                await digest(await box.files.read('b', {{...slow, format: 'stream'}}))]""")
    assert sent == received != hashlib.sha256().hexdigest()
    assert [event["arguments"]["digest"] for event in sandbox.events("tool_call")
            if event["tool"] == "upload_file"] == ["sha256:" + sent] * 3
    print(f"the API process's peak rose by {peak_kib() - before} KiB")
    if b"__asan_report_load" not in REFBOX.read_bytes():  # a sanitizer keeps what is freed
        assert peak_kib() - before < 8192


def test_code_keeps_its_state_and_reports_results_and_errors(e2b, sandbox):
    first = e2b.python("import os, sys\nx = 20\nprint('a', 'é')\n"
                       "print('b', end='', file=sys.stderr)")
    assert (first["logs"], first["results"]) == ({"stdout": ["a é\n"], "stderr": ["b"]}, [])
    second = e2b.python("x + 1")
    assert (second["text"], second["count"]) == ("21", 2)
    assert e2b.python("os.environ['FROM_CREATE'] + os.environ['OWN']", envs={"OWN": "!"})["text"] \
        == "é!"
    assert e2b.python("class J:\n def _repr_json_(self): return {'a': [1]}\nJ()")["results"][0][
        "json"] == {"a": [1]}
    error = e2b.python("1 / 0")["error"]
    assert (error["name"], error["value"]) == ("ZeroDivisionError", "division by zero")
    assert "1 / 0" in error["traceback"]

    assert e2b.error("box.runCode('import time; time.sleep(600)', {timeoutMs: 500})")["name"] == \
        "TimeoutError"
    assert e2b.python("x")["text"] == "20"
    assert e2b.python("os._exit(1)")["error"]["name"] == "ContextEnded"
    assert e2b.python("x")["error"]["name"] == "NameError"


def test_contexts_are_apart_and_can_be_restarted_and_removed(e2b, sandbox):
    e2b("box.files.makeDir('d')")
    context = e2b("box.createCodeContext({cwd: '/home/user/d'})")
    assert (context["language"], context["cwd"]) == ("python", "/home/user/d")
    e2b.python("x = 1")
    e2b.python("x = 2", context=context)
    assert (e2b.python("x")["text"], e2b.python("x", context=context)["text"]) == ("1", "2")
    default, listed = e2b("box.listCodeContexts()")
    assert listed == context

    for each in default, context:
        e2b(f"box.restartCodeContext('{each['id']}')")
        assert e2b.python("x", context=each)["error"]["name"] == "NameError"
    assert e2b.python("import os; os.getcwd()", context=context)["text"] == "/workspace/d"
    e2b(f"box.removeCodeContext('{context['id']}')")
    assert [each.get("default") for each in sandbox.operations()] == [True]
    assert e2b.error(f"box.runCode('1', {{context: {json.dumps(context)}}})")["name"] == \
        "NotFoundError"


def test_what_is_not_offered_says_so_and_does_nothing(e2b, refbox, sandbox):
    calls = ["box.pause()", "box.createSnapshot()", "box.getMetrics()", "box.updateNetwork({})",
             "box.pty.create({cols: 80, rows: 24, onData() {}})",
             "box.files.watchDir('.', () => {})",
             "box.commands.run('id', {user: 'root'})", "box.files.write('a', 'a', {user: 'root'})",
             "box.files.list('.', {user: 'root'})", "box.files.write('a', 'a', {gzip: true})",
             "box.runCode('1', {language: 'js'})", "box.createCodeContext({language: 'r'})",
             "Sandbox.create({lifecycle: {onTimeout: 'pause'}})",
             "Sandbox.create({network: {denyOut: ['192.0.2.1']}})",
             "Sandbox.create({network: {allowPublicTraffic: true}})",
             "Sandbox.create({volumeMounts: {'/data': 'v'}})", "client.Volume.list()",
             "fetch(await box.downloadUrl('a')).then(async r => { throw await r.json() })"]
    if e2b.release == "current":
        calls += ["box.commands.streamInput(1).close()", "Sandbox.create({idempotencyKey: 'a'})"]
    for call in calls:
        # The older client shows only the status for a context.
        assert re.search("refbox does not offer|^501 Not Implemented$",
                         e2b.error(call)["message"]), call
    assert "is not approved" in e2b.error("Sandbox.create('ubuntu')")["message"]
    assert sandbox.events("tool_call") == []
    assert len(refbox.request("GET", "/v1/sandboxes", key=KEY)["sandboxes"]) == 1
