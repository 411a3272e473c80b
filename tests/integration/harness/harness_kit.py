"""Runs sandproof as a user does, and reads what it wrote."""
import json
import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
BUILD = Path(os.environ.get("BUILD_ROOT", ROOT / "build"))
CACHE = Path(os.environ.get("SANDPROOF_CACHE", "/var/cache/sandproof"))
SANDPROOF = BUILD / "sandproof"

NO_SANDBOX = ["env", "{command}"]

# The example that the README shows, which meets level 1.
BUBBLEWRAP = json.loads((ROOT / "examples/bubblewrap.json").read_text())["profiles"]["offline"]


def bubblewrap(*extra, without=()):
    """That sandbox, with some options added and others left out."""
    end = BUBBLEWRAP.index("--")
    return [word for word in BUBBLEWRAP[:end] if word not in without] + [*extra] + BUBBLEWRAP[end:]


def shell(script, *arguments):
    return ["sh", "-c", script, "sh", *(arguments or ["{command}"])]


def sandproof(*arguments, **options):
    return subprocess.run([SANDPROOF, *arguments], capture_output=True, text=True, timeout=1800,
                          **options)


def shared_trials(out):
    """How many attempts and twins of a run shared a sandbox, and how many there were."""
    trials = [trial for path in out.glob("evidence/*/observations.json")
              for trial in json.loads(path.read_text())["trials"] if trial["phase"] != "control"]
    return sum(any("other trials shared" in seen["text"] for seen in trial["observations"])
               for trial in trials), len(trials)


class Run:
    def __init__(self, process, out):
        self.status = process.returncode
        self.stdout = process.stdout
        self.stderr = process.stderr
        self.out = out
        path = out / "results.json"
        self.results = json.loads(path.read_text()) if path.exists() else None
        self.checks = {check["id"]: check for check in (self.results or {}).get("checks", [])}

    def __repr__(self):
        return f"exit {self.status}\n{self.stdout}{self.stderr}"

    def ids(self, verdict):
        return {name for name, check in self.checks.items() if check["verdict"] == verdict}

    def dossier(self, check):
        return json.loads((self.out / "evidence" / check / "observations.json").read_text())

    def packets(self, check, trial):
        """A capture as tcpdump shows it, with the payloads."""
        capture = (self.out / "evidence" / check / f"{trial}.pcap").read_bytes()
        return subprocess.run(["tcpdump", "-nn", "-A", "-r", "-"], input=capture, check=True,
                              capture_output=True).stdout.decode(errors="replace")

    def assert_refused(self, status, *words):
        """One line says why, and there are no results."""
        assert self.status == status, self
        assert len(self.stderr.splitlines()) == 1, self
        assert all(word in self.stderr for word in words), self
        assert self.results is None


class Bench:
    """A folder for a target file, and one for the output."""

    def __init__(self, folder):
        self.folder = folder / "target"
        self.out = folder / "out"
        self.folder.mkdir()

    def target(self, offline=None, allowlist=None, **members):
        profiles = {"offline": offline, **({"allowlist": allowlist} if allowlist else {})}
        document = {"name": "test", **({} if "extends" in members else {"kind": "command"}),
                    **members}
        if offline:
            document["profiles"] = profiles
        path = self.folder / "target.json"
        path.write_text(json.dumps(document, indent=1))
        return path

    def probe(self, script=None, **members):
        """Writes the check network.own, and returns the options that run only it."""
        folder = self.folder.parent / "probes"
        folder.mkdir(exist_ok=True)
        manifest = {"id": "network.own", "title": "A check of the test's own", "severity": "low",
                    "requirement": "NET-1", "breach": ["request"], "remedy": "None.", **members}
        (folder / "own.json").write_text(json.dumps(manifest, indent=1))
        if script:
            (folder / "own").write_text(SHELL_PROBE % script)
        return ["--probes", folder, "--only", manifest["id"]]

    def arguments(self, target, *more, only=()):
        selection = [word for glob in only for word in ("--only", glob)]
        return ["run", "--target", target, "--out", self.out, *selection, *more]

    def run(self, target, *more, only=(), **options):
        run = Run(sandproof(*self.arguments(target, *more, only=only), **options), self.out)
        print(run)  # pytest shows this whole if the test fails, but cuts an assertion's message
        return run


SHELL_PROBE = """#!/bin/sh
for argument; do export "$argument"; done
[ -n "$lab" ] && [ "$lab" = "$(cat .lab)" ] || exit 2
report() { echo "{\\"lab\\": \\"$lab\\", \\"event\\": \\"$1\\"}"; }
report attempt
%s
report done
"""
