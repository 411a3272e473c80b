"""How long a gateway waits for refbox, and how many tasks it gets through."""
import contextlib
import json
import time
from concurrent.futures import ThreadPoolExecutor

import figures
from daemon import IMAGE, KEY_A, Refbox, configuration, wait_until
from plain import RUNSC, Plain

ROUNDS = 100
POOL_SIZE = 2
CLIENTS = 4

# Long enough for an interpreter to start, and for refbox then to pause the sandbox. A model takes
# longer to write its next step.
PAUSE_SEC = 0.6


class Gateway:
    """One kept connection, with none of the tests' checks of each reply."""

    def __init__(self, refbox):
        self.connection = refbox.connect()

    def post(self, path, body):
        self.connection.request("POST", "/v1/sandboxes" + path, json.dumps(body).encode(),
                                {"Authorization": f"Bearer {KEY_A}"})
        reply = self.connection.getresponse()
        assert reply.status in (200, 201), reply.read()
        return json.load(reply)

    def begin(self):
        self.created = self.post("", {"mission_id": "mis_1", "image": IMAGE})
        self.add()

    def add(self):
        reply = self.post(f"/{self.created['sandbox_id']}/exec",
                          {"execution_token": self.created["execution_token"],
                           "language": "python", "code": "print(1+1)"})
        assert reply["stdout"] == "2\n", reply

    def end(self):
        self.post(f"/{self.created['sandbox_id']}/terminate", {})


def after_pause(action):
    time.sleep(PAUSE_SEC)
    return figures.timed(action)


def from_warm_pool(refbox, gateway):
    wait_until(lambda: refbox.metric("pool_ready") == POOL_SIZE, "the pool is full")
    took = after_pause(gateway.begin)
    gateway.end()
    return took


def without_rest(refbox):
    gateway, times = Gateway(refbox), []
    with contextlib.closing(gateway.connection):
        for _ in range(ROUNDS // CLIENTS):
            times.append(figures.timed(gateway.begin))
            gateway.end()
    return times


def main(folder):
    plain = Plain(folder)
    cold = plain.cold_starts(30)
    with plain.running() as further:
        plain_execs = [after_pause(further) for _ in range(30)]

    with Refbox(folder, RUNSC, configuration(pool_size=POOL_SIZE)) as refbox:
        gateway = Gateway(refbox)
        figures.show_times("baseline: cold `runsc run` with Python", cold)
        figures.show_times("create and exec, warm pool",
                           [from_warm_pool(refbox, gateway) for _ in range(ROUNDS)], cold)

        gateway.begin()
        figures.show_times("baseline: `runsc exec` with Python", plain_execs)
        figures.show_times("a further exec, after a pause",
                           [after_pause(gateway.add) for _ in range(ROUNDS)], plain_execs)
        figures.show_times("a further exec, back to back",
                           [figures.timed(gateway.add) for _ in range(ROUNDS)], plain_execs)
        gateway.end()

        started = time.perf_counter()
        with ThreadPoolExecutor(CLIENTS) as clients:
            times = sum(clients.map(without_rest, [refbox] * CLIENTS), [])
        figures.show(f"create, exec and terminate from {CLIENTS} clients, no rest",
                     len(times) / (time.perf_counter() - started), "/s")
        figures.show_times("create and exec meanwhile", times)


with figures.scratch() as made:
    main(made)
