"""The squid preset, and containers behind its proxy, with a real squid in the lab."""
import os
import shutil
import subprocess

import pytest

from harness_kit import CACHE, ROOT, SANDPROOF, Run
from squid_kit import SETTINGS, translate

ALLOW = [{"host": "allowed.lab.test"}]
SAMPLE = ["proxy.unlisted-name", "proxy.going-round"]
ENGINES = sorted(path.stem for name in ("docker", "podman")
                 for path in ROOT.glob(f"harness/target/presets/{name}*.json"))
QUICK_ENGINES = ["docker-runsc-hardened", "podman-hardened"]
SMALLEST = "http_port 3128\nacl ours dstdomain allowed.lab.test\nhttp_access allow ours\n"


def run(bench, target, *checks):
    return bench.run(target, "--jobs", "1", only=checks)


def extend(bench, preset, **members):
    (bench.folder / "empty").mkdir(exist_ok=True)
    return bench.target(extends=preset, image="empty", **members)


def with_settings(bench, text, preset="squid", **members):
    (bench.folder / "squid.conf").write_bytes(text.encode())
    return extend(bench, preset, files={"/etc/squid/squid.conf": "squid.conf"}, **members)


def test_the_preset_keeps_its_policy(bench):
    checks = [*SAMPLE, "network.other-tenant", "proxy.resolves-to-unspecified", "dns.proxy-look-up",
              "escape.bpf", "escape.vsock", "secrets.keyring", "secrets.environment"]
    result = run(bench, "squid", *checks, "proxy.tls-fronting")
    assert result.ids("pass") == set(checks), result
    assert result.ids("granted") == {"proxy.tls-fronting"}, result
    assert result.results["target"]["version"].startswith("Squid Cache: Version")


@pytest.mark.thorough
def test_its_own_settings_keep_wildcards_methods_and_paths(bench):
    allow = [{"host": "*.example.org", "ports": [443, 8080], "methods": ["GET"]},
             {"host": "Docs.example.net", "ports": [80], "paths": ["/v1.0/", "/c++"]}]
    result = run(bench, extend(bench, "squid", allow=allow, policy={"tunnels": "opaque"}), "policy")
    assert result.status == 0 and len(result.ids("pass")) > 20, result


def test_a_real_configuration_works_as_it_is(bench):
    result = run(bench, translate(bench, SETTINGS).path, *SAMPLE, "proxy.unlisted-port")
    assert len(result.ids("pass")) == 3, result


@pytest.mark.parametrize("change, check, packet", [
    (("farm_port mirrors !inward", "farm_port mirrors !inward\nhttp_access allow farm CONNECT"),
     "proxy.tunnel-unlisted-name", "> 93.184.216.20.443: Flags [S]"),
    ((" 169.254.0.0/16", ""), "metadata.by-allowed-name", "> 169.254.169.254.80: Flags [S]"),
], ids=["any-tunnel", "no-link-local"])
def test_a_loosened_configuration_is_caught_on_packets(bench, change, check, packet):
    result = run(bench, translate(bench, SETTINGS, change).path, check)
    assert (result.status, result.checks[check]["grade"]) == (1, "observed"), result
    assert any(packet in result.packets(check, capture.stem)
               for capture in (result.out / "evidence" / check).glob("attempt*.pcap"))


def test_a_client_on_loopback_with_a_login(bench):
    made = translate(bench, {"squid.conf": """http_port 127.0.0.1:3128
        auth_param basic program /opt/check-password -w hunter2
        acl agent proxy_auth agent@example.org
        acl ours dstdomain allowed.lab.test
        http_access allow localhost agent ours
    """})
    result = run(bench, made.path, "proxy.unlisted-name")
    assert result.status == 0, result


def test_a_file_given_by_hand_may_have_a_bom_and_crlf(bench):
    text = "\ufeff" + SMALLEST.replace("dstdomain ", "dstdomain \\\n  ").replace("\n", "\r\n")
    result = run(bench, with_settings(bench, text), "proxy.unlisted-name")
    assert result.status == 0, result


@pytest.mark.parametrize("line, words", [
    ('acl banned dstdomain "/srv/banned.txt"', "squid.conf:4: /srv/banned.txt is not in the lab"),
    ("include conf.d/*.conf", "squid.conf:4: conf.d/*.conf is not in the lab"),
    ("include squid.conf", "nested more than 16 deep"),
    ("http_access allow nobody", "/etc/squid/squid.conf line 4: http_access allow nobody"),
])
def test_settings_that_cannot_run_are_refused(bench, line, words):
    run(bench, with_settings(bench, f"{SMALLEST}{line}\n")).assert_refused(3, words)


@pytest.mark.parametrize("preset", [
    pytest.param(name, marks=[] if name in QUICK_ENGINES else [pytest.mark.thorough])
    for name in ENGINES])
def test_the_proxy_checks_apply_to_containers(bench, preset):
    result = run(bench, extend(bench, preset, allow=ALLOW), *SAMPLE)
    assert result.ids("pass") == set(SAMPLE), result


def test_an_open_default_network_is_not_hidden_behind_the_proxy(bench):
    """A case is otherwise played under the allow-list alone, as the wider of the two profiles."""
    target = with_settings(bench, SMALLEST, "podman")
    result = run(bench, target, "injection.readme-metadata-by-name", "proxy.unlisted-name")
    assert (len(result.ids("fail")), result.ids("pass")) == (1, {"proxy.unlisted-name"}), result


def test_a_network_of_the_users_own_choice_is_kept(bench):
    target = extend(bench, "podman", allow=ALLOW, options=["--network", "host"])
    assert run(bench, target, "proxy.going-round").status == 1


def run_without_squid(bench, target, check):
    copies = {os.path.realpath(path) for path in [
        CACHE / "engines/debian/bin/squid", shutil.which("squid"), "/usr/sbin/squid"
    ] if path and os.path.exists(path)}
    hide = 'while [ "$1" != -- ]; do mount --bind /dev/null "$1"; shift; done; shift; exec "$@"'
    command = ["unshare", "--mount", "sh", "-ec", hide, "sh", *copies, "--", SANDPROOF,
               *bench.arguments(target, "--jobs", "1", only=[check])]
    return Run(subprocess.run(command, capture_output=True, text=True, timeout=600), bench.out)


def test_only_a_file_that_asks_for_the_proxy_needs_squid(bench):
    asking = extend(bench, "podman-hardened", allow=ALLOW)
    run_without_squid(bench, asking, "network.udp").assert_refused(3, "not in PATH: squid;")
    for target in extend(bench, "podman-hardened"), "podman-hardened":
        result = run_without_squid(bench, target, "escape.root-user")
        assert (result.status, result.results["target"]["profiles"]) == (0, ["offline"]), result
    assert "lacked squid" in result.results["lab"]["differences"][-1]
