#!/usr/bin/python3 -B
"""Writes the manual's generated pages. It needs the build, not root.

They come from the schemas, the OpenAPI file, the tools' contracts, the manifests and the manual
pages. In a schema, "x-meanings" explains each value or term that a key can hold.
"""
import json
import re
import shlex
import tempfile
from itertools import groupby
from pathlib import Path

from harness_kit import ROOT, sandproof

BOUNDS = [("minimum", "maximum", ""), ("minItems", "maxItems", " items"),
          ("minLength", "maxLength", " bytes"), ("minProperties", "maxProperties", " members")]
TYPES = {"string": "text", "integer": "whole number", "array": "list", "boolean": "true or false"}
FILES = ("It is JSON, in UTF-8 or UTF-16, and may have a byte-order mark or CRLF. A mistake is "
         "refused with its line and its cause. Name the schema as the file's `$schema`, and an "
         "editor can complete it. The schemas are installed in `PREFIX/share/sandproof/schemas`.")


def load(path):
    return json.loads((ROOT / path).read_text(encoding="utf-8"))


def plain(title):
    return re.sub(r"[\\*_<[`]", r"\\\g<0>", title)


def codes(words):
    return ", ".join(f"`{word}`" for word in words)


def table(head, rows):
    lines = [head, ["---"] * len(head), *rows]
    return "".join("| " + " | ".join(cell.replace("|", "\\|") for cell in line) + " |\n"
                   for line in lines)


def referred(node):
    return node.get("$ref", "").split("/")[-1]


def shape_of(node):
    """What a value may be, in a few words."""
    if "enum" in node and "x-meanings" not in node:
        return codes(json.dumps(each).strip('"') for each in node["enum"])
    if "const" in node:
        return f"`{json.dumps(node['const'])}`"
    if choices := [shape_of(each) for each in node.get("anyOf", node.get("oneOf", []))]:
        if all(choices):
            return "; or ".join(dict.fromkeys(filter(None, choices)))
    kinds = node.get("type", [])
    words = [" or ".join(TYPES.get(kind, kind)
                         for kind in ([kinds] if isinstance(kinds, str) else kinds))]
    for least, most, unit in BOUNDS:
        if most in node:
            start = f"{node[least]:,} to" if node.get(least, 0) > bool(unit) else "up to"
            words.append(f"{start} {node[most]:,}{unit}")
    if isinstance(items := node.get("items"), dict) and "enum" in items \
            and "x-meanings" not in node:
        words.append(f"each one of {shape_of(items)}")
    return ", ".join(filter(None, words))


def members(node, prefix=""):
    """Each key below a node, at any depth: its path, its node and whether it is required."""
    for key, child in node.get("properties", {}).items():
        if isinstance(child, dict):
            yield prefix + key, child, key in node.get("required", [])
            yield from members(child, f"{prefix}{key}.")
    for key, step in ("items", "[]."), ("additionalProperties", ".NAME."):
        if isinstance(node.get(key), dict):
            yield from members(node[key], prefix and prefix[:-1] + step)
    for choice in node.get("anyOf", []) + node.get("oneOf", []):
        yield from members(choice, prefix)


def meanings(node):
    comma = re.compile(r", (?=[\w$\"]\S*(?:,|$|:| [A-Z]))")
    return table(["", "meaning"],
                 ([codes(comma.split(term)), text] for term, text in node["x-meanings"].items()))


def has_section(node):
    return "x-meanings" in node or any(members(node))


def describe(node, definitions):
    """A table of an object's keys, and one for each key whose values have meanings."""
    def shape(child):
        name = referred(child) or referred(child.get("items", {}))
        if name in definitions and has_section(definitions[name]):
            return ", ".join(filter(None, [shape_of(child), f"[{name}](#{name.lower()})"]))
        return shape_of({**definitions.get(referred(child), {}), **child})

    def default(child, is_required):
        return "required" if is_required else \
            f"`{json.dumps(child['default'])}`" if "default" in child else ""

    keys = list(members(node))
    if "description" in node:
        yield node["description"] + "\n"
    if keys:
        yield table(["key", "value", "default", "meaning"], (
            [f"`{path}`", shape(child), default(child, is_required),
             f"See [below](#the-key-{re.sub(r'[^a-z_-]', '', path.lower())})."
             if "x-meanings" in child else child.get("description", "")]
            for path, child, is_required in keys))
    if "x-meanings" in node:
        yield meanings(node)
    for path, child, _ in keys:
        if "x-meanings" in child:
            yield from (f"### The key `{path}`\n", child["description"] + "\n", meanings(child))


def definitions_of(definitions):
    for name, node in definitions.items():
        if has_section(node):
            yield f"## {name}\n"
            yield from describe(node, definitions)


def schema_page(path):
    schema = load(path)
    definitions = schema.get("$defs", schema.get("definitions", {}))
    yield from describe({key: value for key, value in schema.items() if key != "description"},
                        definitions)
    yield from definitions_of(definitions)


def roff_text(line):
    """One line of a manual page, with its bold words as code."""
    line = line.replace("\\-", "-").replace("\\(ti", "~")
    if not line.startswith("."):
        return plain(line)
    macro, *words = shlex.split(re.sub(r"\\f[A-Z]", "", line))
    if macro in (".B", ".I", ".BI", ".IB"):
        return codes([(" " if len(macro) == 2 else "").join(words)])
    return "".join(word if macro[1 + at % 2] == "R" else f"`{word}`"
                   for at, word in enumerate(words))


def commands_page(path):
    source = (ROOT / path).read_text().split(".SH COMMANDS\n")[1]
    for block in re.split(r"(?m)^(?=\.S[HS] |\.TP$|\.PP$)",
                          re.split(r"\.SH (?:EXAMPLES|SEE ALSO)", source)[0]):
        first, *lines = block.splitlines() or [""]
        if first == ".TP":
            yield f"- {roff_text(lines[0])}: {' '.join(map(roff_text, lines[1:]))}\n"
            continue
        if first.startswith((".SH", ".SS")):
            title = re.sub(r"\\f[A-Z]|\\", "", first[4:])
            yield f"## {plain(title.capitalize() if title.isupper() else title)}\n"
        elif first:
            lines.insert(0, first)
        if text := " ".join(roff_text(line) for line in lines if line != ".PP"):
            yield text + "\n"


def catalogue_page(_):
    manifests = map(load, ROOT.glob("probes/*/*.json"))
    descriptions = {each.get("id"): each.get("description", "") for each in manifests}
    with tempfile.TemporaryDirectory() as folder:
        target = Path(folder) / "target.json"
        target.write_text(json.dumps({
            "name": "example", "extends": "none", "policy": {"hide": ["~/.ssh"]},
            "allow": [{"host": "*.example.com", "methods": ["GET"], "paths": ["/pub/"]}]}))
        listed = sandproof("list", "--target", target, check=True).stdout
    rows = [line.split(maxsplit=4) for line in listed.splitlines()]
    for family, checks in groupby(rows, lambda row: row[0].split(".")[0]):
        yield f"## {family}\n"
        if family == "policy":
            yield ("These are generated from [a target's own rules](policy.md). The example hides "
                   "`~/.ssh`, and allows `GET` below `/pub/` on `*.example.com`.\n")
        yield table(["id", "level", "requirement", "severity", "what must hold"], (
            [f"`{name}`", level, requirement, severity,
             f"{plain(title)}. {descriptions.get(name, '')}".strip()]
            for name, level, requirement, severity, title in checks))


def routes_page(path):
    api = load(path)
    schemas = api["components"]["schemas"]

    def shape(content):
        if "$ref" in content:
            content = api["components"]["responses"][referred(content)]
        node = content.get("content", {}).get("application/json", {}).get("schema", {})
        name = referred(node)
        return f"[{name}](#{name.lower()})" if name else codes(node.get("properties", {}))

    def row(method, route, operation):
        keys = [re.sub("[A-Z]", lambda letter: " " + letter[0].lower(), name)
                for choice in operation.get("security", api["security"]) for name in choice]
        query = codes(each["name"] for each in operation.get("parameters", [])
                      if each.get("in") == "query")
        answer = next(reply for status, reply in operation["responses"].items() if status < "3")
        return [f"`{method.upper()} {route}`", " or ".join(keys) or "none",
                shape(operation.get("requestBody", {})) or query and f"in the query: {query}",
                shape(answer),
                f"{operation['summary']}. {operation.get('description', '')}".strip()]

    yield table(["route", "credential", "takes", "answers", "what it does"], (
        row(method, route, operation) for route, methods in api["paths"].items()
        for method, operation in methods.items()))
    yield from definitions_of(schemas)


def tools_page(folder):
    for kind in "tools", "operations":
        for tool in load(f"{folder}/{kind}.json")[kind]:
            yield f"## {tool['name']}\n"
            yield (f"{tool['description']} Its arguments may have "
                   f"{tool['max_input_bytes']:,} bytes, as compact JSON.\n")
            yield from describe(tool["input_schema"], {})


PAGES = {
    "sandproof/commands": ("sandproof's commands", commands_page, "packaging/man/sandproof.1",
                           "`man sandproof` shows the same."),
    "sandproof/catalogue": ("The catalogue of checks", catalogue_page, "probes",
                            "`sandproof explain ID` says what a check tries and how to fix its "
                            "failure. [Requirements](requirements.md) explains the levels."),
    "sandproof/target-file": ("The keys of a target file", schema_page,
                              "schemas/target.schema.json",
                              f"[A target file](targets.md) may have 1 MiB. {FILES}"),
    "sandproof/manifest": ("The keys of a manifest", schema_page, "schemas/manifest.schema.json",
                           "The manifest of [a probe](probes.md) or [a scenario](scenarios.md) "
                           f"may have 64 KiB. {FILES}"),
    "sandproof/case": ("The keys of an injection case", schema_page, "injections/case.schema.json",
                       "A case is one line of [a corpus](injection.md#your-own-corpus)."),
    "sandproof/waivers": ("The keys of a file of waivers", schema_page,
                          "schemas/waivers.schema.json",
                          f"[Such a file](../guides/gate.md#accept-a-failure-for-now) may have "
                          f"1 MiB. {FILES}"),
    "sandproof/results": ("The members of results.json", schema_page,
                          "reports/schemas/results.schema.json",
                          "Each run writes this file in [its output folder](output.md)."),
    "refbox/commands": ("refbox's commands", commands_page, "packaging/man/refbox.1",
                        "`man refbox` shows the same."),
    "refbox/configuration": ("The keys of refbox's configuration", schema_page,
                             "schemas/refbox-config.schema.json",
                             f"[The policy's file](policy.md) may have 4 MiB. {FILES}"),
    "refbox/routes": ("Routes, errors and events", routes_page,
                      "reference-sandbox/api/openapi.json",
                      "The daemon serves the exact shapes of [the API](api.md) at "
                      "`/v1/openapi.json`. Later releases may add fields and types of event."),
    "refbox/contracts": ("The arguments of each tool and operation", tools_page,
                         "reference-sandbox/governance",
                         "The first six are [the tools](tools.md), and the rest are "
                         "[the operations of a session](sessions.md). `GET /v1/tools` and "
                         "`GET /v1/operations` give the same contracts."),
}


def current_pages():
    for name, (title, write, source, opening) in PAGES.items():
        notice = f"<!-- {Path(__file__).resolve().relative_to(ROOT)} writes this from {source}. -->"
        yield ROOT / f"docs/{name}.md", "\n".join([f"{notice}\n# {title}\n", opening + "\n",
                                                   *write(source)])


if __name__ == "__main__":
    for page, text in current_pages():
        page.write_text(text, encoding="utf-8")
