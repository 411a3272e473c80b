"""The whole suite against refbox, beside one cold start of gVisor."""
import figures
from measured_run import MeasuredRun
from plain import RUNSC, Plain


def main(folder):
    cold = Plain(folder).cold_starts(30)
    run = MeasuredRun(folder / "out", "--runsc", RUNSC)
    each = run.seconds * 1000 / run.counts["pass"]
    figures.show_times("baseline: cold `runsc run` with Python", cold)
    figures.show(f"the whole suite on refbox, {run.counts['pass']} checks", run.seconds, "s")
    figures.show("each check", each, "ms", f"{each / figures.median(cold):.2f} cold starts")
    figures.show("the harness and its wardens, at their peak", run.peak_mb, "MB", "Rss")


with figures.scratch() as made:
    main(made)
