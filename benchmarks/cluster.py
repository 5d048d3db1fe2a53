"""What a cluster's tasks cost, and from that an estimate for 1 TB of Parquet.

It starts a scheduler and one single-threaded worker on loopback.
"""

import os
import pickle
import shutil
import time

from distributed import LocalCluster
from printing import row, table
from speed import FOLDER, XFORM, best_of, made, run

from xformcli.core.options import ReadOptions
from xformcli.engine import Runner
from xformcli.formats.opening import open_table
from xformcli.passes.fitting.fit import fit
from xformcli.plan import Request, parse_transform

TERABYTE, CORES_A_WORKER = 1e12, 4


def copies(name, count):
    folder = FOLDER / f"{name}-{count}"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    for number in range(count):
        os.link(FOLDER / made(name), folder / f"{number:05}.parquet")
    return folder.name


def seconds_a_part(name, counts, flags):
    """The slope between two sizes, which leaves start-up out."""
    fit = f"rm -rf parts; {XFORM} fit {{}} -t auto 'x*' -p p.json {flags}"
    few, many = best_of(*(fit.format(copies(name, count)) for count in counts))
    return (many.seconds - few.seconds) / (counts[1] - counts[0])


class Recorder(Runner):
    """Keeps the survey's job, and its first result as a worker would send it."""

    def fold_each(self, job, parts, findings):
        states = list(super().fold_each(job, parts, findings))
        vars(self).setdefault("survey", (job, pickle.dumps(states[0])))
        return iter(states)


def client_costs(name, merges=50):
    """For one part: the bytes that a worker sends back, and the seconds to merge them."""
    part = open_table(ReadOptions((str(FOLDER / made(name)),)), many_passes=True)
    with Recorder(1) as runner:
        fit(part, Request([parse_transform("auto", "x*")]), runner)
    job, sent = runner.survey
    total, start = job.start(), time.perf_counter()
    for _ in range(merges):
        total.merge(pickle.loads(sent), runner.run_all)
    return len(sent), (time.perf_counter() - start) / merges


def main():
    settings = {"host": "127.0.0.1", "dashboard_address": None, "memory_limit": 0}
    with LocalCluster(n_workers=1, threads_per_worker=1, **settings) as cluster:
        flags = f"-o parts/ --cluster {cluster.scheduler_address}"
        work = seconds_a_part("main.parquet", (1, 5), flags)
        overhead = seconds_a_part("small.parquet", (20, 320), flags)
    sent, merging = client_costs("main.parquet")
    size = (FOLDER / "main.parquet").stat().st_size
    table("Measured, for one part", "Cost")
    row(f"Both tasks on one core, for {size / 1e6:.0f} MB", f"{work:.2f} s")
    row("Both tasks and the header, for 2,000 rows", f"{overhead * 1000:.0f} ms")
    row("The summary that is sent back", f"{sent / 1e6:.1f} MB")
    row("Merging it on the client", f"{merging * 1000:.0f} ms")
    parts = TERABYTE / size
    table(
        f"Estimate for {parts:,.0f} parts", "Workers' time", "Client's time", "Storage must serve"
    )
    for workers in (10, 100):
        seconds = parts * work / workers / CORES_A_WORKER
        traffic = 3 * TERABYTE / seconds  # two reads and a write
        row(
            f"{workers} workers of {CORES_A_WORKER} cores",
            f"{seconds:,.0f} s",
            f"{parts * (merging + overhead):,.0f} s",
            f"{traffic / 1e9:.0f} GB/s",
        )
    table("Local files of 2,000 rows", "`fit` to a folder")
    for count in (500, 5000):
        row(
            f"{count:,}",
            run(
                f"rm -rf parts; {XFORM} fit {copies('small.parquet', count)} -t auto 'x*' -o parts/"
            ),
        )


if __name__ == "__main__":
    FOLDER.mkdir(parents=True, exist_ok=True)
    main()
