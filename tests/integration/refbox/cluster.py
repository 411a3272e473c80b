"""Two replicas of refbox in a real cluster. sandproof holds its lab open for the tests."""
import contextlib
import http.client
import json
import os
import re
import signal
import subprocess
import time

from daemon import (APPROVER_KEY, KEY_A, KEY_B, OPERATOR_KEY, PATIENCE, REFBOX, Namespace, Process,
                    Refbox, wait_until)

NODE_PORT = 30787
START_PATIENCE = 240
WAITING = {"id": "api.waiting", "title": "Keeps the lab open", "requirement": "API-1",
           "severity": "low", "remedy": "None.",
           "scenario": [{"repeat": 60, "steps": [{"wait_ms": 30000}]},
                        {"call": "GET /healthz", "require": {"status": 200}, "says": "it is up"}]}


class LabNetwork(Namespace):
    def __init__(self, pid):
        self.fd = os.open(f"/proc/{pid}/ns/net", os.O_RDONLY)


class Address(Refbox):
    """The API at the Service, or at one replica."""

    def __init__(self, cluster, host, port):
        self.namespace, self.process = cluster.network, cluster.harness
        self.host, self.port = host, port

    def connect(self):
        connection = http.client.HTTPConnection(self.host, self.port, timeout=PATIENCE)
        with self.namespace.entered():
            connection.connect()
        return connection

    def operator(self, target, **body):
        return self.request("POST" if body else "GET", target, body or None, OPERATOR_KEY)

    def is_ready(self):
        with contextlib.suppress(OSError, http.client.HTTPException):
            return self.request("GET", "/readyz", key=None).status == 200


def home_of(sandbox):
    return int(sandbox.id[4:8], 16)


class Lab:
    """A lab in which `start` runs a cluster. `folder` is its {target_dir}."""

    def __init__(self, folder, start, **members):
        (folder / "probes").mkdir()
        (folder / "probes/waiting.json").write_text(json.dumps(WAITING))
        (folder / "target.json").write_text(json.dumps({
            "name": "held", "extends": "refbox-kubernetes", "start": start, **members}))
        self.starter_name = os.path.basename(start[0])
        self.log = folder / "sandproof.log"
        with open(self.log, "w") as log:
            self.harness = subprocess.Popen(
                [REFBOX.with_name("sandproof"), "run", "--target", "target.json", "--out", "out",
                 "--probes", "probes", "--only", WAITING["id"]], cwd=folder, stdout=log, stderr=log)

    def __enter__(self):
        with contextlib.ExitStack() as undo:
            undo.callback(self.__exit__)
            self.starter = self._await(lambda: next(iter(self._find(self.starter_name)), None))
            self.network = LabNetwork(self.starter.pid)
            self.await_ready()
            undo.pop_all()
        return self

    def __exit__(self, *_):
        self.harness.send_signal(signal.SIGTERM)
        self.harness.wait(PATIENCE)
        if hasattr(self, "network"):
            self.network.close()

    def _await(self, condition):
        deadline = time.monotonic() + START_PATIENCE
        while not (found := condition()):
            assert self.harness.poll() is None and time.monotonic() < deadline, self.log.read_text()
            time.sleep(0.25)
        return found

    def _find(self, name):
        return [each for each in Process(self.harness.pid).descendants() if each.name == name]

    def run(self, *argv, network_of=None, check=True):
        """Runs a program as the lab's root, on the decoy host's network or on a process's."""
        path = re.search("(?:^|\0)PATH=([^\0]*)", (self.starter.proc / "environ").read_text())[1]
        return subprocess.run(
            ["nsenter", f"--target={self.starter.pid}", "--user", "--mount", "--pid", "--root",
             "--wd", f"--net=/proc/{(network_of or self.starter).pid}/ns/net",
             "env", "-i", f"PATH={path}", "HOME=/run/kubernetes", *argv],
            check=check, text=True, stdout=subprocess.PIPE, timeout=START_PATIENCE)

    def kubectl(self, *words):
        return self.run("/run/kubernetes/kubectl", "--namespace=refbox", *words).stdout

    def await_ready(self):
        self._await(lambda: (self.starter.proc / "root/run/kubernetes/ready").exists())


class Cluster(Lab):
    def __init__(self, folder, config):
        super().__init__(folder, ["/opt/preset/start-replicas", "2", "{refbox}", "{runsc}", "{ca}"],
                         keys=[KEY_A, KEY_B], approver_key=APPROVER_KEY, operator_key=OPERATOR_KEY,
                         files={"/etc/refbox/config.json": {"mode": "0600", "content": config}})

    @property
    def service(self):
        return Address(self, "127.0.0.1", NODE_PORT)

    def await_ready(self):
        self._await(lambda: self.run("/opt/preset/replicas-ready", check=False).returncode == 0)

    def replica(self, ordinal):
        host = self.kubectl("get", "pod", f"refbox-{ordinal}", "--output=jsonpath={.status.podIP}")
        return Address(self, host, 8787)

    def supervisor(self, ordinal):
        """The first process of that replica's container."""
        return next(each for each in Process(self.harness.pid).descendants()
                    if f"--replica=refbox-{ordinal}" in each.argv
                    and each.status["NSpid"].endswith("\t1"))

    @contextlib.contextmanager
    def held_down(self, ordinal):
        """Kills that replica. Until the block ends it finds no state folder, and cannot start."""
        log = f"/var/lib/refbox/{ordinal}"
        self.run("mv", log, f"{log}.kept")
        self.run("touch", log)
        supervisor = self.supervisor(ordinal)
        supervisor.kill()
        try:
            assert supervisor.ended(PATIENCE)
            yield
        finally:
            self.run("rm", log)
            self.run("mv", f"{log}.kept", log)
            self.await_ready()

    @contextlib.contextmanager
    def cut_off(self, ordinal, host):
        """That replica's own connections to the host are reset, as by a firewall."""
        rule = ["OUTPUT", "-p", "tcp", "-d", host, "-j", "REJECT", "--reject-with", "tcp-reset"]
        supervisor = self.supervisor(ordinal)
        self.run("iptables", "-A", *rule, network_of=supervisor)
        try:
            yield
        finally:
            self.run("iptables", "-D", *rule, network_of=supervisor)
            wait_until(self.replica(ordinal).is_ready, "the replica is ready again")
            self.await_ready()
