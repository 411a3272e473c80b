"""Each weakened sandbox fails the checks that it should, and its sound base passes them."""
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from matrix import EMPTY_IMAGE, REFBOX, Base, all_cases, catalogue
from harness_kit import Bench

AT_ONCE = 2

# tests/integration/harness/test_verdicts.py runs every check against refbox.
BASES = list(dict.fromkeys(case.base for case in all_cases() if case.base is not REFBOX))


def cases_of(subject):
    return [case for case in all_cases() if subject in (case, case.base)]


def checks_of(subject):
    return sorted({check for case in cases_of(subject) for check in case.checks})


def marks_of(case):
    is_slow = case.base is REFBOX or "extends" in case.base.target
    return [pytest.mark.thorough] if is_slow and not (case.star or case.quick) else []


class Runs:
    """Works through the selected cases and bases ahead of the tests that look at them."""

    def __init__(self, folders):
        self.pool = ThreadPoolExecutor(AT_ONCE)
        self.folders = folders
        self.seats = threading.Semaphore(AT_ONCE)
        self.door = threading.Lock()
        self.futures = {}

    def submit(self, subject):
        bench = Bench(self.folders.mktemp(subject.name))
        (bench.folder / EMPTY_IMAGE).mkdir()
        self.futures[subject] = self.pool.submit(self.run, subject, bench)

    def run(self, subject, bench):
        target = subject.target if isinstance(subject, Base) else subject.target()
        checks = checks_of(subject)
        level = max(catalogue()[check].level for check in checks)
        seats = AT_ONCE if any(case.alone for case in cases_of(subject)) else 1
        with self.door:
            for _ in range(seats):
                self.seats.acquire()
        try:
            return bench.run(bench.target(**target), "--jobs", "1", "--level", str(level),
                             only=checks)
        finally:
            self.seats.release(seats)


@pytest.fixture(scope="module")
def runs(request, tmp_path_factory):
    runs = Runs(tmp_path_factory)
    for item in request.session.items:
        if item.module is request.module:
            runs.submit(*item.callspec.params.values())
    yield runs.futures
    runs.pool.shutdown(cancel_futures=True)


def assert_verdicts(run, expected):
    if {name: check["verdict"] for name, check in run.checks.items()} != expected:
        lines = [f"{name}: {check['verdict']}, expected {expected.get(name)}: {check['reason']}"
                 for name, check in run.checks.items()]
        pytest.fail("\n".join([*lines, run.stderr, f"Evidence: {run.out}"]), pytrace=False)


@pytest.mark.parametrize("base", [
    pytest.param(base, id=base.name, marks=[pytest.mark.thorough] * base.thorough)
    for base in BASES])
def test_the_base_is_sound(runs, base):
    assert_verdicts(runs[base].result(), dict.fromkeys(checks_of(base), "pass"))


@pytest.mark.parametrize("case", [pytest.param(case, id=case.name, marks=marks_of(case))
                                  for case in all_cases()])
def test_the_fault_is_caught(runs, case):
    run = runs[case].result()
    assert_verdicts(run, dict.fromkeys(case.fails, "fail") | dict.fromkeys(case.passes, "pass"))
    assert case.because in run.checks[case.fails[0]]["reason"]
    assert run.status == 1
