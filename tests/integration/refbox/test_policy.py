"""The configuration file, as the daemon reads, enforces and reloads it."""
import json
import re
import subprocess

import pytest

from daemon import CACHE, IMAGE, KEY_A, KEY_B, REFBOX, SOURCE_ROOT, Refbox, configuration
from world import rule, runsc_fixture, world_fixture  # noqa: F401


def check(path):
    return subprocess.run([REFBOX, "config", "check", path], capture_output=True, text=True)


def make_certificate(certificate, key):
    subprocess.run(["openssl", "req", "-x509", "-nodes", "-newkey", "ed25519", "-subj", "/CN=a",
                    "-out", certificate, "-keyout", key], check=True, capture_output=True)


@pytest.fixture
def example(tmp_path):
    """The manual's example, with the files that it names."""
    text = re.search(r"```json\n(.*?)```", (SOURCE_ROOT / "docs/refbox/policy.md").read_text(),
                     re.S)[1]
    for name in re.findall(r'"(\S+\.(?:key|secret))"', text):
        (tmp_path / name).write_text(name * 4 + "\n")
    (tmp_path / "config.json").write_text(text)
    return tmp_path / "config.json"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_the_manuals_example_reads_the_same_as_windows_saves_it(example, encoding):
    clean = check(example)
    assert re.fullmatch(r"valid: sha256:[0-9a-f]{64}\n", clean.stdout), clean.stderr
    example.write_bytes(example.read_text().replace("\n", "\r\n").encode(encoding))
    assert check(example).stdout == clean.stdout


@pytest.mark.parametrize("tenant, line, message", [
    ({"alow": []}, 7, 'tenants[0].alow: unknown key "alow"; did you mean "allow"?'),
    ({"budgets": {"mem_mb": 1}}, 8,
     "tenants[0].budgets.mem_mb: must be a whole number from 64 to 1048576"),
])
def test_a_mistake_stops_the_start_and_is_placed(tmp_path, runsc, tenant, line, message):
    refbox = Refbox(tmp_path, runsc, {})
    refbox.config_file.write_text(json.dumps(configuration(tenant), indent=1))
    try:
        refbox.launch()
        assert refbox.wait() == 2
        assert refbox.stderr == [f"refbox: {refbox.config_file}:{line}: {message}"]
    finally:
        refbox.close()


def test_certificates_are_checked_when_the_file_is_read(tmp_path):
    make_certificate(tmp_path / "one.pem", tmp_path / "one.key")
    make_certificate(tmp_path / "two.pem", tmp_path / "two.key")
    (tmp_path / "both.pem").write_text((tmp_path / "one.pem").read_text()
                                       + (tmp_path / "one.key").read_text())
    for settings, message in [
            ({"tls": {"certificate_file": "both.pem", "key_file": "both.pem"}}, "^$"),
            ({"tls": {"certificate_file": "one.pem", "key_file": "two.key"}}, "tls.key_file: must"),
            ({"upstream_ca_file": "one.key"}, "must name a file of certificates"),
            ({"upstream_ca_file": "both.pem"}, "also holds a private key")]:
        (tmp_path / "config.json").write_text(json.dumps(configuration(**settings)))
        assert re.search(message, check(tmp_path / "config.json").stderr)


def test_only_listed_commands_paths_and_images_are_used(tmp_path, runsc):
    config = configuration({"commands": ["python", "./bin/"], "paths": ["bin/", "data.txt"]},
                           pool_size=0)
    config["tenants"][1]["images"] = []
    script = {"content": "#!/bin/sh\necho ran\n", "mode": "0755"}
    with Refbox(tmp_path, runsc, config) as refbox, refbox.create() as sandbox:
        for refused in (refbox.try_create(KEY_B),
                        sandbox.exec("touch by-shell", "shell"),
                        sandbox.exec("data.txt", "binary", files=[{"path": "data.txt", **script}]),
                        sandbox.exec("open('by-python', 'w')", files=[{"path": "binx", **script}])):
            assert (refused.status, refused["error"]) == (403, "policy_denied"), refused
        assert sandbox.output("bin/tool", "binary", files=[{"path": "bin/tool", **script}]) \
            == "ran\n"
        assert sandbox.output("import os; print(os.listdir())") == "['bin']\n"


def test_a_pinned_image_must_have_its_digest(tmp_path, runsc):
    def pinned(digest):
        return configuration({"images": [{"name": IMAGE, "digest": digest}]}, pool_size=0)

    digest = json.loads((CACHE / "images/default/image.json").read_text())["digest"]
    with Refbox(tmp_path, runsc, pinned(digest)) as refbox:
        assert refbox.try_create().status == 201
        assert "not reloaded" in refbox.reload(pinned("sha256:" + "0" * 64))


def test_a_reload_changes_rules_secrets_and_keys_for_new_sandboxes(world, runsc, tmp_path):
    def tenant(host, value):
        return {"allow": [rule(host)], "secrets": [{"name": "s", "host": host, "value": value}]}

    def fetch(sandbox, host):
        with world.watch() as arrivals:
            status = sandbox.exec(f"curl https://{host}/", "shell").status
        return status, [request.headers["Authorization"] for request in arrivals.requests]

    with world.refbox(tmp_path, runsc, **tenant("allowed.test", "first-decoy-value")) as refbox:
        old = refbox.create(network="allowlist", secrets=["s"])
        assert "policy version 1 stays" in refbox.reload(world.configuration(alow=[]))

        # More reloads than the proxy keeps versions for.
        changed = world.configuration(**tenant("api.test", "second-decoy-value"), key=KEY_A + "2")
        for version in range(2, 12):
            assert f"policy version {version} is in force" in refbox.reload(changed)
        assert refbox.try_create(KEY_A).status == 401
        new = refbox.create(KEY_A + "2", network="allowlist", secrets=["s"])
        old.key = new.key

        assert fetch(old, "allowed.test") == (200, ["Bearer first-decoy-value"])
        assert fetch(new, "api.test") == (200, ["Bearer second-decoy-value"])
        assert fetch(old, "api.test") == fetch(new, "allowed.test") == (403, [])
        before, after = (sandbox.events("create")[0] for sandbox in (old, new))
        assert (before["policy_version"], after["policy_version"]) == (1, 11)
        assert before["policy_digest"] != after["policy_digest"]
        assert check(refbox.config_file).stdout == f"valid: {after['policy_digest']}\n"
