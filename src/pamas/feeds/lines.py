"""Lines of bytes, in blocks, as soon as they have arrived."""

from collections.abc import Iterable, Iterator

from pamas.errors import BadRecordError
from pamas.feeds.parsing import MAX_RECORD_BYTES

# Each record with the number of its first line, or why there is none at that line.
Block = list[tuple[int, bytes | BadRecordError]]


class LayoutError(Exception):
    """The rest of the file cannot be read."""


def blocks_of_lines(chunks: Iterable[bytes]) -> Iterator[list[bytes]]:
    r"""Lines may end in LF, CRLF or CR.

    >>> list(blocks_of_lines([b"a\r", b"\nb\rc", b"d"]))
    [[b'a'], [b'b'], [], [b'cd']]
    """
    unfinished, after_return = b"", False
    for chunk in chunks:
        data = unfinished + (chunk.removeprefix(b"\n") if after_return else chunk)
        after_return = chunk.endswith(b"\r")
        if b"\r" in data:
            data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        *lines, unfinished = data.split(b"\n")
        # Enough of an endless line to refuse it, without holding the rest.
        unfinished = unfinished[: MAX_RECORD_BYTES + 1]
        yield lines
    yield [unfinished] if unfinished else []
