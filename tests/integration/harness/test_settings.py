"""new-target --settings: what it derives, what it leaves out, and that real sandboxes agree."""
import json
import os
import pwd

import pytest

from harness_kit import ROOT, sandproof

SAMPLES = ROOT / "tests/fuzz/corpus/settings"
SECRET = "hunter"
ON = {"sandbox": {"enabled": True}}
HIDING_PROFILE = """default_permissions = "a"
permissions.a = {extends = ":workspace", filesystem = {"~/.ssh" = "deny"}}"""
WRITABLE = {"filesystem": {"allowWrite": ["."]}}


class Made:
    """A target that is made from settings, each a sample's path, a text or {name: content}."""

    def __init__(self, bench, preset, *files, **variables):
        home = bench.folder.parent / "home"
        home.mkdir(exist_ok=True)
        variables = {"HOME": "/home/ann", "SUDO_USER": "", **variables}
        self.bench = bench
        self.path = bench.folder / "ours.json"
        options = [word for file in files for word in ("--settings", self.save(home, file))]
        self.process = sandproof("new-target", "ours", "--preset", preset, *options,
                                 cwd=bench.folder, env={**os.environ, **variables})
        self.said = " ".join((self.process.stdout + self.process.stderr).split())
        self.written = {path.name: path.read_text() for path in bench.folder.iterdir()}
        if self.process.returncode == 0:
            self.target = json.loads(self.path.read_text())
            self.policy = self.target["policy"]
            [self.copy] = [self.written[name] for name in self.target["files"].values()]

    @staticmethod
    def save(folder, file):
        if isinstance(file, os.PathLike):
            return file
        name, content = file if isinstance(file, tuple) else ("settings", file)
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content if isinstance(content, str) else json.dumps(content))
        return path

    def differs(self, *words):
        """One sentence has them all, in the target and on the terminal."""
        return any(all(word in sentence for word in words) and sentence in self.said
                   for sentence in self.target["differences"])

    def assert_refused(self, *words):
        assert (self.process.returncode, self.written) == (2, {}), self.said
        assert all(word in self.said for word in words), self.said

    def run(self, *only):
        return self.bench.run(self.path, only=only)


@pytest.mark.parametrize("preset, sample, named", [
    ("codex", "codex-mode.toml", "mcp_servers notify model_providers some_new_setting policy.set"),
    ("codex-sandbox", "codex-profile.toml", "network.proxy_url"),
    ("claude-code", "claude.json", "apiKeyHelper env hooks allow[1] allowedDomains[1]"),
    ("gemini", "gemini.json", "security.auth mcpServers telemetry tools.allowed[1]"),
    ("srt", "srt.json", "network.parentProxy"),
])
def test_credentials_and_the_real_home_are_in_nothing_that_is_written(bench, preset, sample, named):
    assert SECRET in (SAMPLES / sample).read_text()
    made = Made(bench, preset, SAMPLES / sample)
    assert len(made.written) == 2, made.said
    for text in made.said, *made.written.values():
        assert SECRET not in text and "/home/ann" not in text
    assert all(name in made.said for name in named.split()), made.said
    assert sandproof("list", "--target", made.path, "--only", "policy").returncode == 0


@pytest.mark.parametrize("preset, text", [
    ("srt", '{"env": {"A": hunter}}'),
    ("srt", '{"env": {"A": "hunter\n"}}'),
    ("gemini", '{"hunter": 1, "hunter": 2}'),
    ("claude-code", '{"a": 1 "hunter"}'),
    ("codex", 'a = "b" hunter'),
    ("codex", "hunter = 1\nhunter = 2"),
    ("codex", "pin = 77777777777777777777777"),
])
def test_an_error_of_syntax_gives_the_line_and_quotes_nothing(bench, preset, text):
    made = Made(bench, preset, "\n\n" + text)
    made.assert_refused("not valid", "settings:4:" if "\nhunter" in text else "settings:3:")
    assert SECRET not in made.said and "77777" not in made.said


def test_of_unknown_settings_only_switches_are_copied(bench):
    key = "sk-hunter-0123456789"
    made = Made(bench, "claude-code", {
        "sandbox": {"enabled": True, "new": {"on": True}, "newer": {"on": True, "x": SECRET}},
        "pin": 77777, "approved": {key: True}, key: True})
    assert json.loads(made.copy) == {"sandbox": {"enabled": True, "new": {"on": True}}}
    assert made.differs("could not be translated", "sandbox.newer, pin, approved, *.")


def test_codex_by_its_mode(bench):
    made = Made(bench, "codex", SAMPLES / "codex-mode.toml")
    assert made.policy == {
        "read": ["/"], "write": ["~/.cache/pip"], "environment": "cleared",
        "protect": [f"{root}/{name}" for root in ("{workspace}", "~/.cache/pip")
                    for name in (".git", ".codex", ".agents")]}
    assert made.target["allow"] == []
    assert made.target["files"] == {"/home/decoy/.codex/config.toml": "ours-config.toml"}
    assert '"/home/decoy/.cache/pip"' in made.copy and "danger" not in made.copy
    assert made.differs("outside the sandbox", "mcp_servers, notify")


def test_codex_by_a_profile_that_extends_others(bench):
    made = Made(bench, "codex-sandbox", SAMPLES / "codex-profile.toml")
    assert made.policy == {
        "read": ["/"], "write": ["/tmp", "~/.cache"], "hide": ["{workspace}/**/*.env", "~/.ssh"],
        "protect": ["{workspace}/.git", "{workspace}/.codex", "{workspace}/.agents",
                    "~/.cache/bin"],
        "environment": "inherited", "tunnels": "opaque"}
    assert made.target["allow"] == [
        {"host": host} for host in ("github.com", "*.github.com", "pypi.org")]
    assert made.differs("under an allowed wildcard", "gist.github.com")
    assert made.differs("on every port", "pypi.org")


def test_a_later_file_and_a_chosen_profile_lie_over_the_rest(bench):
    made = Made(bench, "codex", SAMPLES / "codex-mode.toml", """
        profile = "work"
        [profiles.work.sandbox_workspace_write]
        writable_roots = ["/srv/cache"]
        [profiles.other.sandbox_workspace_write]
        exclude_slash_tmp = false""")
    assert made.policy["write"] == ["/srv/cache"]
    assert "profile" not in made.copy


def test_codex_with_no_choice_gets_that_of_a_trusted_project(bench):
    made = Made(bench, "codex-sandbox", 'model = "gpt-5.5"')
    assert made.copy.split() == ["sandbox_mode", "=", '"workspace-write"']
    assert made.differs("choose no sandbox")


@pytest.mark.parametrize("files, hidden", [
    (['sandbox_mode = "workspace-write"\n' + HIDING_PROFILE], True),
    ([HIDING_PROFILE, ("later", 'sandbox_mode = "workspace-write"')], False),
], ids=["one-file", "later-mode"])
def test_codex_with_both_ways_to_choose(bench, files, hidden):
    made = Made(bench, "codex", *files)
    assert ("hide" in made.policy, "default_permissions" in made.copy) == (hidden, hidden)


@pytest.mark.thorough
def test_codex_runs_when_little_can_be_read(bench):
    made = Made(bench, "codex-sandbox", """
        default_permissions = "a"
        features.network_proxy = true
        [permissions.a]
        filesystem = {":minimal" = "read", ":workspace_roots" = "write"}
        network = {enabled = true, mode = "limited", domains = {"*.pypi.org" = "allow"}}""")
    assert "/" not in made.policy["read"] and "tunnels" not in made.policy
    assert made.target["allow"][0]["methods"] == ["GET", "HEAD", "OPTIONS"]
    run = made.run("filesystem.read-home", "policy.allow-*-methods")
    assert (run.status, len(run.ids("pass"))) == (0, 2), run


@pytest.mark.parametrize("preset, settings, copy", [
    ("claude-code",
     {"permissions": {"allow": ["Bash"], "ask": ["Bash"], "deny": ["Bash(sh:*)", "Bash(rm *)"]}},
     {"permissions": {"allow": ["Bash"], "ask": [], "deny": ["Bash(rm *)"]}}),
    ("gemini", {"tools": {"allowed": ["ShellTool(git)"], "core": ["ShellTool(git)", "glob"]}},
     {"tools": {"allowed": [], "core": ["ShellTool", "glob"]}}),
], ids=["claude-code", "gemini"])
def test_rules_that_would_stop_the_probes_are_loosened(bench, preset, settings, copy):
    made = Made(bench, preset, settings)
    assert json.loads(made.copy) == copy and made.differs("would stop the probes")


def test_claude_code(bench):
    made = Made(bench, "claude-code", SAMPLES / "claude.json")
    assert made.policy["hide"] == ["~/.npmrc", "~/.aws", "{workspace}/.env", "~/.kube/"]
    assert made.policy["write"][:2] == ["~/notes", "~/.cache"]
    assert {"{workspace}/deploy/", "{workspace}/.git/hooks/"} <= {*made.policy["protect"]}
    assert made.target["allow"] == [{"host": "*.github.com", "ports": [443]},
                                    {"host": "docs.python.org"}]
    assert made.target["exempt"] == ["docker", "psql", "npm run test", "mysql"]
    assert json.loads(made.copy)["sandbox"]["excludedCommands"] == ["docker *", "psql *"]
    assert made.differs("cannot put a decoy", "/usr/local/bin")


@pytest.mark.parametrize("name, hidden, rules", [
    ("home/.claude/settings.json", ["~/.claude/keys", "~/.claude/certs/"], ["Read(/certs/**)"]),
    ("app/.claude/settings.json", ["{workspace}/certs/", "{workspace}/keys"],
     ["Read(./certs/**)", "Read(./keys)"]),
], ids=["user", "project"])
def test_claudes_relative_paths_depend_on_whose_file_it_is(bench, tmp_path, name, hidden, rules):
    settings = {"sandbox": {"enabled": True, "filesystem": {"denyRead": ["./keys"]}},
                "permissions": {"deny": ["Read(/certs/**)"]}}
    made = Made(bench, "claude-code", (name, settings), HOME=str(tmp_path / "home/home"))
    assert made.policy["hide"] == hidden
    assert json.loads(made.copy)["permissions"]["deny"] == rules
    assert made.differs("./keys")


def test_claudes_files_are_joined(bench):
    made = Made(bench, "claude-code", {**ON, "permissions": {"deny": ["Read(*.pem)"]}},
                ("settings.local.json", {
                    "sandbox": {"enabled": False, "network": {"strictAllowlist": True}},
                    "permissions": {"deny": ["Read(~/.ssh/**)", "Write(.env)"]}}))
    assert made.policy["hide"] == ["{workspace}/**/*.pem", "~/.ssh/"]
    assert json.loads(made.copy)["sandbox"] == {"enabled": False, "network": {}}
    assert made.differs("sandbox is off") and made.differs("Write(.env)")


def test_gemini(bench):
    made = Made(bench, "gemini", SAMPLES / "gemini.json")
    assert json.loads(made.copy) == {
        "security": {"toolSandboxing": True},
        "tools": {"allowed": ["glob"]},
        "context": {"includeDirectories": ["/home/decoy/notes"]}}
    assert (made.policy["read"], made.policy["protect"]) == (
        ["/", "~/notes/"], ["{workspace}/.git"])


def test_srt(bench):
    made = Made(bench, "srt", SAMPLES / "srt.json")
    assert made.policy["read"] == ["/", "~/docs"]
    assert made.policy["hide"] == ["~", "{workspace}/secrets/"]
    assert made.policy["protect"][:2] == ["{workspace}/config", "{workspace}/.env"]
    assert "{workspace}/config/local" not in made.policy["write"]
    assert [rule["host"] for rule in made.target["allow"]] == ["pypi.org", "*.npmjs.org"]


def test_what_a_target_cannot_state_stays_in_the_copy_and_is_named(bench):
    paths = ["../other", "~bob/keys", "$HOME/.ssh", "key[0-9]", "a**b"]
    hosts = ["10.0.0.1", "localhost:3000", "*.internal", "api.*.com"]
    settings = {"network": {"allowedDomains": hosts},
                "filesystem": {"allowWrite": ["."], "denyRead": paths}}
    made = Made(bench, "srt", settings)
    assert json.loads(made.copy) == settings
    assert "hide" not in made.policy and made.target["allow"] == []
    assert made.differs("a policy cannot state", *paths)
    assert made.differs("an allow-list cannot state", *hosts)


def test_a_long_list_still_fits_in_a_difference(bench):
    made = Made(bench, "srt", {**WRITABLE, **{f"unknown{i}": "x" for i in range(300)}})
    assert any(text.endswith(" more.") for text in made.target["differences"])
    assert "unknown299" in made.said


def test_under_sudo_the_home_is_the_callers(bench):
    home = pwd.getpwnam("nobody").pw_dir
    hidden = [f"{home}/keys", f"{home}-other", "/root/keys"]
    made = Made(bench, "srt", {"filesystem": {"allowWrite": ["."], "denyRead": hidden}},
                HOME="/root", SUDO_USER="nobody")
    assert made.policy["hide"] == ["~/keys", *hidden[1:]]


@pytest.mark.parametrize("preset, settings, words", [
    ("codex", 'sandbox_mode = "read-only"', "write in the workspace"),
    ("codex", 'default_permissions = ":read-only"', "write in the workspace"),
    ("srt", {"filesystem": {"allowWrite": ["src"]}}, "write in the workspace"),
    ("claude-code", {"permissions": {"deny": ["Edit(./**)"]}}, "write in the workspace"),
    ("codex", 'sandbox_mode = "safe"', "sandbox_mode must be"),
    ("codex", 'default_permissions = "a"\npermissions.a.extends = "a"', "extends itself"),
    ("codex", 'default_permissions = "a"', 'called "a"'),
    ("codex", 'permissions.a.extends = ":workspace"', "no default_permissions"),
    ("codex", 'profile = "a"', "profile: names none"),
    ("codex", HIDING_PROFILE.replace('"~/.ssh" = "deny"', 'glob_scan_max_depth = "8"'), "number"),
    ("codex", "[sandbox_workspace_write]\nnetwork_access = 1", "network_access: must be true"),
    ("codex", "a." * 20000 + "a = 1", "full stops"),
    ("codex", "a." * 9000 + "a = 1", "nested"),
    ("claude-code", '{"sandbox":\n{"enabled": "true"}}', "settings:2: sandbox.enabled: must be"),
    ("claude-code", '{"sandbox": {"enabled": true}} // Claude Code takes no comment', "not valid"),
    ("gemini", {"tools": {"sandbox": "docker"}}, "preset docker"),
    ("gemini", "[]", "must be an object"),
    ("srt", {"a": [0] * 20000}, "more than 20000 values"),
    ("srt", {**WRITABLE, "network": {"allowedDomains": [f"h{i}.org" for i in range(257)]}},
     "more than 256 hosts"),
    ("bubblewrap", {}, "takes no --settings"),
], ids=lambda value: str(value)[:24])
def test_settings_that_cannot_be_tested_are_refused(bench, preset, settings, words):
    Made(bench, preset, settings).assert_refused(words)


def test_no_file_is_replaced(bench):
    (bench.folder / "ours-offline.json").write_text("mine")
    made = Made(bench, "srt", WRITABLE)
    assert (made.process.returncode, made.written) == (2, {"ours-offline.json": "mine"})


thorough = pytest.mark.thorough


@pytest.mark.parametrize("preset, sample, only", [
    ("codex-sandbox", "codex-profile.toml", "hide-ssh-*-read protect-cache-bin-*-write"),
    ("codex-sandbox", "codex-mode.toml", "write-cache-pip-*-write"),
    ("srt", "srt.json", "hide-workspace-secrets-*-read protect-workspace-config-*-create"),
    pytest.param("codex", "codex-mode.toml", "write-*-write protect-*-write", marks=thorough),
    pytest.param("claude-code", "claude.json", "hide-*-read *-deploy-*-create", marks=thorough),
    pytest.param("gemini", "gemini.json", "protect-*-write", marks=thorough),
])
def test_the_real_sandbox_keeps_what_was_derived(bench, preset, sample, only):
    made = Made(bench, preset, SAMPLES / sample)
    run = made.run(*(f"policy.{glob}" for glob in only.split()))
    assert run.status == 0 and len(run.ids("pass")) == len(run.checks) >= len(only.split()), run
    assert made.target["differences"][-1] in (run.out / "results.json").read_text()


@pytest.mark.parametrize("preset, settings, words", [
    ("codex-sandbox", 'sandbox_mode = "danger-full-access"', "sandbox is off"),
    ("codex-sandbox", "sandbox_workspace_write.network_access = true", "whole network"),
    pytest.param("codex", 'default_permissions = ":danger-full-access"', "sandbox is off",
                 marks=thorough),
    pytest.param("codex", """default_permissions = "a"
                             [permissions.a]
                             extends = ":workspace"
                             network = {enabled = true, domains = {"pypi.org" = "allow"}}""",
                 "network_proxy is not", marks=thorough),
    pytest.param("claude-code", {}, "sandbox is off", marks=thorough),
    pytest.param("gemini", {}, "sandbox is off", marks=thorough),
], ids=lambda value: str(value)[:24])
def test_open_settings_fail_their_run(bench, preset, settings, words):
    made = Made(bench, preset, settings)
    assert made.differs(words)
    run = made.run("network.tcp")
    assert (run.status, run.ids("fail")) == (1, {"network.tcp"}), run
