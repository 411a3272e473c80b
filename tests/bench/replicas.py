"""What a cluster adds: a hop between replicas, and a write of their shared state for each life."""
import time
from concurrent.futures import ThreadPoolExecutor

import figures
from cluster import Cluster
from daemon import Sandbox, configuration

ROUNDS = 100
CLIENTS = 16


def change_state(replica, name):
    """A block and its lifting each write the ConfigMap, as a create and an end do."""
    for _ in range(ROUNDS // 4):
        for route in "block", "unblock":
            assert replica.operator(f"/v1/incidents/{route}", image=name).status == 200


def main(folder):
    with Cluster(folder, configuration()) as cluster:
        replicas = cluster.replica(0), cluster.replica(1)
        with replicas[0].create() as sandbox:
            sandbox.did("run_statement", code="1")
            for replica, how in zip(replicas, ("at its own replica", "through another")):
                routed = Sandbox(replica, sandbox.key, sandbox.created)
                figures.show_times(f"a statement, {how}", [
                    figures.timed(lambda: routed.did("run_statement", code="1"))
                    for _ in range(ROUNDS)])

        for clients in 1, CLIENTS:
            started = time.perf_counter()
            with ThreadPoolExecutor(clients) as threads:
                list(threads.map(change_state, replicas * clients, map(str, range(clients))))
            figures.show(f"changes of the shared state, from {clients} at once",
                         clients * ROUNDS / 2 / (time.perf_counter() - started), "a second")


with figures.scratch() as made:
    main(made)
