"""Runs the commands that a page shows between `<!-- guide NAME -->` and `<!-- end -->`.

The sh blocks run in order, in one shell, and each command must succeed unless its line ends in
`# exits N`. A text block is output of the sh block before it: its lines must appear in that order,
but for white space, and `...` stands for anything.
"""
import re

from scratch_root import SOURCE

GUIDE = re.compile(r"^<!-- guide (\S+) -->$(.*?)^<!-- end -->$", re.M | re.S)
BLOCK = re.compile(r"^( *)```(\w*)\n(.*?)^\1```$", re.M | re.S)
DIVIDER = "--- the next block ---"

# The shell is root's already. A run of the whole suite is cut down to one check.
PRELUDE = """
set -o pipefail
narrowly() {
    case "$*" in
    *--only*) command "$@" ;;
    'sandproof run'* | ci/quickstart*) command "$@" --only metadata.aws ;;
    'refbox serve'*) exec "$@" ;;  # in the background, where signals must reach it as through sudo
    *) command "$@" ;;
    esac
}
sudo() { narrowly "$@"; }
sandproof() { narrowly sandproof "$@"; }
exited() { [ "$1" = "$2" ] || { echo "the exit status is $1, not $2"; exit 1; }; }
"""


def guides_of(page):
    return dict(GUIDE.findall((SOURCE / page).read_text()))


def blocks_of(text):
    return [(language, re.sub(f"(?m)^{indent}", "", body))
            for indent, language, body in BLOCK.findall(text)]


def assert_shown(expected, output):
    lines = [" ".join(line.split()) for line in expected.splitlines()]
    rest = " ".join(output.split())
    for piece in (piece.strip() for line in lines for piece in line.split("...")):
        assert piece in rest, f"the guide shows {piece!r}, but the output is:\n{output}"
        rest = rest[rest.index(piece) + len(piece):]


def follow(root, text, **options):
    script, shown = PRELUDE, []
    for language, body in blocks_of(text):
        if language == "sh":
            script += f"echo '{DIVIDER}'\n" + re.sub(
                r"(?m)^(.*\S) +# exits (\d+)$", r"status=0; \1 || status=$?; exited $status \2",
                body)
            shown.append("")
        elif language == "text":
            shown[-1] += body
    assert shown, "the guide has no commands"
    outputs = root.output(script, **options).split(DIVIDER)[1:]
    for expected, output in zip(shown, outputs, strict=True):
        assert_shown(expected, output)
