"""A run of sandproof, with its time and the memory of the harness's own processes."""
import contextlib
import json
import subprocess
import time

import figures
from daemon import Process
from harness_kit import SANDPROOF


def own_processes(harness):
    """The harness and its wardens, but nothing inside a lab."""
    pids = [harness.pid]
    with contextlib.suppress(OSError):
        pids += (harness.proc / f"task/{harness.pid}/children").read_text().split()
    return pids


class MeasuredRun:
    """`peak_mb` is the most that the processes which exist at once have each held so far."""

    def __init__(self, out, *arguments, status=0):
        started, self.peak_mb = time.perf_counter(), 0
        with subprocess.Popen([SANDPROOF, "run", "--out", out, *arguments],
                              stdout=subprocess.DEVNULL) as run:
            harness = Process(run.pid)
            while not harness.ended(0.02):
                held = sum(figures.memory_mb(pid, "VmHWM") for pid in own_processes(harness))
                self.peak_mb = max(self.peak_mb, held)
        self.seconds = time.perf_counter() - started
        assert run.returncode == status, f"exit {run.returncode}: {arguments}"
        self.counts = json.loads((out / "results.json").read_text())["counts"]
