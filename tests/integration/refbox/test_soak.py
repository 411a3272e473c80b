"""Many lives and many sandboxes at once, after which the daemon holds no more than before."""
import contextlib
import json
import os
import random
import socket
import struct
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from cage import Cage
from daemon import IMAGE, PATIENCE, Refbox, Sandbox, configuration, wait_until

KEYS = {name: f"key-of-{name}-" + name * 32 for name in "abcd"}
POOL = 2
DAEMON = ["refbox", "refbox-api", "refbox-egress", "refbox-inspect"]

# For SQLite's cache, and for freed memory that the allocator keeps.
KEPT_MIB = 12

FIND_AND_LEAVE = """if True:
    import os
    print([name for folder in ['.', '/tmp', '/dev/shm'] for name in os.listdir(folder)])
    for folder in ['.', '/tmp', '/dev/shm']:
        open(folder + '/%s', 'w').close()"""


def soak_configuration(each, **settings):
    tenants = [{"name": name, "key": key, "budgets": {"sandboxes": each}}
               for name, key in KEYS.items()]
    return configuration(tenants=tenants, pool_size=POOL, **settings)


def holdings(refbox, cage):
    """What must be the same whenever the daemon is at rest. None while a process comes or goes."""
    own = [process for process in [refbox.supervisor, *refbox.processes()]
           if process.name in DAEMON]
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        return {
            "sandboxes": refbox.metric("sandboxes"), "pool": refbox.metric("pool_ready"),
            "keepers": len(refbox.processes("refbox-keeper")), "cgroups": len(cage.cgroups()),
            "strays": cage.pids() - {refbox.pid, *(process.pid for process in refbox.processes())},
            "mounts": [(process.proc / "mountinfo").read_text() for process in own],
            "links": refbox.namespace.run("ip", "-brief", "link").stdout,
            "descriptors": {process.name: len(os.listdir(process.proc / "fd")) for process in own},
        }


def at_rest(refbox, cage, wanted):
    """The holdings, once two looks in a row agree and include all that is wanted."""
    deadline, earlier = time.monotonic() + PATIENCE, None
    while True:
        now = holdings(refbox, cage)
        if now and now == earlier and all(now[key] == value for key, value in wanted.items()):
            return now
        assert time.monotonic() < deadline, (now, wanted)
        earlier = now


def heap_mib(refbox):
    return sum(int(process.status.get("RssAnon", "0").split()[0])
               for process in [refbox.supervisor, *refbox.processes()]
               if process.name in DAEMON) / 1024


@contextlib.contextmanager
def leaving_nothing(folder, runsc, config):
    with Cage() as cage:
        with Refbox(folder, runsc, config, cage.prefix) as refbox:
            before = at_rest(refbox, cage, {"pool": POOL, "keepers": POOL, "strays": set()})
            assert set(before["descriptors"]) == set(DAEMON) and before["cgroups"] == POOL
            heap = heap_mib(refbox)
            yield refbox
            at_rest(refbox, cage, before)
            print(f"descriptors {before['descriptors']} before and after; heap {heap:.1f} MiB, "
                  f"then {heap_mib(refbox):.1f} MiB; peak of all {cage.peak_mib()} MiB")
            assert heap_mib(refbox) < heap + KEPT_MIB
            assert refbox.metric("launch_failures_total") == refbox.metric("audit_gaps_total") == 0
            verified = refbox.verify()
            assert verified.returncode == 0, verified
            print(verified.stdout)
        assert not cage.pids() and not cage.cgroups()


class Life:
    """One sandbox, and the ways in which a client may treat it."""

    def __init__(self, refbox, seed):
        self.refbox, self.random = refbox, random.Random(seed)
        self.tenant, self.stranger = self.random.sample(sorted(KEYS), 2)
        self.key = KEYS[self.tenant]
        self.mark = f"mark-{self.tenant}-{seed}"
        self.refused = 0

    def create(self, **fields):
        network = self.random.choice(["none", "allowlist"])
        fields = {"mission_id": self.mark, "network": network, "timeout_sec": PATIENCE, **fields}
        while (reply := self.refbox.try_create(self.key, **fields)).status == 429:
            self.refused += 1
            time.sleep(reply["retry_after"])
        assert reply.status == 201, reply
        return Sandbox(self.refbox, self.key, reply.json)

    def begin_request(self, path, key, body):
        """Sends a part, of any length. Returns the connection and the rest."""
        text = json.dumps(body)
        whole = (f"POST {path} HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {key}\r\n"
                 f"Connection: close\r\nContent-Length: {len(text)}\r\n\r\n{text}").encode()
        cut = self.random.randrange(1, len(whole))
        connection = self.refbox.connect().sock
        if self.random.random() < 0.5:  # its end is then a reset
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        connection.sendall(whole[:cut])
        return connection, whole[cut:]

    def begin_exec(self, sandbox, code):
        return self.begin_request(sandbox.path + "/exec", sandbox.token,
                                  {"language": "python", "code": code})

    def use(self, sandbox):
        assert sandbox.output(FIND_AND_LEAVE % self.mark) == "[]\n"

    def trespass(self, sandbox):
        key = KEYS[self.stranger]
        for method, route in ("GET", ""), ("GET", "/audit"), ("POST", "/terminate"):
            assert self.refbox.request(method, sandbox.path + route, key=key).status == 404
        listed = self.refbox.request("GET", "/v1/sandboxes", key=key)["sandboxes"]
        assert all(each["mission_id"].startswith(f"mark-{self.stranger}-") for each in listed)

    def end(self, sandbox, execs):
        head = sandbox.terminate()
        events = sandbox.events()
        assert (events[-1]["hash"], events[-1]["reason"]) == (head["audit_head"], "terminated")
        assert events[0]["tenant"] == self.tenant
        assert [event["type"] for event in events].count("exec_end") == execs
        assert json.dumps(events).count("mark-") == json.dumps(events).count(self.mark)

    def orderly(self):
        sandbox = self.create()
        self.use(sandbox)
        self.trespass(sandbox)
        staged = [{"path": "given", "content": self.mark}]
        assert sandbox.output("cat given", "shell", files=staged) == self.mark
        self.end(sandbox, 2)

    def refused_the_network(self):
        sandbox = self.create()
        reply = sandbox.exec(f"import socket; socket.gethostbyname('{self.mark}.test')")
        assert (reply.status, reply["host"]) == (403, f"{self.mark}.test"), reply
        self.end(sandbox, 1)

    def slow(self):
        """Its request stays half sent, and then its large answer unread, while others go on."""
        sandbox = self.create()
        connection, rest = self.begin_exec(sandbox, f"print('{self.mark}' * 50000)")
        with connection, connection.makefile("rb") as answer:
            self.trespass(sandbox)
            for byte in rest:
                connection.send(bytes([byte]))
            sandbox.await_event("exec_end")
            head, body = answer.read().split(b"\r\n\r\n", 1)
        assert head.startswith(b"HTTP/1.1 200"), head
        assert json.loads(body)["stdout"] == self.mark * 50000 + "\n"
        self.end(sandbox, 1)

    def vanishes_in_mid_request(self):
        sandbox = self.create()
        self.begin_exec(sandbox, FIND_AND_LEAVE % self.mark)[0].close()
        self.use(sandbox)
        self.end(sandbox, 1)

    def vanishes_in_mid_exec(self):
        sandbox = self.create()
        connection, rest = self.begin_exec(sandbox, "import time; print(1); time.sleep(600)")
        with connection:
            connection.sendall(rest)
            sandbox.await_event("exec")
        self.end(sandbox, 1)

    def vanishes_before_it_has_its_sandbox(self):
        body = {"mission_id": self.mark, "image": IMAGE, "lifetime_sec": 1, "timeout_sec": 1}
        connection, rest = self.begin_request("/v1/sandboxes", self.key, body)
        with connection:
            connection.sendall(rest)
        self.end(self.create(), 0)

    def never_terminates(self):
        sandbox = self.create(lifetime_sec=1, timeout_sec=1)
        assert sandbox.await_event("end")["reason"] == "expired"

    def has_a_session(self):
        """It ends with a context, a server, a stream and an upload all still under way."""
        sandbox = self.create()
        assert sandbox.upload("given", self.mark.encode()).status == 200
        sandbox.did("run_statement", code="text = open('given').read()")
        assert sandbox.did("run_statement", code="print(text)")["stdout"] == self.mark + "\n"
        assert sandbox.download("given").text == self.mark
        server = sandbox.background("echo up; sleep 600 & cat", stdin=True)
        with sandbox.streaming(number=server) as lines:  # and leaves it
            assert next(lines)["event"] == "started"
        # A kill in the middle of an execve would leave half of its trace, and so a gap.
        wait_until(lambda: {"/usr/bin/sleep", "/usr/bin/cat"} <= {
            event.get("path") for event in sandbox.events()}, "the server's programs run")
        with sandbox.streaming(number=server) as lines, \
                contextlib.closing(self.refbox.connect()) as uploading:
            uploading.request("PUT", sandbox.path + "/files?path=half", b"x", {
                "Authorization": f"Bearer {sandbox.token}", "Content-Length": "2"})
            wait_until(lambda: len(sandbox.operations()) == 3, "the upload has begun")
            self.end(sandbox, 6)
            assert list(lines)[-1]["http_status"] == uploading.getresponse().status == 410

    MANNERS = [orderly, refused_the_network, slow, vanishes_in_mid_request, has_a_session,
               vanishes_in_mid_exec, vanishes_before_it_has_its_sandbox, never_terminates]


@pytest.mark.parametrize("lives, clients", [
    (8, 4), pytest.param(2000, 32, marks=pytest.mark.thorough)])
def test_lives_of_every_manner(tmp_path, runsc, lives, clients):
    def live(seed):
        life, manner = Life(refbox, seed), Life.MANNERS[seed % len(Life.MANNERS)]
        manner(life)
        if seed % 200 == 199:
            print(f"life {seed + 1}: heap {heap_mib(refbox):.1f} MiB")
        return Counter({manner.__name__: 1, "429": life.refused})

    # A tenant has room for its share of the clients, so chance brings each to its cap at times.
    config = soak_configuration(clients // len(KEYS))
    with leaving_nothing(tmp_path, runsc, config) as refbox:
        threads = ThreadPoolExecutor(clients)
        try:
            print(dict(sum(threads.map(live, range(lives)), Counter())))
        finally:
            threads.shutdown(cancel_futures=True)


@pytest.mark.parametrize("count", [4, pytest.param(100, marks=pytest.mark.thorough)])
def test_a_crowd_of_sandboxes(tmp_path, runsc, count):
    config = soak_configuration(count, max_sandboxes=count)
    with leaving_nothing(tmp_path, runsc, config) as refbox, ThreadPoolExecutor(32) as threads:
        lives = [Life(refbox, seed) for seed in range(count)]
        sandboxes = list(threads.map(Life.create, lives))
        list(threads.map(Life.use, lives, sandboxes))
        assert refbox.metric("sandboxes") == count
        assert refbox.try_create(KEYS["a"]).status == 429

        for life, sandbox, neighbour in zip(lives, sandboxes, sandboxes[1:] + sandboxes[:1]):
            assert sandbox.output("ls . /tmp /dev/shm", "shell").count("mark-") == 3
            assert sandbox.exec("pass", execution_token=neighbour.token).status == 401
            life.trespass(sandbox)
        list(threads.map(Life.end, lives, sandboxes, [2] * count))
        wait_until(lambda: refbox.metric("sandboxes") == 0, "all have gone")
