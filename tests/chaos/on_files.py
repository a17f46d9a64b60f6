"""`pamas score --state`, killed on its way and run again."""

import subprocess
from random import Random

from pamas import Replay
from pamas.state.store import Store
from tests.chaos.feed import Expected, records
from tests.chaos.reconcile import Ledger, check_campaigns, check_tables, check_verdicts
from tests.support.deployment import ENVIRONMENT


def run(folder, program, posts, kills, seed):
    """Returns what differs."""
    values = [value for *_, value in records(posts, seed)]
    feed, state = folder / "feed.jsonl", folder / "state"
    feed.write_bytes(b"\n".join(values))
    random, lines = Random(seed), []
    moments = sorted(random.sample(range(posts // 4, 3 * posts // 4), kills))
    for moment in [*moments, None]:
        with subprocess.Popen(
            [*program, "score", feed, "--state", state],
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=ENVIRONMENT,
        ) as scorer:
            for line in scorer.stdout:
                # The last line before a kill may be cut short.
                if line.endswith(b"\n"):
                    lines.append(line)
                if moment is not None and len(lines) >= moment:
                    scorer.kill()
        assert scorer.returncode == (1 if moment is None else -9)

    ledger, expected = Ledger(), Expected(dict(enumerate(values)))
    check_verdicts(ledger, expected, lines)
    with Replay(state=state) as engine:
        engine.release()  # which tells authors and items about the last few labels
    store = Store.open(state)
    entries = dict(store.scan(b"A"))
    store.close()
    check_tables(ledger, expected, entries)
    check_campaigns(ledger, expected, lines, entries)
    return ledger.differences
