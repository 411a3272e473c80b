"""E2B's official clients, in a Node.js process in a daemon's network namespace."""
import contextlib
import json
import select
import subprocess
from pathlib import Path

from daemon import CACHE, PATIENCE, Reply, Sandbox

RELEASES = ["current", "2.45"]
KEY = "e2b_" + "a" * 40  # the older client takes no other form


class Client:
    """Has only the three variables that a user sets, besides where Node.js finds the package."""

    def __init__(self, refbox, release):
        self.refbox, self.release = refbox, release
        url = f"http://127.0.0.1:{refbox.port}"
        with refbox.namespace.entered():
            self.process = subprocess.Popen(
                [CACHE / "e2b/current/bin/node", Path(__file__).with_suffix(".cjs")],
                env={"E2B_API_URL": url, "E2B_SANDBOX_URL": url, "E2B_API_KEY": KEY,
                     "NODE_PATH": CACHE / "e2b" / release / "node_modules"},
                stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.communicate()

    def answer(self, body):
        print(json.dumps(body), file=self.process.stdin, flush=True)
        assert select.select([self.process.stdout], [], [], 4 * PATIENCE)[0], body
        return json.loads(self.process.stdout.readline())

    def run(self, body):
        """What the body of an async function returns. `box` is the newest sandbox."""
        answer = self.answer(body)
        assert "value" in answer, (body, answer)
        return answer["value"]

    def __call__(self, expression):
        return self.run(f"return await {expression}")

    def error(self, expression):
        answer = self.answer(f"return await {expression}")
        assert "error" in answer, (expression, answer)
        return answer["error"]

    def shell(self, command, **options):
        return self(f"box.commands.run({json.dumps(command)}, {json.dumps(options)})")["stdout"]

    def python(self, code, **options):
        return self.run(f"const e = await box.runCode({json.dumps(code)}, {json.dumps(options)});"
                        "return {...e.toJSON(), text: e.text, count: e.executionCount}")

    @contextlib.contextmanager
    def sandbox(self, **options):
        """Creates `box`, and gives the same sandbox as refbox's own API has it."""
        created = self.run(f"box = kept.box = await Sandbox.create({json.dumps(options)});"
                           "return {sandbox_id: box.sandboxId, "
                           "execution_token: box.envdAccessToken}")
        with Sandbox(self.refbox, KEY, created) as own:
            yield own


def request(refbox, method, target, body=None, **headers):
    """One that no client would send. A header's name has _ for -."""
    data = json.dumps(body).encode() if isinstance(body, dict) else body
    with contextlib.closing(refbox.connect()) as connection:
        connection.request(method, target, data,
                           {name.replace("_", "-"): value for name, value in headers.items()})
        response = connection.getresponse()
        if response.status == 204 or "connect+json" in response.headers.get_content_type():
            response.headers.replace_header("Content-Type", "application/octet-stream")
        return Reply(response)


def ask(sandbox, method, target, body=None, **headers):
    return request(sandbox.refbox, method, target, body, **{
        "E2b_Sandbox_Id": sandbox.id, "X_Access_Token": sandbox.token, **headers})
