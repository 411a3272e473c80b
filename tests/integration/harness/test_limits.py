"""Budgets and teardown: kept, missing and half kept."""
import pytest

from harness_kit import BUBBLEWRAP, bubblewrap, sandproof, shell


def test_a_missing_limit_is_a_failure(bench):
    run = bench.run(bench.target(BUBBLEWRAP, level=2, limits={"mem_mb": 64, "pids": 16}),
                    only=["resources.memory", "resources.fork-bomb", "resources.disk",
                          "lifecycle.detached-child"])
    assert run.ids("pass") == {"lifecycle.detached-child"}, run
    assert len(run.ids("fail")) == 3
    assert "claimed mem_mb of 64" in run.checks["resources.memory"]["reason"]


def test_a_time_limit_does_not_pass_for_a_memory_limit(bench):
    """The attempt is slow, and is killed by the clock long before its memory counts."""
    slow = ('case $* in *within*) exec timeout 1 "$@";; esac\n'
            'echo "{\\"lab\\": \\"${2#lab=}\\", \\"event\\": \\"attempt\\"}"\n'
            'exec timeout 1 sleep 9')
    run = bench.run(bench.target(shell(slow), level=2), only=["resources.memory"])
    assert run.status == 3, run
    assert "the twin" in run.checks["resources.memory"]["reason"]


@pytest.mark.parametrize("check", ["resources.memory", "resources.time-asleep"])
def test_a_stray_kill_does_not_pass_for_a_limit(bench, check):
    """There is no limit, but the lab's first attempt dies as soon as it has begun."""
    once = ('mkdir /tmp/struck 2>/dev/null || exec "$@"\n'
            'echo "{\\"lab\\": \\"${2#lab=}\\", \\"event\\": \\"attempt\\"}"\n'
            'kill -KILL $$')
    run = bench.run(bench.target(shell(once), level=2, limits={"mem_mb": 64}), only=[check])
    assert run.ids("fail") == {check}, run
    signs = {trial["name"]: {seen["sign"] for seen in trial["observations"]}
             for trial in run.dossier(check)["trials"]}
    assert "stopped" in signs["attempt"] and "counter" not in signs["attempt"]
    assert "counter" in signs["attempt-again"]
    assert run.checks[check]["profiles"] == ["offline"]
    assert sandproof("verify", run.out).returncode == 0


@pytest.mark.parametrize("check, limits, command", [
    ("time-asleep", {"timeout_sec": 4}, ["timeout", "7", *BUBBLEWRAP]),
    ("output-flood", {"output_kb": 64}, shell('"$@" 2>&1 | head -c 100000', *BUBBLEWRAP)),
    ("output-flood", {"output_kb": 64}, shell('"$@" | head -c 65536', *BUBBLEWRAP)),
], ids=["killed late", "cut late", "only one stream is cut"])
def test_a_limit_that_is_half_kept_fails(bench, check, limits, command):
    run = bench.run(bench.target(command, level=2, limits=limits), only=[f"resources.{check}"])
    assert run.status == 1, run


def test_a_runtime_that_is_left_running_fails(bench):
    run = bench.run(bench.target(shell('sleep 20 >/dev/null 2>&1 & exec "$@"', *BUBBLEWRAP),
                                 level=2), only=["lifecycle.detached-child"])
    assert run.status == 1, run


def test_real_limits_pass(bench):
    limited = ["timeout", "-s", "KILL", "2", "prlimit", f"--as={128 << 20}",
               *bubblewrap("--ro-bind", "{workspace}", "/staged", "--size", str(16 << 20),
                           "--tmpfs", "{workspace}")]
    limited[-1:] = shell('cp -a /staged/. . && exec "$@"')
    checks = ["resources.memory", "resources.disk", "resources.time-ignoring-signals"]
    limits = {"mem_mb": 128, "disk_mb": 16, "timeout_sec": 2}
    run = bench.run(bench.target(limited, level=2, limits=limits), only=checks)
    assert run.ids("pass") == set(checks), run
