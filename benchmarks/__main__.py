"""Times detcheck and similar tools, and compares each row with its target. Needs `pip install -e '.[bench]'`.

The inputs are written to FOLDER once, and take 22 GB. The exit status is 1 if a row misses a required target.
"""

import argparse
import shutil
import sys
from pathlib import Path

from measure import compare
from rows import Rows


def parse_arguments():
    parser = argparse.ArgumentParser(prog="python benchmarks", description=__doc__)
    parser.add_argument("folder", metavar="FOLDER", type=Path)
    parser.add_argument("rows", metavar="ROW", nargs="*", help=f"by default all: {', '.join(Rows.NAMES)}")
    parser.add_argument("--rounds", type=int, default=5, help="each time is the median of this many runs")
    parser.add_argument("--paddle-configs", type=Path, metavar="DIR", help="configs/ of PaddleDetection 2.6")
    parser.add_argument("--detrex", type=Path, metavar="DIR", help="a checkout of detrex, which is only read")
    parser.add_argument("--tensorflow", metavar="PYTHON", help="an interpreter that has TensorFlow")
    parser.add_argument("--ultralytics", metavar="PYTHON", help="an interpreter that has Ultralytics")
    options = parser.parse_intermixed_args()
    if unknown := set(options.rows) - set(Rows.NAMES):
        parser.error(f"there is no row {unknown.pop()}")
    return options


def run_row(row, rounds, cache):
    """Measure and print one row. Return whether it reaches all its required targets."""
    print(row.title, flush=True)
    results = compare(row.commands, rounds, cache)
    for command, result in results.items():
        print(f"  {command.name:38}{result.seconds:7.3f} s{result.megabytes:7.0f} MB")
    for target in row.targets:
        print(f"  = {target.describe(results)}", flush=True)
    return all(target.passes(results) for target in row.targets)


def main():
    options = parse_arguments()
    cache = options.folder.resolve() / "cache"
    shutil.rmtree(cache, ignore_errors=True)
    rows = Rows(options)
    passed = []
    for name in options.rows or Rows.NAMES:
        for row in getattr(rows, name)():
            passed.append(run_row(row, options.rounds, cache))
    sys.exit(0 if all(passed) else 1)


main()
