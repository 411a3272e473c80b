"""Kills at random moments, a full disk under load, a stalled trace sink and a hung runtime."""
import contextlib
import errno
import fcntl
import os
import random
import signal
import socket
import struct
import termios
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from cage import Cage
from daemon import Refbox, configuration, libc, wait_until
from ledger import Ledger

SYS_PIDFD_GETFD = 438
DAEMON = ["supervisor", "refbox-api", "refbox-egress", "refbox-inspect"]
SANDBOX = ["refbox-keeper", "/run/runsc", "runsc-gofer", "runsc-sandbox", "guest"]
VICTIMS = [*DAEMON, *SANDBOX, "start-up"]


@contextlib.contextmanager
def caged(folder, runsc, prefix=(), **settings):
    """A daemon that must leave no process or cgroup, and a log that verifies."""
    with Cage() as cage:
        with Refbox(folder, runsc, configuration(**settings), [*cage.prefix, *prefix]) as refbox:
            refbox.cage = cage
            yield refbox
            verified = refbox.verify("--state", f"/proc/{refbox.pid}/root{refbox.state}")
            assert verified.returncode == 0, verified
        assert not cage.pids() and not cage.cgroups()


def find(refbox, kind):
    """A "guest" is one of the host's processes in which gVisor runs the guest's."""
    if kind == "supervisor":
        return [refbox.supervisor]
    if kind == "guest":
        return [guest for kernel in find(refbox, "runsc-sandbox") for guest in kernel.descendants()]
    found = [process for process in refbox.processes() if kind in (process.name, process.argv[0])]
    pids = {str(process.pid) for process in found}
    return [process for process in found if process.status["PPid"] not in pids]


def kill_one(refbox, kind, chance):
    victims = find(refbox, kind)
    return victims and refbox.cage.kill(chance.choice(victims).pid)


def await_death(refbox):
    assert refbox.wait() in (-signal.SIGKILL, 3), refbox.stderr
    refbox.cage.await_empty()


def kill_at_work(refbox, ledger, victim, chance):
    with ledger.working():
        time.sleep(chance.uniform(0, 1))
        wait_until(lambda: kill_one(refbox, victim, chance), f"there is a {victim} to kill")
    if victim in DAEMON:
        await_death(refbox)
        refbox.start()


def kill_at_start_up(refbox, ledger, chance):
    """The start that is cut short has a crash to recover from."""
    with ledger.working():
        wait_until(lambda: refbox.metric("sandboxes"), "there is a sandbox")
        refbox.process.kill()
    await_death(refbox)
    refbox.launch()
    time.sleep(chance.uniform(0, 0.6))
    victim = chance.choice(DAEMON)
    wait_until(lambda: kill_one(refbox, victim, chance), f"there is a {victim} to kill")
    await_death(refbox)
    refbox.start()


@pytest.mark.parametrize("seeds", [
    pytest.param([1, 4, 7], id="3"),
    pytest.param(range(150), id="150", marks=pytest.mark.thorough)])
def test_kills_at_random_moments(tmp_path, runsc, seeds):
    with caged(tmp_path, runsc, pool_size=1) as refbox, Ledger(refbox) as ledger:
        for seed in seeds:
            chance, victim = random.Random(seed), VICTIMS[seed % len(VICTIMS)]
            print(f"seed {seed}: {victim}")
            since = len(ledger.promises)
            if victim == "start-up":
                kill_at_start_up(refbox, ledger, chance)
            else:
                kill_at_work(refbox, ledger, victim, chance)

            # The first may still meet the sandbox that was hit while it waited in the pool.
            assert ledger.live_once() or ledger.live_once(), refbox.stderr
            ledger.check(since)
            wait_until(lambda: refbox.metric("sandboxes") == 0 and len(refbox.cage.cgroups()) == 1,
                       "only the pool's sandbox is left")
        ledger.check()
        print(ledger, Counter(promise.sandbox.events("end")[0]["reason"]
                              for promise in ledger.promises))


def fill(path):
    with open(path, "ab", 0) as file, pytest.raises(OSError) as failure:
        for _ in range(1024):
            file.write(bytes(65536))
    assert failure.value.errno == errno.ENOSPC


@pytest.mark.parametrize("rounds", [1, pytest.param(20, marks=pytest.mark.thorough)])
def test_a_disk_that_fills_under_load(tmp_path, runsc, rounds):
    state = tmp_path / "state"
    state.mkdir()
    small_disk = ["unshare", "--mount", "sh", "-c",
                  'mount -t tmpfs -o size=32m,mode=700 disk "$0" && exec "$@"', state]
    with caged(tmp_path, runsc, small_disk, pool_size=1) as refbox, Ledger(refbox) as ledger:
        filler = Path(f"/proc/{refbox.pid}/root{state}/filler")
        for seed in range(rounds):
            chance = random.Random(seed)
            with ledger.working():
                time.sleep(chance.uniform(0, 1))
                fill(filler)
                wait_until(lambda: refbox.request("GET", "/healthz").status == 503, "it says so")
                until = time.monotonic() + chance.uniform(0, 0.5)
                while time.monotonic() < until:  # takes the reserve too, as it is given up
                    fill(filler)
                    time.sleep(0.005)
            filler.unlink()
            wait_until(lambda: refbox.request("GET", "/healthz").status == 200, "it has recovered")
            assert ledger.live_once(), refbox.stderr
        ledger.check()
        print(ledger)


def longest_queue(process):
    """The most bytes that wait on any of its sockets of messages."""
    longest = 0
    for entry in (process.proc / "fd").iterdir():
        if not os.readlink(entry).startswith("socket:"):
            continue
        copy = libc.syscall(SYS_PIDFD_GETFD, process.handle.fileno(), int(entry.name), 0)
        with socket.socket(fileno=copy) as end:
            if end.type == socket.SOCK_SEQPACKET:
                waiting = fcntl.ioctl(end, termios.FIONREAD, bytes(4))
                longest = max(longest, *struct.unpack("i", waiting))
    return longest


def lone_sandbox(refbox, **fields):
    """A new sandbox, and gVisor's kernel for it."""
    wait_until(lambda: not refbox.processes("refbox-keeper"), "no other sandbox is left")
    sandbox = refbox.create(**fields)
    [kernel] = find(refbox, "runsc-sandbox")
    return sandbox, kernel


def stall_the_sink(refbox, client):
    """Stops the API process under a busy guest. Returns once gVisor can send it no more."""
    sandbox, kernel = lone_sandbox(refbox, timeout_sec=300)
    [api] = find(refbox, "refbox-api")
    kernel.kill(signal.SIGSTOP)
    running = client.submit(sandbox.exec, "for i in range(1000): open(f'/tmp/{i}', 'w').write('x')")
    sandbox.await_event("exec")
    acknowledged = sandbox.events()
    api.kill(signal.SIGSTOP)
    kernel.kill(signal.SIGCONT)

    lengths = []
    wait_until(lambda: lengths.append(longest_queue(api)) or lengths[-1] > 4096 and
               lengths[-25:] == lengths[-1:] * 25, "the trace points' socket is full")
    return sandbox, api, running, acknowledged


def test_a_stalled_trace_sink_holds_the_guest_back_and_loses_nothing(tmp_path, runsc):
    with ThreadPoolExecutor(1) as client, caged(tmp_path, runsc, pool_size=0) as refbox:
        sandbox, api, running, _ = stall_the_sink(refbox, client)
        api.kill(signal.SIGCONT)
        assert running.result().status == 200
        assert [event.get("path") for event in sandbox.events("file_write", "gap")] == \
            [f"/tmp/{i}" for i in range(1000)]
        sandbox.terminate()

        # A sink that dies would set the guest free, unaudited, if the sandbox outlived it.
        sandbox, api, running, acknowledged = stall_the_sink(refbox, client)
        api.kill()
        await_death(refbox)
        assert isinstance(running.exception(), ConnectionError)
        refbox.start()
        events = sandbox.events()
        assert events[:len(acknowledged)] == acknowledged
        assert (events[-2]["type"], events[-1]["reason"]) == ("gap", "crash")


def test_a_hung_runtime_can_be_terminated_and_holds_up_no_other(tmp_path, runsc):
    with caged(tmp_path, runsc, pool_size=0) as refbox:
        sandbox, kernel = lone_sandbox(refbox)
        running = sandbox.start_sleeping()
        for process in [kernel, *find(refbox, "runsc-gofer")]:
            process.kill(signal.SIGSTOP)
        assert refbox.create().output("echo served", "shell") == "served\n"
        assert sandbox.terminate().status == 200
        assert (running.result().status, running.result()["reason"]) == (410, "terminated")
        assert kernel.ended()


@pytest.mark.thorough
def test_a_hung_runtime_is_ended_once_its_exec_is_overdue(tmp_path, runsc):
    with caged(tmp_path, runsc, pool_size=0) as refbox:
        sandbox, kernel = lone_sandbox(refbox, timeout_sec=8)
        running = sandbox.start_sleeping()
        kernel.kill(signal.SIGSTOP)
        reply = running.result()
        assert (reply.status, reply["resource"]) == (413, "time")
        assert sandbox.await_event("end")["reason"] == "resource_limit"
        assert kernel.ended()


@pytest.mark.thorough
def test_a_runtime_that_hangs_at_boot_is_given_up(tmp_path, runsc):
    hang = tmp_path / "hang"
    wrapper = tmp_path / "wrapper"
    wrapper.write_text(f'#!/bin/sh\n[ ! -e {hang} ] || exec sleep 600\nexec {runsc} "$@"\n')
    wrapper.chmod(0o755)
    with caged(tmp_path, wrapper, pool_size=0) as refbox:
        hang.touch()
        assert refbox.try_create().status == 503
        refbox.await_line("cannot start a sandbox: .*did not start in time")
        hang.unlink()
        assert refbox.create().output("echo again", "shell") == "again\n"
