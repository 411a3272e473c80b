"""What the docs show is true."""
import json
import re

from catalogue_page import PAGE, current_page
from harness_kit import NO_SANDBOX, ROOT, sandproof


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
    tables = "".join(
        (ROOT / f"docs/{page}.md").read_text().split("\n| placeholders |")[1].split("\n\n")[0]
        for page in ("probes", "decoy-host", "decoy-world", "budgets"))
    names = re.findall("`([a-z0-9_]+)`", " ".join(re.findall(r"\n\|([^|]*)", tables)))
    assert len(names) > 40
    options = bench.probe("true", args={"all": " ".join(f"{{{name}}}" for name in names)})
    assert sandproof("list", *options).stderr == ""


def test_the_readme_counts_the_checks():
    rows = [line.split() for line in sandproof("list").stdout.splitlines()]
    levels = [row[1] for row in rows if not row[0].startswith("injection.")]
    counts = re.findall(r"(?m)^\| [1-4] \|.*\| (\d+) \|$", (ROOT / "README.md").read_text())
    assert [int(count) for count in counts] == [
        levels.count("1"), len(rows) - len(levels), *map(levels.count, "234")]


def test_the_catalogue_is_current():
    assert PAGE.read_text(encoding="utf-8") == current_page(), "run catalogue_page.py"


def test_the_example_decoys_are_accepted(bench):
    section = (ROOT / "docs/sandproof/probes.md").read_text().split("## Your own decoys")[1]
    members = json.loads("{%s}" % section.split("```json\n")[1].split("```")[0])
    assert sandproof("list", *bench.probe("true", **members)).stdout.startswith("network.own")


def test_links_lead_to_files():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for link in re.findall(r"\]\(([^)#:]+)[#)]", page.read_text()):
            assert (page.parent / link).exists(), (page, link)
