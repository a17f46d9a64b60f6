"""Model files that operators send: put together from pieces, and kept to refit from."""

from pamas.agents.archive import CHUNK_BYTES
from pamas.agents.codec import import_model
from pamas.agents.hierarchy import Hierarchy
from pamas.agents.journal import Base, Origin
from pamas.agents.topology import Topology
from pamas.errors import PamasError
from pamas.stages.messages import ModelPiece
from pamas.state.examples import MODEL_PIECES, TrainerState
from pamas.state.store import Draft
from pamas.state.table import FOREVER
from pamas.state.windows import DAY


def pieces_of(data: bytes, token: str, is_rollback: bool) -> list[ModelPiece]:
    starts = range(0, max(len(data), 1), CHUNK_BYTES)
    return [
        ModelPiece(0, token, index, len(starts), data[start : start + CHUNK_BYTES], is_rollback)
        for index, start in enumerate(starts)
    ]


def receive(
    piece: ModelPiece, current: Hierarchy, declared: Topology, log: TrainerState, draft: Draft
) -> Hierarchy | None:
    """Store a piece. With the last one, return the model that is to replace `current`."""
    MODEL_PIECES.put(draft, f"{piece.token}/{piece.index}", piece.data, piece.at + DAY)
    if piece.index + 1 < piece.pieces:
        return None
    file = Base(piece.token, piece.pieces)
    model = read(file, draft)
    if model.declared != declared:
        raise PamasError(
            "the model was trained with other auditors or groups than the settings declare"
        )
    old, base = model.origin, current.origin.base
    cause = f"rollback to {model.version}" if piece.is_rollback else "import"
    if piece.is_rollback and old.base == base:
        # The examples behind it are still in the log, so they can still be unlearned.
        since = (old.examples, log.logged)
        model.origin = Origin(cause, base=base, set_aside=(*old.set_aside, since))
    else:
        model.origin = Origin(cause, base=file, set_aside=((0, log.logged),))
        for key, data in MODEL_PIECES.load(draft, _keys(file)).items():
            MODEL_PIECES.put(draft, key, data, FOREVER)
        for key in _keys(base) if base else ():
            MODEL_PIECES.delete(draft, key)
    return model


def read(file: Base, draft: Draft) -> Hierarchy:
    return import_model(b"".join(MODEL_PIECES.load(draft, _keys(file)).values()))


def _keys(file: Base) -> list[str]:
    return [f"{file.token}/{index}" for index in range(file.pieces)]
