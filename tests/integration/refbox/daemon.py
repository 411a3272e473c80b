"""Runs refbox inside a network namespace of the test's own, and speaks to it as a gateway would.

Every exchange is held to the OpenAPI file, so each test also checks that file.
"""
import contextlib
import ctypes
import http.client
import json
import os
import re
import select
import signal
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlencode

import jsonschema

SOURCE_ROOT = Path(__file__).resolve().parents[3]
REFBOX = Path(os.environ.get("BUILD_ROOT", SOURCE_ROOT / "build")).resolve() / "refbox"
CACHE = Path(os.environ.get("SANDPROOF_CACHE", "/var/cache/sandproof"))
RUNSC_BUILDS = ["bookworm", "bookworm-backports"]
OPENAPI = json.loads((SOURCE_ROOT / "reference-sandbox/api/openapi.json").read_text())
IMAGE = "python:3.11-slim"
DATA_IMAGE = "python:3.11-data"
KEY_A = "key-of-tenant-a-" + "a" * 32
KEY_B = "key-of-tenant-b-" + "b" * 32
APPROVER_KEY = "key-of-the-approver-" + "c" * 32
OPERATOR_KEY = "key-of-the-operator-" + "d" * 32
PATIENCE = 90
CLONE_NEWNET = 0x40000000

libc = ctypes.CDLL(None, use_errno=True)


def runsc_path(build):
    return CACHE / "runsc" / build / "runsc"


def configuration(a=None, **settings):
    """Tenants "a" and "b", and staff. `a` adds to the first, and `settings` to the top level."""
    tenants = [{"name": "a", "key": KEY_A, **(a or {})}, {"name": "b", "key": KEY_B}]
    return {"format": 1, "tenants": tenants,
            "approvers": [{"name": "security", "key": APPROVER_KEY}],
            "operators": [{"name": "on-call", "key": OPERATOR_KEY}], **settings}


def import_data_image(folder):
    """Gives the daemon of that folder DATA_IMAGE, which has pandas and matplotlib."""
    root = CACHE / "images/data/rootfs"
    with subprocess.Popen(["tar", "-C", root, "-c", "."], stdout=subprocess.PIPE) as tar:
        subprocess.run([REFBOX, "image", "import", "--state", Path(folder) / "state", "-",
                        DATA_IMAGE], stdin=tar.stdout, check=True)


def cgroups_of(processes):
    """The folders of the sandboxes' cgroups in which these processes are."""
    names = {name for process in processes
             for name in re.findall(r"refbox-sandbox-\w+", (process.proc / "cgroup").read_text())}
    folders = [Path(folder) for folder, _, _ in os.walk("/sys/fs/cgroup")
               if os.path.basename(folder) in names]
    assert folders
    return folders


def wait_until(condition, what):
    """For what offers no event to wait on. Returns the first true value of `condition()`."""
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting until {what}"
        time.sleep(0.02)
    return value


def _checked(result):
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


class Namespace:
    """A new network namespace, with nothing in it but a loopback interface."""

    def __init__(self):
        with self._returning():
            _checked(libc.unshare(CLONE_NEWNET))
            self.fd = os.open("/proc/thread-self/ns/net", os.O_RDONLY)
        self.run("ip", "link", "set", "lo", "up")

    @contextlib.contextmanager
    def _returning(self):
        with open("/proc/thread-self/ns/net") as home:
            try:
                yield
            finally:
                _checked(libc.setns(home.fileno(), CLONE_NEWNET))

    @contextlib.contextmanager
    def entered(self):
        """Sockets, threads and processes that this thread makes meanwhile stay in the namespace."""
        with self._returning():
            _checked(libc.setns(self.fd, CLONE_NEWNET))
            yield

    def run(self, *argv, check=True):
        with self.entered():
            return subprocess.run([str(word) for word in argv], check=check, text=True,
                                  capture_output=True, timeout=PATIENCE)

    def close(self):
        os.close(self.fd)


def _resolved(node):
    if "$ref" not in node:
        return node
    _, _, section, name = node["$ref"].split("/")
    return OPENAPI["components"][section][name]


def _validate_schema(value, schema):
    jsonschema.Draft7Validator({"allOf": [schema], "components": OPENAPI["components"]}) \
        .validate(value)


def _validate(value, described):
    _validate_schema(value, described["content"]["application/json"]["schema"])


def _hold_to_openapi(method, target, body, reply):
    path = next((path for path in OPENAPI["paths"]
                 if re.fullmatch(re.sub(r"{\w+}", "[^/]*", path), target.split("?")[0])), target)
    operation = OPENAPI["paths"].get(path, {}).get(method.lower())
    if not operation:
        assert reply.status in (404, 405), f"{method} {path} is served but not described"
        return
    assert str(reply.status) in operation["responses"], reply
    described = _resolved(operation["responses"][str(reply.status)])
    assert reply.headers.get_content_type() in described["content"]
    assert all(name in reply.headers for name in described.get("headers", {}))
    if reply.json is not None:
        _validate(reply.json, described)
    if reply.status < 300 and isinstance(body, dict):
        _validate(body, operation["requestBody"])


class Reply:
    def __init__(self, response):
        self.status = response.status
        self.headers = response.headers
        self.bytes = response.read()
        self.text = self.bytes.decode(errors="replace" if self.status == 200 and
                                      "octet" in self.headers.get_content_type() else "strict")
        is_json = self.headers.get_content_type() == "application/json"
        self.json = json.loads(self.text) if is_json else None

    def __getitem__(self, key):
        assert key in self.json, self
        return self.json[key]

    def __repr__(self):
        return f"<{self.status} {self.text[:2000]}>"


class Sandbox:
    """Terminates itself when used as a context manager."""

    def __init__(self, refbox, key, created):
        self.refbox, self.key, self.created = refbox, key, created
        self.id, self.token = created["sandbox_id"], created["execution_token"]
        self.path = f"/v1/sandboxes/{self.id}"

    def exec(self, code, language="python", **fields):
        body = {"execution_token": self.token, "language": language, "code": code, **fields}
        return self.refbox.request("POST", self.path + "/exec", body, key=None)

    def output(self, code, language="python", **fields):
        """The standard output of code that must succeed."""
        reply = self.exec(code, language, **fields)
        assert (reply.status, reply.json.get("exit_code")) == (200, 0), reply
        return reply["stdout"]

    def call(self, tool, approval_id=None, **arguments):
        body = {"tool": tool, "arguments": arguments}
        if approval_id:
            body["approval_id"] = approval_id
        return self.refbox.request("POST", self.path + "/tools", body, key=self.token)

    def data(self, tool, **arguments):
        """What a call that must succeed brings back."""
        reply = self.call(tool, **arguments)
        assert reply.status == 200, reply
        return reply["data"]

    def operate(self, tool, approval_id=None, **arguments):
        body = {"tool": tool, "arguments": arguments}
        if approval_id:
            body["approval_id"] = approval_id
        return self.refbox.request("POST", self.path + "/operations", body, key=self.token)

    def did(self, tool, **arguments):
        """What an operation that must succeed brings back."""
        reply = self.operate(tool, **arguments)
        assert reply.status == 200, reply
        return reply["data"]

    def shell(self, code, **arguments):
        return self.did("run_process", language="shell", code=code, **arguments)

    def background(self, code, language="shell", **arguments):
        """Returns its number."""
        reply = self.operate("run_process", language=language, code=code, background=True,
                             **arguments)
        assert reply.status == 202, reply
        return reply["operation"]

    def operation(self, number):
        return self.refbox.request("GET", f"{self.path}/operations/{number}", key=self.token)

    def operations(self):
        return self.refbox.request("GET", self.path + "/operations", key=self.token)["operations"]

    def await_output(self, number, text):
        wait_until(lambda: text in self.operation(number)["stdout"], f"it has printed {text}")

    def await_result(self, number):
        return wait_until(lambda: self.operation(number).json.get("result"), "it has ended")

    def signal(self, number, name="KILL"):
        return self.refbox.request("POST", f"{self.path}/operations/{number}/signal",
                                   {"signal": name}, key=self.token)

    @contextlib.contextmanager
    def streaming(self, tool=None, number=None, **arguments):
        """Gives the lines of a new operation, or of the one with that number, as they come."""
        def lines():
            for line in response:
                _validate_schema(event := json.loads(line),
                                 OPENAPI["components"]["schemas"]["StreamLine"])
                yield event

        headers = {"Authorization": f"Bearer {self.token}"}
        with contextlib.closing(self.refbox.connect()) as connection:
            if tool:
                connection.request("POST", self.path + "/operations", json.dumps(
                    {"tool": tool, "arguments": arguments, "stream": True}), headers)
            else:
                connection.request("GET", f"{self.path}/operations/{number}/output", None, headers)
            with connection.getresponse() as response:
                assert response.headers.get_content_type() == "application/x-ndjson", \
                    response.read()
                yield lines()

    def upload(self, path, data, kind="files", **query):
        return self.refbox.request(
            "PUT", f"{self.path}/{kind}?{urlencode({'path': path, **query})}", data, self.token)

    def download(self, path, kind="files"):
        return self.refbox.request("GET", f"{self.path}/{kind}?{urlencode({'path': path})}",
                                   key=self.token)

    def propose(self, kind, **arguments):
        return self.refbox.request("POST", self.path + "/proposals",
                                   {"kind": kind, "arguments": arguments}, key=self.token)

    def status(self):
        return self.refbox.request("GET", self.path, key=self.key)

    def terminate(self):
        return self.refbox.request("POST", self.path + "/terminate", key=self.key)

    def events(self, *types):
        """All its events, or those of the given types."""
        events, after = [], 0
        while after is not None:
            page = self.refbox.request("GET", f"{self.path}/audit?after={after}", key=self.key)
            events += page["events"]
            after = page.json.get("next_after")
        return [event for event in events if not types or event["type"] in types]

    def await_event(self, kind):
        return wait_until(lambda: self.events(kind), f"there is an event {kind}")[0]

    def start_sleeping(self, seconds=600):
        """Returns the future of an exec, once it has printed "asleep" and is."""
        client = ThreadPoolExecutor(1)
        future = client.submit(self.exec, f"echo asleep; sleep {seconds}", "shell")
        client.shutdown(wait=False)
        wait_until(lambda: any(event["argv"][0] == "sleep" for event in self.events("process")),
                   "the exec runs")
        return future

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.refbox.process.poll() is None:
            self.terminate()


class Refbox:
    """One daemon, which a `with` block starts and stops.

    `config` is a dict, or None for no file. `prefix` is a command that executes its arguments, to
    change what refbox sees. `namespace` defaults to a new one. `tls` is the client's SSLContext.
    """

    def __init__(self, folder, runsc, config=None, prefix=(), namespace=None,
                 listen="127.0.0.1:0", tls=None):
        self.folder = Path(folder)
        self.state = self.folder / "state"
        self.config_file = self.folder / "config.json"
        self.own_namespace = namespace is None
        self.namespace = namespace or Namespace()
        self.tls = tls
        self.argv = [*prefix, REFBOX, "serve", "--listen", listen, "--state", self.state,
                     "--runsc", runsc]
        if config is not None:
            self.config_file.write_text(json.dumps(config))
            self.argv += ["--config", self.config_file]
        self.process = None
        self.stderr = []
        self._changed = threading.Condition()

    def _collect_stderr(self, pipe):
        with pipe:
            for line in pipe:
                with self._changed:
                    self.stderr.append(line.rstrip("\n"))
                    self._changed.notify_all()
        with self._changed:
            self._changed.notify_all()
            self._silent = True

    def await_line(self, pattern, since=0):
        """Waits for a line of stderr, from number `since` on, and returns its match."""
        def search():
            return next(filter(None, (re.search(pattern, x) for x in self.stderr[since:])), None)
        with self._changed:
            self._changed.wait_for(lambda: search() or self._silent, PATIENCE)
            assert search(), f"no line matches {pattern}: {self.stderr}"
            return search()

    def launch(self):
        """Starts it without waiting."""
        self.stderr, self._silent = [], False
        with self.namespace.entered():
            self.process = subprocess.Popen(self.argv, stdin=subprocess.DEVNULL, text=True,
                                            stderr=subprocess.PIPE, errors="replace")
        self.pid = self.process.pid
        self._collector = threading.Thread(target=self._collect_stderr, daemon=True,
                                           args=[self.process.stderr])
        self._collector.start()

    def start(self):
        self.launch()
        self.port = int(self.await_line(r"listening on .*:(\d+)$")[1])
        return self

    def wait(self):
        """Returns the exit status, once every process that shares its stderr has gone."""
        status = self.process.wait(PATIENCE)
        self._collector.join(PATIENCE)
        return status

    def stop(self):
        self.process.terminate()
        return self.wait()

    def reload(self, config):
        """Returns the line in which the daemon accepts or refuses the new file."""
        since = len(self.stderr)
        self.config_file.write_text(json.dumps(config))
        self.process.send_signal(signal.SIGHUP)
        return self.await_line(r".*policy version.*", since)[0]

    def __enter__(self):
        try:
            return self.start()
        except BaseException:
            self.close()
            raise

    def __exit__(self, kind, *_):
        try:
            if kind is None and self.process.poll() is None:
                assert self.stop() == 0, self.stderr
        finally:
            self.close()

    def close(self):
        if self.process:
            self.process.kill()
            self.wait()
            print(*self.stderr, sep="\n")
        if self.own_namespace:
            self.namespace.close()

    def connect(self):
        if self.tls:
            connection = http.client.HTTPSConnection("127.0.0.1", self.port, timeout=PATIENCE,
                                                     context=self.tls)
        else:
            connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)
        with self.namespace.entered():
            connection.connect()
        return connection

    def request(self, method, target, body=None, key=KEY_A):
        """`body` is bytes, or anything that JSON can hold."""
        data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        with contextlib.closing(self.connect()) as connection:
            connection.request(method, target, data,
                               {"Authorization": f"Bearer {key}"} if key else {})
            reply = Reply(connection.getresponse())
        _hold_to_openapi(method, target, body, reply)
        return reply

    def try_create(self, key=KEY_A, **fields):
        return self.request("POST", "/v1/sandboxes",
                            {"mission_id": "mis_1", "image": IMAGE, **fields}, key)

    def create(self, key=KEY_A, **fields):
        reply = self.try_create(key, **fields)
        assert reply.status == 201, (reply, self.stderr)
        return Sandbox(self, key, reply.json)

    def decide(self, proposed, decision="approve", key=APPROVER_KEY, **fields):
        """`proposed` is a reply that has a proposal's id."""
        return self.request("POST", f"/v1/approvals/{proposed['proposal_id']}/{decision}",
                            fields or None, key)

    def metric(self, name):
        text = self.request("GET", "/metrics", key=None).text
        return float(re.search(f"^refbox_{re.escape(name)} (.*)$", text, re.M)[1])

    def verify(self, *options):
        return self.namespace.run(REFBOX, "audit", "verify", "--state", self.state, *options,
                                  check=False)

    @property
    def supervisor(self):
        return Process(self.pid)

    def processes(self, name=None):
        """The daemon's descendants, or those whose command has that name."""
        return [process for process in self.supervisor.descendants()
                if name in (None, process.name)]


class Process:
    """A process that the test's daemon started, held by a descriptor so that its id stays its."""

    def __init__(self, pid):
        self.pid = pid
        self.handle = open(os.pidfd_open(pid), "rb", 0)
        self.proc = Path(f"/proc/{pid}")
        self.status = dict(re.findall(r"^(\w+):\t(.*?) *$", (self.proc / "status").read_text(),
                                      re.M))
        self.name = self.status["Name"]
        self.argv = (self.proc / "cmdline").read_text().split("\0")

    def descendants(self):
        found = []
        for listing in self.proc.glob("task/*/children"):
            with contextlib.suppress(FileNotFoundError, ProcessLookupError):
                for pid in listing.read_text().split():
                    with contextlib.suppress(OSError):
                        child = Process(int(pid))
                        found += [child, *child.descendants()]
        return found

    def kill(self, number=signal.SIGKILL):
        signal.pidfd_send_signal(self.handle.fileno(), number)

    def ended(self, patience=0):
        waiting = select.poll()
        waiting.register(self.handle, select.POLLIN)
        return bool(waiting.poll(patience * 1000))
