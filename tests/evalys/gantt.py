"""Draws the jobs.csv of experiment.toml with evalys, and checks the boxes: gantt.py JOBS_CSV PNG."""

import math
import sys

import matplotlib.pyplot as plt
from evalys.jobset import JobSet
from matplotlib.patches import Rectangle

# The label, start, duration, first node and nodes of each box, by first fit on four nodes.
EXPECTED = [
    ("007", 0, 10, 0, 1),
    ("killed, at 30", 0, 30, 1, 1),
    ("5_1", 12, 28, 0, 1),
    ("5_1", 12, 28, 2, 2),
    ("instant", 45, 0, 0, 1),
    ("2+0", 50, 20.5, 0, 2),
]
STATES = {"COMPLETED_SUCCESSFULLY", "COMPLETED_WALLTIME_REACHED", "REJECTED", "RUNNING", "WAITING", "NOT_SUBMITTED"}


def main(table: str, picture: str) -> None:
    jobs = JobSet.from_csv(table)
    jobs.gantt()
    plt.savefig(picture)

    axes = plt.gca()
    boxes = [box for box in axes.patches if isinstance(box, Rectangle)]
    drawn = [
        (label.get_text(), box.get_x(), box.get_width(), box.get_y(), box.get_height())
        for label, box in zip(axes.texts, boxes, strict=True)
        # A job that is running at the horizon has no duration, and so no box.
        if not math.isnan(box.get_width())
    ]
    if drawn != EXPECTED:
        sys.exit(f"evalys drew {drawn}, not {EXPECTED}")
    if set(jobs.df.final_state) != STATES:
        sys.exit(f"the run has the states {set(jobs.df.final_state)}, not {STATES}")
    print("evalys draws jobs.csv")


if __name__ == "__main__":
    main(*sys.argv[1:])
