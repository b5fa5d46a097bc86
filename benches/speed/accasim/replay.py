"""Replays an SWF file in AccaSim on nodes of one processor, and writes each job's times as CSV.

AccaSim is set up to be quick: first fit, no check of requests, no log, no statistics, and a plain writer in place of
its own, which forks and looks up every column's type by name for every job.
"""

import argparse
import collections
import collections.abc
import json
import tempfile
from pathlib import Path
from typing import Any, TextIO

# AccaSim imports this from where it was before Python 3.10.
vars(collections)["Mapping"] = collections.abc.Mapping

from accasim.base.additional_data import AdditionalData
from accasim.base.allocator_class import FirstFit
from accasim.base.scheduler_class import EASYBackfilling, JobVerification, SchedulerBase
from accasim.base.simulator_class import Simulator

# AccaSim takes a clock at 0 for one that is not set, and starts a second before the first job.
EPOCH = 2

# The start or None, the job's id, and its nodes.
Decision = tuple[int | None, str, list[str]]


class PublishedEasy(SchedulerBase):  # type: ignore[misc]
    """EASY as in Mu'alem and Feitelson (IEEE TPDS 12(6), 2001), with a job past its walltime expected to end in 1 s."""

    def get_id(self) -> str:
        return "EASY"

    def scheduling_method(self, now: int, waiting: list[Any], jobs: dict[str, Any]) -> tuple[list[Decision], list[str]]:
        running = self.resource_manager.current_allocations
        busy = {node for nodes in running.values() for node in nodes}
        free = [node for node in self.resource_manager.node_names if node not in busy]
        ends = [(max(jobs[id].start_time + jobs[id].expected_duration, now + 1), len(running[id])) for id in running]
        decisions: list[Decision] = []
        shadow, extra = None, 0
        for job in waiting:
            size, end = job.requested_nodes, now + job.expected_duration
            starts = size <= len(free)
            if shadow is None and not starts:
                shadow, extra = reserve(size, len(free), ends)
            elif shadow is not None and starts and end > shadow:
                starts = size <= extra
                extra -= size * starts
            if starts:
                decisions.append((now, job.id, free[:size]))
                ends.append((end, size))
                del free[:size]
            else:
                decisions.append((None, job.id, []))
        return decisions, []


def reserve(size: int, free: int, ends: list[tuple[int, int]]) -> tuple[int, int]:
    """The shadow time, when `size` nodes are expected to be free, and the extra nodes that are free then too."""
    shadow = 0
    for end, nodes in sorted(ends):
        if free >= size and end > shadow:
            break
        shadow, free = end, free + nodes
    return shadow, free - size


class Writer(AdditionalData):  # type: ignore[misc]
    """Writes a row for each job that ends."""

    def __init__(self, out: TextIO) -> None:
        super().__init__()
        self.out = out
        out.write("job_id,submission_time,starting_time,finish_time\n")

    def exec_after_completion(self, ended: list[Any]) -> None:
        for job in ended:
            self.out.write(f"{job.id},{job.queued_time - EPOCH},{job.start_time - EPOCH},{job.end_time - EPOCH}\n")

    def ignore(self, *_: object) -> None:
        pass

    exec_before_submission = exec_after_submission = exec_before_completion = stop = ignore
    exec_before_dispatching = exec_after_dispatching = ignore


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dispatcher", choices=["own", "published"])
    parser.add_argument("nodes", type=int)
    parser.add_argument("trace")
    parser.add_argument("out", type=Path)
    arguments = parser.parse_args()
    if arguments.dispatcher == "own":
        dispatcher = EASYBackfilling(FirstFit(), job_check=JobVerification.NO_CHECK)
    else:
        dispatcher = PublishedEasy(0, job_check=JobVerification.NO_CHECK)
    system = {"groups": {"node": {"core": 1}}, "resources": {"node": arguments.nodes}, "start_time": EPOCH}
    with tempfile.TemporaryDirectory() as scratch, arguments.out.open("w") as out:
        system_file = Path(scratch, "system.json")
        system_file.write_text(json.dumps(system))
        simulator = Simulator(
            arguments.trace,
            str(system_file),
            dispatcher,
            scheduling_output=False,
            statistics_output=False,
            show_statistics=False,
            LOG_LEVEL="ERROR",
            RESULTS_FOLDER_PATH=scratch,
        )
        # The constructor fails on an instance in its `additional_data`.
        simulator.mapper.additional_data.append(Writer(out))
        simulator.start_simulation()


if __name__ == "__main__":
    main()
