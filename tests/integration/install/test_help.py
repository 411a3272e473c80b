"""The manual pages and the shells' completion keep in step with --help."""
import re
import shlex
import subprocess

import pytest

from scratch_root import BUILD

OPTION = re.compile(r"(?<![\w-])--[a-z][a-z-]*")
COMPLETE_IN_BASH = """
. "$0"
COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
$(complete -p "${1##*/}" | cut -d ' ' -f 3) "$1" "${@: -1}"
printf '%s\\n' "${COMPREPLY[@]}"
"""


def ask(program, *arguments):
    return subprocess.check_output([BUILD / program, *arguments], text=True)


def commands(program):
    start = "refbox " if program == "refbox" else ""
    return set(re.findall(f"(?m)^  {start}([a-z][a-z-]+) ", ask(program, "--help")))


def options(program):
    helps = [ask(program, command, "--help") for command in commands(program)]
    return {"--help", "--version", *OPTION.findall("".join(helps))}


def manual(tree, program):
    done = subprocess.run(["groff", "-man", "-ww", "-Tascii", "-P-cbou", "-rLL=500n",
                           tree / f"share/man/man1/{program}.1"], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


@pytest.fixture
def complete(tree, tmp_path):
    (tmp_path / "my folder").mkdir()
    (tmp_path / "mine.json").touch()

    def suggestions(line):
        program, *words = shlex.split(line) + [""] * line.endswith(" ")
        return set(subprocess.check_output(
            ["bash", "-c", COMPLETE_IN_BASH, tree / "share/bash-completion/completions" / program,
             tree / "bin" / program, *words], cwd=tmp_path, text=True).splitlines()) - {""}
    return suggestions


@pytest.mark.parametrize("program", ["sandproof", "refbox"])
def test_the_manual_has_every_command_and_option_and_no_other(tree, program):
    page = manual(tree, program)
    assert set(re.findall(f"(?m)^   {program} ([a-z-]+)", page)) == commands(program)
    assert set(OPTION.findall(page)) == options(program)


def test_each_option_is_under_its_command_in_the_manual(tree, complete):
    sections = dict(re.findall(r"(?ms)^   sandproof ([a-z-]+)(.*?)(?=^ {0,3}\S)",
                               manual(tree, "sandproof")))
    for command in commands("sandproof"):
        assert complete(f"sandproof {command} --") <= {"--help", *OPTION.findall(sections[command])}


@pytest.mark.parametrize("program", ["sandproof", "refbox"])
def test_completion_has_every_command_and_option_and_no_other(complete, program):
    assert complete(f"{program} ") == commands(program)
    assert options(program) == complete(f"{program} -").union(
        *(complete(f"{program} {command} --") for command in commands(program)))


@pytest.mark.parametrize("line, expected", [
    ("sandproof run --target docker-r", "docker-runsc,docker-runsc-hardened"),
    ("sandproof run --target m", "mine.json,my folder"),
    ("sandproof run --target = bub", "bubblewrap"),
    ("sandproof run --only metadata.aws-t", "metadata.aws-task,metadata.aws-token"),
    ("sandproof run --level ", "1,2,3,4"),
    ("sandproof run --out ", "my folder"),
    ("sandproof run --jobs ", ""),
    ("sandproof explain metadata.az", "metadata.azure"),
    ("sandproof new-probe a.b --lang ", "c,python,shell"),
    ("sandproof new-target a --preset sr", "srt"),
    ("sandproof verify ", "my folder"),
    ("sandproof verify --", "--key,--help"),
    ("sandproof nonsense ", ""),
    ("refbox serve --", "--config,--listen,--state,--runsc,--require-apparmor,"
                        "--require-apparmor-if-enabled,--plain-http,--inward,--replica,"
                        "--peer-listen,--kubernetes,--service-account,--help"),
    ("refbox serve --config mi", "mine.json"),
    ("refbox image ", "import,list,build"),
    ("refbox config check mi", "mine.json"),
    ("refbox mcp --network ", "none,allowlist"),
    ("refbox kill ", "lift,task,tenant,all,status"),
    ("refbox incident ", "find,exports,block,revoke,unblock,blocks,owners"),
])
def test_completion_of_values(complete, line, expected):
    assert complete(line) == set(expected.split(",")) - {""}


@pytest.mark.thorough
def test_zsh_and_fish_complete_too(online, tree):
    online.install_tree(tree)
    online.output("apt-get update; apt-get install --no-install-recommends zsh fish\n"
                  "touch mine.json")
    (online.shared / "press-tab").write_text(r"""
        zmodload zsh/zpty
        zpty shell zsh -fi
        zpty -w shell 'autoload compinit; compinit -u; sandproof() { print -r "<$*>" }'
        zpty -w shell "$1"$'\t'
        zpty -r shell output '*<run*>*'
        print -r -- $output""")
    fish = "XDG_DATA_DIRS=/usr/local/share fish"
    for typed, whole in (("--only metadata.az", "metadata.azure"), ("--target mi", "mine.json"),
                         ("--targ", "--target")):
        line = f"sandproof run {typed}"
        assert f"{whole}>" in online.output(f"zsh /mnt/shared/press-tab '{line}'")
        assert online.output(f"{fish} -c 'complete -C \"{line}\"'").split()[0] == whole
    assert online.output(f"{fish} -c 'complete -C \"refbox image b\"'") == "build\n"
