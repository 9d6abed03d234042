"""Compares detcheck with real runs of random mutants, and prints each disagreement and the totals.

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

from .mutants import FRAMEWORKS, Mutant, Setup, mutants
from .oracle import Oracle
from .outcomes import OUTCOMES, outcome_of
from .own_code import WITH_OWN_CODE

Totals = Counter[tuple[str, bool]]  # by the real outcome, and by whether detcheck has reported an error


def check(mutant: Mutant, folder: Path, oracle: Oracle, *, smoke: bool) -> tuple[bool, str]:
    """Return whether detcheck reports an error, and its output. A usage error counts only if the config is deleted."""
    mutant.write(folder)
    os.chdir(folder)
    try:
        report = detcheck.check(
            *([] if mutant.command else [mutant.entry]),
            command=mutant.command,
            datasets=mutant.datasets,
            python=oracle.python,
            settings=False,
            smoke=smoke,
        )
    except detcheck.UsageError as error:
        return mutant.entry not in mutant.files, f"usage error: {error}"
    finally:
        os.chdir(folder.parent)
    lines = [report.to_text(concise=True), *(error.consequence for error in report.errors)]
    return bool(report.errors), "\n".join(lines)


def setups_of(framework: str, kind: str) -> list[Setup]:
    """Return the stock setups, those with the user's own code, or a mix in which the two take turns."""
    stock = list(FRAMEWORKS[framework]())
    if kind == "stock":
        return stock
    if framework not in WITH_OWN_CODE:
        raise SystemExit(f"{framework} has no setups with own code")
    own = list(WITH_OWN_CODE[framework]())
    if kind == "own":
        return own
    return [setup for pair in zip(itertools.cycle(own), stock) for setup in pair]


def compare(oracle: Oracle, setups: list[Setup], seed: int, count: int, work: Path, *, smoke: bool) -> Totals:
    """Compare detcheck with one framework. The files of each disagreement stay in `work`."""
    setups = [oracle.with_weights(setup) for setup in setups]
    for setup in setups:
        verdict = oracle.verdict(setup.original())
        if outcome_of(oracle.framework, verdict) != "fine":
            raise SystemExit(f"the setup {setup.name} fails without any change: {verdict}")
        has_error, output = check(setup.original(), work / setup.original().digest, oracle, smoke=False)
        if has_error:  # then each of its crashes would count as reported
            raise SystemExit(f"the setup {setup.name} has an error without any change: {output}")

    totals: Totals = Counter()
    static_totals: Totals = Counter()
    for mutant in itertools.islice(mutants(setups, seed), count):
        folder = work / mutant.digest
        verdict = oracle.verdict(mutant)
        outcome = outcome_of(oracle.framework, verdict)
        has_error, output = check(mutant, folder, oracle, smoke=False)
        static_totals[outcome, has_error] += 1
        if smoke and not has_error:
            has_error, output = check(mutant, folder, oracle, smoke=True)
        totals[outcome, has_error] += 1
        if has_error == (outcome != "fine"):
            shutil.rmtree(folder)
            continue
        print(f"{'FALSE ERROR' if has_error else 'MISSED'} {mutant.digest} {mutant.change}")
        print(f"  real: {outcome}, {verdict.get('stage')}, {verdict.get('error')!r}")
        print("  " + output.replace("\n", "\n  "), flush=True)
    if smoke:
        print(f"{oracle.framework} without the smoke test, {summary(static_totals)}")
    return totals


def summary(totals: Totals) -> str:
    shares = []
    for outcome in OUTCOMES:
        reported = totals[outcome, True]
        shares.append(f"{reported} of {reported + totals[outcome, False]} {outcome}")
    return f"{totals.total()} mutants: errors on {', '.join(shares)}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--oracle", type=Path, required=True, help="the folder of the scripts FRAMEWORK_oracle.py")
    parser.add_argument("--work", type=Path, required=True, help="a folder for real verdicts and disagreements")
    parser.add_argument("--seed", type=int, required=True)
    parser.add_argument("--count", type=int, default=150, help="the number of mutants for each framework")
    parser.add_argument("--setups", choices=["stock", "own", "mixed"], default="stock", help="own: with own code")
    parser.add_argument("--smoke", action="store_true", help="add a smoke test if the static check has no error")
    for framework in FRAMEWORKS:
        parser.add_argument(f"--{framework}", type=Path, metavar="PYTHON", help="a Python that has this framework")
    arguments = parser.parse_args()
    os.environ["FLAGS_set_to_1d"] = "1"  # noqa: SIM112 (Paddle's oracle sets this flag, so detcheck must see it too)

    # All paths are made absolute first, because each check changes the working directory.
    work = arguments.work.absolute()
    cache = work / "real"
    cache.mkdir(parents=True, exist_ok=True)
    oracles = []
    for framework in FRAMEWORKS:
        if python := getattr(arguments, framework):
            oracles.append(Oracle(framework, python.absolute(), arguments.oracle.absolute(), cache))
    for oracle in oracles:
        setups = setups_of(oracle.framework, arguments.setups)
        totals = compare(oracle, setups, arguments.seed, arguments.count, work, smoke=arguments.smoke)
        print(f"{oracle.framework}, seed {arguments.seed}, {summary(totals)}", flush=True)


if __name__ == "__main__":
    main()
