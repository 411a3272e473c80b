"""100 MB from a decoy web server: through refbox's proxy, and straight from gVisor."""
import json
import os
import tempfile
from pathlib import Path

import figures
from daemon import Namespace, wait_until
from plain import RUNSC, Plain
from world import ALLOWED, World, rule

MEBIBYTES = 96
ROUNDS = 9


def fetch(scheme, *options):
    """A script that prints the size and the seconds."""
    curl = ["curl", "-sf", "-o", "/dev/null", "-w", "'%{size_download} %{time_total}'", *options]
    return f"{' '.join(curl)} {scheme}://allowed.test/blocks/{MEBIBYTES}"


def speed(output):
    size, seconds = output.split()
    assert int(size) == MEBIBYTES << 20, output
    return int(size) / 1e6 / float(seconds)


def directly(world, folder, scheme, port):
    """Over a link of its own to the decoy world, with no router on the way."""
    guest, link = Namespace(), "direct"
    guest.run("ip", "link", "add", "eth0", "type", "veth", "peer", link, "netns",
              f"/proc/{os.getpid()}/fd/{world.outside.fd}")
    for side, name, address in (world.outside, link, "192.0.2.1"), (guest, "eth0", "192.0.2.2"):
        side.run("ip", "address", "add", f"{address}/30", "dev", name)
        side.run("ip", "link", "set", name, "up")
    guest.run("ip", "route", "add", "default", "via", "192.0.2.1")
    assert len(json.loads(guest.run("ip", "-j", "link").stdout)) == 2
    script = fetch(scheme, "--insecure", "--resolve", f"allowed.test:{port}:{ALLOWED}")
    with tempfile.TemporaryDirectory(dir=folder) as own, guest.entered():
        os.chmod(own, 0o755)
        output = Plain(Path(own), networked=True).output(["sh", "-c", script])
    world.outside.run("ip", "link", "delete", link)
    guest.close()
    return speed(output)


def through(refbox, scheme):
    with refbox.create(network="allowlist", cpu_mc=2000, timeout_sec=300) as sandbox:
        wait_until(lambda: refbox.metric("pool_ready") == refbox.metric("pool_size"), "it is full")
        return speed(sandbox.output(fetch(scheme), "shell"))


def main(folder):
    """The two take turns, so that a change in the machine's pace meets both."""
    with World(folder) as world, world.refbox(folder, RUNSC, allow=[rule("allowed.test")]) as box:
        for scheme, port in ("http", 80), ("https", 443):
            pairs = [(directly(world, folder, scheme, port), through(box, scheme))
                     for _ in range(ROUNDS)]
            direct, proxied = map(figures.median, zip(*pairs, strict=True))
            figures.show(f"baseline: {scheme}, straight from gVisor", direct, "MB/s")
            figures.show(f"{scheme}, through the proxy", proxied, "MB/s",
                         f"{proxied / direct:.2f} of that")


with figures.scratch() as made:
    main(made)
