"""Crashes, a full disk, a broken runtime and an orderly stop."""
import hashlib
import shutil
import signal
from pathlib import Path

import pytest

from daemon import PATIENCE, RUNSC_BUILDS, Refbox, cgroups_of, configuration, runsc_path, wait_until

ONE_AT_A_TIME = configuration(pool_size=0)


def running_alone(refbox):
    """A sandbox in mid-exec, once the one that start-up tried has gone."""
    wait_until(lambda: not refbox.processes("refbox-keeper"), "the trial sandbox has gone")
    sandbox = refbox.create()
    return sandbox, sandbox.start_sleeping()


@pytest.mark.parametrize("victim", ["supervisor", "refbox-api", "refbox-egress"])
def test_a_killed_daemon_takes_its_sandboxes_and_keeps_its_log(tmp_path, runsc, victim):
    with Refbox(tmp_path, runsc, ONE_AT_A_TIME) as refbox:
        sandbox, running = running_alone(refbox)
        acknowledged = sandbox.events()
        processes = refbox.processes()
        cgroups = cgroups_of(processes)

        (refbox.supervisor if victim == "supervisor" else refbox.processes(victim)[0]).kill()
        assert refbox.wait() == (-9 if victim == "supervisor" else 3)
        assert isinstance(running.exception(), ConnectionError)
        assert all(process.ended(PATIENCE) for process in processes)
        assert not any(folder.exists() for folder in cgroups)

        refbox.start()
        assert sandbox.exec("pass").status == 410
        events = sandbox.events()
        assert events[:len(acknowledged)] == acknowledged
        assert (events[-2]["type"], events[-1]["reason"]) == ("gap", "crash")
        assert refbox.create().output("echo again", "shell") == "again\n"
        assert refbox.verify().returncode == 0


@pytest.mark.sanitize
def test_a_killed_keeper_or_runtime_takes_only_its_sandbox(tmp_path, runsc):
    with Refbox(tmp_path, runsc, ONE_AT_A_TIME) as refbox:
        for is_victim in [lambda process: process.name == "refbox-keeper",
                          lambda process: process.argv[0] == "runsc-gofer",
                          lambda process: process.argv[0] == "runsc-sandbox"]:
            sandbox, running = running_alone(refbox)
            [keeper] = refbox.processes("refbox-keeper")
            processes = [keeper, *keeper.descendants()]
            cgroups = cgroups_of(processes)
            victim = next(filter(is_victim, processes))
            is_gofer = victim.argv[0] == "runsc-gofer"
            victim.kill()

            reply = running.result()
            assert reply["stdout"] == "asleep\n"

            # Without its gofer gVisor kills each process in turn, and the code may go first.
            if reply.status == 200 and is_gofer:
                assert reply["exit_code"] == 128 + signal.SIGKILL
            else:
                assert (reply.status, reply["reason"]) == (410, "failure")
            assert sandbox.exec("pass").status == 410
            assert all(process.ended(PATIENCE) for process in processes)
            wait_until(lambda: not any(map(Path.exists, cgroups)), "its cgroups have gone")


@pytest.mark.sanitize
def test_sigterm_lets_a_running_exec_finish(tmp_path, runsc):
    with Refbox(tmp_path, runsc, configuration(pool_size=1)) as refbox:
        idle, finishing, endless = (refbox.create() for _ in range(3))
        never = endless.start_sleeping()
        soon = finishing.start_sleeping(1)
        refbox.process.terminate()
        assert idle.await_event("end")["reason"] == "shutdown"
        assert refbox.try_create().status == refbox.request("GET", "/healthz").status == 503
        assert (soon.result().status, soon.result()["exit_code"]) == (200, 0)
        assert not never.done()

        processes = refbox.processes()
        assert refbox.stop() == 0
        assert (never.result().status, never.result()["reason"]) == (410, "shutdown")
        assert all(process.ended() for process in processes)
        assert "3 sandboxes" in refbox.verify().stdout


@pytest.mark.sanitize
def test_a_full_disk_refuses_work_and_drops_no_event(tmp_path, runsc):
    state = tmp_path / "state"
    state.mkdir()
    small_disk = ["unshare", "--mount", "sh", "-c",
                  'mount -t tmpfs -o size=24m,mode=700 disk "$0" && exec "$@"', state]

    def fill():
        with pytest.raises(OSError, match="No space"), open(filler, "ab", 0) as file:
            for _ in range(25 * 256):
                file.write(bytes(4096))

    with Refbox(tmp_path, runsc, ONE_AT_A_TIME, prefix=small_disk) as refbox:
        filler = Path(f"/proc/{refbox.pid}/root{state}/filler")
        first, second, third = (refbox.create() for _ in range(3))
        running = first.start_sleeping()
        fill()
        assert refbox.try_create().status == refbox.request("GET", "/healthz").status == 503
        assert second.exec("true", "shell").status == 503

        # The reserve pays for recording the work that was under way.
        assert first.terminate().status == 200
        assert running.result().status == 410
        assert [event["type"] for event in first.events()][-2:] == ["exec_end", "end"]

        # With that taken too, nothing is acknowledged, and no sandbox may run on.
        fill()
        assert second.terminate().status == 503
        wait_until(lambda: refbox.metric("sandboxes") == 0, "every sandbox has ended")
        filler.unlink()
        assert second.terminate().status == 200
        assert third.await_event("end")["reason"] == "failure"
        assert refbox.create().output("echo again", "shell") == "again\n"


@pytest.mark.sanitize
def test_a_runtime_that_breaks_gives_errors_until_it_is_mended(tmp_path, runsc):
    copy = tmp_path / "runsc"
    shutil.copy(runsc, copy)
    with Refbox(tmp_path, copy, ONE_AT_A_TIME) as refbox:
        copy.rename(tmp_path / "away")
        reply = refbox.try_create()
        assert reply.status == 503 and "/" not in reply["message"]
        assert refbox.request("GET", "/healthz").status == 503
        refbox.await_line("cannot start a sandbox: .*runsc is missing")

        # An upgrade needs no restart, and the log says what really ran.
        [other] = {runsc_path(build) for build in RUNSC_BUILDS} - {runsc}
        Path(shutil.copy(other, tmp_path / "new")).rename(copy)
        wait_until(lambda: refbox.request("GET", "/healthz").status == 200, "it has recovered")
        assert refbox.create().events("create")[0]["runtime_digest"] == \
            "sha256:" + hashlib.sha256(other.read_bytes()).hexdigest()
