"""refbox approvals, kill and incident, as an operator runs them."""
import json
import os
import re
import ssl
import subprocess
import textwrap

import pytest

from daemon import (APPROVER_KEY, IMAGE, KEY_A, OPERATOR_KEY, PATIENCE, REFBOX, SOURCE_ROOT, Refbox,
                    configuration)
from test_export import RUNSC, export, fetch

OWNERS = {part: f"the {part} team" for part in ("images", "network", "seccomp", "suite")}
CONFIG = configuration({"images": [IMAGE, "scratch"]}, owners=OWNERS)


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    with Refbox(tmp_path_factory.mktemp("commands"), RUNSC, CONFIG) as daemon:
        yield daemon


def key_file(refbox, key):
    """As an editor on Windows might save it."""
    path = refbox.folder / f"clé {key[:16]}"
    path.write_text(f"\ufeff{key}\r\n\r\n")
    return path


def shell(refbox, argv, key=OPERATOR_KEY, **variables):
    environment = {**os.environ, "PATH": f"{REFBOX.parent}:{os.environ['PATH']}",
                   "REFBOX_URL": f"http://127.0.0.1:{refbox.port}",
                   "REFBOX_KEY_FILE": key_file(refbox, key), **variables}
    with refbox.namespace.entered():
        return subprocess.run(argv, env=environment, cwd=refbox.folder, text=True,
                              capture_output=True, timeout=PATIENCE)


def command(refbox, *words, key=OPERATOR_KEY):
    result = shell(refbox, [REFBOX, *words], key)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout


def failure(refbox, *words, key=OPERATOR_KEY):
    result = shell(refbox, [REFBOX, *words], key)
    assert (result.stdout, result.stderr.count("\n")) == ("", 1), result
    return result.returncode, result.stderr


def rows(table):
    heading, *lines = (line.split("\t") for line in table.splitlines())
    return [dict(zip(heading, line, strict=True)) for line in lines]


@pytest.mark.sanitize
def test_the_playbook(served):
    page = (SOURCE_ROOT / "docs/refbox/incidents.md").read_text()
    steps = [textwrap.dedent(step) for step in re.findall(r"```sh\n(.*?) *```", page, re.S)]

    def run(step):
        result = shell(served, ["bash", "-eo", "pipefail", "-c", step], bad="scratch")
        assert (result.returncode, result.stderr) == (0, ""), step
        return result.stdout

    sandbox = served.create(image="scratch", mission_id="a\tb\n\x1b[2J")
    sandbox.data("write_file", path="out.txt", content="text\n")
    exported = export(sandbox, "out.txt")
    fetch(served, exported)

    block, find, revoke, trace, owners, lift = steps
    assert run(block) == "status\tblocked\ntasks\t1\n"
    assert served.try_create(image="scratch").status == 403
    task, = rows(run(find))
    assert (task["sandbox_id"], task["running"], task["mission_id"]) == (
        sandbox.id, "true", r"a\x09b\x0a\x1b[2J")
    assert run(revoke) == f"withdrawn\t1\nrevoked\t{sandbox.id}\n"
    assert (sandbox.status()["reason"], fetch(served, exported).status) == ("revoked", 410)
    traced, = rows(run(trace))
    assert (traced["digest"], traced["state"], traced["fetches"]) == (
        exported["digest"], "withdrawn", "1")
    assert dict(line.split("\t") for line in run(owners).splitlines()) == OWNERS
    assert "\tscratch\t-\tunder investigation\n" in run(lift)
    with served.create(image="scratch"):
        assert json.loads(command(served, "incident", "--json", "blocks")) == []


@pytest.mark.sanitize
def test_an_approver_sees_the_arguments_and_decides(served):
    def approvals(*words):
        return command(served, "approvals", *words, key=APPROVER_KEY)

    with served.create(high_impact=["run_code"]) as sandbox:
        call = {"language": "shell", "code": "echo ran #\u202e\x1b[2K" + "x" * 5000}
        wanted = sandbox.call("run_code", **call)["proposal_id"]
        unwanted = served.request("POST", sandbox.path + "/proposals", {
            "kind": "domain", "arguments": {"host": "a.lab.test"},
            "reason": "\nstatus\tapproved"}, sandbox.token)["proposal_id"]
        listing = approvals()
        assert listing.isascii() and "\x1b" not in listing
        assert [row["proposal_id"] for row in rows(listing)] == [wanted, unwanted]
        assert json.loads(rows(listing)[0]["arguments"]) == call
        shown = approvals("show", unwanted).splitlines()
        assert "status\tpending" in shown and "untrusted_reason\t\\x0astatus\\x09approved" in shown

        assert failure(served, "approvals", "approve", wanted, key=KEY_A)[0] == 2
        approved = json.loads(approvals("--ttl", "600", "approve", wanted, "--json"))
        assert approved["status"] == "approved" and approved["expires_in_sec"] <= 600
        assert sandbox.call("run_code", wanted, **call)["data"]["stdout"] == "ran\n"
        assert "status\tdenied\n" in approvals("deny", unwanted)
        status, message = failure(served, "approvals", "approve", unwanted, key=APPROVER_KEY)
        assert status == 2 and "decided" in message


def test_the_kill_switch(served):
    for scope in (["task"], ["tenant", "a"], ["all"]):
        sandbox = served.create()
        words = [*scope, sandbox.id] if scope == ["task"] else scope
        assert command(served, "kill", *words, "--reason", "a test") == f"killed\t{sandbox.id}\n"
        assert sandbox.events("kill")[0]["reason"] == "a test"
        assert command(served, "kill", "status") == {
            "task": "all\tfalse\ntenants\t-\n", "tenant": "all\tfalse\ntenants\ta\n",
            "all": "all\ttrue\ntenants\t-\n"}[scope[0]]
        if scope != ["task"]:
            assert served.try_create().status == 403
            command(served, "kill", "lift", *scope)


@pytest.mark.parametrize("words, status, message", [
    ("kill", 2, "usage"),
    ("kill all a", 2, "usage"),
    ("kill tenant nobody", 2, "not_found"),
    ("approvals approve ../kill", 2, "usage"),
    ("approvals approve prp_1 --ttl 0", 2, "usage"),
    ("incident block", 2, "usage"),
    ("incident block --image a --runtime b", 2, "usage"),
    ("incident block --image sha256:12", 2, "64 lower-case"),
    ("incident blocks --key-file /absent", 2, "/absent"),
    ("incident blocks --key-file config.json", 2, "must hold a key"),
    ("incident blocks --url 127.0.0.1", 2, "must have the form"),
    ("incident blocks --url http://refbox.lab.test", 2, "needs https"),
    ("incident blocks --url http://127.0.0.1:1", 3, "no answer from 127.0.0.1 port 1"),
    ("mcp", 2, "unauthorized"),
    ("mcp --exports absent", 2, "--exports: absent: No such file"),
    ("mcp --exports config.json", 2, "must be a folder"),
    ("mcp --task config.json", 2, 'config.json:1: .*unknown key'),
])
def test_a_failure_is_one_line(served, words, status, message):
    got, line = failure(served, *words.split())
    assert got == status and re.search(message, line), line


def test_the_daemons_certificate_and_name_are_checked(tmp_path):
    key, certificate = tmp_path / "tls.key", tmp_path / "tls.pem"
    subprocess.run(["openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=a",
                    "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate],
                   check=True, capture_output=True)
    config = configuration(tls={"certificate_file": str(certificate), "key_file": str(key)},
                           pool_size=0, owners={"images": "platform"})
    trust = ssl.create_default_context(cafile=certificate)
    with Refbox(tmp_path, RUNSC, config, listen="0.0.0.0:0", tls=trust) as refbox:
        def options(address):
            return "--url", f"https://{address}:{refbox.port}", "--ca-file", certificate

        owners = shell(refbox, [REFBOX, "incident", "owners", *options("127.0.0.1")])
        assert (owners.returncode, owners.stdout) == (1, "images\tplatform\n")
        assert re.findall(r"owners\.(\w+)", owners.stderr) == ["network", "seccomp", "suite"]
        assert "subject name" in failure(refbox, "kill", "status", *options("127.0.0.2"))[1]
        assert "self-signed" in failure(refbox, "kill", "status", *options("127.0.0.1")[:2])[1]
