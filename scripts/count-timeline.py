#!/usr/bin/env python3
"""Counts one device's calls and work in a profiler's trace, as a check on `rgpusim import app`.

It shares no code with rgpusim, and holds the whole trace in memory. It expects one process on the device, and a file
as the profiler wrote it.
"""

import argparse
import csv
import gzip
import json
import re
import sqlite3
import tempfile
from contextlib import closing
from decimal import Decimal
from pathlib import Path
from typing import NamedTuple


class Call(NamedTuple):
    process: object
    thread: object
    correlation: int


class Work(NamedTuple):
    kind: str
    device: int
    start: int
    end: int
    size: int = 0
    process: object = None
    correlation: int = 0


Trace = tuple[list[Call], list[Work]]


def copy_kind(name: str) -> str:
    if re.search("Hto[DA]", name):
        return "upload"
    return "download" if re.search("[DA]toH", name) else "device_copy"


def read_kineto(content: bytes) -> Trace:
    document = json.loads(content, parse_float=Decimal)
    events = document["traceEvents"] if isinstance(document, dict) else document
    events = [event for event in events if event.get("ph") == "X"]
    by_category = [(event.get("cat", "").lower().removeprefix("gpu_"), event) for event in events]
    api = [event for category, event in by_category if category in ("runtime", "cuda_runtime", "cuda_driver")]
    calls = [Call(event["pid"], event["tid"], event["args"]["correlation"]) for event in api]
    hip_sizes = {event["args"]["correlation"]: event["args"].get("size", 0) for event in api}
    process = calls[0].process if calls else None
    work = []
    for category, event in by_category:
        if category in ("kernel", "memset", "memcpy"):
            args, start = event["args"], round(event["ts"] * 1000)
            kind = copy_kind(event["name"]) if category == "memcpy" else category
            size = int(args.get("bytes", hip_sizes.get(args["correlation"], 0)))
            end = start + round(event["dur"] * 1000)
            work.append(Work(kind, args["device"], start, end, size, process, args["correlation"]))
    return calls, work


def read_nsys(content: bytes) -> Trace:
    with tempfile.NamedTemporaryFile() as file:
        file.write(content)
        file.flush()
        with closing(sqlite3.connect(file.name)) as database:
            database.row_factory = sqlite3.Row
            tables = {row["name"] for row in database.execute("SELECT name FROM sqlite_master")}

            def rows(kind: str) -> list[sqlite3.Row]:
                table = f"CUPTI_ACTIVITY_KIND_{kind}"
                return database.execute(f"SELECT * FROM {table}").fetchall() if table in tables else []

            def work_of(row: sqlite3.Row, kind: str, size: int = 0) -> Work:
                process = row["globalPid"] >> 24
                return Work(kind, row["deviceId"], row["start"], row["end"], size, process, row["correlationId"])

            kinds = dict.fromkeys((1, 3, 11), "upload") | dict.fromkeys((2, 4, 12), "download")
            calls = [Call(row["globalTid"] >> 24, row["globalTid"], row["correlationId"]) for row in rows("RUNTIME")]
            work = [work_of(row, "kernel") for row in rows("KERNEL") + rows("GRAPH_TRACE")]
            work += [work_of(row, "memset") for row in rows("MEMSET")]
            work += [work_of(row, kinds.get(row["copyKind"], "device_copy"), row["bytes"]) for row in rows("MEMCPY")]
            return calls, work


def read_nvprof(content: bytes) -> Trace:
    scales = {"ns": 1, "us": 10**3, "ms": 10**6, "s": 10**9, "B": 1, "KB": 2**10, "MB": 2**20, "GB": 2**30}
    units, *rows = csv.DictReader(line for line in content.decode().splitlines() if not line.startswith("=="))
    work = []
    for row in rows:
        start, duration, size = (
            round(Decimal(row[column]) * scales[units[column]]) if row.get(column) else 0
            for column in ("Start", "Duration", "Size")
        )
        name = row["Name"]
        kind = copy_kind(name) if name.startswith("[CUDA memcpy") else "memset" if name == "[CUDA memset]" else "kernel"
        work.append(Work(kind, int(re.findall(r"\d+", row["Device"])[-1]), start, start + duration, size))
    return [], work


def read(path: Path) -> Trace:
    content = path.read_bytes()
    if content.startswith(b"\x1f\x8b"):
        content = gzip.decompress(content)
    if content.startswith(b"SQLite"):
        return read_nsys(content)
    return read_kineto(content) if content.lstrip()[:1] in b"{[" else read_nvprof(content)


def count_calls(calls: list[Call], work: list[Work], device: int) -> int:
    """Leaves out other processes, calls for other devices, and threads that work only for those."""
    processes = {item.process for item in work if item.device == device}
    devices = {(item.process, item.correlation): item.device for item in work if item.correlation}
    targets = [(call, devices.get((call.process, call.correlation))) for call in calls if call.process in processes]
    ours = {call.thread for call, target in targets if target == device}
    foreign = {call.thread for call, target in targets if target is not None} - ours
    return sum(target in (None, device) and call.thread not in foreign for call, target in targets)


def union(work: list[Work]) -> int:
    """Sweeps over starts and ends, counting the time in which anything is running."""
    total = running = before = 0
    for time, change in sorted([(item.start, 1) for item in work] + [(item.end, -1) for item in work]):
        if running > 0:
            total += time - before
        running, before = running + change, time
    return total


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trace", type=Path)
    parser.add_argument("device", type=int)
    arguments = parser.parse_args()
    calls, all_work = read(arguments.trace)
    work = [item for item in all_work if item.device == arguments.device]
    kernels = [item for item in work if item.kind == "kernel"]
    print("calls", count_calls(calls, all_work, arguments.device))
    print("kernels", len(kernels))
    print("memsets", sum(item.kind == "memset" for item in work))
    for kind, plural in (("upload", "uploads"), ("download", "downloads"), ("device_copy", "device_copies")):
        sizes = [item.size for item in work if item.kind == kind]
        print(plural, len(sizes))
        print(f"{kind}_bytes", sum(sizes))
    print("kernel_ns", union(kernels))
    print("busy_ns", union(work))


if __name__ == "__main__":
    main()
