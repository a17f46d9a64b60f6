"""Writes the files of the current formats. Those of a released format must never be rewritten."""

import lzma
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec

from pamas import Delete, Edit, Erase, Label, Post, Replay
from pamas.agents.codec import MODEL_FORMAT
from pamas.stages.messages import Revoke
from pamas.state.store import Store
from pamas.state.table import STATE_FORMAT
from tests.support.feeds import labelled, posts_of, shop

HERE = Path(__file__).parent
ROWS = shop(200)


def main():
    with TemporaryDirectory() as folder:
        with Replay(state=Path(folder)) as engine:
            list(engine.run(posts_of(ROWS[:150])))
            list(engine.run(labelled(ROWS[:150], source="queue")))
            oddments = [Post("named", "ann", alias="7"), Delete("review-1"), Erase("nobody")]
            oddments += [Edit(Post("review-2", text="New"), 1.0), Label("early", "deceptive")]
            list(engine.run(oddments))
            engine.ask([Revoke(0, "token", "bot", True)])
            engine.release()
            model = engine.export_model()
        store = Store.open(Path(folder))
        entries = dict(store.scan(b""))
        store.close()
        with Replay(state=Path(folder)) as engine:
            verdicts = list(engine.run(posts_of(ROWS[150:])))
    state = {"entries": entries, "posts": posts_of(ROWS[150:]), "verdicts": verdicts}
    (HERE / f"state-{STATE_FORMAT}.xz").write_bytes(lzma.compress(msgspec.msgpack.encode(state)))
    (HERE / f"model-{MODEL_FORMAT}.xz").write_bytes(lzma.compress(model))


if __name__ == "__main__":
    main()
