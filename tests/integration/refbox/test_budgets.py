"""Each budget stops code that passes it, and leaves alone code that does not."""
import contextlib
import http.client
import json

import pytest

from daemon import KEY_B, Process, Refbox, configuration, runsc_path, wait_until

BUDGETS = {"processes": 16, "workspace_mb": 4, "files": 200, "output_bytes": 4096,
           "open_files": 64}


@pytest.fixture(scope="module")
def refbox(runsc, tmp_path_factory):
    with Refbox(tmp_path_factory.mktemp("budgets"), runsc,
                configuration({"budgets": BUDGETS})) as daemon:
        yield daemon


def assert_overrun(reply, resource):
    assert (reply.status, reply.json.get("resource")) == (413, resource), reply


def test_memory(refbox):
    with refbox.create(mem_mb=64) as sandbox:
        sandbox.output("b'x' * (32 << 20)")
        assert_overrun(sandbox.exec("import mmap; m = mmap.mmap(-1, 256 << 20)\n"
                                    "for _ in range(256): m.write(b'x' * (1 << 20))"), "mem")
        peak = sandbox.events("exec_end")[-1]["peak_bytes"]
        assert 64 << 20 <= peak <= (64 + 8 + 128 + 4 + 1) << 20  # gVisor's share, and the reserve


def test_waiting_costs_next_to_no_processor_time(refbox):
    with refbox.create() as sandbox:
        sandbox.output("true", "shell")
        sandbox.output("sleep 2", "shell")
        assert sandbox.events("exec_end")[-1]["cpu_ms"] < 500


GREEDY = """
import mmap, os
with open("taken", "w+b") as file:
    file.truncate(3)
    taken, blocks = mmap.mmap(file.fileno(), 3), []
for count in range(999):
    blocks.append(mmap.mmap(-1, 1 << 20, flags=mmap.MAP_PRIVATE | mmap.MAP_POPULATE))
    taken[:] = b"%03d" % count
"""


def test_memory_is_stopped_as_soon_in_a_workspace_that_takes_long_to_count(tmp_path, runsc):
    with Refbox(tmp_path, runsc, configuration()) as refbox, \
            refbox.create(mem_mb=256, cpu_mc=2000) as sandbox:
        sandbox.output("import os\nfor name in range(3000): os.mkdir(str(name))")
        assert_overrun(sandbox.exec(GREEDY), "mem")
        assert 250 <= int(sandbox.output("cat taken", "shell")) <= 256 + 32


@pytest.mark.thorough
def test_the_reserve_of_memory_cannot_be_kept(refbox):
    """The file tools write on, though they are told of the overrun."""
    with refbox.create(KEY_B, mem_mb=64) as sandbox:
        replies = [sandbox.call("write_file", path=str(number), content="text\n" * 1390000)
                   for number in range(30)]
        assert {reply.json.get("resource") for reply in replies} == {None, "mem"}
        assert sandbox.await_event("end")["reason"] == "resource_limit"


def test_cpu(refbox):
    with refbox.create(cpu_mc=200) as sandbox:
        sandbox.output("true", "shell")
        sandbox.output("timeout 1.5 sh -c 'while :; do :; done' || true", "shell")
        spin = sandbox.events("exec_end")[-1]
        assert 0 < spin["cpu_ms"] <= 0.2 * spin["duration_ms"] + 150


def test_a_fork_bomb_is_stopped_and_the_sandbox_goes_on(sandbox):
    sandbox.output("for i in 1 2 3 4 5 6 7 8; do sleep 0.1 & done; wait", "shell")
    reply = sandbox.exec("""if True:
        import os, time
        for _ in range(8):
            try:
                os.fork()
            except OSError:
                pass
        time.sleep(600)""")
    assert_overrun(reply, "pids")
    assert sandbox.output("echo /proc/[0-9]* | wc -w", "shell").strip() in ("2", "3", "4")


def test_a_refused_fork_outranks_the_lack_of_memory_that_follows(refbox):
    with refbox.create(mem_mb=128) as sandbox:
        assert_overrun(sandbox.exec("""if True:
            import _thread, time
            try:
                for _ in range(64):
                    _thread.start_new_thread(time.sleep, (600,))
            except RuntimeError:
                b'x' * (256 << 20)"""), "pids")


def test_a_shell_fork_bomb(refbox):
    with refbox.create(mem_mb=128) as sandbox:
        assert_overrun(sandbox.exec("b() { [ $1 = 0 ] || b $(($1 - 1)) | b $(($1 - 1)); }; b 8",
                                    "shell"), "pids")
        sandbox.output("true", "shell")


def test_threads_count_as_processes(sandbox):
    reply = sandbox.exec("""if True:
        import _thread, time
        for count in range(64):
            _thread.start_new_thread(time.sleep, (600,))
            print(count)""")
    assert_overrun(reply, "pids")
    assert len(reply["stdout"].split()) == BUDGETS["processes"] - 1


@pytest.mark.parametrize("folder", ["/workspace", "/tmp", "/dev/shm"])
def test_bytes(sandbox, folder):
    sandbox.output(f"head -c 3M /dev/zero >{folder}/a", "shell")
    assert_overrun(sandbox.exec(f"head -c 3M /dev/zero >{folder}/b", "shell"), "disk")
    assert int(sandbox.output(f"cat {folder}/? | wc -c; rm {folder}/?", "shell")) <= 4 << 20


def test_sparse_files_hold_no_more(sandbox):
    reply = sandbox.exec("open('huge', 'w').truncate(32 << 20)")
    assert "File too large" in reply["stderr"], reply
    reply = sandbox.exec("""if True:
        import mmap, os
        for count in range(32):
            file = os.open(f'sparse{count}', os.O_RDWR | os.O_CREAT)
            os.ftruncate(file, 1 << 20)
            mmap.mmap(file, 1 << 20).write(b'x' * (1 << 20))
            print(count)""")
    assert 1 <= len(reply["stdout"].split()) <= 4, reply


def test_staged_bytes(sandbox):
    assert_overrun(sandbox.exec("true", "shell", files=[{"path": "f", "content": "x" * (5 << 20)}]),
                   "disk")


def test_files_are_counted_wherever_they_hide(sandbox):
    sandbox.output("for i in $(seq 150); do : >f$i; done", "shell")
    reply = sandbox.exec("mkdir -m 300 /tmp/d; for i in $(seq 100); do : >/tmp/d/$i; done\n"
                         "sleep 600", "shell")
    assert_overrun(reply, "disk")
    assert (reply["budget"], reply["limit"]) == ("files", 200)

    # What is left may be used and removed, but not added to.
    assert sandbox.output("sleep 0.2; ls | wc -l", "shell") == "150\n"
    assert_overrun(sandbox.exec(": >more; sleep 600", "shell"), "disk")
    sandbox.output("rm f*", "shell")
    assert_overrun(sandbox.exec("for i in $(seq 200); do : >f$i; done", "shell"), "disk")


def test_folders_too_deep_to_count_can_be_removed(refbox):
    with refbox.create(KEY_B) as sandbox:
        for code in "mkdir -p " + "d/" * 300 + "; sleep 600", "true":
            reply = sandbox.exec(code, "shell")
            assert (reply.status, reply["budget"], reply["limit"]) == (413, "folder_depth", 256)
        sandbox.output("sleep 0.2; rm -r d", "shell")


def test_open_files(sandbox):
    reply = sandbox.exec("import os\nfor _ in range(256): print(os.dup(0))")
    assert reply["exit_code"] == 1 and reply["stdout"].split()[-1] == "63"


@pytest.mark.sanitize
def test_time_outranks_a_denial_and_keeps_the_output(refbox):
    with refbox.create(timeout_sec=3) as sandbox:
        reply = sandbox.exec("trap '' TERM INT; echo before; getent hosts evil.test; sleep 600",
                             "shell")
        assert_overrun(reply, "time")
        assert reply["stdout"] == "before\n" and reply["duration_ms"] >= 2990
        assert sandbox.events("net_deny")
        sandbox.output("true", "shell")


def test_an_output_flood_does_not_grow_the_daemon(refbox, sandbox):
    def peak_kib():
        return int(Process(refbox.processes("refbox-api")[0].pid).status["VmHWM"].split()[0])

    assert len(sandbox.output("head -c 4096 /dev/zero", "shell")) == 4096
    before = peak_kib()
    reply = sandbox.exec("head -c 1G /dev/zero >&2 & head -c 1G /dev/zero", "shell")
    assert_overrun(reply, "output")
    assert len(reply["stdout"]) + len(reply["stderr"]) == 4096
    assert peak_kib() - before < 4096
    with refbox.create(KEY_B) as neighbour:
        assert len(neighbour.output("head -c 1M /dev/zero", "shell")) == 1 << 20


def test_unread_answers_cannot_pile_up(tmp_path):
    """Each is 24 MiB of JSON, so the third passes the 64 MiB that may wait at leisure."""
    config = configuration({"budgets": {"output_bytes": 4 << 20}}, pool_size=0)
    with Refbox(tmp_path, runsc_path("bookworm"), config) as refbox, \
            contextlib.ExitStack() as stack:
        sandbox = refbox.create()

        def leave_unread():
            connection = stack.enter_context(contextlib.closing(refbox.connect()))
            connection.request("POST", sandbox.path + "/exec", json.dumps({
                "execution_token": sandbox.token, "language": "shell",
                "code": "head -c 4M /dev/zero"}))
            return connection.sock.getsockname()[1], connection.getresponse()

        (_, first), _, (port, third) = leave_unread(), leave_unread(), leave_unread()
        wait_until(lambda: not refbox.namespace.run("ss", "-Ht", "state", "established",
                                                    "dport", f"= :{port}").stdout,
                   "the third is given up")
        assert len(json.load(first)["stdout"]) == 4 << 20
        with pytest.raises(http.client.IncompleteRead):
            third.read()


@pytest.mark.sanitize
def test_a_sandbox_expires(tmp_path, runsc):
    with Refbox(tmp_path, runsc, configuration({"budgets": {"lifetime_sec": 1}}, pool_size=0)) \
            as refbox:
        sandbox = refbox.create()
        assert sandbox.await_event("end")["reason"] == "expired"
        assert sandbox.exec("pass").status == 410
