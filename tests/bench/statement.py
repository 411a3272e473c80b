"""A statement in a live context, against `runsc exec` with Python. Both run back to back."""
import json

import figures
from daemon import Refbox, configuration
from plain import RUNSC, Plain

# The two take turns, so that a change in the machine's load reaches both.
TURNS, EXECS, STATEMENTS = 5, 6, 100


def main(folder):
    with Refbox(folder, RUNSC, configuration(pool_size=0)) as refbox, refbox.create() as sandbox, \
            Plain(folder).running() as further:
        sandbox.did("run_statement", code="one = 1")
        connection = refbox.connect()
        body = json.dumps({"tool": "run_statement", "arguments": {"code": "print(one+1)"}}).encode()

        def state():
            connection.request("POST", sandbox.path + "/operations", body,
                               {"Authorization": f"Bearer {sandbox.token}"})
            assert json.load(connection.getresponse())["data"]["stdout"] == "2\n"

        execs, statements = [], []
        for _ in range(TURNS):
            execs += [figures.timed(further) for _ in range(EXECS)]
            statements += [figures.timed(state) for _ in range(STATEMENTS)]
        connection.close()
        assert len(sandbox.events("exec_end")) == 1 + len(statements)
        figures.show_times("baseline: `runsc exec` with Python, back to back", execs)
        figures.show_times("a statement in a live context, back to back", statements, execs)


with figures.scratch() as made:
    main(made)
