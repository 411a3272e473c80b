"""Starts refbox mcp, alone or under an official TypeScript client."""
import contextlib
import json
import os
import subprocess
from pathlib import Path

from daemon import CACHE, KEY_A, PATIENCE, REFBOX, SOURCE_ROOT
from test_commands import key_file

GENERATIONS = ["2025", "2026"]


def server_argv(refbox, *options):
    """The line of configuration that the docs give."""
    line = (SOURCE_ROOT / "docs/refbox/mcp.md").read_text().split("```json\n")[1].split("```")[0]
    entry = json.loads("{%s}" % line)["sandbox"]
    return [REFBOX.parent / entry["command"], *entry["args"][:-1], key_file(refbox, KEY_A),
            "--url", f"http://127.0.0.1:{refbox.port}", *options]


@contextlib.contextmanager
def started(refbox, argv):
    with refbox.namespace.entered():
        process = subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                                   env={**os.environ, "NODE_PATH": CACHE / "mcp-sdk/node_modules"})
    try:
        yield process
        process.stdin.close()
        assert process.wait(PATIENCE) == 0
    finally:
        process.kill()
        process.wait()
        process.stdout.close()


def send(process, *messages):
    process.stdin.write(b"".join(json.dumps(message).encode() + b"\n" for message in messages))
    process.stdin.flush()


@contextlib.contextmanager
def sdk(refbox, *options, generation="2025"):
    def ask(*requests):
        send(client, requests)
        return json.loads(client.stdout.readline())

    driver = Path(__file__).with_name("mcp_client.cjs")
    with started(refbox, ["node", driver, generation, *server_argv(refbox, *options)]) as client:
        yield ask


def call(name, **arguments):
    return "callTool", {"name": name, "arguments": arguments}


def rpc(number, method, **params):
    return {"jsonrpc": "2.0", "id": number, "method": method, "params": params}


def run_shell(number, code):
    return rpc(number, "tools/call", name="run_code", arguments={"language": "shell", "code": code})


def live(refbox):
    return refbox.request("GET", "/v1/sandboxes")["sandboxes"]


def events(refbox, *types):
    sandbox, = live(refbox)
    log = refbox.request("GET", f"/v1/sandboxes/{sandbox['sandbox_id']}/audit")["events"]
    return [event for event in log if event["type"] in types]
