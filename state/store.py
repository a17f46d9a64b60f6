"""One partition's key-value state in RocksDB, and the changes that a batch makes to it."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import compress, pairwise
from pathlib import Path
from typing import cast
from zlib import crc32

from rocksdict import (
    BlockBasedOptions,
    Cache,
    DBCompressionType,
    Options,
    Rdict,
    ReadOptions,
    WriteBatch,
    WriteOptions,
)

from pamas.errors import PamasError

_WRITE_BUFFER_BYTES = 4 << 20
_FLUSHES_A_MERGE = 8
_FIRST_LEVEL_BYTES, _FIRST_FILE_BYTES = 32 << 20, 8 << 20
_BLOCK_CACHE_BYTES = 16 << 20
_BLOOM_BITS = 10
_OPEN_FILES = 500

# RocksDB's words for a lock that another process holds, or this one.
_LOCK_HELD = re.compile("While lock file|lock hold by current process")

# None deletes the key.
Changes = dict[bytes, bytes | None]


@cache
def _block_cache() -> Cache:
    """All the partitions of a process share one."""
    return Cache(_BLOCK_CACHE_BYTES)


def store_options() -> Options:
    """New each time, since Faust writes a database's path into them."""
    options, blocks = Options(raw_mode=True), BlockBasedOptions()
    options.set_write_buffer_size(_WRITE_BUFFER_BYTES)
    # The default levels suit a far larger buffer, and would rewrite 256 MB for every few flushed.
    options.set_level_zero_file_num_compaction_trigger(_FLUSHES_A_MERGE)
    options.set_max_bytes_for_level_base(_FIRST_LEVEL_BYTES)
    options.set_target_file_size_base(_FIRST_FILE_BYTES)
    options.set_target_file_size_multiplier(2)
    # Most reads are of a new post, text or link, and a filter spares them the search.
    options.set_memtable_prefix_bloom_ratio(0.03)
    options.set_memtable_whole_key_filtering(True)
    options.set_compression_type(DBCompressionType.lz4())
    options.set_max_open_files(_OPEN_FILES)
    blocks.set_bloom_filter(_BLOOM_BITS, False)
    blocks.set_block_cache(_block_cache())
    options.set_block_based_table_factory(blocks)
    return options


class Store:
    """Raw bytes in a RocksDB database, which Faust may own."""

    def __init__(self, db: Rdict) -> None:
        self._db = db

    @classmethod
    def open(cls, folder: Path) -> "Store":
        try:
            return cls(Rdict(str(folder), store_options()))
        except Exception as error:  # rocksdict raises nothing narrower
            in_use = " (is another pamas using it?)" if _LOCK_HELD.search(str(error)) else ""
            raise PamasError(f"cannot open the state in {folder}{in_use}: {error}") from None

    def close(self) -> None:
        self._db.close()

    @property
    def size(self) -> int:
        """Bytes on the disk, and at most what the changes that are still in memory will add."""
        names = "rocksdb.total-sst-files-size", "rocksdb.cur-size-all-mem-tables"
        return sum(self._db.property_int_value(name) or 0 for name in names)

    def compact(self, should_stop: Callable[[], bool]) -> None:
        """Free the room of what was deleted or replaced. Other threads may read and write."""
        self._db.flush()
        edges = sorted({each["start_key"] for each in self._db.live_files()})
        for first, last in pairwise([None, *edges[1:], None]):
            if not should_stop():
                self._db.compact_range(first, last)

    def clear(self) -> None:
        self._db.delete_range(b"", b"\xff")
        self._db.flush()

    def read(self, keys: Sequence[bytes]) -> list[bytes | None]:
        return cast(list[bytes | None], self._db.get(list(keys)))

    def scan(self, start: bytes) -> Iterator[tuple[bytes, bytes]]:
        """Entries in key order, from `start` on. They do not push others out of the cache."""
        options = ReadOptions()
        options.fill_cache(False)  # type: ignore[call-arg]  # the stubs leave out its argument
        return cast(Iterator[tuple[bytes, bytes]], self._db.items(from_key=start, read_opt=options))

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


class Transaction:
    """A store as one batch sees it. Writes stay in `changes`, so a failed batch leaves none."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.changes: Changes = {}
        self._found: set[bytes] = set()

    @property
    def growth(self) -> int:
        """At most so many entries are added by the changes."""
        return len(self.changes) - len(self._found & self.changes.keys())

    def read(self, keys: Sequence[bytes]) -> list[bytes | None]:
        changes = self.changes
        if not (wanted := [key for key in keys if key not in changes]):
            return list(map(changes.__getitem__, keys))
        stored = self.store.read(wanted)
        self._found.update(compress(wanted, stored))
        if len(wanted) == len(keys):
            return stored
        rest = iter(stored)
        return [changes[key] if key in changes else next(rest) for key in keys]


def partition_of(key: str, partitions: int) -> int:
    return crc32(key.encode()) % partitions


class Transactions(dict[int, Transaction]):
    """One batch's, by partition. A worker has some of the `partitions`, and a file has the one."""

    def __init__(self, stores: Mapping[int, Store], partitions: int) -> None:
        super().__init__({number: Transaction(store) for number, store in stores.items()})
        self.partitions = partitions

    def share_out(self, keys: Iterable[str]) -> list[tuple[Transaction, list[str]]]:
        """The keys of each partition that has any."""
        if len(self) == 1:
            return [(each, list(keys)) for each in self.values()]
        shares, count = defaultdict[int, list[str]](list), self.partitions
        for key in keys:
            shares[partition_of(key, count)].append(key)
        return [(self[number], share) for number, share in shares.items()]
