"""Tables, transactions and expiry, on real RocksDB."""

import os
from contextlib import closing

import pytest
from rocksdict import AccessType, Options, Rdict

from pamas import Settings
from pamas.engine.messages import Outbox
from pamas.engine.retention import Sweeper
from pamas.errors import PamasError
from pamas.state.store import Store, Transaction
from pamas.state.table import Table

COUNTS = Table("A", int)
NAMES = Table("Z", str)


@pytest.fixture
def store(tmp_path):
    with closing(Store.open(tmp_path / "state")) as store:
        yield store


def save(store, table, values, **expiry):
    transaction = Transaction(store)
    for key, value in values.items():
        table.put(transaction, key, value, **expiry)
    store.write(transaction.changes)


def test_tables_keep_the_same_id_apart_and_leave_out_ids_that_they_lack(store):
    save(store, COUNTS, {"安": 0})
    save(store, NAMES, {"安": "ann"})
    assert COUNTS.load(Transaction(store), ["安", "absent", "安"]) == {"安": 0}
    assert NAMES.get(Transaction(store), "安") == "ann"
    assert NAMES.load(Transaction(store), []) == {}


def test_a_transaction_sees_its_own_changes_and_the_store_does_not_until_they_are_written(store):
    save(store, COUNTS, {"a": 1, "b": 2})
    transaction = Transaction(store)
    COUNTS.put(transaction, "c", 3)
    COUNTS.delete(transaction, "a")
    assert COUNTS.load(transaction, "abc") == {"b": 2, "c": 3}
    assert COUNTS.load(Transaction(store), "abc") == {"a": 1, "b": 2}
    store.write(transaction.changes)
    assert COUNTS.load(Transaction(store), "abc") == {"b": 2, "c": 3}


def test_what_is_written_is_there_after_reopening(tmp_path):
    with closing(Store.open(tmp_path / "new" / "état")) as store:
        save(store, COUNTS, {"a": 1})
    with closing(Store.open(tmp_path / "new" / "état")) as store:
        assert COUNTS.get(Transaction(store), "a") == 1


def swept(transaction, budget=10, sweeper=None):
    sweeper = sweeper or Sweeper(Settings().retention)
    return sweeper.sweep(transaction, now=100, budget=budget, out=Outbox())


def test_a_sweep_deletes_what_has_expired(store):
    save(store, COUNTS, {"a": 1}, expires=100)
    save(store, COUNTS, {"b": 2}, expires=101)
    save(store, COUNTS, {"c": 3})
    save(store, NAMES, {"a": "ann"}, expires=5)
    swept(transaction := Transaction(store))
    assert transaction.changes == {b"Aa": None, b"Za": None}


def test_a_sweep_spares_an_entry_that_the_same_batch_renewed(store):
    save(store, COUNTS, {"a": 1}, expires=5)
    transaction = Transaction(store)
    COUNTS.put(transaction, "a", 2, expires=200)
    swept(transaction)
    assert COUNTS.get(transaction, "a") == 2


def test_a_sweep_leaves_keys_outside_the_tables_alone(store):
    store.write({b"#format": b"1", b"__offset": bytes(8)})
    assert swept(transaction := Transaction(store))
    assert transaction.changes == {}


def test_sweeps_keep_to_their_budget_and_go_on_from_where_the_last_stopped(store):
    save(store, COUNTS, dict.fromkeys("abcd", 0))
    save(store, COUNTS, dict.fromkeys("efgh", 0), expires=5)
    sweeper, outcomes = Sweeper(Settings().retention), []
    for _ in range(3):
        is_done = swept(transaction := Transaction(store), 3, sweeper)
        store.write(transaction.changes)
        outcomes.append((len(transaction.changes), is_done))
    assert outcomes == [(0, False), (2, False), (2, True)]


@pytest.mark.usefixtures("store")
def test_a_folder_in_use_is_named_as_such(tmp_path):
    with pytest.raises(PamasError, match=r"cannot open the state in .*state \(is another pamas"):
        Store.open(tmp_path / "state")


def test_a_file_in_the_way_is_not_blamed_on_another_process(tmp_path):
    (tmp_path / "blocklist").touch()
    with pytest.raises(PamasError, match=r"cannot open the state in \S*blocklist: "):
        Store.open(tmp_path / "blocklist")


@pytest.mark.skipif(os.geteuid() == 0, reason="root can write anywhere")
def test_an_unwritable_folder_gives_the_systems_reason(tmp_path):
    (tmp_path / "locked").mkdir(mode=0o500)
    with pytest.raises(PamasError, match=r"the state in \S*locked: .*Permission denied"):
        Store.open(tmp_path / "locked")


def test_a_write_that_rocksdb_refuses_is_an_error_for_the_user(tmp_path):
    Store.open(tmp_path).close()
    read_only = Rdict(str(tmp_path), Options(raw_mode=True), access_type=AccessType.read_only())
    with pytest.raises(PamasError, match=r"cannot save the state in .*read only"):
        Store(read_only).write({b"Aa": b"1"})


def test_a_transactions_growth_is_what_it_adds_however_much_it_only_reads(store):
    save(store, COUNTS, dict.fromkeys("abcdef", 1))
    transaction = Transaction(store)
    COUNTS.load(transaction, "abcdefg")
    for key in "agh":
        COUNTS.put(transaction, key, 2)
    assert transaction.growth == 2
