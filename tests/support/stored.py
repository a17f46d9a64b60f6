"""What raw entries of the store hold."""

from pamas.engine.campaigns.log import Chunk
from pamas.engine.campaigns.tables import CHUNKS
from pamas.state.blocks import BLOCKS
from pamas.state.encoding import decoder, decompress
from pamas.state.profiles import DECEPTIVE, POSTS, TRUTHFUL, unpack_profiles
from pamas.state.table import EXPIRY


def holding(words, entries):
    """The keys of the entries that have these bytes in them, compressed or not."""

    def plain(key, value):
        if key.startswith(CHUNKS.prefix) and type(chunk := CHUNKS.decode(value)) is bytes:
            # Its rows are stored a byte at a time.
            return bytes(data := decompress(chunk)) + decoder(Chunk)(data).posts.rows.tobytes()
        return bytes(decompress(value[EXPIRY.size :])) if key.startswith(BLOCKS.prefix) else value

    return [key for key, value in dict(entries).items() if words in key + plain(key, value)]


def profiles(table, entries):
    """The counts of posts and labels of each author or item."""
    stored = {k[1:].decode(): v for k, v in entries.items() if k.startswith(table.prefix)}
    rows, _ = unpack_profiles(table, list(stored.values()))
    columns = {"posts": POSTS, "deceptive": DECEPTIVE, "truthful": TRUTHFUL}
    return {
        key: {name: int(row[column]) for name, column in columns.items()}
        for key, row in zip(stored, rows, strict=True)
    }
