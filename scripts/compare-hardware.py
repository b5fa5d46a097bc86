#!/usr/bin/env python3
"""Sets simulated all-reduces, and pairs of jobs on one GPU, beside measured ones. Prints the tables of
results/hardware.md, which says where to get the measurements.
"""

import argparse
import csv
import gzip
import json
import re
import subprocess
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations_with_replacement
from pathlib import Path
from statistics import quantiles
from typing import NamedTuple

LEAST_BYTES = 16e6
DEVICES = {"A100": "a100m80", "H100": "h100", "H200": "h200", "B200": "b200", "L40S": "l40s"}
LOGS = {
    "a100-1node": ("a100", 1, 8),
    "h100-1node": ("h100", 1, 8),
    "h100-10node-1gpu": ("h100", 10, 1),
    "h100-10node-8gpu": ("h100", 10, 8),
}
DEFAULT_APPS = ["resnet50", "heartwall", "conjugate-gradient", "recommender"]


class Ring(NamedTuple):
    source: str
    model: str
    nodes: int
    gpus: int


def simulate(program: str, experiment: str) -> tuple[dict[str, str], list[dict[str, str]]]:
    """The summary and the jobs of an experiment of one run."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "experiment.toml").write_text(experiment)
        run = [program, "run", f"{folder}/experiment.toml", "--out", f"{folder}/out", "--no-report"]
        subprocess.run(run, check=True, stdout=subprocess.DEVNULL)
        summary, jobs = (next(folder.rglob(table)).read_text().splitlines() for table in ("summary.csv", "jobs.csv"))
        return next(csv.DictReader(summary)), list(csv.DictReader(jobs))


def measured_all_reduces(data: Path) -> Iterator[tuple[Ring, int, float]]:
    """Each ring with a size in bytes and its seconds."""
    for row in csv.DictReader((data / "nccl-allreduce-aiconfigurator.csv").read_text().splitlines()):
        model = next(model for name, model in DEVICES.items() if name in row["device"])
        # The table counts values of two bytes, and milliseconds.
        ring = Ring("aiconfigurator", model, 1, int(row["num_gpus"]))
        yield ring, 2 * int(row["message_size"]), float(row["latency"]) / 1e3
    for name, shape in LOGS.items():
        # The tables after the first are of other collectives.
        table = (data / f"nccl-tests-{name}.txt").read_text().split("Avg bus bandwidth")[0]
        for size, microseconds in re.findall(r"^ *(\d+) +\d+ +\w+ +sum +(?:-1 +)?([\d.]+)", table, re.MULTILINE):
            yield Ring("nccl-tests", *shape), int(size), float(microseconds) / 1e6


def simulated_all_reduce(program: str, ring: Ring, size: int) -> float:
    _, model, nodes, gpus = ring
    ranks = nodes * gpus
    summary, _ = simulate(
        program,
        f"""
        cluster.nodes = [{{ name = "n", count = {nodes}, cpus = 1, gpus = 8, ports = 8, gpu_model = "{model}" }}]
        workload.jobs = [{{ name = "j", runtime = "1 h", nodes = {nodes}, cpus = 1, gpus = {gpus}, app = "ring" }}]
        apps.ring = {{ kernel = "1 ms", exchange = "{2 * size * (ranks - 1) // ranks} B" }}
        """,
    )
    # A cycle is the kernel and the exchange, so the GPUs' busy part gives the exchange's time.
    return 1e-3 * (gpus / 8 / float(summary["gpu_utilization"]) - 1)


def all_reduces(program: str, data: Path) -> None:
    errors: dict[Ring, list[float]] = defaultdict(list)
    for ring, size, seconds in measured_all_reduces(data):
        if size >= LEAST_BYTES:
            errors[ring].append(simulated_all_reduce(program, ring, size) / seconds - 1)
    print("| measurements | model | nodes | GPUs in each | sizes | error |\n|---|---|---|---|---|---|")
    for ring, each in errors.items():
        span = f"{100 * min(each):+.0f} to {100 * max(each):+.0f} %"
        print(f"| {ring.source} | `{ring.model}` | {ring.nodes} | {ring.gpus} | {len(each)} | {span} |")


def simulated_pair(program: str, model: str, apps: tuple[str, ...]) -> float:
    """The sum of two jobs' speeds while they share a GPU, each as a part of its speed alone."""
    jobs = [
        f'{{ name = "j{index}", runtime = "10 h", cpus = 1, gpus = 1, gpu_memory = "1 GiB", app = "{app}" }}'
        for index, app in enumerate(apps)
    ]
    _, ended = simulate(
        program,
        f"""
        cluster.nodes = [{{ name = "n", cpus = 2, gpus = 1, gpu_model = "{model}" }}]
        workload.jobs = [{", ".join(jobs)}]
        policy.placement = "gres-shared"
        """,
    )
    # The later job does the rest of its work alone.
    first, last = sorted(float(job["finish_time"]) for job in ended)
    return (2 * float(ended[0]["runtime"]) - (last - first)) / first


def pairs(program: str, data: Path) -> None:
    def spread(sums: list[float]) -> str:
        low, median, high = quantiles(sums, n=4, method="inclusive")
        return f"{median:.2f} ({low:.2f} to {high:.2f})"

    gavel = json.loads(gzip.decompress((data / "gavel-throughputs.json.gz").read_bytes()))
    print("| model | Gavel's pairs | default mix | Gavel's two ResNet-50 | two `resnet50` |\n|---|---|---|---|---|")
    for model in ("k80", "p100", "v100"):
        table = {job: row for job, row in gavel[model].items() if job.endswith(" 1)") and row["null"] > 0}
        # A pair that does not fit in the GPU's memory has zeros.
        measured = {
            (one, other): table[one][other][0] / table[one]["null"] + table[one][other][1] / table[other]["null"]
            for one, other in combinations_with_replacement(table, 2)
            if min(table[one].get(other, [0])) > 0
        }
        resnets = [total for pair, total in measured.items() if all("ResNet-50" in job for job in pair)]
        ours = {pair: simulated_pair(program, model, pair) for pair in combinations_with_replacement(DEFAULT_APPS, 2)}
        cells = [spread(list(measured.values())), spread(list(ours.values())), spread(resnets)]
        print(f"| `{model}` | {' | '.join(cells)} | {ours['resnet50', 'resnet50']:.2f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of the measurements")
    parser.add_argument("--program", default="rgpusim")
    arguments = parser.parse_args()
    all_reduces(arguments.program, arguments.data)
    print()
    pairs(arguments.program, arguments.data)


if __name__ == "__main__":
    main()
