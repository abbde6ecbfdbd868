"""Draw docs/figures/performance.png from one or more runs of `python -m benchmarks grid knots --json FILE`."""

import argparse
import json
from collections import defaultdict
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

JOBS = {
    ("grid", "100 λ at tol=1e-4"): ("100 λ at tol=1e-4", "#0072B2", "o", -0.12),
    ("knots", "every knot, against default peers"): ("every knot at tol=1e-7", "#D55E00", "s", 0.12),
}


def draw(rows):
    figure, ax = plt.subplots(figsize=(6.4, 3.6), layout="constrained")
    for job, (label, colour, marker, shift) in JOBS.items():
        ratios = defaultdict(list)
        for row in rows:
            if (row["suite"], row["job"]) == job and "ours" in row:
                ratios[row["problem"]].append(row["ratio"])
        least, median, most = np.percentile(list(ratios.values()), [0, 50, 100], axis=1)
        places = np.arange(len(ratios)) + shift
        ax.errorbar(median, places, xerr=[median - least, most - median], fmt=marker, color=colour, label=label)
    ax.set_yticks(range(len(ratios)), list(ratios))
    ticks = 2.0 ** np.arange(-2, 3)
    ax.set_xscale("log")
    ax.set_xticks(ticks, [f"{tick:g}×" for tick in ticks])
    ax.minorticks_off()
    ax.set_xlabel("speed relative to the faster of default glmnet and default adelie")
    ax.axvline(1, color="0.3", linewidth=1)
    ax.grid(axis="y", color="0.9")
    ax.invert_yaxis()
    ax.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper center", ncols=2, frameon=False)
    return figure


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="+")
    rows = [row for file in parser.parse_args().files for row in json.loads(file.read_text())["rows"]]
    draw(rows).savefig(Path(__file__).resolve().parent.parent / "docs/figures/performance.png", dpi=120)
