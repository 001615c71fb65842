"""Partitions that Hive archived: their files are in a Hadoop archive, which the metastore names."""

import contextlib
import shutil
import sqlite3
from urllib.parse import quote_plus

import pytest

from harness.client import SqlError

ROWS = [(str(a), k) for k in ("x", "x y:z") for a in (1, 2, 3)]
PROPERTIES = "1700000000000+420+hive+hive"


def pack(folder, archive):
    """Writes version 3 of the format, with two part files."""
    parts, lines = [b"", b""], []
    for n, path in enumerate([folder, *sorted(folder.rglob("*"), reverse=True)]):
        name = quote_plus("/" + "/".join(path.relative_to(folder).parts))
        if path.is_dir():
            children = "".join(f"{quote_plus(child.name)} " for child in path.iterdir())
            lines.append(f"{name} dir {PROPERTIES} 0 0 {children}\n")
        else:
            data, part = path.read_bytes(), n % 2
            lines.append(f"{name} file part-{part} {len(parts[part])} {len(data)} {PROPERTIES} \n")
            parts[part] += data
    archive.mkdir()
    for n, part in enumerate(parts):
        (archive / f"part-{n}").write_bytes(part)
    index = "".join(lines)
    (archive / "_index").write_text(index)
    (archive / "_masterindex").write_text(f"3 \n0 2147483647 0 {len(index)} \n")


@pytest.fixture
def archived(metastore, server, session, tmp_path):
    """Makes the table t, as after ARCHIVE PARTITION (d = 1), and gives the archive."""

    def make(stored_as="TEXTFILE"):
        session.run(
            "CREATE TABLE t (a INT) PARTITIONED BY (d INT, k STRING)"
            f" STORED AS {stored_as} LOCATION '{tmp_path}'",
            "INSERT INTO t VALUES (1, 1, 'x'), (2, 1, 'x'), (1, 1, 'x y:z'), (2, 1, 'x y:z'), (9, 2, 'x')",
            "INSERT INTO t VALUES (3, 1, 'x'), (3, 1, 'x y:z')",
        )
        folder = tmp_path / "d=1"
        (folder / "k=x" / "_SUCCESS").write_text("7\n")
        (folder / "k=x" / "empty").touch()
        pack(folder, tmp_path / "data.har")
        shutil.rmtree(folder)
        folder.mkdir()
        archive = (tmp_path / "data.har").rename(folder / "data.har")
        sql = (
            f"UPDATE SDS SET LOCATION = REPLACE(LOCATION, 'file:{folder}', 'har://file-localhost{archive}');"
        )
        if metastore:
            metastore.sql(sql)
        else:
            with contextlib.closing(sqlite3.connect(server.home / "metastore.db", timeout=60)) as connection:
                connection.executescript(sql)
        return archive

    return make


def archived_rows(session):
    return session.execute("SELECT a, k FROM t WHERE d = 1 ORDER BY k, a").rows


@pytest.mark.parametrize(
    "stored_as",
    [pytest.param("TEXTFILE", marks=pytest.mark.sample), "ORC", "PARQUET", "SEQUENCEFILE", "RCFILE", "AVRO"],
)
def test_archived_partitions_are_read(session, archived, stored_as):
    archived(stored_as)
    assert archived_rows(session) == ROWS
    assert session.value("SELECT sum(a) FROM t") == "21"


@pytest.mark.parametrize("name", ["part-0", "_index", "_masterindex"])
@pytest.mark.parametrize("is_lost", [False, True])
def test_a_damaged_archive_is_named(session, archived, name, is_lost):
    file = archived() / name
    if is_lost:
        file.unlink()
    else:
        file.write_bytes(file.read_bytes()[:-3])
    with pytest.raises(SqlError, match=r"The archive .*data\.har"):
        archived_rows(session)
    assert session.value("SELECT a FROM t WHERE d = 2") == "9"


def test_archived_partitions_are_not_changed(session, archived, tmp_path_factory):
    archived()
    for statement in (
        "INSERT INTO t PARTITION (d = 1, k = 'x') VALUES (4)",
        "INSERT OVERWRITE TABLE t VALUES (4, 1, 'x')",
        "TRUNCATE TABLE t",
        "MSCK REPAIR TABLE t SYNC PARTITIONS",
        f"EXPORT TABLE t TO '{tmp_path_factory.mktemp('export')}'",
        "ALTER TABLE t DROP PARTITION (d = 1)",
        "ALTER TABLE t PARTITION (d = 1, k = 'x') CONCATENATE",
    ):
        with pytest.raises(SqlError, match="An archive is supported only for querying"):
            session.run(statement)
    assert archived_rows(session) == ROWS


def test_an_archived_partition_is_made_ordinary(session, archived, tmp_path):
    archived()
    session.run(
        "CREATE TABLE saved AS SELECT a FROM t WHERE d = 1 AND k = 'x'",
        f"ALTER TABLE t PARTITION (d = 1, k = 'x') SET LOCATION '{tmp_path}/d=1/k=x'",
        "INSERT INTO t PARTITION (d = 1, k = 'x') SELECT a FROM saved",
    )
    assert archived_rows(session) == ROWS


def test_a_dropped_table_takes_its_archive(session, archived):
    archive = archived()
    session.run("DROP TABLE t")
    assert not archive.exists()


@pytest.mark.parametrize("verb", ["ARCHIVE", "UNARCHIVE"])
def test_archiving_is_disabled(session, verb):
    session.run("CREATE TABLE t (a INT) PARTITIONED BY (d INT)")
    with pytest.raises(SqlError, match="Archiving methods are currently disabled") as caught:
        session.run(f"ALTER TABLE t {verb} PARTITION (d = 1)")
    assert (caught.value.number, caught.value.state) == (10107, "42000")
