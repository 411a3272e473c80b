"""The folders of the source form layers: none includes, by any way round, one that includes it."""
import graphlib
import re
from collections import defaultdict
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[3]
TREES = ["common", "harness", "injections", "probes", "reference-sandbox", "reports"]


def includes():
    """Each source file, with the headers of the project that it names."""
    for tree in TREES:
        for path in sorted((ROOT / tree).rglob("*.[ch]")):
            named = map(Path, re.findall(r'^#include "(.+)"', path.read_text(), re.MULTILINE))
            yield path.relative_to(ROOT), [each for each in named if (ROOT / each).exists()]


def graph(group):
    uses = defaultdict(set)
    for path, headers in includes():
        uses[group(path)] |= {*map(group, headers)} - {group(path)}
    return uses


@pytest.mark.parametrize("group", [lambda path: path.parts[0], lambda path: path.parent],
                         ids=["trees", "folders"])
def test_there_is_no_circle(group):
    order = [*graphlib.TopologicalSorter(graph(group)).static_order()]
    assert len(order) >= len(TREES)


def test_refbox_and_its_judge_share_only_common():
    uses = graph(lambda path: path.parts[0])
    assert uses["reference-sandbox"] == {"common"}
    assert not any("reference-sandbox" in used for used in uses.values())
