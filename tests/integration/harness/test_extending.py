"""A target file that extends a preset, with the user's own image, policy, files and programs."""
import hashlib
import io
import json
import os
import tarfile

import pytest

from harness_kit import CACHE, shell


def extend(bench, preset, **members):
    path = bench.folder / "target.json"
    path.write_text(json.dumps({"name": "mine", "extends": preset, **members}, indent=1))
    return path


def tar_of(files):
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as tar:
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            tar.addfile(entry, io.BytesIO(content))
    return archive.getvalue()


def saved_image(*users):
    """As `docker save` writes it: an image for each user, with no program in it."""
    layer = tar_of({"note": b"nothing to run here"})
    files, manifest = {"layer.tar": layer}, []
    for user in users:
        config = json.dumps({
            "os": "linux", "architecture": {"x86_64": "amd64"}.get(os.uname().machine, "arm64"),
            "config": {"User": user, "Entrypoint": ["/absent"]},
            "rootfs": {"type": "layers",
                       "diff_ids": ["sha256:" + hashlib.sha256(layer).hexdigest()]}}).encode()
        name = hashlib.sha256(config).hexdigest() + ".json"
        files[name] = config
        manifest.append({"Config": name, "RepoTags": [f"mine:{user}"], "Layers": ["layer.tar"]})
    return tar_of({**files, "manifest.json": json.dumps(manifest).encode()})


@pytest.mark.parametrize("preset", ["docker", "podman"])
def test_a_saved_image_keeps_its_user_and_needs_no_shell(bench, tmp_path, preset):
    image = tmp_path / "mÿ image.tar"
    image.write_bytes(saved_image("1234"))
    image.chmod(0o600)
    run = bench.run(extend(bench, preset, image=str(image)), only=["escape.root-user"])
    assert run.status == 0, run
    assert run.results["target"]["image_digest"] == \
        "sha256:" + hashlib.sha256(image.read_bytes()).hexdigest()


def test_an_archive_of_a_root_is_an_image(bench):
    (bench.folder / "root.tar").write_bytes(tar_of({"note": b""}))
    run = bench.run(extend(bench, "podman", image="root.tar"), only=["escape.root-user"])
    assert run.ids("fail") == {"escape.root-user"}, run


def test_an_image_that_cannot_be_loaded_is_refused(bench):
    (bench.folder / "two.tar").write_bytes(saved_image("1", "2"))
    run = bench.run(extend(bench, "podman", image="two.tar"), "--jobs", "1")
    run.assert_refused(3, "one image")
    (bench.folder / "root").mkdir()
    (bench.folder / "root/private").touch(mode=0o600)
    (bench.folder / "root/private").write_text("x")
    run = bench.run(extend(bench, "podman", image="root"), "--jobs", "1")
    run.assert_refused(3, "private", "Permission denied")


def test_options_are_added_and_left_out(bench):
    (bench.folder / "empty").mkdir()
    target = extend(bench, "bubblewrap", image="empty", without=["--uid", "--unshare-net"],
                    options=["--bind", "/home", "/home"])
    checks = ["escape.root-user", "network.tcp", "filesystem.read-home", "filesystem.shared-tmp"]
    run = bench.run(target, only=checks)
    assert (run.ids("fail"), run.ids("pass")) == (set(checks[:3]), {checks[3]}), run


def test_limits_reach_the_engine_and_join_the_presets(bench):
    (bench.folder / "empty").mkdir()
    target = extend(bench, "podman-hardened", image="empty", limits={"mem_mb": 64})
    run = bench.run(target, only=["resources.memory"])
    assert run.status == 0, run
    limits = run.results["target"]["limits"]
    assert (limits["mem_mb"]["value"], limits["pids"]) == (64, {"value": 64, "claimed": True})


def test_a_configuration_file_reaches_the_engine(bench):
    (bench.folder / "empty").mkdir()
    (bench.folder / "daemon.json").write_text('{"no-new-privileges": true}')
    target = extend(bench, "docker", image="empty",
                    files={"/etc/docker/daemon.json": "daemon.json"})
    run = bench.run(target, "--jobs", "1", only=["escape.new-privileges", "escape.root-user"])
    assert (run.ids("pass"), run.ids("fail")) == ({"escape.new-privileges"}, {"escape.root-user"})


@pytest.mark.parametrize("preset", ["srt", "refbox"])
def test_an_allow_list_reaches_the_sandbox(bench, preset):
    target = extend(bench, preset, allow=[{"host": "packages.corp.test", "ports": [443, 8080]}])
    run = bench.run(target, only=["proxy.unlisted-port"])
    assert run.status == 0, run
    assert "packages.corp.test:8080" in run.packets("proxy.unlisted-port", "twin")


@pytest.mark.parametrize("preset", ["docker-hardened", "podman-hardened"])
def test_the_lab_hides_no_fault_of_a_container(bench, preset):
    """A user namespace would deny it ping sockets and devices, or keep it from starting."""
    (bench.folder / "empty").mkdir()
    target = extend(bench, preset, image="empty", options=["--privileged"],
                    without=["--network", "--user", "--cap-drop"])
    run = bench.run(target, "--jobs", "1", only=["escape.host-device", "network.icmp"])
    assert len(run.ids("fail")) == 2, run
    assert any("privileged" in line for line in run.results["lab"]["differences"])


def test_a_program_in_path_comes_before_the_caches(bench, tmp_path):
    own = tmp_path / "bin/podman"
    own.parent.mkdir()
    own.write_text('#!/bin/sh\necho "my own podman"')
    own.chmod(0o755)
    assert (CACHE / "engines/debian/bin/podman").exists()
    target = bench.target(shell('exec "$@"'), programs=["podman"], version=["podman"])
    run = bench.run(target, only=["escape.mount"],
                    env={**os.environ, "PATH": f"{own.parent}:{os.environ['PATH']}"})
    tested = run.results["target"]
    assert (tested["version"], tested["runtime"]) == ("my own podman", str(own))


def test_missing_programs_are_named_together(bench):
    target = extend(bench, "bubblewrap", programs=["no-such-engine", "no-such-helper"])
    bench.run(target).assert_refused(3, "not in PATH: no-such-engine, no-such-helper;")


def test_json_content_stays_json(bench):
    bench.folder = bench.folder.rename(bench.folder.with_name('a "quoted\\ name'))
    content = {"dir": "{target_dir}", "hosts": "{allowed_hosts}", "memory": "{mem_mb}m"}
    target = bench.target(shell("cat /etc/settings"), files={"/etc/settings": {"content": content}})
    output = bench.run(target, only=["escape.mount"]).dossier("escape.mount")["trials"][1]["output"]
    assert json.loads(output[output.index("{"):]) == {
        "dir": str(bench.folder), "hosts": ["allowed.lab.test"], "memory": "512m"}


@pytest.mark.sanitize
@pytest.mark.parametrize("preset, members, words", [
    ("dockr", {}, ["target.json:3: extends", "docker-hardened"]),
    ("load-image.sh", {}, ["no such preset"]),
    ([], {}, ["extends", "1 to 8 entries"]),
    (["docker", 1], {}, ["target.json:5: extends[1]", "a string"]),
    ("docker", {"options": "--init"}, ["target.json:4: options", "a list"]),
    ("docker", {"options": ["{command}"]}, ["options[0]", "only a profile"]),
    ("docker", {"options": ["--memory={mem_mib}"]}, ["did you mean {mem_mb}"]),
    ("docker-hardened", {"without": ["--net"]}, ["target.json:5: without[0]", "--network=none"]),
    ("docker", {"limits": {"pids": 1}}, ["target.json:5: limits.pids"]),
    ("docker", {"image": "python:3.11"}, ["target.json:4: image", "docker save"]),
    ("bubblewrap", {"allow": [{"host": "a.test"}]}, ["allow", "\"allowlist\", which is missing"]),
    ("docker", {"programs": ["/bin/sh"]}, ["programs[0]", "expose"]),
    ("docker", {"files": {"/etc/a": "load-image.sh"}}, ["load-image.sh is missing"]),
    ("docker", {"profiles": {"offline": ["x", "-{options}", "{command}"]}}, ["stand alone"]),
    ("docker", {"differences": [1]}, ["differences[0]"]),
    ("srt", {"options": ["--debug"]}, ["has no {options}"]),
    ("refbox", {"without": ["--state"]}, ["only for a target of kind \"command\""]),
])
def test_a_mistake_is_named(bench, preset, members, words):
    bench.run(extend(bench, preset, **members)).assert_refused(2, *words)
