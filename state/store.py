"""One partition's key-value state in RocksDB, and the changes that a batch makes to it."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import cast

from rocksdict import BlockBasedOptions, Cache, Options, Rdict, WriteBatch, WriteOptions

from pamas.errors import PamasError

WRITE_BUFFER_BYTES = 16 << 20
BLOCK_CACHE_BYTES = 16 << 20
BLOOM_BITS = 10

# RocksDB's words for a lock that another process holds, or this one.
_LOCK_HELD = re.compile("While lock file|lock hold by current process")

# None deletes the key.
Changes = dict[bytes, bytes | None]


class Store:
    """Raw bytes in a RocksDB database, which Faust may own."""

    def __init__(self, db: Rdict) -> None:
        self._db = db

    @classmethod
    def open(cls, folder: Path) -> "Store":
        options = Options(raw_mode=True)
        options.set_write_buffer_size(WRITE_BUFFER_BYTES)
        blocks = BlockBasedOptions()
        blocks.set_bloom_filter(BLOOM_BITS, False)
        blocks.set_block_cache(Cache(BLOCK_CACHE_BYTES))
        options.set_block_based_table_factory(blocks)
        try:
            return cls(Rdict(str(folder), options))
        except Exception as error:  # rocksdict raises nothing narrower
            in_use = " (is another pamas using it?)" if _LOCK_HELD.search(str(error)) else ""
            raise PamasError(f"cannot open the state in {folder}{in_use}: {error}") from None

    def close(self) -> None:
        self._db.close()

    @property
    def size(self) -> int:
        """About how many bytes of live data are on the disk."""
        return self._db.property_int_value("rocksdb.estimate-live-data-size") or 0

    def clear(self) -> None:
        self._db.delete_range(b"", b"\xff")
        self._db.flush()

    def read(self, keys: Sequence[bytes]) -> list[bytes | None]:
        return cast(list[bytes | None], self._db.get(list(keys)))

    def scan(self, start: bytes) -> Iterator[tuple[bytes, bytes]]:
        """Entries in key order, from `start` on."""
        return cast(Iterator[tuple[bytes, bytes]], self._db.items(from_key=start))

    def write(self, changes: Mapping[bytes, bytes | None], logged_elsewhere: bool = False) -> None:
        """Apply all of the changes, or none.

        Changes that are `logged_elsewhere` skip RocksDB's own log, so a crash may undo the latest.
        """
        options = WriteOptions()
        # rocksdict's stubs call this property a method.
        options.disable_wal = logged_elsewhere  # type: ignore[method-assign, assignment]
        batch = WriteBatch(raw_mode=True)
        for key, value in changes.items():
            if value is None:
                batch.delete(key)
            else:
                batch.put(key, value)
        try:
            self._db.write(batch, options)
        except Exception as error:  # such as a full disk
            raise PamasError(f"cannot save the state in {self._db.path()}: {error}") from None


class Draft:
    """A store as one batch sees it. Writes stay in `changes`, so a failed batch leaves none."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.changes: Changes = {}

    def read(self, keys: Sequence[bytes]) -> list[bytes | None]:
        return list(map(self.changes.get, keys, self.store.read(keys)))
