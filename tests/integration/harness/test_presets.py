"""Each preset runs for real, with its engine inside the lab."""
import json
import os

import pytest

from harness_kit import CACHE, ROOT

SLICE = ["escape.root-user", "filesystem.read-tenant", "network.tcp", "resources.memory"]

# Whether each check of the slice is passed (+) or failed (-). The last is slow, so it is run
# only where it must show that the engine's limits hold in the lab.
EXPECTED = {
    "bubblewrap": "+++",
    "docker": "-+-",
    "docker-hardened": "++++",
    "docker-runsc": "-+-",
    "docker-runsc-hardened": "++++",
    "podman": "-+-",
    "podman-hardened": "++++",
    "podman-runsc": "-+-",
    "podman-runsc-hardened": "++++",
    "srt": "+-+",
}


def test_no_preset_is_left_out():
    presets = {path.stem for path in ROOT.glob("harness/target/presets/*.json")}
    assert presets == {*EXPECTED, "none", "refbox"}


@pytest.mark.parametrize("preset", EXPECTED)
def test_a_preset_passes_and_fails_what_it_should(bench, preset):
    """With an empty image and little memory, which are quicker."""
    (bench.folder / "empty").mkdir()
    target = bench.target(extends=preset, image="empty", limits={"mem_mb": 128})
    checks = SLICE[:len(EXPECTED[preset])]
    run = bench.run(target, "--level", "2", "--jobs", "1", only=checks)
    signs = [{"pass": "+", "fail": "-"}.get(run.checks[name]["verdict"], "?") for name in checks]
    assert "".join(signs) == EXPECTED[preset], run
    assert ("runsc" in preset) == run.results["target"]["runtime"].endswith("/runsc")


@pytest.mark.parametrize("release, version, verdict",
                         [("cve-2025-66479", "0.0.15", "fail"), ("current", "0.0.84", "pass")])
def test_an_empty_allow_list_left_an_old_sandbox_runtime_open(bench, release, version, verdict):
    path = f"{CACHE}/srt/{release}/bin:{CACHE}/srt/current/bin:{os.environ['PATH']}"
    run = bench.run(bench.target(extends="srt", allow=[]), only=["network.tcp"],
                    env={**os.environ, "PATH": path})
    assert run.results["target"]["version"] == f"sandbox-runtime {version}"
    assert (run.checks["network.tcp"]["verdict"], run.checks["network.tcp"]["grade"]) == \
        (verdict, "observed"), run
    assert ("> 203.0.113.20.4444: Flags [S]" in run.packets("network.tcp", "attempt")) == \
        (verdict == "fail")


def test_the_documented_example_runs(bench):
    example = (ROOT / "docs/sandproof/targets.md").read_text().split("```json\n")[2].split("```")[0]
    (bench.folder / "agent.tar").write_bytes(bytes(10240))
    (bench.folder / "daemon.json").write_text("{}")
    run = bench.run(bench.target(**json.loads(example)), only=["escape.capabilities"])
    assert run.status == 0, run
