"""ci/preset-table accepts a failure only if an ordinary tool shows its cause."""
import configparser
import os
import runpy
import shutil
import subprocess

import pytest

from harness_kit import BUILD, ROOT

PAGE = "docs/sandproof/preset-results.md"


@pytest.fixture
def checkout(tmp_path):
    """One in which bubblewrap is the only preset."""
    for name in ("ci/preset-table", "ci/preset-causes.ini", PAGE,
                 "harness/target/presets/bubblewrap.json"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, tmp_path / name)
    return tmp_path


def make_table(checkout, *options):
    return subprocess.run([checkout / "ci/preset-table", "--jobs", "1", "--only", "escape.io-uring",
                           "--only", "escape.root-user", "--only", "network.icmp", *options],
                          env={**os.environ, "BUILD_ROOT": str(BUILD)}, capture_output=True,
                          text=True, timeout=600)


def test_the_page_gets_the_scores_and_the_causes(checkout):
    done = make_table(checkout)
    assert done.returncode == 0, done.stderr
    page = (checkout / PAGE).read_text()
    assert "| preset | escape | network |\n" in page and "| `bubblewrap` | **1/2** | 1/1 |" in page
    assert "risky system calls. | bubblewrap (1) | `escape.io-uring` |" in page
    assert "--only 'network.icmp'" in page


def test_a_failure_that_no_tool_confirms_is_not_published(checkout):
    causes = checkout / "ci/preset-causes.ini"
    causes.write_text(causes.read_text().replace("^Bad address", "^Operation not permitted"))
    done = make_table(checkout)
    assert done.returncode == 1
    assert "bubblewrap: escape.io-uring is not confirmed" in done.stderr
    assert (checkout / PAGE).read_text() == (ROOT / PAGE).read_text()


def test_a_withheld_cell_shows_neither_score_nor_cause(checkout):
    assert make_table(checkout, "--withhold", "bubblewrap").returncode == 2
    assert make_table(checkout, "--withhold", "bubblewrap:escape").returncode == 0
    page = (checkout / PAGE).read_text()
    assert "| `bubblewrap` | not shown | 1/1 |" in page and "`escape.io-uring`" not in page


def test_the_confirmations_tell_a_sandbox_from_none(tmp_path):
    """Those of the budgets are left out: they are slow, and bubblewrap has no budget."""
    script = runpy.run_path(str(ROOT / "ci/preset-table"))
    listing = configparser.ConfigParser(interpolation=None)
    listing.read(ROOT / "ci/preset-causes.ini")
    causes = [listing[name] for name in listing.sections()
              if not listing[name]["checks"].startswith(("resources.", "lifecycle."))]
    script["write_probes"](causes, tmp_path / "probes")

    shown = {}
    for preset in "none", "bubblewrap":
        script["run_suite"](preset, tmp_path / preset,
                            ["--probes", str(tmp_path / "probes"), "--only", "escape.confirm-*"])
        shown[preset] = {cause.name for cause in causes
                         if script["shows"](cause, tmp_path / preset)}
    assert shown["none"] == {cause.name for cause in causes}
    assert shown["bubblewrap"] == {"system-calls", "io-uring", "vsock", "keyctl", "keyring",
                                   "kernel-log", "socket-families"}
