"""The commands in the guides work as they are written."""
import pytest

from guides import GUIDE, blocks_of, follow, guides_of
from scratch_root import IMAGE, SOURCE, copy_source

START = guides_of("docs/guides/install.md")
CLONE = "/root/src/sandproof"
WALK_THROUGHS = [(str(page.relative_to(SOURCE)), name)
                 for page in sorted(SOURCE.glob("docs/**/*.md"))
                 for name in guides_of(page) if name.startswith("first-")]


@pytest.mark.parametrize("page, name", WALK_THROUGHS)
def test_a_walk_through(installed, page, name):
    follow(installed, guides_of(page)[name])


def test_no_guide_or_command_goes_untested():
    names = {name for page in SOURCE.glob("docs/**/*.md") for name in guides_of(page)}
    assert names == {name for _, name in WALK_THROUGHS} | {
        "agent", "replicas",
        "install-package", "uninstall-package", "install-meson", "uninstall-meson", "from-clone"}
    for page in SOURCE.glob("docs/guides/*.md"):
        assert blocks_of(GUIDE.sub("", page.read_text())) == [], page


def test_a_wrong_guide_fails(offline):
    follow(offline, "```sh\necho one two\nfalse  # exits 1\n```\n```text\none ...\n```\n")
    for wrong in ("```sh\nfalse\ntrue\n```\n", "```sh\ntrue  # exits 1\n```\n", "no commands",
                  "```sh\necho one two\n```\n```text\ntwo\none\n```\n"):
        with pytest.raises(AssertionError):
            follow(offline, wrong)


@pytest.fixture
def clone(online):
    """A machine with a fresh clone and no image."""
    copy_source(online.shared / "sandproof")
    online.output(f"mkdir /root/src; mv /mnt/shared/sandproof {CLONE}; rm -r {IMAGE}")
    return online


@pytest.mark.thorough
def test_from_the_package_to_a_run_and_back(clone):
    follow(clone, START["install-package"], cwd=CLONE)
    clone.output("apt-get install --no-install-recommends lintian\n"
                 "lintian --allow-root --fail-on error,warning /root/src/*.changes\n"
                 "rm -r /root/src\n"
                 "grep -x 'ExecStart=/usr/bin/refbox .*' /lib/systemd/system/refbox.service")
    follow(clone, START["first-run"])
    clone.assert_main_job_runs()
    follow(clone, START["uninstall-package"])
    assert clone.run("command -v sandproof refbox") == (1, "")
    assert not clone.path(IMAGE).exists()


@pytest.mark.thorough
def test_from_meson_to_a_run_and_back(clone):
    files = "find /usr/local ! -type d | sort"
    before = clone.output(files)
    follow(clone, START["install-meson"], cwd=CLONE)
    clone.output("mv /root/src /root/away")
    follow(clone, START["first-run"])
    clone.output("mv /root/away /root/src")
    follow(clone, START["uninstall-meson"], cwd=CLONE)
    assert clone.output(files) == before

    clone.output("meson configure build --prefix /opt/x --bindir tools/bin\n"
                 "meson install -C build; rm -r /root/src; mv /opt/x /opt/moved", cwd=CLONE)
    clone.assert_main_job_runs("/opt/moved/tools/bin/sandproof")


@pytest.mark.thorough
def test_from_a_clone_to_a_run(clone):
    follow(clone, START["from-clone"], cwd=CLONE)
    clone.assert_main_job_runs(f"{CLONE}/build/sandproof")


def test_from_an_agents_settings_to_a_report(installed):
    """In a home of the test's own. Claude Code's sandbox is off by default, so the run fails."""
    setting = """```sh
export HOME=$PWD/home
mkdir -p ~/.claude
echo '{"permissions": {"allow": ["Bash(npm test)"]}}' >~/.claude/settings.json
xdg-open() { grep -q 'Does not hold\\|can be reached' "$1"; }
```
"""
    follow(installed, setting + guides_of("docs/guides/coding-agent.md")["agent"])
