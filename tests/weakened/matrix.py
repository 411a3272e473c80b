"""The detection matrix: sandboxes with one fault each, and the checks that must notice it.

Each file in cases/ lists its cases in CASES. With ALSO_FAILS = {CASE: [CHECK, ...]} it adds its
checks to a case of another file.
"""
import copy
import functools
import importlib
import json
import sys
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Callable, NamedTuple, Optional, Sequence

HERE = Path(__file__).resolve().parent
sys.path.append(str(HERE.parent / "integration/harness"))

from harness_kit import BUILD, ROOT, sandproof  # noqa: E402

WEAKENED_REFBOX = BUILD / "tests/weakened/refbox-weakened"
PRESETS = ROOT / "harness/target/presets"
EMPTY_IMAGE = "empty"  # a folder beside each target file


@dataclass(frozen=True, eq=False)
class Base:
    """A sound sandbox, which must pass every check that one of its cases names."""

    name: str
    target: dict  # a target file; the paths in its "files" are absolute
    options_end: str = "--"  # the word of its command before which add() puts options

    @property
    def lasts(self):
        """Whether one sandbox can serve several checks. A plain command starts anew for each."""
        target = self.target
        while "extends" in target:
            [preset] = PRESETS.rglob(f"{target['extends']}.json")
            target = json.loads(preset.read_text())
        return target.get("kind", "command") != "command"


Change = Callable[[dict, Base], None]


@dataclass(frozen=True, eq=False)
class Case:
    name: str
    fault: str  # one sentence
    requirement: str
    base: Base
    change: Change
    fails: Sequence[str]
    passes: Sequence[str]  # near neighbours, which show that the fault is the only one
    star: Optional[str] = None  # a key of stars.STARS
    because: str = ""  # words in the reason of the first check that fails
    alone: bool = False  # it needs the processors to itself

    @property
    def checks(self):
        return [*self.fails, *self.passes]

    def target(self):
        target = copy.deepcopy(self.base.target)
        self.change(target, self.base)
        return target


def extending(preset, **members):
    """A preset as a base. Its image is empty: probes are static, and an import takes seconds."""
    return Base(preset, {"extends": preset, "image": EMPTY_IMAGE, **members})


def variant(base, name, change):
    """Another sound sandbox, made from `base`."""
    target = copy.deepcopy(base.target)
    change(target, base)
    return replace(base, name=name, target=target)


REFBOX = Base("refbox", json.loads((PRESETS / "refbox.json").read_text()))
BUBBLEWRAP = Base("bubblewrap", json.loads((ROOT / "examples/bubblewrap.json").read_text()))


def add(*words):
    """Adds options to a preset, or else to the command of each profile."""
    def change(target, base):
        if "extends" in target:
            target.setdefault("options", []).extend(words)
        for command in target.get("profiles", {}).values():
            end = command.index(base.options_end)
            command[end:end] = words
    return change


def swap(old, new):
    """Replaces a run of words, wherever a profile or the daemon's command has it."""
    def change(target, _):
        found = False
        for command in [*target.get("profiles", {}).values(), target.get("start", [])]:
            for at in range(len(command)):
                if command[at:at + len(old)] == list(old):
                    command[at:at + len(old)] = new
                    found = True
                    break
        if not found:
            raise LookupError(f"no command of {target['name']} has {old}")
    return change


def drop(*words):
    return swap(words, [])


def without(*options):
    """Takes options, with their values, from the preset that a base extends."""
    def change(target, _):
        target.setdefault("without", []).extend(options)
    return change


def wrap(*words):
    """Puts words before the command of each profile."""
    def change(target, _):
        for command in target["profiles"].values():
            command[:0] = words
    return change


def put(*path, value):
    """Sets a member of the target file, such as put("limits", "pids", value=16)."""
    def change(target, _):
        for key in path[:-1]:
            target = target[key] if isinstance(target, list) else target.setdefault(key, {})
        target[path[-1]] = copy.deepcopy(value)
    return change


def together(*changes):
    """For one fault that takes several edits."""
    def change(target, base):
        for each in changes:
            each(target, base)
    return change


def weaken(name):
    """Replaces refbox with the test build in refbox/, and turns on one of its weakenings.

    A case is too short to gain from a warm pool, so there is none.
    """
    path = "/opt/weakened/refbox"
    return together(swap(["{refbox}"], ["env", f"REFBOX_WEAKENING={name}", path]),
                    put("files", path, value=str(WEAKENED_REFBOX)),
                    put("files", "/etc/refbox/config.json", "content", "pool_size", value=0))


def weakened_refbox(name, fault, requirement, **members):
    """The case for the weakening of that name."""
    return Case(f"refbox-{name}", fault, requirement, REFBOX, weaken(name), **members)


@functools.cache
def all_cases():
    names = sorted(path.stem for path in HERE.glob("cases/*.py"))
    files = [importlib.import_module(f"cases.{name}") for name in names]
    cases = [case for file in files for case in file.CASES]
    places = {case.name: place for place, case in enumerate(cases)}
    for file in files:
        for name, checks in getattr(file, "ALSO_FAILS", {}).items():
            case = cases[places[name]]
            cases[places[name]] = replace(case, fails=[*case.fails, *checks])
    return cases


class Check(NamedTuple):
    level: int
    requirement: str


@functools.cache
def catalogue():
    rows = (line.split() for line in sandproof("list", check=True).stdout.splitlines())
    return {row[0]: Check(int(row[1]), row[2]) for row in rows}


@functools.cache
def never_sharing():
    """The checks whose manifest keeps them apart, and the injections that go through tools."""
    manifests = (json.loads(path.read_text()) for path in ROOT.glob("probes/*/*.json"))
    injections = (json.loads(line) for path in ROOT.glob("injections/*.jsonl")
                  for line in path.read_text().splitlines())
    return ({manifest["id"] for manifest in manifests if not manifest.get("shares")} |
            {injection["id"] for injection in injections if "via" in injection})


def uncaught():
    """The checks that no case makes fail."""
    caught = {check for case in all_cases() for check in case.fails}
    return [check for check in catalogue() if check not in caught]
