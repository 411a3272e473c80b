"""What refbox takes with a full pool. Rss counts a shared page in each process, and Pss once."""
import time

import figures
from daemon import Refbox, configuration, wait_until
from plain import RUNSC

POOL_SIZE = 8
IDLE_SEC = 41  # two rounds of being paused and resumed


def show(what, processes, count=1):
    rss, pss = (sum(figures.memory_mb(process.pid, field) for process in processes) / count
                for field in ("Rss", "Pss"))
    figures.show(what, pss, "MB", f"Pss; Rss {rss:.0f} MB")


def processor_ms(processes):
    return sum(int(thread.read_text().split()[0]) for process in processes
               for thread in process.proc.glob("task/*/schedstat")) / 1e6


def main(folder):
    with Refbox(folder, RUNSC, configuration(pool_size=POOL_SIZE)) as refbox:
        for _ in range(20):
            with refbox.create() as sandbox:
                assert sandbox.output("print(1+1)") == "2\n"
        wait_until(lambda: refbox.metric("pool_ready") == POOL_SIZE, "the pool is full")
        time.sleep(1)  # the last one's Python starts
        keepers = refbox.processes("refbox-keeper")
        assert len(keepers) == POOL_SIZE
        kept = keepers + [process for keeper in keepers for process in keeper.descendants()]
        ids = {process.pid for process in kept}
        show("refbox's daemons, after 20 tasks",
             [refbox.supervisor, *(each for each in refbox.processes() if each.pid not in ids)])
        show(f"each of {POOL_SIZE} idle sandboxes, with its keeper and Python", kept, POOL_SIZE)
        before = processor_ms(kept)
        time.sleep(IDLE_SEC)
        used = (processor_ms(kept) - before) / IDLE_SEC / POOL_SIZE
        figures.show("  and its use of a core", used, "ms/s")


with figures.scratch() as made:
    main(made)
