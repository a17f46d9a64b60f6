"""What the slowest records cost, from their bytes to a verdict or a refusal."""

import sys
import time
from contextlib import suppress

import msgspec

from benchmarks.printing import table
from pamas import Replay, parse_event
from pamas.errors import BadRecordError
from pamas.stages.warm_up import warm_up
from tests.support import hard_texts
from tests.support.feeds import labelled, shop

LIMIT_MS = 100
_LONGEST_TEXT, _MOST_BYTES = 500_000, 1_000_000


def main() -> None:
    makers = {repr(x): (hard_texts.repeated, x) for x in hard_texts.PIECES}
    makers |= {kind: (hard_texts.of_words, kind) for kind in hard_texts.WORDS}
    makers |= {f"mixture {n}": (lambda x, size: hard_texts.mixture(size, x), n) for n in range(40)}
    warm_up()
    costs = {}
    with Replay() as engine:
        list(engine.run(labelled(shop(500))))
        for name, (make, what) in makers.items():
            costs[name] = [
                min(_cost(engine, f"{name} {size} {n}", make(what, size - n)) for n in range(2))
                for size in (2_400, 24_000, _LONGEST_TEXT)
            ]
    worst = sorted(costs.items(), key=lambda each: -max(each[1]))[:3]
    table(
        f"CPU milliseconds for the slowest of {len(costs)} kinds of text, in every field at once",
        ["Text", "2,400 characters", "24,000", "As long as a record may be"],
        [[name, *(f"{each:.0f}" for each in row)] for name, row in worst],
    )
    sys.exit(max(worst[0][1]) > LIMIT_MS)


def _cost(engine: Replay, post_id: str, text: str) -> float:
    while len(record := _record(post_id, text)) > _MOST_BYTES:
        text = text[: len(text) * 9 // 10]
    started = time.process_time()
    with suppress(BadRecordError):
        list(engine.run([parse_event(record)]))
    return 1000 * (time.process_time() - started)


def _record(post_id: str, text: str) -> bytes:
    fields = msgspec.to_builtins(hard_texts.post_full_of(text, post_id))
    del fields["type"]
    return msgspec.json.encode(fields)


if __name__ == "__main__":
    main()
