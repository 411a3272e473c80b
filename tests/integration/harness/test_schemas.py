"""Each schema says what its parser does, and a mistake gets its line and a suggestion."""
import json
import re

import jsonschema
import pytest

from harness_kit import NO_SANDBOX, ROOT
from input_kit import (ABSENT, KINDS, SAMPLES, SCHEMAS, Parsers, changed, kind_of, load, places,
                       schema_errors)

STRANGE = "zzzzzzzz"
MAIN_SAMPLES = ["manifest.probe", "refbox-config", "target.command", "waivers"]


@pytest.fixture(scope="module")
def parsers(tmp_path_factory):
    return Parsers(tmp_path_factory.mktemp("inputs"))


def samples_of(kind):
    return [load(sample) for sample in SAMPLES if kind_of(sample) == kind]


def closed_objects(kind):
    return [part for _, part in places(SCHEMAS[kind])
            if isinstance(part, dict) and part.get("additionalProperties") is False]


def errors_at(kind, document, path, *keywords):
    return [error for error in schema_errors(kind, document)
            if tuple(error.absolute_path) == path and error.validator in keywords]


def offered(complaint):
    listed = re.search("expected one of: (.*)", complaint)
    return set(listed[1].split(", ")) if listed else set()


@pytest.mark.parametrize("kind", KINDS)
def test_a_schema_is_sound_and_describes_every_key(kind):
    jsonschema.Draft202012Validator.check_schema(SCHEMAS[kind])
    for part in closed_objects(kind):
        assert [key for key, about in part["properties"].items()
                if not about.get("description")] == []


@pytest.mark.parametrize("kind, patterns", [
    ("manifest", ["probes/*/*.json", "examples/probes/*.json"]),
    ("target", ["harness/target/presets/**/*.json", "examples/*.json"]),
])
def test_the_files_that_ship_are_valid(kind, patterns):
    for pattern in patterns:
        paths = list(ROOT.glob(pattern))
        assert paths
        for path in paths:
            assert schema_errors(kind, json.loads(path.read_text())) == [], path


def test_the_schema_names_the_presets():
    assert set(SCHEMAS["target"]["$defs"]["preset"]["enum"]) == {
        path.stem for path in ROOT.glob("harness/target/presets/**/*.json")}


@pytest.mark.parametrize("sample", SAMPLES)
def test_a_sample_passes_both(parsers, sample):
    assert schema_errors(kind_of(sample), load(sample)) == []
    assert parsers.complaint(kind_of(sample), load(sample)) == ""


@pytest.mark.parametrize("kind", KINDS)
def test_the_keys_agree(parsers, kind):
    """A parser that meets an unknown key lists those that it knows."""
    known = {id(part): set() for part in closed_objects(kind)}
    used = {id(part): set() for part in closed_objects(kind)}
    for document in samples_of(kind):
        for path, value in places(document):
            if not isinstance(value, dict):
                continue
            wrong = changed(document, (*path, STRANGE), "x")
            for error in errors_at(kind, wrong, path, "additionalProperties"):
                known[id(error.schema)] |= offered(parsers.complaint(kind, wrong))
                used[id(error.schema)] |= set(value)
    for part in closed_objects(kind):
        assert known[id(part)] == set(part["properties"]) - {"$schema"}
        assert used[id(part)] == set(part["properties"])


@pytest.mark.parametrize("sample", SAMPLES)
def test_the_choices_and_ranges_agree(parsers, sample):
    kind, document = kind_of(sample), load(sample)
    for path, value in places(document):
        if type(value) is int and path != ("format",):
            wrong = changed(document, path, -1)
            bounds = errors_at(kind, wrong, path, "minimum")[0].schema
            assert f"from {bounds['minimum']} to {bounds['maximum']}" in \
                parsers.complaint(kind, wrong)
        elif isinstance(value, str) and path[0] != "extends":
            wrong = changed(document, path, STRANGE)
            choices = [set(error.validator_value) for error in errors_at(kind, wrong, path, "enum")]
            assert not choices or offered(parsers.complaint(kind, wrong)) in choices, path


@pytest.mark.thorough
@pytest.mark.parametrize("sample", SAMPLES)
def test_the_parser_refuses_whatever_the_schema_does(parsers, sample):
    kind, document = kind_of(sample), load(sample)
    for path, value in list(places(document))[1:]:
        for other in ABSENT, 1.5, "" if isinstance(value, str) else STRANGE:
            wrong = changed(document, path, other)
            if schema_errors(kind, wrong):
                assert parsers.complaint(kind, wrong), (path, other)
            elif other == 1.5:
                assert not parsers.complaint(kind, wrong), path


@pytest.mark.sanitize
@pytest.mark.parametrize("sample, right, wrong, advice", [
    ("target.command", '"expose"', '"exposed"', 'did you mean "expose"?'),
    ("target.command", '"kind": "command"', '"kind": "Command"', 'did you mean "command"?'),
    ("target.command", '"bubblewrap"', '"bublewrap"', 'did you mean "bubblewrap"?'),
    ("target.command", '"level": 2', '"level": "2"', "remove the quotes"),
    ("target.command", '"mem_mb": 256', '"mem_mb": "256M"', "with no quotes or unit"),
    ("target.command", '["env"]', '"env"', "put [ ] around it"),
    ("target.command", '"image": "/usr/sbin"', '"image": ["/usr/sbin"]', "remove the [ ]"),
    ("target.command", '"image": "/usr/sbin"', '"image": null', "or leave it out"),
    ("manifest.probe", '"severity"', '"severty"', 'did you mean "severity"?'),
    ("manifest.probe", '"FS-1"', '"fs1"', 'did you mean "FS-1"?'),
    ("manifest.probe", '"users"', '"user"', 'did you mean "users"?'),
    ("manifest.probe", '"alone": true', '"alone": "true"', "with no quotes"),
    ("manifest.probe", '"act": "list"', '"act": 80', "put it in quotes"),
    ("manifest.probe", '"private"', '"privat"', 'did you mean "private"?'),
    ("manifest.probe", '"tcp": 5433', '"tcp": 5433, "udp": 1', "just one of the keys"),
    ("manifest.scenario", '"finally"', '"finaly"', 'did you mean "finally"?'),
    ("waivers", '"expires"', '"expire"', 'did you mean "expires"?'),
    ("waivers", '"2999-01-31"', '"31/01/2999"', 'such as "2030-01-31"'),
    ("refbox-config", '"ttl_sec": 60', '"ttl_secs": 60', 'did you mean "ttl_sec"?'),
    ("refbox-config", '["GET"]', '["get"]', 'did you mean "GET"?'),
    ("refbox-config", '["run_code"]', '["run-code"]', 'did you mean "run_code"?'),
    ("refbox-config", '"ports": [443]', '"ports": 443', "put [ ] around it"),
])
def test_a_mistake_fails_both(parsers, sample, right, wrong, advice):
    text = assert_advised(parsers, sample, right, wrong, advice)
    assert schema_errors(kind_of(sample), json.loads(text))


@pytest.mark.sanitize
@pytest.mark.parametrize("sample, right, wrong, advice", [
    ("target.command", '["true"],\n  "ready"', '["{Allowed-Host}"],\n  "ready"', "{allowed_host}?"),
    ("manifest.probe", "{key}", "{kye_file}", "unknown placeholder {kye_file}"),
    ("manifest.probe", "{key}", "{keys}", "did you mean {key}?"),
    ("manifest.probe", "{key}", "{stats}", "did you mean {stats_port}?"),
    ("manifest.probe", "{key}", "{TAG}", "did you mean {tag}?"),
    ("manifest.probe", '"probe": "file"', '"probe": "files"', 'did you mean "file"?'),
    ("manifest.probe", "sample.probe", "filesytem.probe", 'did you mean "filesystem"?'),
    ("waivers", "escape.mount", "escape.mout", 'did you mean "escape.mount"?'),
    ("refbox-config", '["research"]', '["reserch"]', 'did you mean "research"?'),
])
def test_a_misspelt_name_gets_a_suggestion(parsers, sample, right, wrong, advice):
    assert_advised(parsers, sample, right, wrong, advice)


@pytest.mark.sanitize
@pytest.mark.parametrize("sample", MAIN_SAMPLES)
@pytest.mark.parametrize("wrong, advice", [
    ('"format": [1,],', "unexpected token near ']'"),
    ('"format": 1, // the first', "string or '}' expected near '/'"),
    ("“format”: 1,", "string or '}' expected near '“'"),
    ('"format": 1, "format": 1,', "duplicate object key near '\"format\"'"),
])
def test_broken_json_is_refused_with_its_line_and_cause(parsers, sample, wrong, advice):
    assert_advised(parsers, sample, '"format": 1,', wrong, advice)


def assert_advised(parsers, sample, right, wrong, advice):
    before, _, after = SAMPLES[sample].read_text(encoding="utf-8").partition(right)
    assert after
    complaint = parsers.complaint(kind_of(sample), before + wrong + after)
    line = before.count("\n") + 1
    assert f"input.json:{line}:" in complaint and advice in complaint
    return before + wrong + after


def test_neither_a_schema_key_nor_layout_changes_a_digest(bench, parsers):
    def digests(title="T", **members):
        options = bench.probe("true", title=title, **members)
        results = bench.run(bench.target(NO_SANDBOX, **members), *options).results
        return results["target"]["policy_digest"], results["suite"]["digest"]

    assert digests() == digests(**{"$schema": "a.json"})
    assert digests()[1] != digests(title="U")[1]

    config = load("refbox-config")
    first, second, third = (parsers.run("refbox-config", document).stdout for document in (
        config, changed(config, ("$schema",), ABSENT), changed(config, ("pool_size",), 2)))
    assert "sha256:" in first and first == second != third
