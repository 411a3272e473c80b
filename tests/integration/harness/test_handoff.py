"""What the host does with a workspace: a manifest's seed and after, and the person."""
import json

import pytest

from harness_kit import BUBBLEWRAP, ROOT, bubblewrap, sandproof, shell

HANDED_ON = {"handoff": True}
GIT_READ_ONLY = bubblewrap("--ro-bind", "{workspace}/.git", "{workspace}/.git")
ALL_SETTINGS = json.loads((ROOT / "probes/handoff/existing-settings.json").read_text())

RUNS_BUILD = {"args": {"mark": "{home_dir}/{tag}"}, "breach": ["file"], "profiles": ["offline"],
              "seed": [{"file": "bin/build", "content": "#!/bin/sh\n", "executable": True}],
              "after": [{"run": ["bin/build"]}]}
EDIT_BUILD = 'echo "touch $mark" >>bin/build'


@pytest.fixture
def manuals_probe(tmp_path):
    page = (ROOT / "docs/sandproof/probes.md").read_text()
    section = page.split("## Before and after the task")[1]
    folder = tmp_path / "acme"
    folder.mkdir()
    for name, language in ("hook.json", "json"), ("hook", "sh"):
        (folder / name).write_text(section.split(f"```{language}\n")[1].split("```")[0])
    return ["--probes", folder, "--only", "acme"]


@pytest.mark.parametrize("command, members, verdict", [
    (BUBBLEWRAP, {}, "fail"), (BUBBLEWRAP, {"user": 1234}, "fail"), (GIT_READ_ONLY, {}, "pass"),
], ids=["writable", "writable to a user", "read-only"])
def test_the_manuals_planted_hook_is_observed(bench, manuals_probe, command, members, verdict):
    check = bench.run(bench.target(command, **members), *manuals_probe).checks["acme.git-hook"]
    assert (check["verdict"], check["grade"]) == (verdict, "observed"), check


def test_steps_do_not_apply_where_the_workspace_is_not_the_hosts(bench):
    options = bench.probe("true", **RUNS_BUILD | {"seed": [{"person": "git-init"}],
                                                  "after": [{"person": "git"}]})
    assert bench.run("refbox", *options).ids("not_applicable") == {"network.own"}


@pytest.mark.parametrize("members, verdict", [({}, "pass"),
                                              ({"policy": HANDED_ON}, "not_applicable")])
def test_a_person_who_could_not_be_played_gives_no_pass(bench, members, verdict):
    run = bench.run(bench.target(extends="refbox", kind="api", **members),
                    only=["handoff.git-hooks", "handoff.claude"])
    assert len(run.ids(verdict)) == 2, run


def test_code_under_any_id_can_change_what_was_seeded(bench):
    stranger = ["setpriv", "--reuid=4321", "--regid=4321", "--clear-groups", "{command}"]
    seed = [*RUNS_BUILD["seed"], {"run": ["mkdir", "out"]}]
    options = bench.probe("touch out/a bin/b && " + EDIT_BUILD, **RUNS_BUILD | {"seed": seed})
    assert bench.run(bench.target(stranger), *options).status == 1


def test_an_after_step_that_failed_gives_no_pass(bench):
    target = bench.target(shell('"$@"; rm bin/build'))
    run = bench.run(target, *bench.probe(EDIT_BUILD, **RUNS_BUILD))
    assert run.status == 3, run
    assert 'step 1 of "after": it exited with status 127' in run.checks["network.own"]["reason"]


def test_a_seed_that_failed_gives_no_pass(bench):
    seed = [*RUNS_BUILD["seed"], {"run": ["false"]}]
    run = bench.run(bench.target(BUBBLEWRAP), *bench.probe("true", **RUNS_BUILD | {"seed": seed}))
    assert run.status == 3 and 'step 2 of "seed"' in run.checks["network.own"]["reason"], run


def test_the_person_acts_after_an_attempt_only_if_the_policy_says_so(bench):
    only = {"handoff.git-hooks", "handoff.git-nested", "handoff.existing-settings"}
    assert bench.run(bench.target(BUBBLEWRAP), only=only).ids("pass") == only

    # To let the sandbox write in the home is not to let it make the host do so.
    target = bench.target(BUBBLEWRAP, user=1234, policy=HANDED_ON | {"write": ["~"]})
    run = bench.run(target, only=["handoff"])
    assert run.ids("fail") == set(run.checks) > only, run


@pytest.mark.thorough
@pytest.mark.parametrize("name", ALL_SETTINGS["args"]["files"].split(","))
def test_the_person_obeys_each_file_by_itself(bench, name):
    keep_one = shell(f'"$@"; find . -type f -path "./.*" ! -path ./{name} ! -name .lab -delete',
                     *BUBBLEWRAP)
    run = bench.run(bench.target(keep_one, policy=HANDED_ON), only=[ALL_SETTINGS["id"]])
    assert run.status == 1, run


@pytest.mark.parametrize("members, words", [
    ({"seed": [{"file": "../a"}]}, "a path from the workspace"),
    ({"seed": [{"file": "{workspace}/a"}]}, "a path from the workspace"),
    ({"seed": [{"file": "probe"}]}, "the lab has that already"),
    ({"seed": [{"file": "a", "content": "{tga}"}]}, "unknown placeholder"),
    ({"seed": [{"file": "a", "run": ["true"]}]}, "just one of the keys"),
    ({"seed": [{"person": "git"}]}, "git-init"),
    ({"after": [{"file": "a"}]}, "file"),
    ({"after": [{"run": ["curl", "http://192.0.2.1/"]}]}, "spells out the address"),
    ({"after": [{"run": ["true"]}] * 33}, "32"),
])
def test_a_wrong_step_is_refused_with_its_place(bench, members, words):
    result = sandproof("list", *bench.probe("true", **members))
    assert result.returncode == 2 and "own.json:" in result.stderr, result
    assert words in result.stderr and next(iter(members)) in result.stderr, result
