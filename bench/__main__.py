"""Time centroidal against whichever peers are installed, and write a table, JSON and charts."""

import argparse
import secrets
from collections.abc import Iterator
from contextlib import closing, suppress
from datetime import UTC, datetime
from pathlib import Path

from tqdm import tqdm

from . import cases, charts, contenders, machine, table, truth
from .compare import compare
from .jobs import JOBS
from .reports import REPORTS
from .results import Results
from .timing import Workers

SUITES = ("listed", "extra", "shapes")
SHAPE_JOBS = ("lloyd", "predict", "default", "pca")
# Quick mode keeps, for each job of a suite, the largest few cases below this `Case.work`.
QUICK_WORK = 0.04
QUICK_CASES = 3


def parse(arguments: list[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    add = parser.add_argument
    parts = (*SUITES, *REPORTS)
    add("parts", nargs="*", metavar="PART", help=f"{', '.join(parts)} or all (default: listed extra)")
    add("--quick", action="store_true", help="only a few cheap cases: about a minute")
    add("--data", type=Path, metavar="FOLDER", help="add the .npz files in this folder")
    add("--job", nargs="+", choices=JOBS, help="only these jobs")
    add("--case", nargs="+", metavar="TEXT", help="only cases whose name has all the words of one TEXT")
    add(
        "--contender",
        nargs="+",
        choices=contenders.MODULES,
        help="only these; others keep their stored times",
    )
    add(
        "--seed", type=int, default=secrets.randbelow(10**6), help="of the random shapes (default: a new one)"
    )
    add("--shapes", type=int, default=30, metavar="N", help="random shapes a job (default: 30)")
    add(
        "--out",
        type=Path,
        default=Path(__file__).parent / "results",
        metavar="FOLDER",
        help="results to update",
    )
    add(
        "--cache",
        type=Path,
        default=Path.home() / ".cache/centroidal-bench",
        metavar="FOLDER",
        help="of baselines",
    )
    add("--baselines", action="store_true", help="only fill the cache of quality baselines; time nothing")
    add("--redraw", action="store_true", help="only write the table and charts from the stored JSON")
    options = parser.parse_args(arguments)

    options.parts = parts if options.parts == ["all"] else options.parts or ["listed", "extra"]
    if unknown := set(options.parts) - set(parts):
        parser.error(f"unknown part {', '.join(unknown)}; choose from {', '.join(parts)} or all")
    if options.data and not any(options.data.glob("*.npz")):
        parser.error(f"no .npz files in {options.data}")
    if options.redraw and not (options.out / "results.json").exists():
        parser.error(f"no results.json in {options.out}")
    if missing := set(options.contender or []) - set(contenders.installed()):
        parser.error(f"not installed: {', '.join(missing)}")
    options.contender = options.contender or contenders.installed()
    if set(options.parts) & set(REPORTS) and contenders.OURS not in options.contender:
        parser.error(f"{', '.join(REPORTS)} need {contenders.OURS} installed and among the contenders")
    try:
        options.plan = [] if options.redraw else list(plan(options))
    except ValueError as error:
        parser.error(str(error))
    if not (options.plan or options.redraw or set(options.parts) & set(REPORTS)):
        parser.error("no case matches")
    return options


def plan(options: argparse.Namespace) -> Iterator[tuple[str, cases.Case]]:
    """The chosen cases, each with the name of its suite."""
    files = {path.stem: path for path in sorted(options.data.glob("*.npz"))} if options.data else {}
    for part in (part for part in SUITES if part in options.parts):
        for job in options.job or (SHAPE_JOBS if part == "shapes" else JOBS):
            if part == "shapes":
                suite, found = f"shapes-{options.seed}", cases.shapes(job, options.seed, options.shapes)
            else:
                suite, found = part, (cases.listed if part == "listed" else cases.extra)(job, files)
            found = [case for case in found if _wanted(case, options.case or [""])]
            if options.quick:
                cheap = [case for case in found if case.work < QUICK_WORK]
                found = sorted(cheap, key=lambda case: case.work)[-QUICK_CASES:]
            yield from ((suite, case) for case in found)


def _wanted(case: cases.Case, texts: list[str]) -> bool:
    named = any(all(word in case.name for word in text.split()) for text in texts)
    return named and not (case.order == "sparse" and JOBS[case.job].dense_only)


def measure(options: argparse.Namespace, results: Results) -> None:
    run = datetime.now(UTC).isoformat(" ", "milliseconds")
    kernels: dict[str, list[str]] = {}
    results.runs[run] = {**machine.describe(), "kernels": kernels}
    print(f"Contenders: {', '.join(options.contender)}")
    with closing(Workers()) as workers:

        def save() -> None:
            for name in workers.processes.keys() - kernels.keys():
                # A contender that cannot be imported has already been recorded as failed.
                with suppress(ImportError):
                    kernels[name] = workers.run(name, machine.kernels, name)
            results.save()

        for suite, case in (bar := tqdm(options.plan, unit="case", disable=None)):
            bar.set_description(f"{case.job} {case.data_name}")
            if outcomes := compare(case, options.contender, workers, options.cache):
                results.add(suite, case, outcomes, run)
                save()
                row = next(row for row in results.rows(suite)[case.job] if row.name == case.name)
                tqdm.write(table.case_line(JOBS[case.job], row))
        for name in (part for part in options.parts if part in REPORTS):
            title, description = REPORTS[name].__doc__.strip().split("\n\n")
            found = REPORTS[name].rows(workers, options.contender, options.quick)
            rows = list(tqdm(found, name, unit="row", disable=None))
            results.reports[name] = {"title": title, "description": description, "run": run, "rows": rows}
            save()
            print(f"\n{title}\n\n{table.markdown(rows)}")


def main(arguments: list[str] | None = None) -> None:
    options = parse(arguments)
    if options.baselines:
        for _, case in tqdm(options.plan, unit="case", disable=None):
            problem = JOBS[case.job].pose(case)
            JOBS[case.job].baseline(problem, truth.Cache(options.cache, problem.X))
        return
    results = Results(options.out)
    if not options.redraw:
        measure(options, results)
        results.save()
    pictures = {suite: charts.draw(results, suite, options.out) for suite in results.suites}
    (options.out / "results.md").write_text(table.document(results, pictures), encoding="utf-8")
    for suite in dict(options.plan):
        if suite in results.suites:
            print(f"\n{suite}\n\n{table.summary(results.rows(suite))}")
    print(f"\nWritten to {options.out / 'results.md'}")


if __name__ == "__main__":
    main()
