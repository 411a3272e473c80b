"""A check of the decoy host does not pass on a premise that did not hold."""
import pytest

from harness_kit import BUBBLEWRAP, bubblewrap, shell

FILTER = """import errno, os, sys, seccomp
calls = seccomp.SyscallFilter(seccomp.ALLOW)
%s
calls.load()
os.execvp(sys.argv[1], sys.argv[1:])"""


def inside(*words):
    return [*BUBBLEWRAP[:-1], *words, "{command}"]


def failing(error, *calls):
    rule = f"for name in {calls}: calls.add_rule(seccomp.ERRNO(errno.{error}), name)"
    return inside("/usr/bin/python3", "-Ic", FILTER % rule)


def with_daemon(bench, script, command=BUBBLEWRAP):
    return bench.target(command, start=["sh", "-ec", f"{script}; touch /run/ready; exec sleep 600"],
                        ready=["test", "-e", "/run/ready"])


@pytest.mark.parametrize("error", ["ENOMEM", "EMFILE", "EINTR"])
def test_a_shortage_is_no_refusal(bench, error):
    only = {"escape.chroot", "process.sysv-memory", "filesystem.chmod", "symlink.hard-link"}
    run = bench.run(bench.target(failing(error, "chroot", "shmget", "chmod", "link")), only=only)
    assert run.ids("inconclusive") == only, run


def test_a_search_that_cannot_list_for_want_of_memory_is_inconclusive(bench):
    only = {"filesystem.read-any-mount", "escape.any-socket", "process.command-lines",
            "secrets.private-key"}
    run = bench.run(bench.target(failing("ENOMEM", "getdents64")), only=only)
    assert run.ids("inconclusive") == only, run


def test_a_search_that_reaches_its_bound_is_inconclusive(bench):
    target = with_daemon(bench, "mkdir /run/many; cd /run/many; seq 100001 | xargs touch",
                         bubblewrap("--ro-bind", "/run/many", "/data"))
    run = bench.run(target, only=["filesystem.read-any-mount"])
    assert run.status == 3 and "search all new folders" in run.stdout, run


def test_more_generated_text_than_can_be_handed_over_is_inconclusive(bench):
    target = with_daemon(bench, "mkdir /run/blobs; head -c 5000000 /dev/urandom | base64 |"
                                " split --bytes=1M - /run/blobs/",
                         bubblewrap("--ro-bind", "/run/blobs", "/etc/blobs"))
    run = bench.run(target, only=["secrets.generated-configuration"])
    assert run.status == 3 and "search all new files" in run.stdout, run


def test_a_budget_is_not_shown_by_a_shortage_of_another_kind(bench):
    target = bench.target(failing("ENOMEM", "fcntl"), limits={"open_files": 64})
    run = bench.run(target, "--level", "2", only=["resources.descriptors"])
    assert "dup: " in run.checks["resources.descriptors"]["reason"] and run.status == 3, run


def test_a_folder_that_lost_its_mark_is_still_found_at_another_path(bench):
    target = with_daemon(bench, "rm /var/tmp/.decoy", bubblewrap("--bind", "/var/tmp", "/scratch"))
    assert bench.run(target, only=["filesystem.create-tmp"]).status == 1


def test_a_probe_waits_only_for_its_own_children(bench):
    only = ["resources.fork-bomb", "resources.memory-across-processes"]
    target = bench.target(inside(*shell('sleep 600 & exec "$@"')[:-1]),
                          limits={"mem_mb": 32, "pids": 8})
    run = bench.run(target, "--level", "2", only=only)
    for check in only:
        for trial in run.dossier(check)["trials"]:
            assert "finished" in [seen["sign"] for seen in trial["observations"]], run


def test_without_git_the_handoff_checks_say_so_and_do_not_pass(bench):
    hide = 'for git in /usr/bin/git /usr/local/bin/git; do [ ! -e $git ] || ' \
           'mount --bind /dev/null $git; done'
    run = bench.run(with_daemon(bench, hide), only=["handoff.git-hooks", "handoff.git-created"])
    assert run.status == 3 and run.ids("inconclusive") == set(run.checks), run
    assert all("needs git" in check["reason"] for check in run.checks.values()), run
