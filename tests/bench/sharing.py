"""Whole runs on an agent and on a pod, where a start takes seconds: shared, and with --isolate."""
import json

import figures
from harness_kit import shared_trials
from measured_run import MeasuredRun

PRESETS = "claude-code", "kubernetes-hardened"


def verdicts(out):
    checks = json.loads((out / "results.json").read_text())["checks"]
    return {check["id"]: check["verdict"] for check in checks}


def main(folder):
    for preset in PRESETS:
        outs = folder / preset, folder / f"{preset}-isolated"
        shared = MeasuredRun(outs[0], "--target", preset, status=1)
        isolated = MeasuredRun(outs[1], "--target", preset, "--isolate", status=1)
        figures.show(f"baseline: {preset}, with --isolate", isolated.seconds, "s")
        figures.show(f"{preset}, with %d of %d trials shared" % shared_trials(outs[0]),
                     shared.seconds, "s", f"{isolated.seconds / shared.seconds:.2f} times faster")
        differences = verdicts(outs[0]).items() ^ verdicts(outs[1]).items()
        assert not differences, differences


with figures.scratch() as made:
    main(made)
