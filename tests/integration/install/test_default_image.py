"""The default image is built when it is first needed, once, and whole or not at all."""
import json
import os
import select
import signal

import pytest

from scratch_root import AS_USER, IMAGE, PATIENCE

RECIPE = "/usr/libexec/sandproof/image/make-image"
RUN = "sandproof run --only metadata.aws"
USERS_RUN = f"{RUN} --target bubblewrap"  # refbox would need a cgroup
SERVE = "refbox serve --listen 127.0.0.1:0 --state /run/refbox"
BUILD = "refbox image build"
USERS_IMAGE = "/home/tester/.cache/sandproof/images/default"


@pytest.fixture
def bare(installed):
    """An installation whose image has been moved to /mnt/image."""
    installed.output(f"mkdir /mnt/image; mount --bind {IMAGE} /mnt/image\n"
                     f"mount -t tmpfs -o mode=755 tmpfs {IMAGE}/..")
    return installed


@pytest.fixture
def quick_recipe(bare):
    """In place of a download, the recipe links to that image."""
    bare.output(f"""cat >{RECIPE} <<'END'
#!/bin/sh
echo "building with $(env | grep -c hunter2) secrets" >&2
mkdir -p "$SANDPROOF_CACHE/images" && ln -s /mnt/image "$SANDPROOF_CACHE/images/default"
END""")
    return bare


def serve_and_stop(root, command=SERVE):
    """Returns what the daemon printed until it was ready."""
    daemon, output = root.start(f"exec {command}"), ""
    for line in daemon.stdout:
        output += line
        if "listening on" in line:
            daemon.terminate()
    assert daemon.wait() == 0, output
    return output


def cache_entries(root):
    return root.output(f"ls -A $(dirname {IMAGE})").split()


def test_a_run_builds_it_only_for_a_target_that_needs_it_and_only_once(quick_recipe):
    status, output = quick_recipe.run(f"{RUN} --target none")
    assert status == 1 and "building" not in output
    quick_recipe.output("sandproof doctor")
    assert cache_entries(quick_recipe) == []
    assert "building with 0 secrets" in quick_recipe.output(f"SOME_KEY=hunter2 {RUN}")
    assert "building" not in quick_recipe.output(RUN)


def test_the_daemon_builds_it_only_for_a_policy_that_needs_it(quick_recipe):
    (quick_recipe.shared / "config.json").write_text(json.dumps(
        {"tenants": [{"name": "a", "key": "a" * 64, "images": ["scratch"]}]}))
    assert "building" not in serve_and_stop(quick_recipe,
                                            f"{SERVE} --config /mnt/shared/config.json")
    assert "building" in serve_and_stop(quick_recipe)


def test_a_user_has_their_own_while_the_system_has_none(quick_recipe):
    quick_recipe.add_user()
    listing = f"{AS_USER} refbox image list --state /nowhere"
    assert quick_recipe.output(listing) == ""
    quick_recipe.output(f"{AS_USER} {USERS_RUN}; test -e {USERS_IMAGE}/image.json",
                        cwd="/home/tester")
    assert "python:3.11-slim" in quick_recipe.output(listing)

    # Root must not run what a user can change, even with that user's variables.
    assert quick_recipe.output("HOME=/home/tester refbox image list") == ""
    quick_recipe.output(f"{BUILD}; rm {USERS_IMAGE}")
    assert "python:3.11-slim" in quick_recipe.output(listing)


@pytest.mark.parametrize("command", [RUN, SERVE, BUILD])
def test_without_mmdebstrap(bare, command):
    status, output = bare.run(f"rm $(command -v mmdebstrap); {command}")
    assert (status, output.count("\n")) == (3, 1)
    assert "apt-get install mmdebstrap" in output and IMAGE in output


def test_without_a_network(bare):
    bare.output("""echo 'Acquire::Retries::Delay "false";' >/etc/apt/apt.conf.d/99hurry""")
    status, output = bare.run(RUN)
    assert status == 3 and "is Debian's archive within reach?" in output
    assert "the default image was not built" in output.splitlines()[-1]
    assert cache_entries(bare) == [] and bare.output("ls -A") == ""


def test_a_cache_that_cannot_be_written(bare):
    bare.add_user()
    status, output = bare.run(f"{AS_USER} SANDPROOF_CACHE=/opt/cache {BUILD}")
    assert status == 3 and "cannot write in /opt/cache/images: use sudo" in output


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_build_ends_with_its_caller_and_the_next_takes_over(bare, number):
    def await_a_download():
        assert select.select([started], [], [], PATIENCE)[0] and started.read(1)

    os.mkfifo(bare.shared / "started")
    started = open(bare.shared / "started", "r+b", buffering=0)
    bare.output("""cat >/usr/local/bin/mmdebstrap <<'END'
#!/bin/bash
mkdir "${*: -1}" && echo >/mnt/shared/started && exec sleep 600
END
chmod +x /usr/local/bin/mmdebstrap""")
    first = bare.start(f"exec {BUILD}")
    await_a_download()
    second = bare.start(f"exec {BUILD}")
    assert "Waiting for another build" in second.stdout.readline()
    assert cache_entries(bare) == [".building"]

    first.send_signal(number)
    await_a_download()
    second.send_signal(number)
    for process in first, second:
        process.communicate(timeout=PATIENCE)  # until the script, too, has closed the pipe
        assert process.returncode == -number
    assert cache_entries(bare) == []


@pytest.mark.thorough
def test_real_builds_by_two_runs_at_once_and_by_a_user(online, tree):
    online.install_tree(tree)
    online.add_user()
    images = cache_entries(online)
    online.output(f"rm -r {IMAGE}")
    user = f"umask 077; {AS_USER} XDG_CACHE_HOME='/home/tester/my cäche'"
    assert "/home/tester/my cäche/sandproof/images/default" in online.output(
        f"{user} {USERS_RUN}", cwd="/home/tester")
    by_user = online.output(f"{user} {BUILD}")

    runs = [online.start(f"{RUN} --out {out}") for out in "ab"]
    output = "".join(run.communicate()[0] for run in runs)
    assert [run.returncode for run in runs] == [0, 0], output
    assert [output.count(f"Step {step} of 3") for step in "123"] == [1, 1, 1]
    assert cache_entries(online) == images
    assert online.output(BUILD) == by_user
