"""Times lars_bregman beside its peers, and prints each time, optimality error, ratio and target."""

import argparse
import json
import os
import platform
import statistics
from dataclasses import asdict
from fnmatch import fnmatch
from pathlib import Path

from . import peers
from .problems import CsvFile, load
from .suites import Job, suites
from .timing import Measure

LINE = "  {:27} {:>10} {:>6}  {:13} {:>10} {:>6} {:>7} {:>7} {:10} {}"


def verdict(job: Job, ratio: float, target: float | None) -> str:
    if target is None:
        return ""
    return "met" if (ratio <= target if job.is_cost else ratio >= target) else "MISSED"


def compare(job: Job, source) -> dict:
    """One row of results. Each side is tried even if the other fails."""
    row = {"problem": source.name, "target": job.target(source.name), "verdict": "FAILED"}
    measures: dict[str, Measure] = {}
    notes = []
    for side in ("ours", "reference"):
        try:
            measures[side] = getattr(job, side)(load(source))
            notes.append(measures[side].note)
        except Exception as error:
            notes.append(f"{side}: {type(error).__name__}: {error}")
    if len(measures) == 2:
        cost = measures["ours"].value / max(measures["reference"].value, 1e-9)
        row["ratio"] = cost if job.is_cost else 1 / cost
        accurate = all(measure.error <= measure.tol for measure in measures.values() if measure.tol)
        row["verdict"] = verdict(job, row["ratio"], row["target"]) if accurate else "INACCURATE"
    return row | {side: asdict(measure) for side, measure in measures.items()} | {"notes": list(filter(None, notes))}


def geometric_mean(job: Job, rows: list[dict]) -> dict:
    """The mean gets a verdict only when every problem of the job ran, and ran accurately."""
    ratios = [row["ratio"] for row in rows if row["verdict"] not in ("FAILED", "INACCURATE")]
    row = {"problem": "geometric mean", "target": job.mean, "verdict": "partial"}
    if ratios:
        row["ratio"] = statistics.geometric_mean(ratios)
    if len(ratios) == len(job.sources):
        row["verdict"] = verdict(job, row["ratio"], job.mean)
    return row | {"notes": [f"{len(ratios)} of {len(job.sources)} problems"]}


def cells(measure: dict | None) -> tuple[str, str]:
    if measure is None:
        return "", ""
    return f"{measure['value']:.4g} {measure['unit']}", "" if measure["error"] is None else f"{measure['error']:.0e}"


def show(job: Job, row: dict) -> dict:
    reference = row.get("reference")
    ratio = f"{row['ratio']:.2f}" if "ratio" in row else ""
    target = f"{'≤' if job.is_cost else '≥'} {row['target']}" if row["target"] else ""
    sides = *cells(row.get("ours")), reference["label"] if reference else "", *cells(reference)
    print(LINE.format(row["problem"], *sides, ratio, target, row["verdict"], "; ".join(row["notes"])), flush=True)
    return row


def run(suite: str, job: Job, patterns: list[str]) -> list[dict]:
    sources = [source for source in job.sources if any(fnmatch(source.name, pattern) for pattern in patterns)]
    if not sources:
        print(f"\n{suite}: {job.title}: no problem selected")
        return []
    print(f"\n{suite}: {job.title}")
    ratio = "cost" if job.is_cost else "speedup"
    print(LINE.format("problem", "ours", "error", "against", "", "error", ratio, "target", "", "").rstrip())
    rows = [show(job, compare(job, source)) for source in sources]
    if job.mean:
        rows.append(show(job, geometric_mean(job, rows)))
    return [{"suite": suite, "job": job.title, "is_cost": job.is_cost} | row for row in rows]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("suites", nargs="+", choices=list(suites([])), metavar="SUITE", help="any of: %(choices)s")
    parser.add_argument("--problems", nargs="+", default=["*"], metavar="NAME", help="names, or patterns like 'tall*'")
    parser.add_argument("--data", type=Path, metavar="FOLDER", help="CSV files whose response is the column y")
    parser.add_argument("--skip-slow", action="store_true", help="leave out glmnet at thresh 1e-14")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the results to this file")
    arguments = parser.parse_args()
    arguments.files = [CsvFile(path) for path in sorted(arguments.data.glob("*.csv*"))] if arguments.data else []
    if (arguments.data or "real" in arguments.suites) and not arguments.files:
        parser.error("--data must name a folder that holds .csv or .csv.gz files")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    machine = f"{platform.machine()} {platform.system()}, {os.cpu_count()} cores, Python {platform.python_version()}"
    missing = {name: remedy for name, (_, remedy) in peers.PEERS.items() if not peers.found(name)}
    print(machine, *(f"Peer not found: {name} ({remedy})" for name, remedy in missing.items()), sep="\n")
    report = {"machine": machine, "peers_not_found": list(missing), "rows": []}
    for suite in arguments.suites:
        for job in suites(arguments.files)[suite]:
            if arguments.skip_slow and job.reference is peers.tight_glmnet:
                continue
            report["rows"] += run(suite, job, arguments.problems)
            if arguments.json:
                arguments.json.write_text(json.dumps(report, indent=1))


if __name__ == "__main__":
    main()
