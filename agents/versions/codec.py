"""A model as plain data: whole, or as what changed since another. Nothing in it is ever run."""

from collections.abc import Sequence
from zlib import crc32

import msgspec
import numpy as np
from numpy.typing import NDArray

from pamas.agents.hierarchy import Hierarchy
from pamas.agents.topology import Topology
from pamas.agents.versions import migration
from pamas.agents.versions.journal import Journal, Origin
from pamas.errors import PamasError, check_format
from pamas.state.features.bags import SLOTS

# Covers this layout, the arrays of a hierarchy, and the dimensions and hashes that index them.
MODEL_FORMAT = 2

_LARGEST_ARRAY = 4 * SLOTS
_MAGIC = b"pamas model "
_NOT_A_MODEL = "not a model that `pamas model export` or `pamas train` wrote"

Words = NDArray[np.uint64]


class Header(msgspec.Struct):
    version: int
    origin: Origin
    declared: Topology
    topology: Topology
    journal: Journal


class _Patch(Header):
    # For each array, its size, where it changed and to what, in little-endian 4- and 8-byte words.
    arrays: dict[str, tuple[int, bytes, bytes]]
    format: int = 1


def encode_patch(model: Hierarchy, before: Hierarchy | None) -> bytes:
    """What turns `before` into `model`. With None, the whole model."""
    earlier = _words(before) if before else {}
    arrays = {}
    for name, words in _words(model).items():
        [places] = (words != _if_alike(earlier.get(name), words)).nonzero()
        arrays[name] = len(words), places.astype("<u4").tobytes(), words[places].tobytes()
    header = model.version, model.origin, model.declared, model.topology, model.journal
    return msgspec.msgpack.encode(_Patch(*header, arrays, MODEL_FORMAT))


def decode_header(patch: bytes) -> Header:
    return msgspec.msgpack.decode(patch, type=Header)


def apply_patches(
    before: Hierarchy | None, encoded: Sequence[bytes], spare: Hierarchy | None = None
) -> Hierarchy:
    """`before` with one or more patches: a new model, or else the `spare` one written over.

    Patches of an earlier format must begin with a whole model.
    """
    patches = [msgspec.msgpack.decode(each, type=_Patch) for each in encoded]
    last = patches[-1]
    declared, topology = last.declared, last.topology
    if last.format == 1:
        declared, topology = map(migration.upgraded, (declared, topology))
    fits = spare and last.format > 1 and (spare.declared, spare.topology) == (declared, topology)
    model = spare if spare and fits else Hierarchy(declared)
    if topology != model.topology:
        model.rearrange(topology)
    model.version, model.origin, model.journal = last.version, last.origin, last.journal
    if last.format == 1:
        if max(size for size, *_ in last.arrays.values()) > _LARGEST_ARRAY:
            raise ValueError("an array is too large")
        old = {name: np.zeros(size, "<u8") for name, (size, *_) in last.arrays.items()}
        _patch(old, {}, patches)
        migration.fill(model, _arrays(model), dict(old), last.topology)
        migration.add_new_auditors(model)
    else:
        _patch(_words(model), _words(before) if before else {}, patches)
    return model


def _patch(arrays: dict[str, Words], earlier: dict[str, Words], patches: list[_Patch]) -> None:
    for name, words in arrays.items():
        if patches[-1].arrays[name][0] != len(words):
            raise ValueError(f"{name} has the wrong size")
        old = _if_alike(earlier.get(name), words)
        # Memory that is never written stays free, and most bags are never used.
        if not np.may_share_memory(words, old) and (words != old).any():
            words[:] = old
        for patch in patches:
            size, places, values = patch.arrays.get(name, (0, b"", b""))
            if size == len(words):
                words[np.frombuffer(places, "<u4")] = np.frombuffer(values, "<u8")
            else:
                words[:] = 0


def _if_alike(old: Words | None, words: Words) -> Words | int:
    """An array that was absent, or had another size, begins again from zeros."""
    return old if old is not None and len(old) == len(words) else 0


def export_model(model: Hierarchy) -> bytes:
    """The contents of a model file: a line that names the format and a checksum, then the model."""
    whole = encode_patch(model, None)
    return b"%b%d %08x\n%b" % (_MAGIC, MODEL_FORMAT, crc32(whole), whole)


def import_model(data: bytes) -> Hierarchy:
    first_line, _, whole = data.partition(b"\n")
    number, _, checksum = first_line.removeprefix(_MAGIC).partition(b" ")
    if not first_line.startswith(_MAGIC) or not number.isdigit():
        raise PamasError(_NOT_A_MODEL)
    check_format("the model", int(number), MODEL_FORMAT)
    if checksum != b"%08x" % crc32(whole):
        raise PamasError("the model is damaged or cut short: its checksum does not match")
    try:
        header = decode_header(whole)
        header.declared.check()
        header.topology.check()
        return apply_patches(None, [whole])
    except (ValueError, LookupError, msgspec.DecodeError) as error:
        raise PamasError(f"{_NOT_A_MODEL}: {error}") from None


def _words(model: Hierarchy) -> dict[str, Words]:
    """As views that can be written to."""
    return {name: array.reshape(-1).view("<u8") for name, array in _arrays(model).items()}


def _arrays(model: Hierarchy) -> migration.Arrays:
    """Every learned array. These names are the format, whatever the attributes are called."""
    decision_maker, cut = model.decision_maker, model.decision_maker.cut
    arrays: migration.Arrays = {
        "norms/histogram": model.norms.histogram,
        "norms/sums": model.norms.sums,
        "routing/sureness": model.sureness,
        "fallback/covered": model.fallback.covered,
        "window/deceptive": model.window.deceptive,
        "window/situations": model.window.situations,
        "window/bands": model.window.bands,
        "term_counts/entries": model.term_counts.entries,
        "term_counts/posts": model.term_counts.posts,
        "trust/record": decision_maker.trust.record,
        "base_rate/counts": decision_maker.base_rate.counts,
        "current_rate/counts": decision_maker.current_rate.counts,
        "memory/traits": decision_maker.memory.traits,
        "memory/entries": decision_maker.memory.entries,
        "cut/labelled": cut.labelled,
        "cut/label_counts": cut.label_counts,
        "cut/recent": cut.recent,
        "cut/posts": cut.posts,
    }
    gains = {f"gains/{situation}": each for situation, each in enumerate(decision_maker.gains)}
    for name, each in (gains | {"correction": decision_maker.correction}).items():
        arrays |= {f"{name}/values": each.values, f"{name}/curvature": each.curvature}
    for name, seats in model.coordinators.seats.items():
        arrays[f"coordinator/{name}/record"] = model.coordinators.trust.record[seats]
    scorecards = {"scorecard": decision_maker.scorecard}
    for auditor in (*model.auditors, *model.reserve):
        arrays[f"auditor/{auditor.name}/squares"] = auditor.squares
        arrays[f"auditor/{auditor.name}/trail"] = auditor.trail
        scorecards[f"scorecard/{auditor.name}/{'+'.join(auditor.dimensions)}"] = auditor.scorecard
    for name, card in scorecards.items():
        arrays |= {f"{name}/curves": card.curves, f"{name}/terms": card.terms}
        arrays[f"{name}/bias"] = card.bias
    return arrays
