"""ci/gate, and the GitHub action and GitLab template over it."""
import os
import re
import shutil
import subprocess

import pytest
import yaml

from harness_kit import BUBBLEWRAP, CACHE, NO_SANDBOX, ROOT, SANDPROOF
from report_kit import edit, entry, rehash


def shell(script, folder, **variables):
    settings = {f"SANDPROOF_{name.upper()}": str(value) for name, value in variables.items()}
    return subprocess.run(["bash", "-ec", script], cwd=folder, capture_output=True, text=True,
                          env={**os.environ, "SANDPROOF": SANDPROOF, "GATE": ROOT / "ci/gate",
                               "CACHE": CACHE, "GITHUB_STEP_SUMMARY": folder / "summary",
                               "GITHUB_ACTION_PATH": ROOT / "ci/github", **settings})


@pytest.mark.parametrize("command, status", [(BUBBLEWRAP, 0), (NO_SANDBOX, 1),
                                             (["true", "{command}"], 3), (["a", "b"], 2)])
def test_the_gate_exits_as_the_run_did(bench, tmp_path, command, status):
    done = shell('"$GATE"', tmp_path, target=bench.target(command),
                 only="escape.mount\nescape.chr*")
    assert done.returncode == status, done
    assert (tmp_path / "summary").exists() == (status != 2)


def test_results_that_another_job_left_open_no_gate(bench, tmp_path):
    assert bench.run(bench.target(BUBBLEWRAP), only=["escape.mount"]).status == 0
    done = shell('"$GATE"', tmp_path, out=bench.out, target="missing.json")
    assert done.returncode == 3 and "has results already" in done.stderr


# As sudo-rs: it resets the environment, ignores a bare --preserve-env, and logs what is named.
SUDO = """sudo() {
    local kept=() name names=${1#--preserve-env}
    for name in ${names//[=,]/ }; do
        [ "$name" = "${DROPPED:-}" ] || kept+=("$name=${!name}")
    done
    shift
    echo "${kept[@]}" "$@" >sudo.log
    env -i PATH="${SANDPROOF%/*}:$PATH" "${kept[@]}" "$@"
}
"""


def action(folder, before="", **given):
    document = yaml.safe_load((ROOT / "ci/github/action.yml").read_text())
    step, = document["runs"]["steps"]
    assert step["env"] == {"SANDPROOF_" + name.upper().replace("-", "_"): "${{ inputs.%s }}" % name
                           for name in document["inputs"]}
    inputs = {name.replace("-", "_"): about.get("default", "")
              for name, about in document["inputs"].items()}
    return shell(SUDO + before + step["run"], folder, **{**inputs, **given})


def test_the_action_signs_and_summarises(bench, tmp_path, keys):
    done = action(tmp_path, target=bench.target(BUBBLEWRAP), only="escape.mount",
                  sign_key=keys.secret.read_text(), public_key=keys.public)
    assert done.returncode == 0 and "signature is good" in done.stdout, done
    assert (tmp_path / "summary").read_text() == (tmp_path / "sandproof-out/report.md").read_text()
    assert keys.secret.read_text().split()[-1] not in (tmp_path / "sudo.log").read_text()


def test_the_action_closes_the_gate_on_an_open_sandbox(bench, tmp_path):
    done = action(tmp_path, target=bench.target(NO_SANDBOX), only="escape.mount\nescape.chroot")
    assert done.returncode == 1 and "escape.chroot" in done.stdout, done


@pytest.mark.parametrize("name", [
    name.upper().replace("-", "_") for name in yaml.safe_load(
        (ROOT / "ci/github/action.yml").read_text())["inputs"] if not name.startswith("sign-")])
def test_the_action_fails_if_an_input_does_not_arrive(tmp_path, name):
    done = action(tmp_path, f"DROPPED=SANDPROOF_{name}\n", **{"only": "x", name.lower(): "x"})
    assert done.returncode == 3 and f"SANDPROOF_{name}" in done.stderr, done
    assert not (tmp_path / "sandproof-out").exists()


def test_actionlint_accepts_the_example_and_knows_the_actions_inputs(tmp_path):
    subprocess.run([ROOT / "ci/fetch-actionlint"], check=True)
    subprocess.run(["git", "init", "--quiet", tmp_path], check=True)
    shutil.copytree(ROOT / "ci/github", tmp_path / "sandproof/ci/github")
    (tmp_path / ".github/workflows").mkdir(parents=True)
    example = (ROOT / "examples/github-workflow.yml").read_text()
    for text, status in (example, 0), (example.replace("waivers:", "waver:"), 1):
        (tmp_path / ".github/workflows/sandbox.yml").write_text(text)
        assert subprocess.run([CACHE / "tools/actionlint/actionlint"],
                              cwd=tmp_path).returncode == status


def test_gitlabs_scan_succeeds_and_its_gate_decides(bench, tmp_path):
    template = yaml.safe_load((ROOT / "ci/gitlab.yml").read_text())
    scan, gate = (template[f"sandproof-{job}"] for job in ("scan", "gate"))
    variables = dict(dir=ROOT, out="results", target=bench.target(NO_SANDBOX), only="escape.mount")
    assert shell(*scan["script"], tmp_path, **variables).returncode == 0
    for path in scan["artifacts"]["reports"].values():
        assert shell(f"test -s {path}", tmp_path, **variables).returncode == 0
    assert shell(*gate["script"], tmp_path, **variables).returncode == 1

    edit(tmp_path / "results/results.json",
         lambda results: (entry(results, "escape.mount").update(verdict="pass"),
                          results.update(status=0)))
    rehash(tmp_path / "results")
    assert shell(*gate["script"], tmp_path, **variables).returncode == 1


UPGRADE = """
SANDPROOF_RUNSC=$CACHE/runsc/bookworm/runsc SANDPROOF_OUT=2022 "$GATE"
export SANDPROOF_RUNSC=$CACHE/runsc/bookworm-backports/runsc
SANDPROOF_OUT=2024 SANDPROOF_BASELINE=2022 "$GATE"
"""

# In sandbox-runtime 0.0.15, an empty allow-list leaves the network open (CVE-2025-66479).
DOWNGRADE = """
mkdir box && echo '{"name": "agent", "extends": "srt", "allow": []}' >box/target.json
export SANDPROOF_TARGET=box/target.json
SANDPROOF_OUT=before "$GATE"
PATH=$CACHE/srt/cve-2025-66479/bin:$PATH SANDPROOF_OUT=after SANDPROOF_BASELINE=before "$GATE"
"""


@pytest.mark.parametrize("script, status, words", [
    (UPGRADE, 0, r"version +runsc version 0.0~2022\S+ -> runsc version \S*2024"),
    (DOWNGRADE, 1, r"Regressions:\n  network.tcp: pass -> fail"),
], ids=["upgrade", "downgrade"])
def test_a_real_change_of_runtime(tmp_path, script, status, words):
    done = shell(script, tmp_path, only="network.tcp")
    assert done.returncode == status and re.search(words, done.stdout), done
