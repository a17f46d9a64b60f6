"""Trains students with the default settings, and measures them alone and as reviewers."""

import argparse
import shutil
import sys
from contextlib import closing
from math import sqrt
from pathlib import Path
from tempfile import TemporaryDirectory
from time import process_time

from benchmarks.data import machine, read_set
from benchmarks.printing import table
from pamas.engine.decide.reviews import file_finding
from pamas.engine.messages import Finding
from pamas.engine.trainer.track_record import UNTRIED
from pamas.feeds.delayed_labels import DEFAULT_DELAY, Row, with_delayed_labels
from pamas.replay import Replay
from pamas.review.distillation.examples import Archived, digest_of
from pamas.review.distillation.run import CANDIDATE, distill, score
from pamas.review.student import MANIFEST, Recipe, Student, StudentMethod, digest, read_manifest
from pamas.settings import Settings
from pamas.state.blocks import POSTS
from pamas.state.posts import Case
from pamas.state.store import Store, Transaction

WORK = Path(".cache/students")
SETS = "covid-tweets", "politifact"
TARGET = 0.96

Line = dict[str, object]


def run(data: Path, work: Path = WORK) -> list[tuple[str, bool]]:
    training, alone, reviewing, accuracy = list[Line](), list[Line](), list[Line](), {}
    for name in SETS:
        train, test = read_set(data / name)
        folder, is_reused = _trained(train, work / name)
        student = Student.load(folder, "post")
        training.append({"set": name, **_training(folder), "reused": "yes" if is_reused else "no"})
        accuracy[name], figures = _alone(student, train, test)
        alone.append({"set": name, **figures})
        reviewing += ({"set": name, **line} for line in _reviewing(student, train, test))
    _print(f"Students, trained on train's human labels ({machine()})", training)
    _print("The student alone, on test, on one thread", alone)
    _print("The student as a reviewer of the least sure fifth: accuracy / macro-F1", reviewing)
    found = accuracy["covid-tweets"]
    return [
        (f"student's accuracy on covid-tweets: {found:.4f}, at least {TARGET}", found >= TARGET)
    ]


def stamp_of(train: list[Row]) -> str:
    return digest(repr((Recipe(), train)).encode())


def _trained(train: list[Row], out: Path) -> tuple[Path, bool]:
    """The student's folder, and whether it was there already, from the same settings and data."""
    stamp = out / "trained-from"
    is_reused = stamp.exists() and stamp.read_text() == stamp_of(train)
    if not is_reused:
        shutil.rmtree(out, ignore_errors=True)
        archive = (Archived(post, label == "deceptive") for post, label in train)
        distill(archive, out, Recipe(), "auto", lambda line: print(line, file=sys.stderr))
        stamp.write_text(stamp_of(train))
    return out if (out / MANIFEST).exists() else out / CANDIDATE, is_reused


def _training(folder: Path) -> Line:
    manifest = read_manifest(folder)
    return {
        "taught": f"{manifest.examples.human_labelled:,}",
        "held back": manifest.examples.held_back,
        "steps": manifest.training["steps"],
        "training": f"{manifest.training['seconds']:.0f} s on {manifest.training['device']}",
        **{f"held-back accuracy, {k}": f"{v.accuracy:.3f}" for k, v in manifest.held_back.items()},
        "served as": manifest.precision,
        "promoted": "no" if folder.name == CANDIDATE else "yes",
    }


def _alone(student: Student, train: list[Row], test: list[Row]) -> tuple[float, Line]:
    began = process_time()
    answers = [student.chance(post) > 0.5 for post, _ in test]
    seconds = process_time() - began
    truth = [label == "deceptive" for _, label in test]
    found, seen = score(truth, answers), {digest_of(post) for post, _ in train}
    new = [row for row, (post, _) in enumerate(test) if digest_of(post) not in seen]
    margin = 1.96 * sqrt(found.accuracy * (1 - found.accuracy) / len(test))
    right = sum(truth[row] == answers[row] for row in new)
    return found.accuracy, {
        "posts": f"{len(test):,}",
        "accuracy (95%)": f"{found.accuracy:.3f} ± {margin:.3f}",
        "macro-F1": f"{found.macro_f1:.3f}",
        "accuracy on texts not in train": f"{right / len(new):.3f} of {len(new):,}",
        "posts per CPU-second": f"{len(test) / seconds:.0f}",
    }


def _reviewing(student: Student, train: list[Row], test: list[Row]) -> list[Line]:
    cases, method = _frozen(train, test), StudentMethod(student)
    truth = {post.id: label == "deceptive" for post, label in test}
    before = {post_id: case.flag is not None for post_id, case in cases.items()}
    doubt = {key: abs(case.referral.log_odds - case.referral.cut) for key, case in cases.items()}
    fifth = sorted((post for post, _ in test), key=lambda post: doubt[post.id])[: len(test) // 5]
    after, own, began = dict(before), dict(before), process_time()
    for post in fifth:
        case, opinion = cases[post.id], method.opinion(post)
        if file_finding(
            post.id, case, case.referral, Finding(method.name, opinion, post.id), UNTRIED
        ):
            after[post.id], own[post.id] = case.flagged_by_models, opinion.decision
    seconds = process_time() - began

    def line(posts: str, ids: list[str]) -> Line:
        sides = {"fast path": before, "after review": after, "student's word on the fifth": own}
        scores = {k: score([truth[i] for i in ids], [v[i] for i in ids]) for k, v in sides.items()}
        return {
            "posts": f"{posts} ({len(ids):,})",
            **{side: f"{each.accuracy:.3f} / {each.macro_f1:.3f}" for side, each in scores.items()},
        }

    speed = "reviews per CPU-second"
    return [
        line("the fifth", [post.id for post in fifth]) | {speed: f"{len(fifth) / seconds:.0f}"},
        line("all", list(truth)) | {speed: ""},
    ]


def _frozen(train: list[Row], test: list[Row]) -> dict[str, Case]:
    """Test's cases, with all of train's labels known. The wide margin gives each a referral."""
    # Only the fast path runs here, so the address is never called.
    settings = Settings(review={"url": "http://127.0.0.1/v1", "model": "none", "margin": 1e6})
    with TemporaryDirectory() as folder:
        with Replay(settings, Path(folder)) as engine:
            list(engine.run(with_delayed_labels(train, DEFAULT_DELAY)))
            engine.release()
            list(engine.run(post for post, _ in test))
        with closing(Store.open(Path(folder))) as store:
            entries = POSTS.load(Transaction(store), (post.id for post, _ in test))
    return {post_id: entry.case for post_id, entry in entries.items()}


def _print(title: str, lines: list[Line]) -> None:
    table(title, list(lines[0]), (line.values() for line in lines))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of data sets")
    parser.add_argument("--work", type=Path, default=WORK, help="where students are kept")
    arguments = parser.parse_args()
    checks = run(arguments.data, arguments.work)
    for description, is_met in checks:
        print(f"\n{'Met' if is_met else 'MISSED'}: {description}")
    sys.exit(not all(is_met for _, is_met in checks))


if __name__ == "__main__":
    main()
