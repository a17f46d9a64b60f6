"""A model as plain data: whole, or as what changed since another. Nothing in it is ever run."""

from collections.abc import Sequence
from zlib import crc32

import msgspec
import numpy as np
from numpy.typing import NDArray

from pamas.agents.hierarchy import Hierarchy
from pamas.agents.journal import Journal, Origin
from pamas.agents.topology import Topology
from pamas.errors import PamasError, check_format

# Covers this layout, the arrays of a hierarchy, and the dimensions and hashes that index them.
MODEL_FORMAT = 1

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


def encode_patch(model: Hierarchy, before: Hierarchy | None) -> bytes:
    """What turns `before` into `model`. With None, the whole model."""
    earlier = _words(before) if before else {}
    arrays = {}
    for name, words in _words(model).items():
        old = earlier.get(name)
        places = np.flatnonzero(words != (old if old is not None and len(old) == len(words) else 0))
        arrays[name] = len(words), places.astype("<u4").tobytes(), words[places].tobytes()
    return msgspec.msgpack.encode(
        _Patch(model.version, model.origin, model.declared, model.topology, model.journal, arrays)
    )


def decode_header(patch: bytes) -> Header:
    return msgspec.msgpack.decode(patch, type=Header)


def apply_patches(before: Hierarchy | None, encoded: Sequence[bytes]) -> Hierarchy:
    """A new model: `before`, which is left as it is, with one or more patches."""
    patches = [msgspec.msgpack.decode(each, type=_Patch) for each in encoded]
    last = patches[-1]
    model = Hierarchy(last.declared)
    if last.topology != last.declared:
        model.rearrange(last.topology)
    model.version, model.origin, model.journal = last.version, last.origin, last.journal
    earlier = _words(before) if before else {}
    for name, words in _words(model).items():
        if last.arrays[name][0] != len(words):
            raise ValueError(f"{name} has the wrong size")
        old = earlier.get(name)
        words[:] = old if old is not None and len(old) == len(words) else 0
        for patch in patches:
            size, places, values = patch.arrays.get(name, (0, b"", b""))
            if size == len(words):
                words[np.frombuffer(places, "<u4")] = np.frombuffer(values, "<u8")
            else:  # the array was absent or had another shape, and began again from zeros
                words[:] = 0
    return model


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
    """Every learned array, by name, as a view that can be written to."""
    chief = model.decision_maker
    parts: dict[str, object] = {
        "norms": model.norms,
        "window": model.window,
        "trust": chief.trust,
        "base_rate": chief.base_rate,
        "current_rate": chief.current_rate,
        "scorecard": chief.scorecard,
        "memory": chief.memory,
        "cut": chief.cut,
    }
    parts |= {f"gains/{situation}": gains for situation, gains in enumerate(chief.gains)}
    parts |= {f"coordinator/{each.name}": each.trust for each in model.coordinators}
    for auditor in (*model.auditors, *model.reserve):
        parts[f"auditor/{auditor.name}"] = auditor
        parts[f"scorecard/{auditor.name}/{'+'.join(auditor.dimensions)}"] = auditor.scorecard
    return {
        f"{owner}/{name}": value.reshape(-1).view("<u8")
        for owner, part in parts.items()
        for name, value in vars(part).items()
        if isinstance(value, np.ndarray)
    }
