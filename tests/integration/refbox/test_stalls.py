"""A process of the daemon's that stops, or hangs, holds up no client for long."""
import contextlib
import os
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from daemon import PATIENCE, Refbox, configuration, libc, runsc_path, wait_until

PTRACE_SEIZE, PTRACE_INTERRUPT = 0x4206, 0x4207
FILE = [{"path": "f", "content": "text\n"}]


@contextlib.contextmanager
def at_work(folder, victim):
    """A daemon, its only sandbox, and the process of that name."""
    with Refbox(folder, runsc_path("bookworm"), configuration(pool_size=0)) as refbox:
        wait_until(lambda: not refbox.processes("refbox-keeper"), "the trial sandbox has gone")
        sandbox = refbox.create()
        sandbox.output("echo kept >work", "shell")
        process = refbox.supervisor if victim == "supervisor" else refbox.processes(victim)[0]
        try:
            yield refbox, sandbox, process
        finally:
            with contextlib.suppress(ProcessLookupError):
                process.kill(signal.SIGCONT)


def unhealthy(refbox):
    reply = refbox.request("GET", "/healthz")
    return reply.status == 503 and reply["message"]


@pytest.mark.parametrize("victim, name", [("supervisor", "supervisor"),
                                          ("refbox-egress", "egress process"),
                                          ("refbox-inspect", "inspector")])
def test_a_stopped_process_is_noticed_and_continued(tmp_path, victim, name):
    with ThreadPoolExecutor(1) as client, at_work(tmp_path, victim) as (refbox, sandbox, process):
        process.kill(signal.SIGSTOP)
        waiting = client.submit(sandbox.output, "cat f work", "shell", files=FILE)
        assert wait_until(lambda: unhealthy(refbox), "it says so") == f"the {name} does not answer"
        assert waiting.result() == "text\nkept\n"
        wait_until(lambda: not unhealthy(refbox), "it has recovered")
        assert refbox.create().output("echo again", "shell") == "again\n"
        assert refbox.metric("stalls_total") >= 1


@pytest.mark.parametrize("victim", ["refbox-keeper", "refbox-api"])
def test_a_stopped_keeper_or_api_process_is_continued(tmp_path, victim):
    with at_work(tmp_path, victim) as (refbox, sandbox, process):
        process.kill(signal.SIGSTOP)
        assert sandbox.output("cat work", "shell") == "kept\n"
        refbox.await_line("has been silent for 7 s")
        assert sandbox.terminate().status == 200


@contextlib.contextmanager
def hung(process):
    """A tracer holds it, so SIGCONT is no help. It is let go when the tracer's thread ends."""
    with ThreadPoolExecutor(1) as tracer:
        for request in PTRACE_SEIZE, PTRACE_INTERRUPT:
            assert tracer.submit(libc.ptrace, request, process.pid, 0, 0).result() == 0
        os.waitpid(process.pid, 0)  # or Popen.poll() would take this stop for the daemon's end
        yield


@pytest.mark.thorough
def test_a_keeper_that_hangs_is_killed_with_its_sandbox(tmp_path):
    with at_work(tmp_path, "refbox-keeper") as (refbox, sandbox, keeper):
        with hung(keeper):
            assert sandbox.terminate().status == 200
        assert keeper.ended(PATIENCE)
        assert refbox.create().output("echo again", "shell") == "again\n"


@pytest.mark.thorough
@pytest.mark.parametrize("victim", ["supervisor", "refbox-egress", "refbox-inspect"])
def test_a_process_that_hangs_refuses_new_work_and_then_ends_the_daemon(tmp_path, victim):
    with at_work(tmp_path, victim) as (refbox, sandbox, process):
        with hung(process):
            wait_until(lambda: unhealthy(refbox), "it says so")
            assert refbox.try_create().status == sandbox.exec("pass").status == 503
            refbox.await_line("SIGKILL|refbox: giving up")
        assert refbox.wait() == 3
        refbox.start()
        assert sandbox.exec("pass").status == 410
