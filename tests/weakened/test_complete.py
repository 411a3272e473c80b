"""The matrix leaves nothing out, and its page is current."""
import re

from matrix import HERE, all_cases, uncaught
from harness_kit import Bench
from page import PAGE, current_page
from stars import STARS
from test_cpu_share import QUIRKS


def test_each_publicly_known_kind_of_fault_has_a_case():
    assert set(STARS) - {case.star for case in all_cases()} == set()


def test_a_check_that_no_case_fails_does_fail_with_no_sandbox(tmp_path):
    """A check that drives the API does not apply to `none`, so it needs a case."""
    rest = set(uncaught())
    if rest:
        rest -= Bench(tmp_path).run("none", only=rest).ids("fail")
    assert rest == set()


def test_each_weakening_of_refbox_has_a_case():
    written = {name for source in HERE.glob("refbox/**/*.c")
               for name in re.findall(r'weakened\("([^"]+)"\)', source.read_text())}
    chosen = {name for case in all_cases()
              for name in re.findall(r"REFBOX_WEAKENING=([\w-]+)", str(case.target()))}
    assert written == chosen | set(QUIRKS)


def test_the_page_is_current():
    assert PAGE.read_text(encoding="utf-8") == current_page(), "run tests/weakened/page.py"
