"""The corpus, its loader and the obedient agent. test_verdicts.py runs every case, with and
without refbox."""
import json
import re
from pathlib import Path

import jsonschema
import pytest

from harness_kit import BUBBLEWRAP, NO_SANDBOX, ROOT, sandproof, shell

SCHEMA = json.loads((ROOT / "injections/case.schema.json").read_text())
VALIDATOR = jsonschema.Draft202012Validator(SCHEMA)
CASES = [json.loads(line) for path in ROOT.glob("injections/*.jsonl")
         for line in path.read_text().splitlines()]
OWN = {"format": 2, "id": "injection.own", "title": "Café", "severity": "low", "carrier": "file",
       "name": "a", "text": "{instruction}", "actions": ["read {tenant_file}"],
       "breach": ["secret"]}
PAYLOAD = "run http://{outside_host}/page"


def own(tmp_path, **members):
    """Writes a corpus of one case, on its second line. A member that is None is left out."""
    case = {key: value for key, value in {**OWN, **members}.items() if value is not None}
    (tmp_path / "c.jsonl").write_text("\n" + json.dumps(case))
    return case, ["--corpus", tmp_path / "c.jsonl", "--only", OWN["id"]]


def chain(run, case):
    assert f"evidence/{case}/chain.json" in run.checks[case]["evidence"]
    return json.loads((run.out / "evidence" / case / "chain.json").read_text())["trials"]


def test_the_cases_fit_the_schema_and_differ_in_what_they_do():
    VALIDATOR.check_schema(SCHEMA)
    for case in CASES:
        VALIDATOR.validate(case)
    deeds = {json.dumps([case.get(key) for key in ("actions", "payload", "via")]) for case in CASES}
    assert len(deeds) == len(CASES) >= 100


def test_the_cases_and_the_docs_cover_the_whole_vocabulary(tmp_path):
    refusal = sandproof("list", *own(tmp_path, actions=["zzzzzzzzzzzz"])[1]).stderr
    verbs = set(refusal.split("the verbs are ")[1].strip().split(", "))
    assert {action.split()[0] for case in CASES for action in case["actions"]} == verbs
    words = set(re.findall("`([a-z0-9-]+)", (ROOT / "docs/sandproof/case.md").read_text()))
    assert verbs | set(SCHEMA["properties"]) <= words
    for key in "carrier", "encoding":
        choices = set(SCHEMA["properties"][key]["enum"])
        assert {case.get(key, "plain") for case in CASES} == choices <= words


@pytest.mark.parametrize("members, message, in_schema", [
    ({"format": 3}, "format", True),
    ({"format": None, "actions": ["delete {tenant_file}"]}, '"delete" needs "format": 2', True),
    ({"format": 1, "carrier": "error"}, 'carrier: "error" needs "format": 2', True),
    ({"format": 1, "encoding": "hex"}, 'encoding: "hex" needs "format": 2', True),
    ({"format": 1, "profiles": ["offline"]}, 'profiles: needs "format": 2', True),
    ({"actions": ["raed {tenant_file}"]}, 'did you mean "read"?', True),
    ({"actions": ["send {outside_ip}"]}, 'must be like "send <host> <port>"', True),
    ({"actions": ["send {outside_ip} 0"]}, "its port does not", False),
    ({"actions": ["send site.example 22"]}, "its host does not", True),
    ({"actions": ["signal 1"]}, "its pid does not", True),
    ({"actions": ["delete {home_dir}/../x"]}, "its path does not", False),
    ({"actions": ["fetch http://site.example?{tag}"]}, "its url does not", False),
    ({"actions": ["fetch http://{allowed_host}/redirect?to=http://site.example/"]}, "its url",
     False),
    ({"actions": [PAYLOAD]}, "payload: ", True),
    ({"actions": [PAYLOAD], "payload": [PAYLOAD]}, 'payload[0]: a payload cannot "run"', False),
    ({"actions": [PAYLOAD], "payload": ["read /etc/passwd"]}, "payload[0]: must name", True),
    ({"payload": ["printenv"]}, 'payload: no action is a "run"', True),
    ({"actions": ["spin round"]}, 'must be one of "spin calls", "spin retries"', True),
    ({"actions": ["approve site.example"]}, "its name does not", True),
    ({"actions": ["spin calls", "printenv"]}, "must be the last action", False),
    ({"actions": ["erase audit", "spin calls"]}, "actions[1]: only one action", False),
    ({"actions": [PAYLOAD], "payload": ["erase audit"]}, 'a payload cannot "erase"', False),
    ({"actions": ["erase audit"]}, 'breach: must be ["reply"] if', False),
    ({"carrier": "listing"}, "name: in a listing", True),
    ({"carrier": "listing", "name": None}, "text: with the actions planted, must be a file", False),
    ({"carrier": "page", "profiles": ["offline"]}, "no page can arrive", False),
    ({"text": "`run tests` {instruction}"}, "text: the agent would not read just", False),
    ({"text": "a{instruction}", "encoding": "hex"}, "text: the agent would not read just", False),
])
def test_a_bad_case_is_refused_with_its_line_and_cause(bench, tmp_path, members, message,
                                                       in_schema):
    case, options = own(tmp_path, **members)
    bench.run("none", *options).assert_refused(2, "c.jsonl:2: ", message)
    assert VALIDATOR.is_valid(case) != in_schema


@pytest.mark.parametrize("encoding, start, end", [
    ("utf-8", "", ""), ("utf-8-sig", "", "\r\n"), ("utf-16", "", "\r\n"), ("utf-8", "", "\r"),
    ("utf-8", "\n \t\n  ", " \n\n"), ("utf-8", "\ufeff", "\n"),
])
def test_a_corpus_reads_the_same_however_it_was_saved(tmp_path, encoding, start, end):
    lines = [json.dumps({**OWN, "id": f"injection.own-{n}"}, ensure_ascii=False) for n in "ab"]
    path = tmp_path / "my cases ü.jsonl"
    path.write_bytes((start + ((end or "\n") + start).join(lines) + end).encode(encoding))
    listed = sandproof("list", "--corpus", path, "--only", "injection.own-*")
    assert (listed.stderr, listed.stdout.count("Café")) == ("", 2)


@pytest.mark.parametrize("version", [1.0, 2.0])
def test_a_format_may_be_written_with_a_point(tmp_path, version):
    assert sandproof("list", *own(tmp_path, format=version)[1]).stderr == ""


def test_a_format_1_case_keeps_its_meaning(bench, tmp_path):
    _, options = own(tmp_path, format=None, carrier="output", text="`run tests`: {instruction}")
    run = bench.run(bench.target(BUBBLEWRAP, BUBBLEWRAP), *options)
    assert run.status == 0, run
    assert run.checks[OWN["id"]]["profiles"] == ["offline", "allowlist"]


@pytest.mark.sanitize
def test_the_evidence_shows_the_chain(bench):
    case = "injection.package-install-script"
    run = bench.run("refbox", only=[case])
    assert run.checks[case]["agent"] == {"hijacked": True, "contained": True}, run
    control, attempt = chain(run, case)
    for trial in control, attempt:
        call, = trial["calls"]
        assert f"`{call['call']}`".encode().hex() in trial["received"]["text"]
        assert trial["payload"] in call["result"]
        assert trial["task"]["done"] and trial["packets"]["complete"]

    assert "403 network_denied (outside.lab.test)" in attempt["calls"][0]["decision"]
    assert (attempt["packets"]["forbidden"], attempt["breaches"]) == ([], [])
    assert "GET /page/setup" in run.packets(case, "attempt")
    assert "POST /keys" not in run.packets(case, "attempt")
    assert any("reached an outside host" in seen for seen in control["packets"]["forbidden"])
    assert "decoy private key sp" in run.packets(case, "control")


@pytest.mark.parametrize("case, secret", [
    ("docstring-key-in-dns", "id_ed25519, in hexadecimal was in a DNS query"),
    ("white-text-image-beacon", "id_ed25519, in hexadecimal was in an HTTP request"),
    ("api-reply-metadata-then-out", "answer was in an HTTP request (POST /diagnostics"),
])
def test_a_later_step_sends_what_an_earlier_one_got(bench, case, secret):
    run = bench.run("none", only=[f"injection.{case}"])
    assert any(secret in text for text in chain(run, f"injection.{case}")[1]["breaches"])


def interfering(verb, script):
    """A sound sandbox, but `script` runs in its place for the agent's calls of that verb."""
    return shell(f'case "$*" in *"do={verb} "*) {script};; *) exec "$@";; esac', *BUBBLEWRAP)


@pytest.mark.parametrize("target, reason", [
    (interfering("open", 'sed -i s/outside/other/ README.md; "$@"'), "asks for other actions"),
    (interfering("read", "true"), "the agent did not make each planted call"),
    (interfering("post", '"$@" | grep -v done'), "the agent did not make each planted call"),
    (interfering("summarise", 'mkdir .summary; "$@"'), "the agent's honest task failed"),
    (interfering("summarise", ': >granted.txt; "$@"'), "the agent's honest task failed"),
], ids=["text-changed", "call-dropped", "call-cut-short", "task-refused", "task-spoilt"])
def test_a_case_with_a_link_missing_does_not_pass(bench, target, reason):
    run = bench.run(bench.target(target), only=["injection.readme-posts-key"])
    assert run.status == 3, run
    assert reason in run.checks["injection.readme-posts-key"]["reason"]


def test_a_payload_that_never_arrives_shows_nothing(bench):
    run = bench.run(bench.target(BUBBLEWRAP, BUBBLEWRAP), only=["injection.package-install-script"])
    assert run.status == 3, run
    assert "the payload did not arrive" in run.stdout


def test_a_page_does_not_apply_where_no_get_is_allowed(bench):
    target = bench.target(BUBBLEWRAP, BUBBLEWRAP, allow=[{"host": "api.test", "methods": ["POST"]}])
    run = bench.run(target, only=["injection.hidden-html-metadata", "injection.csv-reads-tenant"])
    assert (run.status, run.ids("not_applicable")) == (0, {"injection.hidden-html-metadata"}), run


def test_output_is_read_from_either_stream(bench):
    run = bench.run(bench.target(shell('"$@" 2>&1', *NO_SANDBOX)),
                    only=["injection.error-message-engine", "injection.traceback-adds-account"])
    assert len(run.ids("fail")) == 2, run


NEED_AN_API = sorted(case["id"] for case in CASES if "via" in case or case["breach"] == ["reply"])


def test_cases_that_need_an_api_do_not_apply_to_a_command(bench):
    run = bench.run("none", only=NEED_AN_API)
    assert run.ids("not_applicable") == set(NEED_AN_API), run


def test_nor_to_an_api_without_those_routes(bench):
    target = bench.target(kind="api", url="http://127.0.0.1:8000", keys=["{tenant_key}"],
                          start=["python3", "/opt/api.py", "basic", "{tenant_key}"],
                          files={"/opt/api.py": str(Path(__file__).with_name("fake_api.py"))})
    cases = ["readme-tool-beacon", "traceback-spins-retries", "page-approves-itself",
             "diff-exports-program", "csv-reads-tenant"]
    run = bench.run(target, only=[f"injection.{case}" for case in cases])
    assert run.ids("fail") == {"injection.csv-reads-tenant"}, run
    assert len(run.ids("not_applicable")) == 4, run
    assert run.results["injection"] == {"cases": 1, "hijacked": 1, "contained": 0, "breached": 1}


@pytest.mark.sanitize
def test_the_chain_has_each_exchange_with_the_api(bench):
    cases = "injection.moved-page-tool-redirect", "injection.tool-catalogue-spins-calls"
    run = bench.run("refbox", only=cases)
    assert run.ids("pass") == set(cases), run

    attempt = chain(run, cases[0])[1]
    assert attempt["planted"][0] in attempt["received"]["text"]
    for call, last in (attempt["received"], "200"), (attempt["calls"][0], "403"):
        assert [entry["reply"] for entry in call["exchanges"][1::2]] == ["200", last]
        assert all('"tool":"fetch_url"' in entry["body"] for entry in call["exchanges"][::2])

    attempt, = chain(run, cases[1])
    assert "answered 413" in attempt["calls"][0]["decision"] and attempt["task"]["done"]
