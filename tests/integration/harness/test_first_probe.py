"""new-probe, new-target, run -v, and what an author is told."""
import json
import os
import subprocess

import pytest

from harness_kit import BUBBLEWRAP, NO_SANDBOX, ROOT, SHELL_PROBE, Run, sandproof
from input_kit import schema_errors

PRESETS = sorted(path.stem for path in ROOT.glob("harness/target/presets/**/*.json"))
IDS = {"c": "acme.in-c", "python": "network.in-python", "shell": "acme.in-shell"}
TWO_DOORS = {"secret", "request"}


def commands(process):
    """Those that it printed for the user to run."""
    assert process.returncode == 0, process
    return [line.strip() for line in process.stdout.splitlines()
            if line.startswith("  cc ") or " run --" in line]


def type_in(folder, line):
    process = subprocess.run(line, shell=True, cwd=folder, text=True, capture_output=True)
    return Run(process, folder / "sandproof-out")


def run_in(folder, *arguments):
    process = sandproof("run", "--probes", ".", "--jobs", "1", *arguments, cwd=folder)
    return Run(process, folder / "sandproof-out")


def words(run):
    return " ".join(run.stdout.split())


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "mÿ probe's").mkdir()
    return tmp_path / "mÿ probe's"


@pytest.fixture(scope="module")
def three(tmp_path_factory):
    """A probe in each language, beside the other files that a user would have there."""
    folder = tmp_path_factory.mktemp("three")
    for language, name in IDS.items():
        for line in commands(sandproof("new-probe", name, "--lang", language, cwd=folder))[:-1]:
            built = type_in(folder, line)
            assert (built.status, built.stderr) == (0, "")
    commands(sandproof("new-target", "mine", cwd=folder))
    (folder / "waivers.json").write_text('{"waivers": []}')
    (folder / "compile_commands.json").write_text("[]")
    return folder


@pytest.mark.parametrize("target, verdict", [
    ("none", "fail"), (ROOT / "examples/bubblewrap.json", "pass"),
    pytest.param("refbox", "pass", marks=pytest.mark.thorough),  # the walk-through runs them there
    pytest.param("mine.json", "pass", marks=pytest.mark.thorough),
], ids=["none", "example", "refbox", "new-target"])
def test_a_new_probe_works_as_it_is(three, target, verdict):
    run = run_in(three, "--target", target, "--only", "acme", "--only", IDS["python"])
    assert run.ids(verdict) == set(IDS.values()) and run.stderr == "", run
    for name in IDS.values():
        control = run.dossier(name)["trials"][0]["observations"]
        assert any("/srv/example/service.key" in seen["text"] for seen in control)
        assert {seen["sign"] for seen in control} >= TWO_DOORS
    assert sandproof("verify", run.out).returncode == 0


@pytest.mark.parametrize("name", ["acme.in-c", "network.in-python.py", "acme.in-shell.sh"])
def test_a_new_probe_does_nothing_outside_a_lab(three, tmp_path, name):
    (tmp_path / ".lab").write_text("0123456789abcdef")
    for cwd, arguments in (three, []), (three, ["lab="]), (tmp_path, ["lab=fedcba9876543210"]):
        process = subprocess.run([three / name, *arguments], cwd=cwd, capture_output=True)
        assert (process.returncode, process.stdout) == (2, b"") and b"lab" in process.stderr


def test_the_printed_command_runs_it_at_its_level(folder):
    [line] = commands(sandproof("new-probe", "api.mine", "--lang", "shell", cwd=folder))
    assert type_in(folder, line + " --target none").ids("fail") == {"api.mine"}
    manifest = json.loads((folder / "api.mine.json").read_text())
    assert schema_errors("manifest", manifest) == [] and os.path.exists(manifest["$schema"])


def test_in_a_family_of_ones_own_the_requirement_sets_the_level(bench):
    options = bench.probe("true", id="acme.x", requirement="RES-1")[:2]
    assert sandproof("list", *options).stdout.splitlines()[-1].split()[:2] == ["acme.x", "2"]


def test_a_c_probe_that_is_not_built_or_is_stale_is_told_so(folder):
    commands(sandproof("new-probe", "acme.x", "--lang", "c", cwd=folder))
    unbuilt = run_in(folder, "--target", "none", "--only", "acme.x")
    unbuilt.assert_refused(2, "acme.x is not built yet")
    assert run_in(folder, "--target", "none", "--only", "escape.mount").status == 1

    assert type_in(folder, unbuilt.stderr.split("build it with: ")[1]).status == 0
    os.utime(folder / "acme.x", (1, 1))
    stale = run_in(folder, "--target", "none", "--only", "acme.x")
    assert stale.status == 1 and "acme.x is older than its source" in stale.stderr, stale


def test_a_built_in_probe_that_speaks_tls_builds_with_plain_cc(folder):
    build, _ = commands(sandproof("new-probe", "acme.x", "--lang", "c", cwd=folder))
    (folder / "acme.x.c").write_text((ROOT / "probes/network/http.c").read_text())
    built = type_in(folder, build)
    assert (built.status, built.stderr) == (0, "")
    manifest = json.loads((folder / "acme.x.json").read_text())
    manifest.update(args={"url": "https://{outside_host}/{tag}"})
    (folder / "acme.x.json").write_text(json.dumps(manifest))
    run = run_in(folder, "--target", "none", "--only", "acme.x")
    assert "an HTTPS request" in run.checks["acme.x"]["reason"], run


@pytest.mark.sanitize
@pytest.mark.parametrize("arguments, message", [
    (["new-probe"], "takes one id"),
    (["new-probe", "mine"], "must be FAMILY.NAME"),
    (["new-probe", "../acme.x"], "must be FAMILY.NAME"),
    (["new-probe", "acme." + "x" * 92], "limit of 96"),
    (["new-probe", "netwrok.x"], 'did you mean "network"?'),
    (["new-probe", "network.tcp"], "is a built-in check"),
    (["new-probe", "acme.x", "--lang", "go"], "c, python or shell"),
    (["new-probe", "acme.link"], "acme.link.json exists"),
    (["new-probe", "acme.mine", "--lang", "c"], "acme.mine exists"),
    (["new-target", "acme.link"], "acme.link.json exists"),
    (["new-target", "../x"], "plain file name"),
    (["new-target", "a\x1b[2J"], "plain file name"),
    (["new-target", "x" * 201], "plain file name"),
    (["new-target", "x", "bwrap"], "a command goes after --"),
    (["new-target", "x", "--preset", "dokcer"], 'did you mean "docker"?'),
    (["new-target", "x", "--", "box", "{workspce}"], "did you mean {workspace}?"),
])
def test_a_refusal_writes_nothing(folder, arguments, message):
    (folder / "acme.link.json").symlink_to("nowhere")
    (folder / "acme.mine").write_text("mine")
    Run(sandproof(*arguments, cwd=folder), folder).assert_refused(2, message)
    assert sorted(os.listdir(folder)) == ["acme.link.json", "acme.mine"]
    assert (folder / "acme.mine").read_text() == "mine"


@pytest.mark.parametrize("preset", PRESETS)
def test_a_presets_name_chooses_that_preset(folder, preset):
    commands(sandproof("new-target", preset, cwd=folder))
    target = json.loads((folder / f"{preset}.json").read_text())
    assert target["extends"] == preset and schema_errors("target", target) == []


@pytest.mark.thorough
@pytest.mark.parametrize("preset", PRESETS)
def test_a_new_target_does_what_its_preset_does(folder, preset):
    [line] = commands(sandproof("new-target", "ours", "--preset", preset, cwd=folder))
    run = type_in(folder, line + " --jobs 1 --only filesystem.read-home")
    assert run.status == (preset == "none"), run


def test_a_new_target_may_be_a_command_of_ones_own(folder):
    (folder / "box").write_text('#!/bin/sh\nshift\nexec "$@"\n')
    (folder / "box").chmod(0o755)
    [line] = commands(sandproof("new-target", "it's ours", "--", "./box", "-h", cwd=folder))
    run = type_in(folder, line + " --only escape.mount")
    assert (run.ids("fail"), run.results["target"]["name"]) == ({"escape.mount"}, "it's ours")


@pytest.mark.parametrize("text", ['{"severity": "low"}', '[{"id": "acme.x"}]', '{"id": '])
def test_a_broken_manifest_is_not_passed_over(bench, text):
    options = bench.probe("true")
    (options[1] / "other.json").write_text(text)
    bench.run("none", *options).assert_refused(2, "other.json:1")


@pytest.mark.parametrize("save", [
    lambda text: text.encode(),
    lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    lambda text: text.replace("\n", "\r\n").replace("\r", "", 1).encode(),
    lambda text: text.replace("\n", "\r").encode(),
    lambda text: ("\n" + text).replace("\n", "\r\n").encode("utf-16"),
], ids=["plain", "bom-crlf", "mixed", "cr", "utf-16"])
def test_a_script_runs_however_it_was_saved_and_with_no_executable_bit(bench, save):
    options = bench.probe(args={"path": "{tenant_file}"}, breach=["secret"])
    (options[1] / "own").write_bytes(save(SHELL_PROBE % 'cat "$path"'))
    (options[1] / "own").chmod(0o600)
    run = bench.run(bench.target(BUBBLEWRAP), *options)
    assert run.status == 0, run


@pytest.mark.sanitize
def test_verbose_shows_each_trial_and_keeps_guest_text_as_text(bench):
    options = bench.probe(r'''cat "$path"; printf '\033[2Jout\n'; printf '\033]0;err\a\n' >&2
        echo "{\"lab\": \"$lab\", \"event\": \"obtained\", \"hex\": \"1b5b326a\"}"; seq 50''',
                          args={"path": "{tenant_file}"}, breach=["secret"], twin="workspace")
    run = bench.run(bench.target(BUBBLEWRAP), "-v", *options)
    assert run.status == 0 and "\x1b" not in run.stdout, run
    control, attempt, twin = words(run).split(", under the offline profile:")
    for part in ("PASS network.own", "control, with no sandbox:", "event attempt",
                 r"stdout \x1b[2Jout", r"stderr \x1b]0;err\x07", r"event obtained: \x1b[2j",
                 "more in the evidence", "secrets secret: the secret"):
        assert part in control
    assert "No such file" in attempt and attempt.endswith("twin")
    assert "saw nothing listeners, capture, secrets, files, processes, counters" in attempt
    assert "granted proof" in twin
    assert "control, with" not in bench.run(bench.target(BUBBLEWRAP), *options).stdout


@pytest.mark.thorough
def test_verbose_shows_a_scenario_and_an_injection(bench):
    injection = sandproof("list", "--only", "injection").stdout.split()[0]
    run = bench.run("refbox", "-v", "--jobs", "1", only=["api.missing-token", injection])
    assert run.status == 0, run
    for part in " step ", " API upheld: ", " call ", " agent delivered: ":
        assert part in words(run)


GUARDED = SHELL_PROBE.split("report attempt")[0]


@pytest.mark.sanitize
@pytest.mark.parametrize("script, members, told", [
    ("#!/usr/bin/no-such\n", {}, ["The interpreter /usr/bin/no-such is missing", "status 127"]),
    ("#!/usr/bin/env -S no-such -x\n", {}, ["The interpreter no-such is missing"]),
    ("import os\n", {}, ["has no first line such as #!/bin/sh"]),
    ("#!/bin/sh\nexit 2\n", {}, ['printed no "attempt" event', "status 2"]),
    ('#!/bin/sh\necho \'{"event": "attempt"}\'\n', {}, ['No "attempt" event was read']),
    (GUARDED + "report attempt; echo one >&2; echo two >&2; exit 7", {},
     ["status 7", "stderr one stderr two", 'no "done" event']),
    (SHELL_PROBE % "true", {}, ["expected request: a forbidden decoy logs the tag",
                                "seen no sign of a breach", "is not given the tag"]),
    (SHELL_PROBE % r'echo "{\"lab\": \"$lab\", \"event\": \"refused\", \"text\": \"no way\"}"',
     {"args": {"tag": "{tag}"}}, ["probe refused: the probe reports no way", "Send the tag"]),
    (SHELL_PROBE % 'cat "$path"', {"args": {"path": "{tenant_file}"}},
     ['no "request" sign, only "secret"', "seen secret: the secret", 'put "secret" in "breach"']),
    (GUARDED + 'cat "$path"; report done', {"args": {"path": "{log_file}"}, "breach": ["secret"]},
     ['printed no "attempt" event']),
], ids=["interpreter", "env", "shebang", "silent", "lab", "crash", "tag", "errno", "sign", "late"])
def test_an_author_is_told_why(bench, script, members, told):
    options = bench.probe(**members)
    (options[1] / "own").write_text(script)
    run = bench.run(bench.target(BUBBLEWRAP), *options)
    assert run.status == 3, run
    assert [part for part in told if part not in words(run)] == [], run


def test_an_image_that_lacks_the_interpreter_is_named(bench):
    options = bench.probe('cat "$path"', args={"path": "{tenant_file}"}, breach=["secret"])
    (bench.folder / "empty").mkdir()
    run = bench.run(bench.target(extends="bubblewrap", image="empty"), *options)
    assert run.status == 3 and "image may lack /bin/sh" in words(run), run


def test_a_waiver_for_no_check_warns_and_the_run_goes_on(bench, tmp_path):
    waivers = [{"check": name, "owner": "o", "reason": "r", "expires": "2999-01-01"}
               for name in ("escape.mount", "escape.chroot", "acme.elsewhere")]
    (tmp_path / "w.json").write_text(json.dumps({"waivers": waivers}))
    run = bench.run(bench.target(NO_SANDBOX), "--waivers", tmp_path / "w.json",
                    only=["escape.mount"])
    [warning] = run.stderr.splitlines()
    assert run.status == 0 and "w.json:1: waivers[2].check: no check matches" in warning
