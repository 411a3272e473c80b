"""Rules for all integration tests. CONTRIBUTING.md says how they are laid out."""
import os
import signal

import pytest

# Without these a sanitized program reports undefined behaviour and carries on.
os.environ.setdefault("ASAN_OPTIONS", "abort_on_error=1")
os.environ.setdefault("UBSAN_OPTIONS", "halt_on_error=1:abort_on_error=1:print_stacktrace=1")


def pytest_sessionstart():
    if os.geteuid() != 0:
        raise pytest.UsageError("the integration tests need root, to make namespaces and cgroups")

    # A shell's background job ignores this, and so would each program that a test interrupts.
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    """A test that cannot run has shown nothing, so it fails."""
    report = (yield).get_result()
    if report.skipped:
        report.outcome = "failed"
        report.longrepr = f"tests may not be skipped: {report.longrepr}"
