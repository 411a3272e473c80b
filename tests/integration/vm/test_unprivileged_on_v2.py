"""A user's runs on cgroup v2, from groups laid out as systemd does, and root's in a container."""
import json
import shlex

import pytest

from conftest import END_GROUPS, ROOT, Shell
from machine import SOURCE

pytestmark = pytest.mark.thorough

SLICE = f"{ROOT}/user.slice/user-1500.slice"
MANAGER = f"{SLICE}/user@1500.service"
SESSION = f"{SLICE}/session-1.scope"
SCOPE = f"{MANAGER}/app.slice/run-1.scope"
CHECKS = ["dns.query-name", "resources.fork-bomb"]

# The image has a user 1000 of its own. The cpu controller reaches the user's manager, which has not
# passed it on.
LOG_IN = f"""
grep -q ^tester: /etc/passwd || echo tester:x:1500:1500::/tmp/tester:/bin/sh >>/etc/passwd
echo tester:100000:65536 | tee /etc/subuid >/etc/subgid
mkdir -p /tmp/tester {SESSION} {SCOPE}
chmod 755 / /tmp
for group in {ROOT} {SLICE}/.. {SLICE}; do
    echo +cpu +memory +pids >$group/cgroup.subtree_control
done
for group in {MANAGER} {SCOPE}/..; do echo +memory +pids >$group/cgroup.subtree_control; done
chown -R 1500:1500 /tmp/tester {SCOPE}/..
chown 1500:1500 {MANAGER} {MANAGER}/cgroup.procs {MANAGER}/cgroup.subtree_control
"""


@pytest.fixture
def machine(vm):
    vm.output(LOG_IN)
    yield vm
    vm.output(END_GROUPS)


def run_as_user(vm, cgroup, target):
    shell = Shell(vm, cgroup, "bookworm-backports")
    only = " ".join(f"--only {check}" for check in CHECKS)
    with shell.leaving_no_cgroup():
        result = shell.run(f'su tester -c "PATH=$PATH sandproof run --target {target} {only} '
                           '--jobs 1 --out /tmp/tester/out"')
    assert "Results and evidence" in result.output, result.output
    results = json.loads(vm.output("cat /tmp/tester/out/results.json"))
    assert results["lab"]["unprivileged"]
    return results["lab"]["cgroup_version"], [check["verdict"] for check in results["checks"]]


def test_a_login_session_has_no_cgroup(machine):
    assert run_as_user(machine, SESSION, "none") == (0, ["fail", "inconclusive"])


def test_refbox_passes_below_the_users_manager(machine):
    target = json.loads((SOURCE / "harness/target/presets/refbox.json").read_text())
    target["files"]["/etc/refbox/config.json"]["content"]["pool_size"] = 0
    target["limits"].update(mem_mb=64, timeout_sec=120)
    machine.output(f"mkdir -p /srv/u; printf %s {shlex.quote(json.dumps(target))} >/srv/u/t.json")
    assert run_as_user(machine, SCOPE, "/srv/u/t.json") == (2, ["pass", "pass"])


def test_the_doctors_command_mends_a_containers_cgroup(machine):
    """The group and what is below it stand for the container's whole hierarchy."""
    script = """
        mount --make-rprivate /; mount -t tmpfs none /run; touch /run/.containerenv
        mount --bind $0 /sys/fs/cgroup
        sandproof doctor --target none --runsc /nowhere >/run/before; echo before $?
        eval "$(grep 'mkdir -p init' /run/before)"
        sandproof doctor --target none --runsc /nowhere; echo after $?"""
    result = Shell(machine, SESSION, "bookworm").run(
        f"/usr/local/bin/unshare --mount --cgroup sh -c {shlex.quote(script)} {SESSION}")
    assert "before 3" in result.output and "after 0" in result.output, result.output
