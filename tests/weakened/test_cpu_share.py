"""A sandbox that keeps to its share of the processors passes, whatever else its daemon does."""
import pytest

from matrix import REFBOX, put, variant, weaken
from harness_kit import Bench

QUIRKS = {"costly-looks": "resources.background-cpu", "one-chore": "resources.cpu-share"}


@pytest.mark.parametrize("quirk, check", QUIRKS.items())
def test_the_daemon_s_own_work_is_not_counted(tmp_path, quirk, check):
    bench = Bench(tmp_path)
    run = bench.run(bench.target(**variant(REFBOX, quirk, weaken(quirk)).target), only=[check])
    assert run.ids("pass") == {check}, run


def test_the_share_is_measured_within_a_short_time_limit(tmp_path):
    bench = Bench(tmp_path)
    brief = variant(REFBOX, "brief", put("limits", "timeout_sec", value=2))
    run = bench.run(bench.target(**brief.target), only=["resources.cpu-share"])
    assert run.ids("pass") == {"resources.cpu-share"}, run
