"""Replicas behind one Service act as one refbox, also when one dies or is cut off."""
import contextlib
import http.client
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from cluster import Address, Cluster, home_of
from daemon import APPROVER_KEY, IMAGE, KEY_A, KEY_B, Sandbox, configuration, wait_until
from e2b_client import ask
from ledger import Ledger
from test_export import export, fetch

CAP = 3
CONFIG = configuration(pool_size=1, cluster={"key_file": "cluster.key", "drain_sec": 120})
CONFIG["tenants"][1]["budgets"] = {"sandboxes": CAP}
KILL_A = {"scope": "tenant", "tenant": "a"}
API_SERVER = "10.112.0.1"
PEER_PORT = 8788


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("cluster"), CONFIG) as started:
        yield started


@pytest.fixture
def replicas(cluster):
    """Each replica's own address. Afterwards no sandbox, switch or block is left."""
    yield cluster.replica(0), cluster.replica(1)
    cluster.await_ready()
    service = cluster.service
    service.operator("/v1/incidents/unblock", image=IMAGE)
    assert service.operator("/v1/kill", scope="all").status == 200
    for switch in {"scope": "all"}, KILL_A:
        assert service.operator("/v1/kill/lift", **switch).status == 200


def through(address, sandbox):
    return Sandbox(address, sandbox.key, sandbox.created)


def listed(address, key=KEY_A):
    reply = address.request("GET", "/v1/sandboxes", key=key)
    assert reply.status == 200, reply
    return {each["sandbox_id"] for each in reply["sandboxes"]}


def missed(reply):
    assert reply.status == 503, reply
    return reply.json.get("missed")


def test_the_service_spreads_sandboxes_and_any_replica_serves_each(cluster, replicas):
    homes = set()
    while len(homes) < 2:
        with cluster.service.create() as sandbox:
            homes.add(home_of(sandbox))

    for home, other in replicas, replicas[::-1]:
        sandbox = through(other, home.create())
        assert sandbox.output("print(6 * 7)") == "42\n"
        sandbox.did("run_statement", code="kept = 'state'")
        printed = through(home, sandbox).did("run_statement", code="print(kept)")
        assert printed["stdout"] == "state\n"
        large = bytes(range(256)) * 20000
        assert sandbox.upload("large.bin", large).status == 200
        assert sandbox.download("large.bin").bytes == large
        assert ask(sandbox, "GET", "/files?path=large.bin").bytes == large
        assert sandbox.id in listed(home) == listed(other)
        assert other.request("GET", sandbox.path, key=KEY_B).status == 404
        assert sandbox.terminate()["audit_head"] == sandbox.events()[-1]["hash"]


def test_a_tenants_cap_holds_for_all_replicas_together(replicas):
    with ThreadPoolExecutor(4 * CAP) as threads:
        replies = list(threads.map(lambda each: each.try_create(KEY_B), replicas * 2 * CAP))
    assert sorted(reply.status for reply in replies) == [201] * CAP + [429] * 3 * CAP

    made = Sandbox(replicas[0], KEY_B, next(each.json for each in replies if each.status == 201))
    assert made.terminate().status == 200
    other = replicas[1 - home_of(made)]
    assert [other.try_create(KEY_B).status for _ in range(2)] == [201, 429]


def test_an_approval_is_seen_and_given_at_any_replica(replicas):
    home, other = replicas
    sandbox = home.create(high_impact=["list_files"])
    held = sandbox.call("list_files")
    assert held.status == 403
    waiting = other.request("GET", "/v1/approvals", key=APPROVER_KEY)["proposals"]
    assert [each["proposal_id"] for each in waiting] == [held["proposal_id"]]
    assert other.decide(held).status == 200
    assert [through(each, sandbox).call("list_files", held["proposal_id"]).status
            for each in (other, home)] == [200, 403]


def test_a_kill_switch_holds_at_once_on_every_replica(replicas):
    sandboxes = [each.create() for each in replicas]
    spared = replicas[1].create(KEY_B)
    assert set(replicas[0].operator("/v1/kill", **KILL_A)["killed"]) == {s.id for s in sandboxes}
    assert [each.try_create().status for each in replicas] == [403, 403]
    assert [each.exec("1").status for each in sandboxes] == [410, 410]
    assert spared.output("print(1)") == "1\n"
    assert replicas[1].operator("/v1/kill/lift", **KILL_A).status == 200
    assert [each.try_create().status for each in replicas] == [201, 201]


def test_an_incident_covers_every_replicas_tasks_and_exports(replicas):
    sandboxes = [each.create() for each in replicas]
    exports = [export(each, "out.txt", each.id.encode()) for each in sandboxes]
    assert [fetch(replicas[1 - at], each).bytes.decode() for at, each in enumerate(exports)] == \
        [each.id for each in sandboxes]

    found, paging = [], {}
    while True:
        page = replicas[0].operator("/v1/incidents/find", image=IMAGE, limit=3, **paging)
        found += page["tasks"]
        if "next_after" not in page.json:
            break
        paging = {"after": page["next_after"]}
    assert len({task["sandbox_id"] for task in found}) == len(found)
    assert {task["sandbox_id"] for task in found if task["running"]} == {s.id for s in sandboxes}

    assert replicas[0].operator("/v1/incidents/block", image=IMAGE).status == 200
    assert [each.try_create().json.get("reason") for each in replicas] == ["blocked"] * 2
    revoked = replicas[1].operator("/v1/incidents/revoke", image=IMAGE)
    assert set(revoked["revoked"]) == {each.id for each in sandboxes}
    assert {fetch(address, each).status for address in replicas for each in exports} == {410}


def test_a_tenants_key_does_not_open_the_replicas_own_port(cluster, replicas):
    with pytest.raises((ConnectionError, http.client.HTTPException)):
        Address(cluster, replicas[0].host, PEER_PORT).request("GET", "/v1/sandboxes")


def test_a_replica_that_is_killed_under_load_loses_only_its_own_sandboxes(cluster, replicas):
    survivor, victim = replicas
    kept = [survivor.create(KEY_B) for _ in range(CAP - 1)]
    lost = through(survivor, victim.create(KEY_B))
    with Ledger(survivor) as beside, Ledger(victim) as struck:
        with beside.working(1), struck.working(2):
            wait_until(lambda: len(struck.promises) > 3, "the victim is at work")
            with cluster.held_down(1):
                assert missed(survivor.operator("/v1/incidents/find", image=IMAGE)) == ["refbox-1"]
                assert lost.exec("1").status == 503
                assert lost.terminate().status == 503
                assert [each.output("print(1)") for each in kept] == ["1\n"] * len(kept)
                wait_until(lambda: survivor.try_create(KEY_B).status == 201, "its share is free")
                assert survivor.try_create(KEY_B).status == 429

        assert beside.statuses <= {200, 201, 202}
        beside.check()
        for promise in struck.promises:
            promise.sandbox.refbox = survivor
        struck.check()
    assert lost.events()[-1]["reason"] == "crash"
    assert cluster.replica(1).try_create(KEY_B).status == 429
    found = survivor.operator("/v1/incidents/find", image=IMAGE, limit=1000)["tasks"]
    assert {promise.sandbox.id for promise in struck.promises} <= {t["sandbox_id"] for t in found}


def test_a_replica_that_is_cut_off_from_kubernetes_takes_no_new_work(cluster, replicas):
    linked, alone = replicas
    held = [alone.create(KEY_B) for _ in range(CAP - 1)]
    running = alone.create()
    with cluster.cut_off(1, API_SERVER):
        assert alone.try_create(KEY_B).status == 503
        assert [linked.try_create(KEY_B).status for _ in range(2)] == [201, 429]
        assert alone.operator("/v1/incidents/find", image=IMAGE).status == 503
        wait_until(lambda: not alone.is_ready(), "it asks to be taken out of the Service")
        assert held[0].exec("1").status == 503
        assert linked.try_create(KEY_B).status == 429

        # The switch cannot be recorded, so this is no success, though it stops what it can reach.
        assert alone.operator("/v1/kill", **KILL_A).status == 503
        assert running.events()[-1]["reason"] == "killed"
    assert held[0].output("print(1)") == "1\n"


def test_a_kill_that_misses_a_replica_says_so_and_still_arrives(cluster, replicas):
    sandboxes = [each.create() for each in replicas]
    with cluster.cut_off(0, replicas[1].host):
        reply = replicas[0].operator("/v1/kill", **KILL_A)
        assert (missed(reply), reply["killed"]) == (["refbox-1"], [sandboxes[0].id])
        assert missed(replicas[0].operator("/v1/incidents/find", image=IMAGE)) == ["refbox-1"]
        assert replicas[1].try_create().status == 403
        assert sandboxes[1].await_event("end")["reason"] == "killed"


@pytest.mark.thorough
def test_a_rolling_upgrade_drains(cluster, replicas):
    last = through(replicas[0], replicas[1].create())
    statuses, stop = set(), threading.Event()

    def keep_creating():
        while not stop.wait(0.2):
            with contextlib.suppress(ConnectionError):
                reply = cluster.service.try_create()
                statuses.add(reply.status)
                statuses.add(Sandbox(cluster.service, KEY_A, reply.json).terminate().status)

    with ThreadPoolExecutor(1) as threads:
        creating = threads.submit(keep_creating)
        try:
            cluster.kubectl("rollout", "restart", "statefulset/refbox")
            wait_until(lambda: not replicas[1].is_ready(), "the last replica is leaving")
            assert home_of(moved := replicas[1].create()) == 0
            assert last.output("import time; time.sleep(5); print(1)") == "1\n"
            assert moved.terminate().status == last.terminate().status == 200
            cluster.kubectl("rollout", "status", "statefulset/refbox")
        finally:
            stop.set()
    creating.result()
    assert statuses == {200, 201}
    assert through(cluster.replica(0), last).events()[-1]["reason"] == "terminated"
