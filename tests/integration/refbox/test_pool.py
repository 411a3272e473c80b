"""Warm sandboxes, caps on them, and policy reloads."""
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from daemon import KEY_B, PATIENCE, Refbox, cgroups_of, configuration, runsc_path, wait_until

pytestmark = pytest.mark.sanitize


def test_a_warm_sandbox_has_its_interpreter_waiting(refbox):
    def keepers():
        return {process.pid for process in refbox.processes("refbox-keeper")}

    wait_until(lambda: refbox.metric("pool_ready") == len(keepers()) == 2, "the pool is full")
    waiting, hits = keepers(), refbox.metric("pool_hits_total")
    with refbox.create() as sandbox:
        assert refbox.metric("pool_hits_total") == hits + 1
        sandbox.output("open('left', 'w'); open('/tmp/left', 'w')")

        # The next one starts before there is any code for it.
        started = wait_until(lambda: [event for event in sandbox.events()[-1:]
                                      if event["type"] == "process"], "an interpreter waits")
        assert int(sandbox.output("import os; print(os.getpid())")) == started[0]["pid"]
    wait_until(lambda: len(waiting - keepers()) == 1, "the used sandbox has gone")
    for _ in range(2):
        with refbox.create() as sandbox:
            assert sandbox.output("find /workspace /tmp /dev/shm -mindepth 1", "shell") == ""


def test_the_cap_holds_against_a_burst_and_spares_other_tenants(tmp_path, runsc):
    config = configuration({"budgets": {"sandboxes": 2}}, max_sandboxes=3, pool_size=0)
    with Refbox(tmp_path, runsc, config) as refbox, ThreadPoolExecutor(6) as clients:
        replies = list(clients.map(lambda _: refbox.try_create(), range(6)))
        assert sorted(reply.status for reply in replies) == [201] * 2 + [429] * 4
        refused = next(reply for reply in replies if reply.status == 429)
        assert refused.json == {"error": "capacity", "retry_after": 1}
        assert refused.headers["Retry-After"] == "1"

        other = refbox.create(KEY_B)
        assert refbox.try_create(KEY_B).status == 429
        other.terminate()
        refbox.create(KEY_B)


def test_sandboxes_run_at_once_but_each_runs_one_exec(refbox, sandbox):
    running = sandbox.start_sleeping()
    assert sandbox.exec("pass").status == 409
    with refbox.create() as other:
        assert other.output("echo served", "shell") == "served\n"
    assert not running.done()
    sandbox.terminate()
    reply = running.result()
    assert (reply.status, reply["reason"], reply["stdout"]) == (410, "terminated", "asleep\n")


def test_a_reload_takes_rights_at_once_and_sets_budgets_for_new_sandboxes(tmp_path, runsc):
    with Refbox(tmp_path, runsc, configuration(pool_size=1)) as refbox:
        old = refbox.create()
        narrow = {"commands": ["shell"], "paths": ["in/"], "budgets": {"open_files": 99}}
        assert "version 2 is in force" in refbox.reload(configuration(narrow, pool_size=1))
        assert "version 2 stays" in refbox.reload(configuration({"images": ["absent"]}))
        assert "tenants[0].typo" in refbox.reload(configuration({"typo": 1}))

        new = refbox.create()
        assert new.output("ulimit -n", "shell", files=[{"path": "in/f", "content": ""}]) == "99\n"
        assert new.exec("pass")["error"] == "policy_denied"
        assert new.exec("true", "shell", files=[{"path": "f", "content": ""}]).status == 403
        assert [event["decision"] for event in new.events("exec")] == ["allow", "deny", "deny"]
        assert old.output("ulimit -n", "shell") == "1024\n"
        assert old.exec("pass")["error"] == "policy_denied"

        first, second = old.events("create")[0], new.events("create")[0]
        assert (first["policy_version"], second["policy_version"]) == (1, 2)
        assert first["policy_digest"] != second["policy_digest"]
        assert refbox.metric("policy_version") == 2


def test_python_waits_only_while_tasks_use_it(tmp_path):
    def waiting_processes():
        """gVisor runs each process of a guest in one of the host's."""
        wait_until(lambda: refbox.metric("pool_ready") == 1, "the pool is full")
        [keeper] = refbox.processes("refbox-keeper")
        return sum(not process.argv[0] for process in keeper.descendants())

    with Refbox(tmp_path, runsc_path("bookworm"), configuration(pool_size=1)) as refbox:
        for _ in range(10):
            with refbox.create() as sandbox:
                assert sandbox.output("echo 2", "shell") == "2\n"
        without = waiting_processes()
        for _ in range(2):
            with refbox.create() as sandbox:
                assert sandbox.output("print(2)") == "2\n"
        wait_until(lambda: waiting_processes() > without, "an interpreter waits again")


def only_kernel(refbox):
    """gVisor's kernel, and a function that says whether it is stopped."""
    wait_until(lambda: len(refbox.processes("refbox-keeper")) == 1, "the sandbox is alone")
    [kernel] = [each for each in refbox.processes() if each.argv[0] == "runsc-sandbox"]
    return kernel, lambda: "State:\tT" in (kernel.proc / "status").read_text()


def test_a_sandbox_that_uses_a_processor_while_paused_is_woken(tmp_path, runsc):
    # It stands in for a helper of gVisor's, and lives for fewer than five whole pauses.
    spin = f"import time\nend = time.time() + {PATIENCE}\nwhile time.time() < end: pass"
    with Refbox(tmp_path, runsc, configuration(pool_size=0)) as refbox, refbox.create():
        kernel, is_paused = only_kernel(refbox)
        with subprocess.Popen([sys.executable, "-c", spin]) as spinner:
            try:
                for folder in cgroups_of([kernel]):
                    (folder / "cgroup.procs").write_text(str(spinner.pid))
                for _ in range(7):
                    wait_until(is_paused, "gVisor's kernel is stopped")
                    wait_until(lambda: not is_paused(), "it runs again")
                assert spinner.poll() is None
            finally:
                spinner.kill()


def test_an_idle_sandbox_is_paused_and_keeps_its_clock(tmp_path, runsc):
    with Refbox(tmp_path, runsc, configuration(pool_size=0)) as refbox, refbox.create() as sandbox:
        _, is_paused = only_kernel(refbox)
        for _ in range(2):
            wait_until(is_paused, "gVisor's kernel is stopped")
            before = time.time()
            told = float(sandbox.output("import time; time.sleep(1); print(time.time())"))
            assert before + 0.9 < told < time.time() + 0.1

        wait_until(is_paused, "gVisor's kernel is stopped")
        running = sandbox.start_sleeping()
        for _ in range(20):
            assert not is_paused()
            time.sleep(0.05)
        sandbox.terminate()
        assert running.result().status == 410
