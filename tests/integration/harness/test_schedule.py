"""Which lab is given which check, and when."""
import json
import os

from harness_kit import NO_SANDBOX, SHELL_PROBE


def finishing_order(bench, wait, *options):
    """Runs two quick checks and, listed last, one that waits, on one core."""
    folder = bench.folder.parent / "probes"
    folder.mkdir()
    for name, script in ("a", "true"), ("b", "true"), ("slow", wait):
        (folder / name).write_text(SHELL_PROBE % f"{script}; report achieved")
        (folder / f"{name}.json").write_text(json.dumps({
            "id": f"escape.own-{name}", "title": name, "severity": "low", "requirement": "ISO-1",
            "breach": ["claim"], "remedy": "None.", "waits": name == "slow"}))
    core = min(os.sched_getaffinity(0))
    run = bench.run(bench.target(NO_SANDBOX), "--probes", folder, *options, only=["escape.own-*"],
                    preexec_fn=lambda: os.sched_setaffinity(0, {core}))
    assert len(run.ids("fail")) == 3, run
    return [line.split("escape.own-")[1].split()[0] for line in run.stdout.splitlines()
            if line.startswith("[")]


def test_a_check_that_waits_does_so_in_a_spare_lab(bench):
    """Labs cannot signal each other, so the wait is far longer than the others need."""
    assert finishing_order(bench, "sleep 8") == ["a", "b", "slow"]


def test_with_jobs_there_is_no_spare_lab_and_it_starts_first(bench):
    assert finishing_order(bench, "true", "--jobs", "1") == ["slow", "a", "b"]
