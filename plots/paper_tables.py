"""Tables 1, 2 and 3 of Zhang, Jiang and Chai (Biometrika, 2010) beside ours, in Markdown, for docs/paper-tables.md."""

import argparse
import io
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import paper_figures
from joblib import Parallel, delayed
from paper_experiments import (
    SETTINGS,
    Record,
    arrhythmia_replication,
    binary_replication,
    counts_replication,
    read_arrhythmia,
)

WIDTHS = (25, 100, 190)
QUICK_REPLICATIONS = 2
DECIMALS = {"MRME": 4, "ratio": 2, "MAMR": 4, "CZ": 2, "IZ": 2, "MMR": 4, "selected": 2}
# The most that we allow ourselves, given the paper's figure. It prints MRME to four decimals.
TARGETS: dict[str, Callable[[float], float]] = {
    "MRME": lambda paper: 1.2 * (paper + 0.00005),
    "ratio": lambda paper: 1.2 * paper,
    "MMR": lambda paper: paper + 0.02,
}


@dataclass(frozen=True)
class Study:
    """One table of the paper. It is printed in parts, each with some of the measures."""

    published: str
    replications: int
    parts: tuple[tuple[str, ...], ...]
    block: tuple[str, ...] = ("loss", "p")  # what the methods are compared within

    def paper(self) -> pd.DataFrame:
        table = pd.read_csv(io.StringIO(self.published), index_col=[*self.block, "method"])
        if "MRME" in table:
            oracle = table["MRME"].groupby(list(self.block)).transform("last")  # each block ends with the oracle
            table["ratio"] = table["MRME"] / oracle
        return table


STUDIES = {
    1: Study(paper_figures.COUNTS, 200, (("MRME",), ("CZ", "IZ"))),
    2: Study(paper_figures.BINARY, 100, (("MRME", "ratio"), ("MAMR",), ("CZ", "IZ"))),
    3: Study(paper_figures.ARRHYTHMIA, 100, (("MMR", "selected"),), block=("loss",)),
}


def replicate(experiments: Iterable[Callable[[int], list[Record]]], replications: int, n_jobs: int) -> pd.DataFrame:
    """The records of each experiment under the seeds 0, 1, ..."""
    results = Parallel(n_jobs)(delayed(run)(seed) for run in experiments for seed in range(replications))
    return pd.DataFrame([record for records in results for record in records])


def estimate(records: pd.DataFrame, measure: str) -> tuple[float, float]:
    """The mean over the replications in which the measure exists, and its standard error."""
    if measure != "ratio":
        return records[measure].mean(), records[measure].sem()
    error, oracle = (column for _, column in records[["error", "oracle_error"]].dropna().items())
    ratio = error.mean() / oracle.mean()
    return ratio, (error - ratio * oracle).sem() / oracle.mean()  # the delta method


def figure(mean: float, error: float, measure: str) -> str:
    if np.isnan(mean):
        return "–"
    decimals = DECIMALS[measure] + (measure == "MRME" and 0 < error < 0.00005)
    return f"{mean:.{decimals}f}" + (f" ± {error:.{decimals}f}" if error > 0 else "")


def cells(records: pd.DataFrame, paper: pd.Series, measure: str, replications: int) -> list[str]:
    """The paper's figure, then ours under each setting, in bold if it misses its target."""
    row = [figure(paper[measure], paper.get(f"{measure}_sd", np.nan) / np.sqrt(replications), measure)]
    target = TARGETS[measure](paper[measure]) if measure in TARGETS else np.inf
    for setting in SETTINGS:
        mean, error = estimate(records[records["setting"] == setting], measure)
        text = figure(mean, error, measure)
        row.append(f"**{text}**" if mean > target else text)
    return row


def markdown(titles: list[str], rows: list[list[str]]) -> str:
    return "\n".join("| " + " | ".join(row) + " |" for row in [titles, ["---"] * len(titles), *rows])


def comparison(study: Study, records: pd.DataFrame, measures: tuple[str, ...]) -> str:
    labels, rows = [*study.block, "method"], []
    by_row = dict(list(records.groupby(labels)))
    for key, paper in study.paper().iterrows():
        ours = by_row.get(key, records[:0])
        rows.append([*map(str, key), *(c for m in measures for c in cells(ours, paper, m, study.replications))])
    return markdown(labels + [title for measure in measures for title in (f"{measure}: paper", *SETTINGS)], rows)


def checks(study: Study, records: pd.DataFrame) -> str:
    """How many training sets were separated, and for which methods λ was at the edge or `tune` warned."""
    tuned, rows = records.dropna(subset="at_edge").astype({"at_edge": int, "warned": int}), []
    for key, group in tuned.groupby(list(study.block)):
        by_method = group.groupby(["setting", "method"], sort=False)
        counts = (by_method[check].sum() for check in ("at_edge", "warned"))
        lists = [", ".join(f"{' '.join(name)} {n}" for name, n in each.items() if n) or "0" for each in counts]
        rows.append([*map(str, key), f"{by_method['separated'].sum().max()} of {by_method.size().max()}", *lists])
    return markdown([*study.block, "separated", "λ at the edge", "warnings"], rows)


def report(number: int, records: pd.DataFrame) -> str:
    study = STUDIES[number]
    parts = [comparison(study, records, measures) for measures in study.parts]
    return "\n\n".join([f"## Table {number}", *parts, checks(study, records)])


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--arrhythmia", type=Path, metavar="FILE", help="UCI's arrhythmia.data, for Table 3")
    parser.add_argument("--table", type=int, choices=STUDIES, help="print only this table")
    parser.add_argument("--quick", action="store_true", help=f"only {QUICK_REPLICATIONS} replications")
    parser.add_argument("--jobs", type=int, default=-1, help="the number of processes; by default one for each core")
    options = parser.parse_args(arguments)
    experiments = {
        1: [partial(counts_replication, p) for p in WIDTHS],
        2: [partial(binary_replication, p) for p in WIDTHS],
    }
    if options.arrhythmia:
        try:
            experiments[3] = [partial(arrhythmia_replication, *read_arrhythmia(options.arrhythmia))]
        except (OSError, ValueError) as error:
            parser.error(f"--arrhythmia: {error}")
    elif options.table == 3:
        parser.error("Table 3 needs --arrhythmia with the path of UCI's arrhythmia.data.")
    for number in [options.table] if options.table else experiments:
        replications = QUICK_REPLICATIONS if options.quick else STUDIES[number].replications
        print(report(number, replicate(experiments[number], replications, options.jobs)), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
