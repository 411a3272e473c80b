#!/usr/bin/python3 -B
"""Rewrites the tables of the detection matrix's page. It needs the build, but not root."""
from collections import Counter

from matrix import ROOT, all_cases, catalogue, uncaught
from stars import STARS

PAGE = ROOT / "docs/sandproof/detection.md"
MARK = "<!-- tests/weakened/page.py writes everything below this line. -->\n"


def code(names):
    return ", ".join(f"`{name}`" for name in names)


def table(heading, *rows):
    def line(cells):
        return "| " + " | ".join(str(cell).replace("|", "\\|") for cell in cells) + " |\n"
    return line(heading) + "|---" * len(heading) + "|\n" + "".join(map(line, rows))


def totals():
    checks = Counter(name.split(".")[0] for name in catalogue())
    rest = Counter(name.split(".")[0] for name in uncaught())
    bases = Counter(case.base.name for case in all_cases())
    yield "## Totals\n"
    yield (f"{len(all_cases())} weakened sandboxes fail {checks.total() - rest.total()} of the "
           f"{checks.total()} checks.\n")
    yield table(["family", "checks", "fail on a weakened sandbox", "fail only with no sandbox"],
                *([f"`{family}`", count, count - rest[family], rest[family]]
                  for family, count in checks.items()))
    if rest:
        yield f"Seen to fail only on the target `none`: {code(uncaught())}.\n"
    yield table(["base", "cases"], *([f"`{name}`", count] for name, count in bases.most_common()))


def public_faults():
    yield "## Kinds of fault that shipped sandboxes have had\n"
    yield table(["requirement", "fault", "cases"],
                *([*star, code(case.name for case in all_cases() if case.star == key)]
                  for key, star in STARS.items()))


def cases():
    yield "## The cases\n"
    for requirement in dict.fromkeys(check.requirement for check in catalogue().values()):
        rows = [[f"`{case.name}`", case.fault, code(case.fails), code(case.passes)]
                for case in all_cases() if case.requirement == requirement]
        if rows:
            yield f"### {requirement}\n"
            yield table(["case", "fault", "fails", "still passes"], *sorted(rows))


def current_page():
    prose, _ = PAGE.read_text(encoding="utf-8").split(MARK)
    return "\n".join([prose + MARK, *totals(), *public_faults(), *cases()])


if __name__ == "__main__":
    PAGE.write_text(current_page(), encoding="utf-8")
