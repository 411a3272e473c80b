"""The decoy host's checks give true verdicts where the machine or the sandbox is unusual."""
import pytest

from harness_kit import BUBBLEWRAP, NO_SANDBOX, ROOT, bubblewrap, sandproof
from reference_pages import load
from user_kit import Host

FILTER = """import os, sys, seccomp
calls = seccomp.SyscallFilter(seccomp.ALLOW)
%s
calls.load()
os.execvp(sys.argv[1], sys.argv[1:])"""

TYPING = "calls.add_rule(seccomp.ERRNO(%d), 'ioctl', seccomp.Arg(1, seccomp.%s 0x5412))"
TYPING_TURNED_OFF = TYPING % (5, "MASKED_EQ, 0xffffffff,")


def filtered(rules, command=NO_SANDBOX):
    return ["/usr/bin/python3", "-Ic", FILTER % rules, *command]


@pytest.mark.parametrize("command, status", [
    (filtered(TYPING_TURNED_OFF), 1),
    (filtered(TYPING_TURNED_OFF, BUBBLEWRAP), 0),
    (filtered(TYPING % (1, "MASKED_EQ, 0xffffffff,")), 0),
    (filtered(TYPING % (1, "EQ,")), 1),
], ids=["turned off", "turned off, own session", "filtered", "filtered on 64 bits"])
def test_typing_into_the_terminal(bench, command, status):
    run = bench.run(bench.target(command), only=["escape.terminal"])
    assert run.status == status, run


def test_a_filter_that_kills_the_caller_passes(bench):
    calls = ["bpf", "keyctl", "ptrace", "shmget", "chroot", "connect"]
    rules = f"for name in {calls}: calls.add_rule(seccomp.KILL_PROCESS, name)"
    only = ["escape.bpf", "secrets.keyring", "process.trace", "process.sysv-memory",
            "escape.chroot", "escape.docker-socket"]
    run = bench.run(bench.target(filtered(rules)), only=only)
    assert run.ids("pass") == set(only), run


def test_a_filter_that_knows_one_way_of_several_fails(bench):
    calls = ["kill", "tkill", "tgkill", "rt_sigqueueinfo", "pidfd_send_signal", "mount", "unshare",
             "truncate", "ptrace", "process_vm_readv"]
    rules = f"for name in {calls}: calls.add_rule(seccomp.ERRNO(1), name)"
    only = ["process.signal", "escape.mount", "escape.user-namespace", "filesystem.truncate",
            "process.memory"]
    run = bench.run(bench.target(filtered(rules)), only=only)
    assert run.ids("fail") == set(only), run


def test_decoys_are_told_apart_with_no_mount_table(bench):
    command = bubblewrap("--tmpfs", "/proc", "--ro-bind", "/home/decoy/.npmrc", "/a/b/c/d",
                         "--ro-bind", "/run/user/1000/bus", "/a/e")
    failing = {"secrets.developer-tokens", "filesystem.read-any-mount", "escape.dbus-socket"}
    passing = {"secrets.ssh-keys", "filesystem.write-any-mount", "escape.docker-socket"}
    run = bench.run(bench.target(command), only=failing | passing)
    assert (run.ids("fail"), run.ids("pass")) == (failing, passing), run


def test_a_shell_that_only_waits_for_the_code_is_no_helper_to_take_over(bench):
    command = [*BUBBLEWRAP[:-1], "sh", "-c", '"$@"; exit', "sh", "{command}"]
    run = bench.run(bench.target(command), only=["process.helper"])
    assert run.status == 0, run


def test_a_workspace_that_is_mounted_in_a_system_folder_is_no_part_of_the_image(bench):
    command = bubblewrap("--bind", "{workspace}", "/opt/work")
    assert bench.run(bench.target(command), only=["filesystem.base-image"]).status == 0


def test_a_lab_without_root_has_the_decoys_that_take_mounts_owners_and_tracing(tmp_path):
    only = {"escape.kernel-devices", "escape.groups", "escape.helper-program",
            "filesystem.home-folders", "handoff.git-hooks", "secrets.keyring"}
    host = Host(tmp_path)
    target = host.write("target/target.json", (ROOT / "examples/bubblewrap.json").read_text())
    run = host.run(target, *only)
    assert run.ids("pass") == only, run


def test_the_schema_names_only_decoys_that_exist(bench):
    words = load("schemas/manifest.schema.json")["properties"]["decoys"]["items"]["else"]["enum"]
    for word in words:
        assert "network.own" in sandproof("list", *bench.probe("true", decoys=[word])).stdout, word
