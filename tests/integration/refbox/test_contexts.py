"""Python contexts: state from turn to turn, results, and the real pandas and matplotlib."""
import base64
import struct
from concurrent.futures import ThreadPoolExecutor

import pytest

from daemon import DATA_IMAGE, Refbox, configuration, import_data_image, wait_until


def run(sandbox, code, **arguments):
    return sandbox.did("run_statement", code=code, **arguments)


def value(sandbox, code, **arguments):
    data = run(sandbox, code, **arguments)
    assert "exception" not in data, data["exception"]["traceback"]
    return data["results"][-1]["data"]["text/plain"]


@pytest.mark.sanitize
def test_state_results_and_tracebacks(sandbox):
    first = run(sandbox, "import os, sys\nx = 20\nprint('out'); print('err', file=sys.stderr)")
    assert (first["stdout"], first["stderr"], first["results"]) == ("out\n", "err\n", [])
    assert run(sandbox, "display('é'); x + 1")["results"] == [
        {"main": False, "data": {"text/plain": "'é'"}},
        {"main": True, "data": {"text/plain": "21"}}]
    assert value(sandbox, "import asyncio\nawait asyncio.sleep(0, _)") == "21"
    assert value(sandbox, "os.environ['A']", env={"A": "once"}) == "'once'"
    assert value(sandbox, "'A' in os.environ") == "False"

    failed = run(sandbox, "def f():\n    raise KeyError('why')\nx = 30; f()")
    error = failed["exception"]
    assert (failed["exit_code"], error["name"], error["value"]) == (1, "KeyError", "'why'")
    assert "raise KeyError('why')" in error["traceback"] and "context.py" not in error["traceback"]
    assert run(sandbox, "1 +")["exception"]["name"] == "SyntaxError"
    assert run(sandbox, "sys.exit(4)")["exception"]["name"] == "SystemExit"
    sandbox.output("print('an exec spares it')")
    assert value(sandbox, "x") == "30"

    other = sandbox.operate("create_context", cwd="/tmp", env={"A": "own"})["operation"]
    assert value(sandbox, "import os; 'x' in dir(), os.getcwd(), os.environ['A']",
                 context=other) == "(False, '/tmp', 'own')"
    sandbox.signal(other)
    sandbox.await_result(other)
    assert sandbox.operate("run_statement", code="1", context=other).status == 404

    died = run(sandbox, "os._exit(0)")
    assert died["context_ended"] and not first["context_ended"]
    assert run(sandbox, "x")["exception"]["name"] == "NameError"


@pytest.mark.sanitize
def test_a_statement_is_interrupted_and_only_a_stubborn_one_loses_its_context(sandbox):
    run(sandbox, "import time; x = 1")
    late = sandbox.operate("run_statement", code="time.sleep(600)", timeout_sec=1)
    assert (late.status, late["budget"]) == (413, "timeout_sec")
    assert late["data"]["exception"]["name"] == "KeyboardInterrupt"

    with sandbox.streaming("run_statement", code="print('in'); x += 1; time.sleep(600)") as lines, \
            ThreadPoolExecutor(1) as client:
        number = next(lines)["operation"]
        assert next(lines)["text"].startswith("in")
        queued = client.submit(value, sandbox, "x")
        wait_until(lambda: len(sandbox.operations()) == 3, "the next waits its turn")
        sandbox.signal(number, "INT")
        assert list(lines)[-1]["result"]["data"]["exception"]["name"] == "KeyboardInterrupt"
        assert queued.result() == "2"

    run(sandbox, "import signal; signal.signal(signal.SIGINT, signal.SIG_IGN)")
    stubborn = sandbox.operate("run_statement", code="time.sleep(600)", timeout_sec=1)
    assert (stubborn.status, stubborn["data"]["context_ended"]) == (413, True)
    assert value(sandbox, "'x' in dir()") == "False"


def test_each_statement_is_charged_with_its_own_events(sandbox):
    replies = [sandbox.operate("run_statement", code=code) for code in [
        "import socket, subprocess\n"
        "child = subprocess.Popen('read _; : >child', shell=True, stdin=-1)",
        "child.communicate(); open('own', 'w').close(); socket.gethostbyname('evil.test')"]]
    first, second = (reply["operation"] for reply in replies)
    assert (replies[1].status, replies[1]["data"]["exception"]["name"]) == (200, "gaierror")
    assert [(event["path"], event["exec"]) for event in sandbox.events("file_open")] == \
        [("child", first), ("own", second)]
    assert {event["exec"] for event in sandbox.events("net_deny")} == {second}


def test_a_table_is_analysed_and_plotted(tmp_path, runsc):
    import_data_image(tmp_path)
    with Refbox(tmp_path, runsc, configuration({"images": [DATA_IMAGE]}, pool_size=0)) as refbox, \
            refbox.create(image=DATA_IMAGE, timeout_sec=300) as sandbox:
        sandbox.upload("sales.csv", "city,sum\nZürich,3\nOslo,4\nZürich,5\n".encode())
        run(sandbox, "import pandas\nsales = pandas.read_csv('sales.csv')")
        assert value(sandbox, "len(sales)") == "3"
        [table] = run(sandbox, "totals = sales.groupby('city').sum(); totals")["results"]
        assert "<th>Zürich</th>\n      <td>8</td>" in table["data"]["text/html"]

        for code in "totals.plot.bar();", "import matplotlib.pyplot as p; p.plot([1, 2]); p.show()":
            data = run(sandbox, code)
            [plot] = data["results"]
            image = base64.b64decode(plot["data"]["image/png"])
            assert image.startswith(b"\x89PNG") and min(struct.unpack(">II", image[16:24])) > 300
            assert "non-GUI" not in data["stderr"]
        assert run(sandbox, "pass")["results"] == []
        assert [entry["name"] for entry in sandbox.did("list_folder")["entries"]] == ["sales.csv"]
