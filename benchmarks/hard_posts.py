"""What the slowest records cost, from their bytes to a verdict or a refusal."""

import sys
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from msgspec import to_builtins
from msgspec.json import encode

from benchmarks.printing import table
from pamas import Post, Replay, Settings, parse_event
from pamas.engine.warm_up import warm_up
from pamas.errors import BadRecordError
from pamas.state.reading.memo import READINGS
from tests.support import hard_texts
from tests.support.feeds import labelled, shop

LIMIT_MS = 100
_MOST_BYTES = 999_000
_TRIALS = (2000, False), (20_000, False), (499_000, False), (499_000, True)
# Gives the explanation disguised words to quote.
_PITCH = "Cl1ck n0w, b3st l4mp 3v3r, fr33 c4sh! "


def main() -> None:
    texts = {repr(x): partial(hard_texts.repeated, x) for x in hard_texts.PIECES}
    texts |= {kind: partial(hard_texts.of_words, kind) for kind in hard_texts.WORDS}
    texts |= {f"mixture {n}": partial(hard_texts.mixture, seed=n) for n in range(40)}
    makers = {name: partial(_with_text, make) for name, make in texts.items()}
    makers |= {name: partial(_with_urls, make) for name, make in hard_texts.URLS.items()}
    warm_up()
    with Replay() as trainer, Replay(Settings(learning={"frozen": True})) as engine:
        list(trainer.run(labelled(shop(500))))
        engine.import_model(trainer.export_model())
        costs = {
            name: [
                min(_cost(engine, make(size - n), is_edit) for n in range(2))
                for size, is_edit in _TRIALS
            ]
            for name, make in makers.items()
        }
    worst = sorted(costs.items(), key=lambda each: -max(each[1]))[:3]
    table(
        f"CPU milliseconds for the slowest of {len(costs)} kinds of record",
        ["Filled with", "2,000 characters", "20,000", "As much as fits", "An edit of that"],
        [[name, *(f"{each:.0f}" for each in row)] for name, row in worst],
    )
    sys.exit(max(worst[0][1]) > LIMIT_MS)


def _with_text(make: Callable[[int], str], size: int) -> Post:
    while len(encode(post := hard_texts.post_full_of(_PITCH + make(size)))) > _MOST_BYTES:
        size = size * 9 // 10
    return post


def _with_urls(make: Callable[[int], str], size: int) -> Post:
    return Post("hard", text=_PITCH, urls=tuple(map(make, range(size, size + size // 500))))


def _cost(engine: Replay, post: Post, is_edit: bool) -> float:
    fields = to_builtins(post) | {"id": f"hard-{engine.events}"}
    del fields["type"]
    if is_edit:
        _run(engine, encode(fields))
        READINGS.forget()
        fields |= {"text": fields["text"][1:], "edited_at": 1}
    record, started = encode(fields), time.process_time()
    _run(engine, record)
    return 1000 * (time.process_time() - started)


def _run(engine: Replay, record: bytes) -> None:
    with suppress(BadRecordError):
        list(engine.run([parse_event(record)]))


if __name__ == "__main__":
    main()
