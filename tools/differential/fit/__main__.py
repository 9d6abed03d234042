"""Prints the gap between detcheck's share and the real framework's for each model family, and fails if one is large.

usage, from tools/: python -m differential.fit --work DIR --seed N --paddle PYTHON ...
"""

from __future__ import annotations

import argparse
import itertools
import os
import re
import shutil
from pathlib import Path

from .cases import FRAMEWORKS, Case, cases
from .datasets import KINDS
from .framework import RealFramework
from .measures import computed_share

MAX_GAP = 2  # in percentage points


def compare(framework: RealFramework, case: Case, work: Path) -> tuple[float, float]:
    """Return the real share in percent, and what detcheck has more. The files of a large gap stay in `work`."""
    folder = work / f"{framework.name}-{case.measure}-{case.family}-{case.kind}"
    case.project.write(folder)
    real = 100 * framework.share(case, folder)
    os.chdir(folder)
    gap = 100 * computed_share(case.measure, case.project) - real
    os.chdir(work)
    if abs(gap) <= MAX_GAP:
        shutil.rmtree(folder)
    return real, gap


def print_rows(framework: RealFramework, seed: int, only: str, work: Path) -> list[float]:
    """Print a row for each family whose name matches `only`, and return the largest gap of each."""
    largest_gaps = []
    families = itertools.groupby(cases(framework.name, seed), lambda case: f"{case.measure} {case.family}")
    for family, family_cases in families:
        name = f"{framework.name} {family}"
        if re.search(only, name):
            results = [compare(framework, case, work) for case in family_cases]
            largest_gaps.append(max(abs(gap) for _, gap in results))
            print(
                _row(name, [f"{real:.1f} {gap:+.1f}" for real, gap in results], f"{largest_gaps[-1]:.1f}"), flush=True
            )
    return largest_gaps


def _row(name: str, cells: list[str], largest: str) -> str:
    blanks = [""] * (len(KINDS) - len(cells))
    return f"{name:40}" + "".join(f"{cell:>13}" for cell in [*cells, *blanks, largest])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--work", type=Path, required=True, help="a folder for real shares and disagreements")
    parser.add_argument("--seed", type=int, required=True)
    parser.add_argument("--only", default="", metavar="REGEX", help='selects rows, such as "reach ssd"')
    for name in FRAMEWORKS:
        parser.add_argument(f"--{name}", type=Path, metavar="PYTHON", help="a Python that has this framework")
    arguments = parser.parse_args()

    # All paths are made absolute first, because each comparison changes the working directory.
    work = arguments.work.absolute()
    cache = work / "real"
    cache.mkdir(parents=True, exist_ok=True)
    pythons = {name: getattr(arguments, name) for name in FRAMEWORKS}
    frameworks = [RealFramework(name, python.absolute(), cache) for name, python in pythons.items() if python]

    print(_row("real share in %, and detcheck's gap", list(KINDS), "largest"))
    gaps = [gap for framework in frameworks for gap in print_rows(framework, arguments.seed, arguments.only, work)]
    if not gaps:
        raise SystemExit("no family was compared")
    if max(gaps) > MAX_GAP:
        raise SystemExit(f"a gap is above {MAX_GAP} points; its files are in {work}")


if __name__ == "__main__":
    main()
