import hashlib
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from journal.errors import InputError, StorageError
from journal.records import Entry, Output, Resize
from journal.store import Journal
from journal.verify import verify


def output(session="a", data=None):
    return Entry(Output(session=session, position=0), data)


def test_append_stamps_records_and_salts_content(journal):
    entries = [output("a", b"same"), output("b", b"same"), output("a"), output("b", b"")]
    journal.append(entries[:1])
    journal.append(entries[1:])
    assert [(record.seq, record.n) for record, _ in entries] == [(1, 1), (2, 1), (3, 2), (4, 2)]
    assert list(journal.entries()) == entries
    (salt,) = journal.db.execute("SELECT salt FROM content WHERE seq = 1").fetchone()
    assert entries[0].record.content == hashlib.sha256(salt + b"same").hexdigest() != entries[1].record.content
    assert entries[2].record.content is None


def test_reading_filters_and_crosses_pages(journal):
    journal.append([output("ab"[index % 2]) for index in range(2100)])
    journal.append([Entry(Resize(session="a", columns=80, rows=24))])
    assert [record.seq for record in journal.records()] == list(range(1, 2102))
    assert [record.seq for record, _ in journal.entries(session="b", after=100)] == list(range(102, 2101, 2))
    assert [record.seq for record in journal.records(session="a", kinds={"resize", "gap"})] == [2101]
    assert list(journal.bodies(after=2100)) == [journal.db.execute("SELECT body FROM records").fetchall()[-1][0]]
    assert list(journal.records(kinds=[])) == list(journal.records(session="c")) == []


def test_appending_and_reading_a_session_do_not_scan_the_journal(journal):
    def steps(session):
        counted = []
        journal.db.set_progress_handler(lambda: counted.append(1), 10)
        journal.append([output(session, b"text")])
        list(journal.entries(session=session))
        journal.db.set_progress_handler(None, 0)
        return len(counted)

    journal.append([output()])
    small = steps("b")
    journal.append([output(data=b"text") for _ in range(2000)])
    assert steps("c") < 3 * small


def test_a_half_read_stream_does_not_block_appending(journal):
    journal.append([output(), output(), output()])
    stream = journal.records()
    next(stream)
    with Journal.open(journal.path, write=True) as other:
        other.append([output()])
    journal.append([output()])
    assert [record.seq for record in stream] == [2, 3]


@pytest.mark.parametrize("kinds", [None, ["output"]])
@pytest.mark.parametrize("method", ["records", "entries", "bodies"])
def test_an_undecodable_record_is_named(journal, method, kinds):
    journal.append([output(), output()])
    journal.db.executescript("DROP TRIGGER records_no_update; UPDATE records SET body = '{' WHERE seq = 2")
    with pytest.raises(StorageError, match=r"record 2 .*agent-journal verify"):
        list(getattr(journal, method)(kinds=kinds))


@pytest.mark.parametrize(
    "fields", [{"at": float("nan")}, {"session": "\udcff"}, {"time": "\udcff"}, {"source": "guessed"}]
)
def test_a_record_that_could_not_be_read_back_is_refused(journal, fields):
    with pytest.raises(InputError, match=r"cannot store|not valid Unicode"):
        journal.append([output(), Entry(Output(position=0, **fields))])
    assert journal.size() == 0


@pytest.mark.parametrize("recursive", ["ON", "OFF"])
@pytest.mark.parametrize("table", ["records", "hashes", "content", "checkpoints", "identity"])
def test_tables_are_append_only(journal, signer, table, recursive):
    journal.append([output(data=b"text")])
    journal.seal(signer)
    with closing(sqlite3.connect(journal.path, isolation_level=None)) as db:
        db.execute(f"PRAGMA recursive_triggers = {recursive}")
        first, *others = [column[1] for column in db.execute(f"PRAGMA table_info({table})")]
        for statement in (
            f"UPDATE {table} SET {first} = {first}",
            f"DELETE FROM {table}",
            f"INSERT OR REPLACE INTO {table} SELECT * FROM {table}",
            f"INSERT INTO {table} SELECT {', '.join(['3', *others])} FROM {table}",
            f"INSERT INTO {table} SELECT {', '.join(['0', *others])} FROM {table}",
        ):
            with pytest.raises(sqlite3.IntegrityError, match="append-only"):
                db.execute(statement)


def test_an_append_can_be_retried_after_a_lock(journal):
    entries = [output(data=b"text")]
    with Journal.open(journal.path, write=True, timeout=0.02) as waiting:
        with journal.transaction():
            journal.append([output()])
            with pytest.raises(StorageError, match="locked"):
                waiting.append(entries)
        waiting.append(entries)
    assert (entries[0].record.seq, entries[0].record.n) == (2, 2)


def test_an_append_can_be_retried_after_a_full_disk(journal):
    entries = [output(), output(data=bytes(500_000))]
    journal.db.execute("PRAGMA max_page_count = 40")
    with pytest.raises(StorageError, match="full"):
        journal.append(entries)
    journal.db.execute("PRAGMA max_page_count = 4000")
    journal.append(entries)
    assert list(journal.entries()) == entries
    assert verify(journal).problems == []


def test_a_transaction_that_sqlite_abandoned_takes_no_more_appends(journal):
    with pytest.raises(StorageError, match="earlier error"), journal.transaction():
        journal.append([output()])
        journal.db.execute("ROLLBACK")
        journal.append([output()])
    assert journal.size() == 0


class Counting:
    def prepare(self, journal):
        assert not journal.db.in_transaction
        journal.db.execute("CREATE TABLE sizes (size INTEGER CHECK (size != 3))")

    def apply(self, journal, entries):
        journal.db.execute("INSERT INTO sizes VALUES (?)", [journal.size()])


def test_a_projection_commits_and_fails_with_its_append(tmp_path):
    with Journal.open(tmp_path / "journal.db", write=True, projection=Counting()) as journal:
        with journal.transaction():
            journal.append([output(), output()])
            with pytest.raises(StorageError, match="CHECK"):
                journal.append([output()])
        assert journal.size() == 2
        assert journal.db.execute("SELECT size FROM sizes").fetchall() == [(2,)]


def test_a_failed_transaction_leaves_nothing(journal):
    with pytest.raises(KeyError), journal.transaction():
        journal.append([output(data=b"text")])
        raise KeyError
    assert (journal.size(), journal.db.in_transaction) == (0, False)


def test_a_snapshot_does_not_move(journal):
    with Journal.open(journal.path) as reader:
        with reader.snapshot():
            journal.append([output()])
            assert reader.size() == 0
        assert reader.size() == 1


def test_threads_can_share_a_journal(journal):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: journal.append([output(), output()]), range(40)))
    report = verify(journal)
    assert (report.records, report.problems) == (80, [])


def test_a_size_is_sealed_once_and_a_checkpoint_stores_nothing(journal, signer):
    journal.append([output()])
    journal.seal(signer)
    journal.seal(signer)
    stored = [(1, journal.checkpoint(signer), signer.verifier_key(journal.origin))]
    journal.append([output()])
    journal.checkpoint(signer)
    assert journal.db.execute("SELECT * FROM checkpoints").fetchall() == stored
