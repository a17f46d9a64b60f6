"""`python -m tests.formats`, run on a release's commit, records what that release stores."""

import lzma
import sys
from contextlib import chdir
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec

from tests.formats.record import files, folder, kafka, model
from tests.formats.recordings import RELEASES


def record(release):
    state = folder.record(Path("folder"))
    return {
        "folder": state,
        "kafka": kafka.record(Path("kafka"), state),
        "model": model.record(Path("model")),
        "index": files.record_index(Path("index"), release),
        "student": files.record_student(Path("student")),
        "screen": files.record_screen(Path("screen")),
    }


def main():
    release = version("pamas")
    if (out := RELEASES / release).exists():
        sys.exit(f"{out} exists, and what a release stored is never recorded again")
    # Paths stay relative, since some are stored.
    with TemporaryDirectory() as scratch, chdir(scratch):
        recordings = record(release)
    out.mkdir(parents=True)
    for kind, recorded in recordings.items():
        data = lzma.compress(msgspec.msgpack.encode(recorded), preset=9 | lzma.PRESET_EXTREME)
        (out / f"{kind}.xz").write_bytes(data)


if __name__ == "__main__":
    main()
