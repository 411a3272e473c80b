"""Clients that keep working through any fault, and hold the log to all that they were told."""
import contextlib
import hashlib
import http.client
import itertools
import subprocess
import sys
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from daemon import KEY_A, Sandbox

# The folder is the machine's and open to all, so only code outside a sandbox can write there.
CODE = """if True:
    import os
    open('%(mark)s', 'w').close()
    try:
        open('%(outside)s/%(mark)s', 'w').close()
    except OSError:
        print('inside')"""


class Promise:
    """What the daemon has acknowledged of one sandbox."""

    def __init__(self, sandbox):
        self.sandbox = sandbox
        self.execs = {}  # the code of each that was answered, by its mark
        self.events = []
        self.head = None

    def check(self):
        assert self.sandbox.terminate().status == 200
        events = self.sandbox.events()
        assert events[:len(self.events)] == self.events
        assert (events[0]["type"], events[-1]["type"]) == ("create", "end")
        assert self.head in (None, events[-1]["hash"])
        if events[-1]["reason"] == "crash":
            assert events[-2]["type"] == "gap"

        numbers = {event.get("arguments", event).get("code_digest"): event["exec"]
                   for event in events if event["type"] in ("exec", "tool_call")}
        ended = {event["exec"] for event in events if event["type"] == "exec_end"}
        opened = {event["path"] for event in events if event["type"] == "file_open"}
        for mark, (code, ran) in self.execs.items():
            assert numbers["sha256:" + hashlib.sha256(code.encode()).hexdigest()] in ended
            assert mark in opened or not ran, events


class Ledger:
    def __init__(self, refbox):
        self.refbox = refbox
        self.promises = []
        self.statuses = set()
        self._numbers = itertools.count()
        self._folder = tempfile.TemporaryDirectory(dir="/var/tmp")
        self.outside = Path(self._folder.name)
        self.outside.chmod(0o777)

    def __enter__(self):
        """Shows first that the code would give itself away."""
        with tempfile.TemporaryDirectory() as workspace:
            subprocess.run([sys.executable, "-c", self._code("control")], cwd=workspace, check=True)
        (self.outside / "control").unlink()
        return self

    def __exit__(self, *_):
        self._folder.cleanup()

    def _code(self, mark):
        return CODE % {"mark": mark, "outside": self.outside}

    def _heard(self, reply, *allowed):
        assert reply.status in allowed, reply
        self.statuses.add(reply.status)
        return reply.status < 300

    def _exec(self, promise, run):
        mark = f"mark-{next(self._numbers)}"
        reply = run(self._code(mark))
        data = reply.json.get("data", reply.json)
        if self._heard(reply, 200, 404, 410, 413, 503) and data["exit_code"] == 0:
            assert data["stdout"] == "inside\n"
        if "stdout" in data:
            promise.execs[mark] = self._code(mark), "inside" in data["stdout"]

    def live_once(self):
        """Returns whether every step succeeded."""
        created = self.refbox.try_create(timeout_sec=10)
        if not self._heard(created, 201, 429, 503):
            return False
        promise = Promise(Sandbox(self.refbox, KEY_A, created.json))
        self.promises.append(promise)
        sandbox = promise.sandbox
        self._exec(promise, sandbox.exec)
        self._heard(sandbox.operate("run_process", argv=["sleep", "600"], background=True),
                    202, 410, 413, 503)
        self._exec(promise, lambda code: sandbox.operate("run_statement", code=code))
        self._exec(promise, sandbox.exec)
        page = self.refbox.request("GET", promise.sandbox.path + "/audit")
        if self._heard(page, 200, 503):
            promise.events = page["events"]
        ended = promise.sandbox.terminate()
        if self._heard(ended, 200, 503):
            promise.head = ended["audit_head"]
        return promise.head and [ran for _, ran in promise.execs.values()] == [True] * 3

    def _work(self, stop):
        with contextlib.suppress(ConnectionError, http.client.HTTPException):
            while not stop.is_set():
                if not self.live_once():
                    stop.wait(0.02)

    @contextlib.contextmanager
    def working(self, clients=2):
        """Each client works until the block ends, or the daemon does."""
        stop = threading.Event()
        with ThreadPoolExecutor(clients) as threads:
            futures = [threads.submit(self._work, stop) for _ in range(clients)]
            try:
                yield
            finally:
                stop.set()
        for future in futures:
            future.result()

    def check(self, since=0):
        for promise in self.promises[since:]:
            promise.check()
        assert not list(self.outside.iterdir()), "code ran outside a sandbox"

    def __str__(self):
        return (f"{len(self.promises)} sandboxes, "
                f"{sum(len(promise.execs) for promise in self.promises)} execs and "
                f"{sum(len(promise.events) for promise in self.promises)} events acknowledged; "
                f"statuses {sorted(self.statuses)}")
