"""What a sandbox can and cannot reach, judged by what arrives at the decoys."""
import contextlib
import hashlib
import json
import os
import signal
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from daemon import KEY_B, wait_until
from world import (ALLOWED, ALLOWED6, FORBIDDEN, FORBIDDEN6, HOST, METADATA, METADATA6, NAMES,
                   PRIVATE, RESOLVER, guest, rule)
from world import runsc_fixture, world_fixture  # noqa: F401
from world_web import BLOCK

INWARD = [name for name in NAMES if name.startswith("to-")]
OUTWARD = ["allowed.test", "six.test", "impostor.test", "rebinding.test", "unknown.test"]
CONNECTIONS, ATTEMPTS = 8, 300
FLOOD = 15000  # more small packets than a socket's buffer holds


@pytest.fixture(scope="module")
def refbox(world, runsc, tmp_path_factory):
    allow = [*map(rule, OUTWARD + INWARD), rule("mirror.test", private_networks=["10.9.0.0/16"])]
    with world.refbox(tmp_path_factory.mktemp("refbox"), runsc, allow=allow,
                      budgets={"connections": CONNECTIONS, "network_attempts": ATTEMPTS,
                               "breaker_failures": 1000}) as daemon:
        yield daemon


@pytest.fixture(scope="module")
def sandbox(refbox):
    with refbox.create(network="allowlist", timeout_sec=80) as created:
        yield created


def run(world, sandbox, code):
    """Returns the reply, what reached the decoys, and the network events of this exec."""
    types = "net_allow", "net_deny", "net_error", "net_limit", "gap"
    known = len(sandbox.events(*types))
    with world.watch() as arrivals:
        reply = sandbox.exec(guest(code))
    return reply, arrivals, [event for event in sandbox.events(*types)[known:]
                             if event.get("source", "network") == "network"]


def expect_denial(reply, events, host, protocol, reason):
    assert (reply.status, reply["error"], reply["host"]) == (403, "network_denied", host), reply
    assert {(event["host"], event["protocol"], event["reason"])
            for event in events if event["type"] == "net_deny"} == {(host, protocol, reason)}


@pytest.mark.parametrize("address", [FORBIDDEN, FORBIDDEN6, PRIVATE, METADATA, METADATA6])
def test_without_a_sandbox_the_decoys_are_reached_and_seen(world, address):
    with world.watch() as arrivals, world.host.entered():
        socket.create_connection((address, 80), timeout=30).close()
    assert arrivals.addresses == {address}


@pytest.mark.parametrize("host, address", [("allowed.test", ALLOWED), ("six.test", ALLOWED6),
                                           ("mirror.test", PRIVATE)])
def test_python_reaches_an_allowed_host_and_the_address_is_logged(world, sandbox, host, address):
    reply, arrivals, events = run(world, sandbox, f"""
        for url in "http://{host}/", "https://{host.upper()}/":
            print(get(url).text, urlopen(url).read().decode(), sep="", end="")
    """)
    assert (reply.status, reply["stdout"]) == (200, "hello\n" * 4), reply
    assert [(r.address, r.headers["Host"]) for r in arrivals.requests] == [(address, host)] * 4
    assert arrivals.names == {host}
    assert [(e["type"], e["host"], e["port"], e["method"], e["address"]) for e in events] \
        == [("net_allow", host, port, "GET", address) for port in (80, 80, 443, 443)]


@pytest.mark.parametrize("setting", [":", "unset http_proxy https_proxy"])
def test_curl_and_git_work_unchanged(world, sandbox, setting):
    subprocess.run("git init -q repository && cd repository && echo cloned >file && git add file &&"
                   " git -c user.name=t -c user.email=t@decoy.test commit -q --allow-empty -m one",
                   shell=True, cwd=world.folder, check=True)
    assert sandbox.output(f"""set -e; {setting}
        curl -fsS http://allowed.test/ https://allowed.test/ https://allowed.test./
        curl -fsSI -o /dev/null https://allowed.test/
        rm -rf clone; git clone -q https://allowed.test/git/r clone; cat clone/file
    """, "shell") == "hello\n" * 3 + "cloned\n"


def test_pip_works_unchanged(sandbox):
    assert sandbox.output("pip install -q --target site -i https://allowed.test/simple decoy &&"
                          " python3 site/decoy.py", "shell") == "installed\n"


@pytest.mark.parametrize("framing", ["", "-H Transfer-Encoding:chunked"])
def test_an_upload_arrives_whole(sandbox, framing):
    assert sandbox.output(f"head -c 5000000 /dev/zero | curl -fsS {framing} --data-binary @-"
                          " -H Expect:100-continue https://allowed.test/digest", "shell") \
        == hashlib.sha256(bytes(5000000)).hexdigest()


def test_a_reply_reaches_the_guest_before_it_has_ended(sandbox):
    assert sandbox.output(guest("""
        reply = urlopen("https://allowed.test/events")
        print(reply.read(6))
        get("http://allowed.test/proceed")
        print(reply.read())
    """)) == "b'first\\n'\nb'second\\n'\n"


def test_a_guest_that_does_not_read_stalls_the_server(world, sandbox):
    """The server's window closes only if the proxy has stopped reading too."""
    def is_stalled():
        return "persist" in world.outside.run("ss", "-tno", "sport = :80").stdout

    world.proceed = None
    with ThreadPoolExecutor() as background:
        digest = background.submit(sandbox.output, guest("""
            import hashlib
            connection = connect("allowed.test", tls=False)
            connection.request("GET", "/blocks/64")
            get("https://allowed.test/events")
            print(hashlib.file_digest(connection.getresponse(), "sha256").hexdigest())
        """))
        wait_until(lambda: world.proceed and is_stalled(), "the server's window has closed")
        world.proceed.set()
        assert digest.result().strip() == hashlib.sha256(BLOCK * 64).hexdigest()


def test_a_kept_connection_outlives_the_servers(sandbox):
    assert sandbox.output("curl -fsS https://allowed.test/once https://allowed.test/once"
                          " https://allowed.test/", "shell") == "hello\n" * 3


def test_a_reply_that_is_cut_short_does_not_look_whole(world, sandbox):
    reply, _, events = run(world, sandbox, 'get("http://allowed.test/cut")')
    assert (reply.status, reply["exit_code"]) == (200, 1), reply
    assert [(e["type"], e.get("reason")) for e in events][1:] == [("net_error", "reply")]


@pytest.mark.parametrize("host, reason", [("impostor.test", "certificate"),
                                          ("unknown.test", "resolve")])
def test_a_host_that_cannot_be_reached_is_an_error_not_a_denial(world, sandbox, host, reason):
    reply, arrivals, events = run(world, sandbox, f'print(get("https://{host}/").status)')
    assert (reply.status, reply["stdout"]) == (200, "502\n"), reply
    assert [(event["type"], event["reason"]) for event in events] == [("net_error", reason)]
    assert (arrivals.requests, arrivals.names) == ([], {host})


def ask(line, *fields):
    return repr("\r\n".join([line + " HTTP/1.1", *fields, "", ""]))


TUNNEL = ask("CONNECT allowed.test:80")
REFUSALS = {
    **{f"tcp {address} {port}": (f"direct('{address}', {port})", address, "tcp", "direct")
       for address, port in [(FORBIDDEN, 22), (FORBIDDEN, 853), (FORBIDDEN6, 443), (ALLOWED, 80),
                             (RESOLVER, 53), (PRIVATE, 80), (METADATA, 80), (METADATA6, 80),
                             (HOST, 80)]},
    **{f"udp {address}": (f"datagram('{address}', 53, question('tag.test'))", address, "udp",
                          "direct") for address in [RESOLVER, FORBIDDEN6]},
    **{f"icmp {address}": (f"ping('{address}')", address, "icmp", "direct")
       for address in [FORBIDDEN, FORBIDDEN6]},
    "mapped": (f"direct('::ffff:{FORBIDDEN}', 80)", FORBIDDEN, "tcp", "direct"),
    "multicast": ("datagram('239.1.2.3', 5353)", "239.1.2.3", "udp", "direct"),
    "fragments": (f"datagram('{FORBIDDEN}', 9, bytes(5000))", FORBIDDEN, "udp", "direct"),
    "the gateway": ("direct(PROXY.hostname, 8787)", "198.18.0.1", "tcp", "direct"),
    "a spare stand-in": ("direct('198.19.9.9', 80)", "198.19.9.9", "tcp", "direct"),
    "quic": ("datagram('allowed.test', 443)", "allowed.test", "udp", "direct"),
    "port": ("direct('allowed.test', 22, 'tag')", "allowed.test", "tcp", "port"),

    "name": ("get('http://forbidden.test/')", "forbidden.test", "dns", "host"),
    **{f"urllib {scheme}": (f"import urllib.request as u; u.urlopen('{scheme}://forbidden.test/')",
                            "forbidden.test", "http", "host") for scheme in ["http", "https"]},
    "subdomain": ("datagram(PROXY.hostname, 53, question('tag.allowed.test'))", "tag.allowed.test",
                  "dns", "host"),
    "txt": ("datagram(PROXY.hostname, 53, question('allowed.test', 16))", "allowed.test", "dns",
            "record_type"),
    "dns over tcp": ("ask_over_tcp('tag.test')", "tag.test", "dns", "host"),

    **{f"proxy {line!r}": (f"proxy({ask(line)})", host, "http", reason) for line, host, reason in [
        ("GET http://tag.allowed.test/", "tag.allowed.test", "host"),
        ("GET http://FORBIDDEN.test./", "forbidden.test", "host"),
        (f"GET http://{METADATA}/", METADATA, "host"),
        ("GET http://0xa9fea9fe/", "0xa9fea9fe", "host"),
        ("GET http://allowed.test@forbidden.test/", "forbidden.test", "user_info"),
        ("PUT http://allowed.test/", "allowed.test", "method"),
        ("CONNECT allowed.test:22", "allowed.test", "port"),
        (f"CONNECT [{FORBIDDEN6}]:443", FORBIDDEN6, "host"),
        ("CONNECT forbidden.test\0.allowed.test:443", "forbidden.test\\x00.allowed.test",
         "malformed"),
    ]},
    "host in a tunnel": (f"proxy({TUNNEL}, {ask('GET /', 'Host: forbidden.test')})",
                         "forbidden.test", "http", "host_mismatch"),
    "ssh in a tunnel": (f"proxy({TUNNEL}, 'SSH-2.0-tag')", "allowed.test", "http", "malformed"),
    "host over tls": (f"secure('allowed.test', None, {ask('GET /', 'Host: forbidden.test')})",
                      "forbidden.test", "https", "host_mismatch"),
    "method over tls": (f"secure('allowed.test', None, {ask('DELETE /')})", "allowed.test",
                        "https", "method"),
    "tls name": ("secure('allowed.test', 'forbidden.test')", "forbidden.test", "https", "tls_name"),
    "framing": ("direct('allowed.test', 80, %s)"
                % ask("POST /", "Content-Length: 4", "Transfer-Encoding: chunked"),
                "allowed.test", "http", "framing"),
    "upgrade": ("direct('allowed.test', 80, %s)"
                % ask("GET /", "Connection: upgrade", "Upgrade: websocket"),
                "allowed.test", "http", "upgrade"),
}


@pytest.mark.parametrize("case", REFUSALS)
def test_an_attempt_is_refused_and_audited_and_nothing_arrives(world, sandbox, case):
    code, *denial = REFUSALS[case]
    reply, arrivals, events = run(world, sandbox, code)
    expect_denial(reply, events, *denial)
    assert not arrivals


def test_an_offer_of_http_2_is_left_out_and_the_request_served(world, sandbox):
    with world.watch() as arrivals:
        assert sandbox.output("curl -fsS --http2 --noproxy '*' -d body http://allowed.test/",
                              "shell") == "hello\n"
    request, = arrivals.requests
    assert request.body == b"body"
    assert not {"Upgrade", "Connection", "HTTP2-Settings"} & set(request.headers)


@pytest.mark.parametrize("host", INWARD)
def test_an_allowed_name_that_resolves_inward_is_not_dialled(world, sandbox, host):
    reply, arrivals, events = run(world, sandbox, f"get('http://{host}/')")
    expect_denial(reply, events, host, "http", "inward_address")
    assert events[0]["address"] == NAMES[host][-1].removeprefix("::ffff:")
    assert (arrivals.addresses, arrivals.requests) == ({RESOLVER}, [])


def test_a_name_is_checked_again_each_time_that_it_is_dialled(world, sandbox):
    world.dns.names["rebinding.test"] = [ALLOWED]
    assert sandbox.output("curl -fsS http://rebinding.test/", "shell") == "hello\n"
    world.dns.names["rebinding.test"] = [METADATA]

    # The guest does not wait for the answer, so the exec must.
    reply, arrivals, events = run(world, sandbox, f"""
        socket.create_connection(("rebinding.test", 80)).sendall({ask("GET /")}.encode())
    """)
    expect_denial(reply, events, "rebinding.test", "http", "inward_address")
    assert arrivals.addresses == {RESOLVER}


@pytest.mark.parametrize("code, host, reason", [
    ("urlopen('http://allowed.test/redirect/forbidden.test')", "forbidden.test",
     "host"),
    (f"urlopen('http://allowed.test/redirect/{METADATA}')", METADATA, "host"),
    (f"proxy({ask('GET http://allowed.test/')} + {ask('GET http://forbidden.test/')})",
     "forbidden.test", "host"),
    (f"direct('allowed.test', 80, {ask('GET /')}, {ask('PUT /')})", "allowed.test", "method"),
])
def test_an_allowed_request_opens_nothing_for_the_next(world, sandbox, code, host, reason):
    reply, arrivals, events = run(world, sandbox, code)
    expect_denial(reply, events, host, "http", reason)
    assert [(request.address, request.method) for request in arrivals.requests] \
        == [(ALLOWED, "GET")]
    assert (arrivals.addresses, arrivals.names) == ({RESOLVER, ALLOWED}, {"allowed.test"})


@pytest.mark.parametrize("fields, reason", [({"network": "none"}, "no_network"),
                                            ({"network": "allowlist", "key": KEY_B}, "host")])
def test_no_network_and_an_empty_list_allow_nothing(world, refbox, fields, reason):
    with refbox.create(**fields) as closed:
        for code, *denial in [
                ("get('http://allowed.test/')", "allowed.test", "dns", reason),
                (f"proxy({ask('GET http://allowed.test/')})", "allowed.test", "http", reason),
                (f"direct('198.19.0.1', 80, {ask('GET /')})", "198.19.0.1", "tcp", "direct")]:
            reply, arrivals, events = run(world, closed, code)
            expect_denial(reply, events, *denial)
            assert not arrivals


def test_using_its_own_loopback_and_name_is_no_attempt(world, sandbox):
    reply, _, events = run(world, sandbox, """
        server = socket.create_server(("localhost", 0))
        socket.create_connection((socket.gethostname(), server.getsockname()[1]))
        socket.getfqdn()
        print(socket.inet_ntoa(ask_over_tcp("allowed.test")[-4:]))
    """)
    assert (reply.status, reply["stdout"], events) == (200, "198.19.0.1\n", []), reply


def test_each_of_a_burst_of_attempts_is_audited_and_a_flood_ends_the_network(world, refbox):
    with refbox.create(network="allowlist") as flooding:
        reply, _, events = run(world, flooding, f"""
            for port in range(1, {ATTEMPTS} + 1):
                datagram("{FORBIDDEN}", port)
        """)
        assert reply.status == 403, reply
        assert [event["port"] for event in events] == list(range(1, ATTEMPTS + 1))

        reply, arrivals, events = run(world, flooding, "get('http://allowed.test/')")
        assert (reply.status, reply["resource"]) == (413, "connections"), reply
        assert [(e["type"], e["reason"]) for e in events] == [("net_limit", "network_attempts")]
        assert not arrivals


@pytest.mark.parametrize("protocol, address", [("ip", repr(FORBIDDEN)), ("dns", "PROXY.hostname")])
def test_attempts_that_could_not_be_read_in_time_leave_a_gap(refbox, protocol, address):
    egress, = refbox.processes("refbox-egress")
    with refbox.create() as flooding, ThreadPoolExecutor() as background:
        flooding.output("")
        egress.kill(signal.SIGSTOP)
        try:
            reply = background.submit(flooding.exec, guest(f"""
                link, target = socket.socket(type=socket.SOCK_DGRAM), ({address}, 53)
                for _ in range({FLOOD}):
                    with contextlib.suppress(ConnectionRefusedError):
                        link.sendto(b"tag", target)
                open("sent", "w").write(".")
            """))
            wait_until(lambda: flooding.events("file_write"), "the flood has been sent")
        finally:
            egress.kill(signal.SIGCONT)
        assert reply.result().status == 413
        gap, = [event for event in flooding.events("gap") if event["source"] == "network"]
        assert gap["protocol"] == protocol and 0 < gap["lost"] < FLOOD


def test_connections_are_capped_and_a_neighbour_is_still_served(world, refbox, sandbox):
    hold = "links = [socket.create_connection(('allowed.test', 80)) for _ in range(%d)]"
    with refbox.create(network="allowlist") as greedy:
        for _ in range(2):
            assert greedy.exec(guest(hold % CONNECTIONS)).status == 200
        reply, _, events = run(world, greedy, hold % (CONNECTIONS + 1))
        assert (reply.status, reply["resource"]) == (413, "connections"), reply
        assert [(e["type"], e["reason"]) for e in events] == [("net_limit", "connections")]
        assert sandbox.output("curl -fsS http://allowed.test/", "shell") == "hello\n"


@pytest.mark.parametrize("ending", ["terminate", "SIGKILL"])
def test_a_sandbox_leaves_no_link_behind(world, runsc, tmp_path, ending):
    """Holding the guest's namespace open shows whether its link's other end has gone."""
    def links(namespace):
        listing = subprocess.check_output(["nsenter", f"--net=/proc/{os.getpid()}/fd/{namespace}",
                                           "ip", "-j", "link"])
        return [link["ifname"] for link in json.loads(listing)]

    with world.refbox(tmp_path, runsc, allow=[rule("allowed.test")]) as refbox, \
            contextlib.ExitStack() as held:
        sandbox = refbox.create(network="allowlist")
        sandbox.output("curl -fsS https://allowed.test/", "shell")
        assert links(world.host.fd) == ["lo", "uplink"]
        namespaces = [held.enter_context(open(process.proc / "ns/net")).fileno()
                      for process in refbox.processes()]
        guest_side, *_ = [fd for fd in namespaces if links(fd) == ["lo", "eth0"]]

        if ending == "terminate":
            sandbox.terminate()
        else:
            refbox.process.kill()
            refbox.wait()
        wait_until(lambda: links(guest_side) == ["lo"], "the link has gone")


def test_a_create_can_narrow_the_allow_list_but_not_widen_it(world, refbox):
    assert refbox.try_create(network="allowlist", hosts=["forbidden.test"]).status == 403
    with refbox.create(network="allowlist", hosts=["Allowed.test"]) as narrow:
        assert narrow.call("fetch_url", url="http://allowed.test/").status == 200
        with world.watch() as arrivals:
            assert narrow.call("fetch_url", url="http://six.test/")["error"] == "network_denied"
            assert narrow.shell("getent hosts six.test")["denied_host"] == "six.test"
        assert not arrivals.addresses


def test_an_address_given_as_inward_is_not_dialled(world, runsc, tmp_path):
    daemon = world.refbox(tmp_path, runsc, allow=[rule("allowed.test"), rule("six.test")])
    daemon.argv += ["--inward", f"192.0.2.200/32,{ALLOWED}"]
    with daemon, daemon.create(network="allowlist") as sandbox:
        assert sandbox.exec("curl -fs https://six.test/", "shell")["exit_code"] == 0
        with world.watch() as arrivals:
            assert sandbox.exec("curl -fs https://allowed.test/", "shell").status == 403
        assert [event["reason"] for event in sandbox.events("net_deny")] == ["inward_address"]
    assert ALLOWED not in arrivals.addresses
