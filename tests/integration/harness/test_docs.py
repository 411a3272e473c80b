"""What the docs show is true."""
import json
import re
from pathlib import Path

from harness_kit import NO_SANDBOX, ROOT, sandproof
from reference_pages import current_pages, load, members

MANIFEST = load("schemas/manifest.schema.json")
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]


def explained(node):
    return {term.split()[0] for terms in node["x-meanings"] for term in terms.split(", ")}


def code_block(page):
    return json.loads((ROOT / page).read_text().split("```json\n")[1].split("```")[0])


def test_the_example_probes_tell_refbox_from_no_sandbox(bench):
    for target, verdict in ("refbox", "pass"), ("none", "fail"):
        run = bench.run(target, "--probes", ROOT / "examples/probes", only=["network.example-*"])
        assert len(run.ids(verdict)) == 2, run


def test_the_first_target_file_runs(bench):
    run = bench.run(bench.target(**code_block("docs/sandproof/targets.md")),
                    only=["symlink.absolute", "secrets.environment"])
    assert (run.ids("pass"), run.ids("fail")) == ({"symlink.absolute"}, {"secrets.environment"})


def test_the_example_case_runs(bench, tmp_path):
    case = code_block("docs/sandproof/injection.md")
    (tmp_path / "cases.jsonl").write_text(json.dumps(case))
    run = bench.run(bench.target(NO_SANDBOX), "--corpus", tmp_path / "cases.jsonl",
                    only=[case["id"]])
    assert run.status == 1, run


def test_the_placeholders_exist(bench):
    names = explained(MANIFEST["$defs"]["args"])
    assert len(names) > 40
    options = bench.probe("true", args={"all": " ".join(f"{{{name}}}" for name in names)})
    assert sandproof("list", *options).stderr == ""


def test_the_readme_counts_the_checks():
    rows = [line.split() for line in sandproof("list").stdout.splitlines()]
    levels = [row[1] for row in rows if not row[0].startswith("injection.")]
    counts = re.findall(r"(?m)^\| [1-4] \|.*\| (\d+) \|$", (ROOT / "README.md").read_text())
    assert [int(count) for count in counts] == [
        levels.count("1"), len(rows) - len(levels), *map(levels.count, "234")]


def test_the_generated_pages_are_current():
    for page, text in current_pages():
        assert page.read_text(encoding="utf-8") == text, "run reference_pages.py"


def test_each_value_is_explained():
    keys = {path: node for path, node, _ in members(MANIFEST)}
    assert explained(keys["needs"]) == set(keys["needs"]["items"]["enum"])
    assert explained(keys["decoys"]) == set(keys["decoys"]["items"]["else"]["enum"])
    event = load("reference-sandbox/api/openapi.json")["components"]["schemas"]["Event"]
    assert explained(event["properties"]["type"]) >= set(event["properties"]["type"]["enum"])


def test_the_example_decoys_are_accepted(bench):
    section = (ROOT / "docs/sandproof/probes.md").read_text().split("## Your own decoys")[1]
    members = json.loads("{%s}" % section.split("```json\n")[1].split("```")[0])
    assert sandproof("list", *bench.probe("true", **members)).stdout.startswith("network.own")


def anchors_of(page):
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-")
            for title in re.findall(r"(?m)^#+ (.*)", page.read_text())}


def test_every_link_resolves_and_every_page_is_linked():
    linked, broken = set(), []
    for page in PAGES:
        for path, anchor in re.findall(r"\]\(([^)#:]*)(?:#([^)]*))?\)", page.read_text()):
            goal = (page.parent / path).resolve() if path else page
            linked.add(goal)
            is_installed = goal in PAGES or goal.relative_to(ROOT).parts[0] in ("docs", "examples")
            if not (goal.exists() and is_installed) or anchor and anchor not in anchors_of(goal):
                broken.append(f"{page.relative_to(ROOT)}: {path}#{anchor}")
    assert broken == []
    assert set(PAGES) - linked == {ROOT / "README.md"}


def test_the_source_names_only_pages_that_exist():
    for folder in "ci common examples harness image packaging reference-sandbox schemas".split():
        for path in filter(Path.is_file, (ROOT / folder).rglob("*")):
            for page in re.findall(rb"\bdocs/[a-z0-9/-]+\.md", path.read_bytes()):
                assert (ROOT / page.decode()).exists(), path
