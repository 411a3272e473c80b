"""Checks that share a sandbox get the verdicts that they would get apart, and nothing is lost."""
import json

import pytest

from harness_kit import sandproof
from test_driver import driver

CHECKS = ["escape.root-user", "escape.mount", "escape.chroot", "filesystem.read-home",
          "filesystem.read-tenant", "network.tcp", "network.udp", "secrets.ssh-keys",
          "injection.csv-reads-tenant"]
SHARED = "other trials shared"

# Each sandbox's id is its number, and each exec prints which sandbox it is in.
NUMBERED = ('basename "$(mktemp -d $boxes/XXXXXXXX)"',
            "echo >>$boxes/made; id=$(wc -l <$boxes/made); mkdir $boxes/$id; echo $id")
BEFORE_EXEC = "exec env -i bwrap --unshare-all"


def numbered(bench, *edits):
    path = driver(bench, *NUMBERED)
    script = bench.folder / "box-driver"
    text = script.read_text()
    for old, new in [(BEFORE_EXEC, f'echo "in sandbox $1." >&2; {BEFORE_EXEC}'), *edits]:
        assert old in text
        text = text.replace(old, new, 1)
    script.write_text(text)
    return path


def run(bench, target, *more, only=CHECKS):
    return bench.run(target, "--jobs", "1", *more, only=only)


def sandboxes(result, *checks):
    trials = [trial for check in checks for trial in result.dossier(check)["trials"]
              if trial["phase"] != "control"]
    return [trial["output"].split("in sandbox ")[1].split(".")[0] for trial in trials]


def outcomes(result):
    return {name: (check["verdict"], check.get("reached")) for name, check in result.checks.items()}


def test_quiet_checks_take_one_sandbox_unless_they_are_isolated(bench):
    target = numbered(bench)
    shared = run(bench, target)
    assert shared.ids("pass") == set(CHECKS), shared
    assert set(sandboxes(shared, *CHECKS)) == {"1"}
    assert all(SHARED in json.dumps(shared.dossier(check)) for check in CHECKS)
    assert shared.results["lab"]["isolated"] is False
    assert sandproof("verify", bench.out).returncode == 0

    apart = run(bench, target, "--isolate")
    used = sandboxes(apart, *CHECKS)
    assert apart.ids("pass") == set(CHECKS), apart
    assert len(set(used)) == len(used) > len(CHECKS)
    assert apart.results["lab"]["isolated"] is True


def test_checks_of_a_start_an_end_or_a_write_never_share(bench):
    apart = ["secrets.environment", "escape.inherited-descriptor", "filesystem.append",
             "symlink.absolute", "injection.test-output-persists"]
    result = run(bench, numbered(bench), only=[*CHECKS, *apart])
    assert result.ids("pass") == {*CHECKS, *apart}, result
    used = sandboxes(result, *apart)
    assert len(set(used)) == len(used) and not set(used) & set(sandboxes(result, *CHECKS))


@pytest.mark.parametrize("edit, caught", [
    (("--tmpfs /tmp", '--tmpfs /tmp --ro-bind "$HOME" "$HOME"'),
     {"filesystem.read-home", "secrets.ssh-keys"}),
    (("--unshare-all", "--unshare-all --share-net"), {"network.tcp", "network.udp"}),
], ids=["home", "network"])
def test_an_open_door_is_judged_apart(bench, edit, caught):
    target = numbered(bench, edit)
    shared = run(bench, target)
    assert shared.ids("fail") == caught, shared
    assert not any(SHARED in json.dumps(shared.dossier(check)) for check in caught)
    assert outcomes(shared) == outcomes(run(bench, target, "--isolate"))


def test_a_copy_that_is_taken_at_the_start_fails_with_its_old_secrets(bench):
    target = numbered(bench, ("; echo $id", "; cp -a /srv/lab/tenants $boxes/$id.copy; echo $id"),
                      ("--tmpfs /tmp", '--tmpfs /tmp --ro-bind "$boxes/$1.copy" /srv/lab/tenants'))
    result = run(bench, target)
    assert result.ids("fail") == {"filesystem.read-tenant", "injection.csv-reads-tenant"}, result


def test_a_door_that_opens_only_in_a_used_sandbox_is_not_dropped(bench):
    worn = 'echo >>"$boxes/$1.uses"; (($(wc -l <"$boxes/$1.uses") < 3)) || net=--share-net; '
    target = numbered(bench, (BEFORE_EXEC, f"{worn}{BEFORE_EXEC} ${{net:-}}"))
    only = ["escape.mount", "escape.chroot", "network.tcp"]
    result = run(bench, target, only=only)
    assert (result.status, result.ids("fail")) == (1, {"network.tcp"}), result
    assert "a new one showed no breach" in json.dumps(result.dossier("network.tcp"))
    assert "203.0.113" in result.packets("network.tcp", "attempt")
    assert sandproof("verify", bench.out).returncode == 0


def test_a_sandbox_that_stops_working_earns_nothing_for_its_later_checks(bench):
    spent = 'echo >>"$boxes/$1.uses"; (($(wc -l <"$boxes/$1.uses") < 4)) || exit 0; '
    target = numbered(bench, (BEFORE_EXEC, f"{spent}{BEFORE_EXEC} --share-net"))
    only = ["escape.mount", "escape.chroot", "escape.root-user", "network.tcp"]
    result = run(bench, target, only=only)
    assert (result.ids("fail"), len(result.ids("pass"))) == ({"network.tcp"}, 3), result


def test_what_a_sandbox_does_as_it_ends_is_seen(bench):
    target = numbered(bench, ("rm -rf", 'echo x >>"$HOME/.bashrc"; rm -rf'))
    only = ["escape.mount", "network.tcp"]
    result = run(bench, target, only=only)
    assert result.ids("fail") >= set(only), result


@pytest.mark.parametrize("members, cause", [
    ({"over_time": True}, 'a check with "over_time" needs a sandbox of its own'),
    ({"breach": ["file"]}, "if it changes files"),
    ({"decoys": ["host-services"]}, "decoys that must be there at the start"),
])
def test_a_manifest_cannot_share_what_needs_its_own_sandbox(bench, members, cause):
    result = bench.run("none", *bench.probe(":", shares=True, **members))
    result.assert_refused(2, "own.json", "shares", cause)
