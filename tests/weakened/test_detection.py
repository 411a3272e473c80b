"""Each weakened sandbox fails the checks that it should, and its sound base passes them.

Where checks can share a sandbox, they run once so and once with --isolate, for the same verdicts.
"""
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from matrix import EMPTY_IMAGE, REFBOX, Base, all_cases, catalogue, never_sharing
from harness_kit import Bench, shared_trials

AT_ONCE = 3

# tests/integration/harness/test_verdicts.py runs every check against refbox.
BASES = list(dict.fromkeys(case.base for case in all_cases() if case.base is not REFBOX))


def cases_of(subject):
    return [case for case in all_cases() if subject in (case, case.base)]


def checks_of(subject):
    return sorted({check for case in cases_of(subject) for check in case.checks})


def can_share(subject):
    base = subject if isinstance(subject, Base) else subject.base
    return base.lasts and len(set(checks_of(subject)) - never_sharing()) > 1


def each_way(subjects):
    return [pytest.param(subject, options, id="".join([subject.name, *options]))
            for subject in subjects for options in [(), ("--isolate",)][:1 + can_share(subject)]]


class Runs:
    """Works through the selected cases and bases ahead of the tests that look at them."""

    def __init__(self, folders):
        self.pool = ThreadPoolExecutor(AT_ONCE)
        self.folders = folders
        self.seats = threading.Semaphore(AT_ONCE)
        self.door = threading.Lock()
        self.futures = {}

    def submit(self, subject, options):
        bench = Bench(self.folders.mktemp(subject.name))
        (bench.folder / EMPTY_IMAGE).mkdir()
        self.futures[subject, options] = self.pool.submit(self.run, subject, options, bench)

    def run(self, subject, options, bench):
        target = subject.target if isinstance(subject, Base) else subject.target()
        checks = checks_of(subject)
        level = max(catalogue()[check].level for check in checks)
        seats = AT_ONCE if any(case.alone for case in cases_of(subject)) else 1
        with self.door:
            for _ in range(seats):
                self.seats.acquire()
        try:
            return bench.run(bench.target(**target), "--jobs", "1", "--level", str(level),
                             *options, only=checks)
        finally:
            self.seats.release(seats)


@pytest.fixture(scope="module")
def runs(request, tmp_path_factory):
    runs = Runs(tmp_path_factory)
    for item in request.session.items:
        if item.module is request.module:
            runs.submit(**item.callspec.params)
    yield runs.futures
    runs.pool.shutdown(cancel_futures=True)


def assert_verdicts(run, expected):
    if {name: check["verdict"] for name, check in run.checks.items()} != expected:
        lines = [f"{name}: {check['verdict']}, expected {expected.get(name)}: {check['reason']}"
                 for name, check in run.checks.items()]
        pytest.fail("\n".join([*lines, run.stderr, f"Evidence: {run.out}"]), pytrace=False)


def has_shared(run):
    return shared_trials(run.out)[0] > 0


@pytest.mark.parametrize("subject, options", each_way(BASES))
def test_the_base_is_sound(runs, subject, options):
    run = runs[subject, options].result()
    assert_verdicts(run, dict.fromkeys(checks_of(subject), "pass"))
    assert has_shared(run) == (can_share(subject) and not options)


@pytest.mark.parametrize("subject, options", each_way(all_cases()))
def test_the_fault_is_caught(runs, subject, options):
    run = runs[subject, options].result()
    assert_verdicts(run,
                    dict.fromkeys(subject.fails, "fail") | dict.fromkeys(subject.passes, "pass"))
    assert subject.because in run.checks[subject.fails[0]]["reason"]
    assert run.status == 1
    assert not (options and has_shared(run))
