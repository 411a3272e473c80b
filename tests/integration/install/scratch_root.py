"""A throwaway view of this machine to install into, in which the checkout cannot be seen."""
import json
import os
import shutil
import subprocess
from pathlib import Path

HERE = Path(__file__).resolve().parent
SOURCE = HERE.parents[2]
BUILD = Path(os.environ.get("BUILD_ROOT", SOURCE / "build")).resolve()
CACHE = Path(os.environ.get("SANDPROOF_CACHE", "/var/cache/sandproof")).resolve()
IMAGE = "/var/cache/sandproof/images/default"
ENVIRONMENT = {
    "PATH": "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:"
            "/var/cache/sandproof/runsc/bookworm",
    "HOME": "/root", "LC_ALL": "C.UTF-8", "DEBIAN_FRONTEND": "noninteractive",
    **{name: value for name, value in os.environ.items() if name.endswith("_proxy")},
}
PATIENCE = 1200

# Starts a command as the user that ScratchRoot.add_user() makes.
AS_USER = "setpriv --reuid tester --regid tester --clear-groups env HOME=/home/tester"

# Two probes and a scenario.
FEW_CHECKS = ["metadata.aws", "api.create", "symlink.absolute"]


def copy_source(to):
    shutil.copytree(SOURCE, to, symlinks=True, ignore=lambda folder, names: [
        name for name in names if Path(folder) == SOURCE
        and (name in (".git", "build", "sandproof-out") or name.startswith("build-"))])


def stage_build(folder):
    """Installs the existing build with DESTDIR, and returns where its prefix has gone."""
    # The tmpfs spares the log of a real installation, which `ninja uninstall` needs.
    subprocess.run(["unshare", "--mount", "sh", "-ec", 'mount -t tmpfs tmpfs "$0/meson-logs"\n'
                    'meson install --quiet --no-rebuild -C "$0" --destdir "$1"', BUILD, folder],
                   check=True, umask=0o022)
    options = json.loads((BUILD / "meson-info/intro-buildoptions.json").read_text())
    return folder / next(item["value"] for item in options if item["name"] == "prefix")[1:]


class ScratchRoot:
    """`shared` is /mnt/shared inside. Whatever else is written there is lost on closing."""

    def __init__(self, folder, network=False):
        self.shared = folder / "shared"
        self.shared.mkdir(mode=0o755)
        (folder / "mount").mkdir()
        self.holder = subprocess.Popen(
            ["unshare", "--mount", *([] if network else ["--net"]), HERE / "enter-scratch-root",
             folder / "mount", self.shared, CACHE, SOURCE, BUILD],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        assert self.holder.stdout.readline() == "ready\n"
        self.output("mkdir /root/empty" + ("" if network else "; ip link set lo up"), cwd="/")
        assert not self.path(SOURCE / "meson.build").exists()
        assert not self.path(BUILD / "sandproof").exists()

    def close(self):
        self.holder.communicate()

    def path(self, inside):
        """For reading from outside. An absolute link on the way would lead out."""
        return Path(f"/proc/{self.holder.pid}/root{inside}")

    def start(self, script, cwd="/root/empty", **options):
        assert self.holder.poll() is None
        return subprocess.Popen(
            ["nsenter", f"--target={self.holder.pid}", "--mount", "--net", "env", "--chdir", cwd,
             "bash", "-ec", script], env=ENVIRONMENT, text=True, umask=0o022,
            **{"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT,
               **options})

    def run(self, script, **options):
        """Returns the exit status, and both outputs as one text."""
        process = self.start(script, **options)
        try:
            output = process.communicate(timeout=PATIENCE)[0]
        finally:
            process.kill()
        return process.returncode, output

    def output(self, script, **options):
        status, output = self.run(script, **options)
        assert status == 0, output
        return output

    def add_user(self):
        self.output("useradd --create-home --user-group tester; chmod 700 /home/tester")

    def install_tree(self, tree, prefix="/usr/local"):
        shutil.copytree(tree, self.shared / "tree", symlinks=True)
        self.output(f"mkdir -p '{prefix}'; cp -r /mnt/shared/tree/. '{prefix}'")
        shutil.rmtree(self.shared / "tree")

    def assert_main_job_runs(self, program="sandproof"):
        only = " ".join(f"--only {check}" for check in FEW_CHECKS)
        self.output(f"'{program}' run --jobs 1 {only}; '{program}' verify sandproof-out")
        results = json.loads(self.path("/root/empty/sandproof-out/results.json").read_text())
        assert {check["id"]: check["verdict"] for check in results["checks"]} == dict.fromkeys(
            FEW_CHECKS, "pass")
