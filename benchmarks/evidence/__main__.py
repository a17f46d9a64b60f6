"""Measures review by evidence. Indexes and students are kept in .cache, and used again."""

import argparse
import sys
from pathlib import Path

from benchmarks.data import machine
from benchmarks.evidence import debunks, panel, retrieval, student

PARTS = {"retrieval": retrieval, "debunks": debunks, "student": student, "panel": panel}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    arguments = parser.parse_args()
    print(f"{machine()}\n")
    checks = []
    for name in arguments.only:
        work = Path(".cache") / ("students" if name == "student" else "evidence")
        checks += PARTS[name].run(arguments.folder, work)
    if missed := [what for what, is_met in checks if not is_met]:
        sys.exit(f"Targets missed: {'; '.join(missed)}.")


if __name__ == "__main__":
    main()
