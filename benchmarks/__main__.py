"""Times detcheck beside its peers, and holds each row against its target. Needs `pip install -e '.[bench]'`.

The inputs are written to FOLDER once, and take 13 GB. The status is 1 if a row misses what it must reach.
"""

import argparse
import shutil
import sys
from pathlib import Path

from measure import compare
from rows import Rows


def main():
    parser = argparse.ArgumentParser(prog="python benchmarks", description=__doc__)
    parser.add_argument("folder", metavar="FOLDER", type=Path)
    parser.add_argument("rows", metavar="ROW", nargs="*", help=f"by default all: {', '.join(Rows.NAMES)}")
    parser.add_argument("--rounds", type=int, default=5, help="a time is the median of so many runs")
    parser.add_argument("--paddle-configs", type=Path, metavar="DIR", help="configs/ of PaddleDetection 2.6")
    parser.add_argument("--tensorflow", metavar="PYTHON", help="an interpreter that has TensorFlow")
    options = parser.parse_intermixed_args()
    if unknown := set(options.rows) - set(Rows.NAMES):
        parser.error(f"there is no row {unknown.pop()}")
    rows, cache, misses = Rows(options), options.folder.resolve() / "cache", 0
    shutil.rmtree(cache, ignore_errors=True)
    for name in options.rows or Rows.NAMES:
        for title, commands, targets in getattr(rows, name)():
            print(title, flush=True)
            figures = dict(zip(commands, compare(commands, options.rounds, cache), strict=True))
            for command, (seconds, megabytes) in figures.items():
                print(f"  {command.name:38}{seconds:7.3f} s{megabytes:7.0f} MB")
            for target in targets:
                holds, verdict = target.judge(figures)
                misses += not holds
                print(f"  = {verdict}", flush=True)
    sys.exit(bool(misses))


main()
