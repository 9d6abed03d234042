"""Holds detcheck against real runs of seeded mutants, and prints each disagreement and the totals.

usage, from tools/: python -m differential --oracle DIR --work DIR --seed N --paddle PYTHON ...
"""

from __future__ import annotations

import argparse
import itertools
import os
import shutil
from collections import Counter
from pathlib import Path

import detcheck

from .mutants import FRAMEWORKS, Mutant, mutants
from .oracle import Oracle
from .outcomes import outcome


def check(mutant: Mutant, folder: Path, oracle: Oracle) -> tuple[bool, str]:
    """Whether detcheck reports an error, and what it says. A refusal counts as one only if the config is lost."""
    mutant.write(folder)
    os.chdir(folder)
    try:
        report = detcheck.check(mutant.entry, datasets=mutant.datasets, framework_path=oracle.package, settings=False)
    except detcheck.UsageError as refusal:
        return mutant.entry not in mutant.files, f"refused: {refusal}"
    finally:
        os.chdir(folder.parent)
    said = [report.to_text(concise=True), *(error.consequence for error in report.errors)]
    return bool(report.errors), "\n".join(said)


def compare(oracle: Oracle, seed: int, count: int, work: Path) -> Counter[tuple[str, bool]]:
    """Counts by the real outcome and by whether there was an error. A disagreement's files stay in `work`."""
    setups = [oracle.with_weights(setup) for setup in FRAMEWORKS[oracle.framework]()]
    for setup in setups:
        if outcome(oracle.framework, verdict := oracle.verdict(setup.sound())) != "fine":
            raise SystemExit(f"the set-up {setup.name} is not sound: {verdict}")
    totals: Counter[tuple[str, bool]] = Counter()
    for mutant in itertools.islice(mutants(setups, seed), count):
        verdict, folder = oracle.verdict(mutant), work / mutant.digest
        real = outcome(oracle.framework, verdict)
        has_error, said = check(mutant, folder, oracle)
        totals[real, has_error] += 1
        if has_error == (real != "fine"):
            shutil.rmtree(folder)
        else:
            print(f"{'ERROR ON A FINE RUN' if has_error else 'MISSED'} {mutant.digest} {mutant.change}")
            print(f"  real: {real}, {verdict.get('stage')}, {verdict.get('error')!r}")
            print("  " + said.replace("\n", "\n  "), flush=True)
    return totals


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--oracle", type=Path, required=True, help="the folder of the scripts FRAMEWORK_oracle.py")
    parser.add_argument("--work", type=Path, required=True, help="a folder for real verdicts and disagreements")
    parser.add_argument("--seed", type=int, required=True)
    parser.add_argument("--count", type=int, default=150, help="mutants for each framework")
    for framework in FRAMEWORKS:
        parser.add_argument(f"--{framework}", type=Path, metavar="PYTHON", help="a Python that has this framework")
    arguments = parser.parse_args()
    work, scripts = arguments.work.absolute(), arguments.oracle.absolute()
    (work / "real").mkdir(parents=True, exist_ok=True)
    pythons = {name: python.absolute() for name in FRAMEWORKS if (python := getattr(arguments, name))}
    for framework, python in pythons.items():
        totals = compare(Oracle(framework, python, scripts, work / "real"), arguments.seed, arguments.count, work)
        shares = (
            f"{totals[real, True]} of {totals[real, True] + totals[real, False]} {real}"
            for real in ("crash", "wrong", "fine")
        )
        print(f"{framework}, seed {arguments.seed}, {totals.total()} mutants: errors on {', '.join(shares)}")


if __name__ == "__main__":
    main()
