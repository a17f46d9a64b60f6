"""How much of its recall a model keeps under each disguise. Exits with 1 if a target is missed."""

import argparse
import re
import sys
from collections.abc import Callable
from pathlib import Path
from random import Random

import numpy as np

from benchmarks.data import read_set
from benchmarks.printing import table
from pamas import Label, Post, Replay, Settings
from tests.support.disguises import BLANKS, FONTS, TRICKS

SETS = ["youtube-spam", "judol-youtube"]
_TRAINED_ON, _PROBES, _PADDING = 3000, 300, 10
_LEAST_KEPT, _LEAST_KEPT_PADDED, _MOST_IN_A_FONT = 0.9, 0.8, 0.1
# A disguised link would not work.
_UNTOUCHED = re.compile(r"(https?://\S+|<[^>]*>|&#?\w+;)")

Disguise = Callable[[str], str]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of data sets")
    data, rows, missed = parser.parse_args().data, [], []
    for name in SETS:
        shares = _flagged(data / name)
        plain = shares.pop(("none", "plain"))
        rows.append([name, "none", f"{plain[0]:.2f}", "", f"{plain[1]:.2f}"])
        for kind in dict.fromkeys(kind for kind, _ in shares):
            own = {form: each for (of, form), each in shares.items() if of == kind}
            worst = min(own, key=lambda form: own[form][0])
            kept, wrong = own[worst][0] / plain[0], max(each[1] for each in own.values())
            is_met = kept >= (_LEAST_KEPT_PADDED if kind == "padding" else _LEAST_KEPT)
            is_met &= kind != "fonts" or wrong <= _MOST_IN_A_FONT
            missed += [f"{kind} on {name}"] * (not is_met)
            share = f"{kept:.2f} ({worst})" + " **missed**" * (not is_met)
            rows.append(["", f"{len(own)} {kind}", f"{own[worst][0]:.2f}", share, f"{wrong:.2f}"])
    headings = ["Set", "Disguises", "Lowest recall", "Of plain", "Most truthful posts flagged"]
    table("Disguises", headings, rows)
    if missed:
        sys.exit(f"missed: {'; '.join(missed)}")


def _flagged(folder: Path) -> dict[tuple[str, str], tuple[float, float]]:
    """By kind of disguise and name, the shares of deceptive and of truthful posts flagged."""
    train, test = read_set(folder)
    with Replay() as engine:
        for post, label in train[-_TRAINED_ON:]:
            list(engine.run([post, Label(post.id, label)]))
        engine.release()
        model = engine.export_model()
    deceptive, truthful = (
        [post.text for post, label in test if label == side and post.text][:_PROBES]
        for side in ("deceptive", "truthful")
    )
    shares = {}
    for key, disguise in _disguises(truthful).items():
        # A new engine each time, so that no post is a repeat of its other forms.
        with Replay(Settings(learning={"frozen": True}, campaigns={"enabled": False})) as engine:
            engine.import_model(model)
            posts = (
                Post(str(n), str(n), text=disguise(text))
                for n, text in enumerate(deceptive + truthful)
            )
            flags = np.array([verdict["action"] == "flag" for verdict in engine.run(posts)])
        shares[key] = flags[: len(deceptive)].mean(), flags[len(deceptive) :].mean()
    return shares


def _disguises(truthful: list[str]) -> dict[tuple[str, str], Disguise]:
    random = Random(0)

    def padded(before: int) -> Disguise:
        def pad(text: str) -> str:
            others = random.sample(truthful, _PADDING)
            return " ".join([*others[:before], text, *others[before:]])

        return pad

    def outside_links(disguise: Disguise) -> Disguise:
        return lambda text: "".join(
            part if place % 2 else disguise(part)
            for place, part in enumerate(_UNTOUCHED.split(text))
        )

    return {
        ("none", "plain"): str,
        **{("fonts", name): outside_links(each) for name, each in FONTS.items()},
        **{("tricks", name): outside_links(each) for name, each in TRICKS.items()},
        **{("blanks", name): each for name, each in BLANKS.items()},
        **{("padding", n): padded(x) for n, x in {"after": 0, "around": 5, "before": 10}.items()},
    }


if __name__ == "__main__":
    main()
