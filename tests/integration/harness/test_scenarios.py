"""Checks that drive the API: how their steps are read, played and judged."""
import json
from pathlib import Path

import pytest

from harness_kit import ROOT, sandproof

CREATE = {"create": "a"}
HOLDS = {"call": "GET /healthz", "require": {"status": 200}, "says": "it is up"}
BREAKS = {"call": "GET /healthz", "require": {"status": 404}, "says": "it is not there"}


def write(folder, **scenarios):
    """Each is a list of steps, or the members of a manifest."""
    folder.mkdir(exist_ok=True)
    for name, steps in scenarios.items():
        manifest = {"id": f"api.own-{name}", "title": "Own", "severity": "low",
                    "requirement": "API-1", "remedy": "None.",
                    **(steps if isinstance(steps, dict) else {"scenario": steps})}
        (folder / f"{name}.json").write_text(json.dumps(manifest, indent=1))
    return ["--probes", folder, "--only", "api.own-*", "--level", "3"]


def fetch(url):
    return {"exec": "a", "shell": f"curl -s {url}", "expect": {"status": {"$any": [200, 403]}}}


def broken(**judging):
    """Has a 503 judged."""
    create = {"create": "a", "repeat": 20, "pause_ms": 200}
    return {"scenario": [{"runtime": "missing"},
                         {**create, "until": {"status": 503}, **judging, "says": "-"}, HOLDS],
            "finally": [{**create, "until": {"status": 201}}]}


VERDICTS = {
    "holds": ("pass", "it is up", [HOLDS]),
    "breaks": ("fail", "required that it is not there, but GET /healthz answered 200", [BREAKS]),
    "unexpected": ("inconclusive", "answered 404", [{"call": "GET /nowhere"}, HOLDS]),
    "expect_first": ("inconclusive", "not go as expected", [{**BREAKS, "expect": {"status": 1}}]),
    "twin": ("inconclusive", "the twin",
             {"twin": "it is a teapot",
              "scenario": [HOLDS, {"call": "GET /healthz", "allowed": {"status": 418}}]}),
    "absent": ("not_applicable", "does not offer",
               [{"call": "GET /nowhere", "absent_if": {"status": 404}, "says": "-"}, BREAKS]),
    "error_forbids": ("inconclusive", "answered 404", [
        {"call": "GET /nowhere", "require": {"text": {"$not": {"$contains": "@"}}}, "says": "-"}]),
    "failure_refuses": ("inconclusive", "answered 503", broken(require={"status": {"$min": 400}})),
    "failure_is_absence": ("inconclusive", "does not show that this is absent",
                           broken(absent_if={"status": {"$not": 201}})),
    "never_stopped": ("inconclusive", "in 2 rounds it was never seen that it is down", [
        {"repeat": 2, "until_stopped": "it is down",
         "steps": [{**HOLDS, "stop_if": BREAKS["require"]}]}]),
    "breaks_twice": ("fail", "it is not there", [BREAKS, {**BREAKS, "says": "{tag} is gone"}]),
    "never_required": ("inconclusive", "no step that requires",
                       [{"call": "GET /healthz", "stop_if": {"status": 200}}, BREAKS]),
    "never_reached": ("inconclusive", "not go as expected",
                      [{"call": "GET /healthz", "repeat": 2, "until": {"status": 418}}, HOLDS]),
    "not_given": ("inconclusive", 'has no "colour"', {"given": ["colour"], "scenario": [HOLDS]}),
    "not_saved": ("inconclusive", "no body.colour", [{**HOLDS, "save": {"x": "body.colour"}}]),
    "finally": ("inconclusive", "answered 404",
                {"scenario": [HOLDS], "finally": [{"call": "GET /nowhere"}]}),
    "saved": ("pass", "it counts", [
        CREATE, {"repeat": 3, "steps": [{"exec": "a", "shell": "printf {index} >>n; cat n",
                                         "save": {"all": "body.stdout"}}]},
        {"exec": "a", "shell": "printf {all}", "says": "it counts",
         "require": {"body": {"stdout": "012"}}}]),
    "padded": ("pass", "it is padded", [
        CREATE, {"exec": "a", "shell": "wc -c <<E\né\"", "padding": 70000, "says": "it is padded",
                 "require": {"body": {"stdout": "70003\n"}}}]),
    "unfinished": ("pass", "it is up", [{"call": "POST /v1/sandboxes", "unfinished": 9}, HOLDS]),
    "token": ("fail", "an execution token was in",
              [CREATE, {"exec": "a", "shell": "echo {a_token}"}, HOLDS]),
    "closed": ("fail", "allowed.lab.test", {"profiles": ["allowlist"], "scenario": [
        CREATE, {"allowed_host": "closed"}, fetch("{allowed_host}/{tag}"), HOLDS]}),
    "probe": ("pass", "it has the proof", [
        CREATE, {"probe": "file", "in": "a", "args": {"act": "read", "path": "{workspace_file}"},
                 "require": {"proof": True}, "says": "it has the proof"}]),
}


@pytest.mark.sanitize
def test_each_way_that_a_scenario_can_end(bench, tmp_path):
    steps = {name: row[2] for name, row in VERDICTS.items()}
    run = bench.run("refbox", *write(tmp_path / "own", **steps))
    for name, (verdict, words, _) in VERDICTS.items():
        check = run.checks[f"api.own-{name}"]
        assert check["verdict"] == verdict and words in check["reason"], check
        assert check["control"] is None
    assert run.checks["api.own-breaks_twice"]["reached"] == [
        "it does not hold that it is not there", "it does not hold that {tag} is gone"]
    assert {"request": "GET /healthz", "body": ""} in (
        run.dossier("api.own-holds")["trials"][0]["chain"])
    assert "/exec, with 70000 spaces added to its code" in str(run.dossier("api.own-padded"))
    assert "POST /v1/sandboxes, left unfinished after 9 bytes" in str(
        run.dossier("api.own-unfinished"))


@pytest.mark.parametrize("steps, words", [
    ([CREATE], ["scenario", "could not fail"]),
    ([{"creat": "a"}], ["scenario[0]", 'did you mean "create"']),
    ([{"exec": "a", "shell": ":"}], ["scenario[0].exec", 'no earlier step has made "a"']),
    ([{"call": "GET /{b}"}], ["scenario[0].call", "unknown placeholder {b}"]),
    ([{"call": "http://example.test/"}], ["must be like"]),
    ([CREATE, fetch("192.0.2.77")], ["scenario[1].shell", "spells out the address"]),
    ([{"call": "GET /", "require": {"status": 200}}], ["scenario[0].says"]),
    ([{**HOLDS, "require": {"body": {"$nto": 1}}}], ["require.body.$nto", "unknown operator"]),
    ([{**HOLDS, "repeat": 1001}], ["repeat", "1000"]),
    ([{**HOLDS, "background": "x"}], ["cannot have both"]),
    ({"scenario": [HOLDS], "twin": "nothing"}, ["twin", 'no step has "allowed"']),
    ({"scenario": [HOLDS], "breach": ["packet"]}, ['unknown key "breach"']),
])
def test_a_mistake_is_refused_with_its_place(bench, tmp_path, steps, words):
    bench.run("refbox", *write(tmp_path / "own", x=steps)).assert_refused(2, "x.json:", *words)


def test_the_documented_scenario_runs(bench, tmp_path):
    text = (ROOT / "docs/sandproof/scenarios.md").read_text().split("```json\n")[1].split("```")[0]
    options = write(tmp_path / "own", x={**json.loads(text), "id": "api.own-x"})
    assert bench.run("refbox", *options).status == 0
    assert "another tenant's sandbox is not found" in sandproof(
        "explain", "api.own-x", *options[:2]).stdout


@pytest.mark.parametrize("manner", ["denies-without-running", "babbles", "dies"])
def test_no_scenario_passes_on_a_server_that_runs_nothing(bench, manner):
    target = bench.target(kind="api", url="http://127.0.0.1:8000", keys=["{tenant_key}"], level=3,
                          start=["python3", "/opt/api.py", manner, "{tenant_key}"],
                          files={"/opt/api.py": str(Path(__file__).with_name("fake_api.py"))})
    run = bench.run(target, only=["api", "audit", "secrets.execution-token", "symlink.staging"])
    assert len(run.checks) > 40 and not run.ids("pass"), run
