"""Measures detection on each labelled set, with the default settings, beside River's figures."""

import argparse
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from benchmarks.data import read_set
from pamas.evaluation import DEFAULT_DELAY, Figures, evaluate, measure
from pamas.settings import Settings

# AUC of River 0.26 with labels 200 posts late; docs/benchmarks.md describes the model.
RIVER = {
    "amazon-spammers": 0.976,
    "yelp-chi": 0.739,
    "mediaeval-tweets": 0.880,
    "weibo-ced": 0.779,
    "youtube-spam": 0.964,
    "covid-tweets": 0.990,
}


def delayed(folder: Path) -> Figures:
    return measure(evaluate(*read_set(folder), Settings(), DEFAULT_DELAY))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    short = []
    print(f"{'set':18}  AUC  River  macro-F1")
    with ProcessPoolExecutor() as pool:
        for name, figures in zip(
            RIVER, pool.map(delayed, map(folder.joinpath, RIVER)), strict=True
        ):
            print(f"{name:18}{figures.auc:.3f}  {RIVER[name]:.3f}  {figures.macro_f1:.3f}")
            if (figures.auc or 0) < RIVER[name] - 0.01:
                short.append(name)
    if short:
        sys.exit(f"more than 0.01 below River on {', '.join(short)}")


if __name__ == "__main__":
    main()
