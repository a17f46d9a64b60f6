"""Measures the learned screen, with one set of defaults, against its targets."""

import argparse
import sys
import time
from pathlib import Path

from sklearn import metrics

from benchmarks.data import machine
from pamas.review.inputs import read_examples
from pamas.review.methods.learned_screen import LearnedScreen
from pamas.review.methods.records import Task

TARGETS: dict[str, tuple[Task, float]] = {
    "checkworthy-en": ("checkworthy", 0.80),
    "verifiable-bg": ("verifiable", 0.75),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of data sets")
    parser.add_argument("--tune", action="store_true", help="measure on the last fifth of train")
    arguments = parser.parse_args()
    print(machine())
    missed = []
    for name, (task, target) in TARGETS.items():
        train = read_examples(arguments.data / name / "train.jsonl.gz", task, sys.exit)
        if arguments.tune:
            train, test = train[: len(train) * 4 // 5], train[len(train) * 4 // 5 :]
        else:
            test = read_examples(arguments.data / name / "test.jsonl.gz", task, sys.exit)
        started = time.perf_counter()
        data = LearnedScreen.train(train).encode()
        seconds = time.perf_counter() - started
        said = LearnedScreen.decode(data).judge([post for post, _ in test])
        truth = [yes for _, yes in test]
        macro_f1 = metrics.f1_score(truth, said, average="macro")
        print(
            f"{name}: macro-F1 {macro_f1:.3f} (target {target:.2f}), "
            f"accuracy {metrics.accuracy_score(truth, said):.3f}, "
            f"recall {metrics.recall_score(truth, said):.3f}, on {len(test):,} posts; "
            f"trained in {seconds:.1f} s, {len(data) / 1e6:.1f} MB"
        )
        missed += [name] * bool(macro_f1 < target and not arguments.tune)
    if missed:
        sys.exit(f"Below target: {', '.join(missed)}")


if __name__ == "__main__":
    main()
