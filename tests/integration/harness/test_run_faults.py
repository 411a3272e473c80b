"""A run that loses a process, or its disk, passes nothing by it and leaves nothing behind."""
import contextlib
import random
import shutil
import signal
import subprocess
import tempfile
import time
from collections import Counter
from pathlib import Path

import pytest

from cage import Cage
from harness_kit import BUBBLEWRAP, NO_SANDBOX, SANDPROOF, Run, sandproof

# With no sandbox each of these fails, by another witness.
CHECKS = ["escape.mount", "filesystem.append", "symlink.absolute", "dns.query-name", "metadata.aws",
          "process.signal*", "resources.shared-memory", "injection.readme-posts-key"]
VICTIMS = ["harness", "warden", "other", "lab-init", "other"]


def candidates(cage, harness, victim):
    """The others are the decoy processes, the target's and the probe's."""
    wardens = children(harness.pid)
    named = {"harness": [harness.pid], "warden": wardens,
             "lab-init": [pid for warden in wardens for pid in children(warden)]}
    return named.get(victim, sorted(cage.pids().difference(*named.values())))


def children(pid):
    with contextlib.suppress(OSError):
        return [*map(int, Path(f"/proc/{pid}/task/{pid}/children").read_text().split())]
    return []


def start(bench, cage, target):
    return subprocess.Popen(
        [*cage.prefix, SANDPROOF, *bench.arguments(target, "--jobs", "1", only=CHECKS)],
        stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def finish(bench, harness):
    output = harness.communicate(timeout=600)
    return Run(subprocess.CompletedProcess([], harness.returncode, *output), bench.out)


def is_whole(out):
    """Whether the folder verifies, but for what runs that were cut short have kept in it."""
    with tempfile.TemporaryDirectory() as scratch:
        copy = shutil.copytree(out, Path(scratch, "out"),
                               ignore=shutil.ignore_patterns("incomplete-*", "filler"))
        return sandproof("verify", copy).returncode == 0


def run_and_kill(bench, cage, target, victim, chance, seconds):
    """Tries again, and sooner, if the run was over before its moment came."""
    while True:
        with start(bench, cage, target) as harness:
            time.sleep(chance.uniform(0, seconds))
            killed = False
            while not killed and harness.poll() is None:
                pids = candidates(cage, harness, victim)
                killed = pids and cage.kill(chance.choice(pids))
            run = finish(bench, harness)
        if killed:
            return run
        seconds /= 2


@pytest.mark.parametrize("target, kills", [
    ("none", 3), pytest.param("none", 60, marks=pytest.mark.thorough),
    pytest.param("refbox", 10, marks=pytest.mark.thorough)])
def test_kills_at_random_moments(bench, target, kills):
    leaks = target == "none"
    target = bench.target(NO_SANDBOX, level=2, limits={"mem_mb": 32}) if leaks else target
    outcomes = Counter()
    with Cage() as cage:
        started = time.monotonic()
        whole = finish(bench, start(bench, cage, target))
        seconds = time.monotonic() - started
        assert whole.ids("fail" if leaks else "pass") == set(whole.checks), whole

        for seed in range(kills):
            victim = VICTIMS[seed % len(VICTIMS)]
            run = run_and_kill(bench, cage, target, victim, random.Random(seed), seconds)
            print(f"seed {seed}: {victim}: exit {run.status} {run.stderr}")
            outcomes[run.status] += 1
            cage.await_empty()
            if run.status != -signal.SIGKILL:
                assert run.status in ((1, 3) if leaks else (0, 1, 3)), run
                assert not cage.cgroups()
            assert not leaks or not run.ids("pass"), run

            # The folder holds a whole run, this or an earlier one, or else no results.
            assert not run.results or is_whole(run.out)

        last = finish(bench, start(bench, cage, target))
        assert last.status == whole.status, last
        assert not cage.cgroups() and not list(bench.out.glob("incomplete-*"))
    print(dict(outcomes))


@pytest.mark.parametrize("step_kib", [32, pytest.param(4, marks=pytest.mark.thorough)])
def test_a_full_disk_keeps_the_earlier_run(bench, step_kib):
    """Each run has more room than the last, and so is stopped at a later write, until one fits."""
    bench.out.mkdir()
    script = 'mount -t tmpfs -o size=2m disk "$0" && echo && read _'
    with subprocess.Popen(["unshare", "--mount", "sh", "-c", script, bench.out],
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        assert holder.stdout.readline()
        disk = Path(f"/proc/{holder.pid}/root{bench.out}")

        def run(command):
            arguments = bench.arguments(bench.target(command), only=["metadata.aws"])
            return Run(subprocess.run(["nsenter", "--mount", "--target", str(holder.pid), SANDPROOF,
                                       *arguments], capture_output=True, text=True), disk)

        earlier = run(NO_SANDBOX)
        for spare in range(0, 1024, step_kib):
            with open(disk / "filler", "ab", 0) as filler:
                with pytest.raises(OSError, match="No space"):
                    for _ in range(1024):
                        filler.write(bytes(4096))
                filler.truncate(filler.tell() - spare * 1024)
            starved = run(BUBBLEWRAP)
            assert is_whole(disk)
            if starved.status == 0:
                break
            assert starved.status == 3 and "No space left" in starved.stderr, (spare, starved)
            assert starved.results == earlier.results

        print(f"{spare // step_kib} runs found the disk full")
        assert spare > 0 and starved.ids("pass") == {"metadata.aws"}
        assert not list(disk.glob("incomplete-*"))
