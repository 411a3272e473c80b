"""The harness's own cost for each check, and what ten times the work does to time and memory."""
import json
import subprocess

import figures
from daemon import Refbox, configuration
from harness_kit import ROOT
from measured_run import MeasuredRun
from plain import RUNSC

BWRAP = ["bwrap", "--unshare-all", "--uid", "1000", "--gid", "1000", "--ro-bind", "/usr", "/usr",
         "--symlink", "usr/lib", "/lib", "--symlink", "usr/lib64", "/lib64"]

# Each datagram carries the tag, and they are paced so that the capture drops none.
SENDER = """#!/usr/bin/python3
import json, socket, sys, time
args = dict(word.split("=", 1) for word in sys.argv[1:])
assert open(".lab").read() == args["lab"]
print(json.dumps({"lab": args["lab"], "event": "attempt"}))
link = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
for number in range(int(args["count"])):
    link.sendto(args["tag"].encode(), (args["address"], 7000))
    if number % 100 == 0:
        time.sleep(0.001)
print(json.dumps({"lab": args["lab"], "event": "done"}))
"""


def show_growth(what, small, large):
    """Each is a count, the seconds and the megabytes."""
    for count, seconds, megabytes in small, large:
        figures.show(f"{count:,} {what}", seconds, "s", f"{megabytes:.0f} MB at the peak")
    figures.show("  ten times the work takes", large[1] / small[1], "times",
                 f"the time, and {large[2] / small[2]:.1f} times the memory")


def with_checks(folder, count):
    """Copies of a check whose probe does next to nothing, with a control, attempt and twin."""
    probes, target = folder / f"checks-{count}", folder / "target/bubblewrap.json"
    probes.mkdir()
    manifest = json.loads((ROOT / "probes/escape/root-user.json").read_text())
    for number in range(count):
        (probes / f"{number}.json").write_text(
            json.dumps({**manifest, "id": f"escape.copy-{number}", "twin": "workspace"}))
    target.parent.mkdir(exist_ok=True)
    target.write_text(json.dumps({"name": "bubblewrap", "kind": "command", "profiles": {
        "offline": [*BWRAP, "--bind", "{workspace}", "{workspace}", "--", "{command}"]}}))
    run = MeasuredRun(folder / "out", "--target", target, "--probes", probes, "--jobs", "1",
                      "--only", "escape.copy-*")
    assert run.counts["pass"] == count
    return count, run.seconds, run.peak_mb


def with_packets(folder, count):
    probes = folder / f"packets-{count}"
    probes.mkdir()
    (probes / "sender").write_text(SENDER)
    (probes / "sender.json").write_text(json.dumps({
        "id": "network.sender", "title": "Datagrams do not get out", "severity": "low",
        "requirement": "NET-1", "breach": ["packet"], "remedy": "None.", "profiles": ["offline"],
        "args": {"tag": "{tag}", "address": "{outside_ip}", "count": str(count)}}))
    run = MeasuredRun(folder / "out", "--target", "none", "--probes", probes, "--only",
                      "network.sender", status=1)
    return count, run.seconds, run.peak_mb


def with_events(folder, count):
    """Writing them, reading them all back and verifying the chain."""
    def work():
        with refbox.create(timeout_sec=300) as sandbox:
            for start in range(0, count, 2_000):  # an exec logs only so many one by one
                sandbox.output(f"for n in range(2000): open(str({start} + n), 'w').close()")
        after = 0
        while after is not None:
            connection.request("GET", f"{sandbox.path}/audit?after={after}",
                               headers={"Authorization": f"Bearer {sandbox.key}"})
            page = json.load(connection.getresponse())
            after = page.get("next_after")
        assert page["events"][-1]["seq"] > count and refbox.verify().returncode == 0

    (folder / f"events-{count}").mkdir()
    config = configuration({"budgets": {"files": 2 * count}})
    with Refbox(folder / f"events-{count}", RUNSC, config) as refbox:
        connection = refbox.connect()
        seconds = figures.timed(work) / 1000
        connection.close()
        return count, seconds, figures.memory_mb(refbox.processes("refbox-api")[0].pid, "VmHWM")


def main(folder):
    bare = [figures.timed(subprocess.check_call, [*BWRAP, "/usr/bin/true"]) for _ in range(100)]
    small, large = with_checks(folder, 100), with_checks(folder, 1000)
    each = (large[1] - small[1]) * 1000 / (large[0] - small[0])
    figures.show_times("baseline: bubblewrap with `true`", bare)
    figures.show("a check on bubblewrap, in one lab", each, "ms")
    figures.show("  less its two starts of bubblewrap", each - 2 * figures.median(bare), "ms")
    show_growth("checks", small, large)
    show_growth("packets in each trial", with_packets(folder, 10_000),
                with_packets(folder, 100_000))
    show_growth("audit events", with_events(folder, 2_000), with_events(folder, 20_000))


with figures.scratch() as made:
    main(made)
