"""Model files that operators send: put together from pieces, and kept to refit from."""

from msgspec.structs import replace

from pamas.agents.hierarchy import Hierarchy
from pamas.agents.topology import Topology
from pamas.agents.versions.archive import CHUNK_BYTES
from pamas.agents.versions.codec import import_model
from pamas.agents.versions.journal import Base, Origin
from pamas.agents.versions.migration import is_as_declared
from pamas.engine.messages import ModelPiece
from pamas.errors import PamasError
from pamas.records import DAY
from pamas.state.examples import MODEL_PIECES, TrainerState
from pamas.state.store import Transaction
from pamas.state.table import FOREVER


def pieces_of(data: bytes, token: str, is_rollback: bool) -> list[ModelPiece]:
    starts = range(0, max(len(data), 1), CHUNK_BYTES)
    return [
        ModelPiece(0, token, index, len(starts), data[start : start + CHUNK_BYTES], is_rollback)
        for index, start in enumerate(starts)
    ]


def receive(
    piece: ModelPiece,
    current: Hierarchy,
    declared: Topology,
    log: TrainerState,
    transaction: Transaction,
) -> Hierarchy | None:
    """Store a piece. With the last one, return the model that is to replace `current`."""
    MODEL_PIECES.put(transaction, f"{piece.token}/{piece.index}", piece.data, piece.at + DAY)
    if piece.index + 1 < piece.pieces:
        return None
    file = Base(piece.token, piece.pieces)
    model = read(file, transaction)
    if not is_as_declared(model, declared):
        raise PamasError(
            "the model was trained with other auditors or groups than the settings declare"
        )
    old, base = model.origin, current.origin.base
    cause = f"rollback to {model.version}" if piece.is_rollback else "import"
    if piece.is_rollback and old.base in (None, base):
        # The examples behind it are still in the log, so they can still be unlearned.
        set_aside = (*old.set_aside, (old.examples, log.logged))
        model.origin = replace(old, cause=cause, set_aside=set_aside)
    else:
        set_aside = ((0, log.logged),)
        model.origin = Origin(cause, revocations=log.revocations, base=file, set_aside=set_aside)
        for key, data in MODEL_PIECES.load(transaction, _keys(file)).items():
            MODEL_PIECES.put(transaction, key, data, FOREVER)
    if base and base != model.origin.base:
        for key in _keys(base):
            MODEL_PIECES.delete(transaction, key)
    return model


def read(file: Base, transaction: Transaction) -> Hierarchy:
    return import_model(b"".join(MODEL_PIECES.load(transaction, _keys(file)).values()))


def _keys(file: Base) -> list[str]:
    return [f"{file.token}/{index}" for index in range(file.pieces)]
