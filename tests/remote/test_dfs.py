"""The dfs commands: against Hive and Hadoop's own shell, and what skep keeps safe."""

import gzip
import os
import re
import shlex
import shutil
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from harness.client import SqlError
from harness.java import run_beeline, url
from harness.paths import BINARY
from harness.security import User, denied, skep_with_users
from harness.servers import Hive, Skep
from harness.shell import answer

# $R is an empty folder, and $L a local one from make_inputs(). Those that begin with "!" must fail.
SCRIPT = """
-mkdir $R/a $R/b
!-mkdir $R/a
!-mkdir $R/x/y
-mkdir -p $R/x/y $R/a
-put $L/one $L/two $R/a
!-put $L/one $R/a
-put -f $L/two $R/a/one
-copyFromLocal $L/tree $R/b
-put $L/tree $R/c
!-put $L/one $R/absent/one
!-put $L/one $L/two $R/absent
-put $L/long $L/packed.gz $R
-touchz $R/a/empty $R/a/.dot
!-touchz $R/long
-ls $R/a
-ls -h $R/long $R/a/one
-ls -d $R/a $R/x
-ls -r $R/a
-ls -C -S $R/c/deep
-ls $R/x/y
-ls -R $R/x
-ls $R/a/*
-ls -C $R/{a,c}/t[a-z]?
!-ls $R/absent
!-ls $R/absent*
-cat $R/a/one $R/c/top $R/a/empty $R/c/deep/*
!-cat $R/a
-text $R/packed.gz $R/a/two
-head $R/long
-tail $R/long
-du $R/c/deep/small $R/c/deep/large
-du -s -h $R/long $R/c
-du -v -s $R/c
-count $R/c $R/long $R/x
-count -v -h $R/c
-stat '%n %b %F' $R/long
-test -e $R/a
-test -d $R/a
!-test -f $R/a
-test -z $R/a/empty
!-test -s $R/a/empty
!-test -e $R/absent
-cp $R/c $R/d
-cp $R/a/two $R/long $R/d
!-cp $R/long $R/d
-cp -f $R/a/two $R/d/long
!-cp $R/c $R/c/deep
-mv $R/d/top $R/d/renamed
-mv $R/d/two $R/d/deep $R/x
!-mv $R/d/long $R/long
!-mv $R/x $R/x/y
-mv $R/x $R/z
-ls -C $R/d $R/z $R/z/deep
-get $R/c $L/got
-copyToLocal $R/a/two $L/got
-getmerge -nl $R/c/deep $R/a/empty $L/merged
-moveFromLocal $L/merged $R
!-test -e file://$L/merged
-cat $R/merged file://$L/got/two file://$L/got/deep/small
-chmod 640 $R/long
-chmod -R o-rx,g+w $R/c
!-chmod 9 $R/long
-ls $R/long $R/c/top $R/c/deep
!-rm $R/c
!-rm $R/absent
-rm -f $R/absent $R/absent*
-rm $R/a/o* $R/a/two
-rm -r $R/c
-rm -R -skipTrash $R/b
-rmr $R/z/deep
!-rmdir $R/a
-rm $R/a/*
-rmdir $R/a $R/z/y
-ls -C $R
-count $R
"""


def make_inputs(folder):
    (folder / "tree/deep").mkdir(parents=True)
    texts = {
        "one": "1\n",
        "two": "né\r\n\nlast",
        "long": "".join(f"line {n}\n" for n in range(300)),
        "tree/top": "top\n",
        "tree/deep/small": "s\n",
        "tree/deep/large": "larger\n",
    }
    for name, text in texts.items():
        (folder / name).write_bytes(text.encode())
    (folder / "packed.gz").write_bytes(gzip.compress(b"unpacked\n"))
    return folder


def transcript(run, folder, inputs):
    """`run` gives a command's lines, or None if it fails."""
    make_inputs(inputs)
    assert run(f"-mkdir -p {folder}") is not None
    outputs = []
    for line in SCRIPT.strip().splitlines():
        lines = run(line.lstrip("!").replace("$R", folder).replace("$L", str(inputs)))
        assert (lines is None) == line.startswith("!"), line
        texts = [re.sub(r"\d{4}-\d\d-\d\d \d\d:\d\d", "TIME", text) for text in lines or []]
        outputs.append((line, [text.replace(folder, "$R") for text in texts if "DEPRECATED" not in text]))
    return outputs


def through(session):
    def run(command):
        try:
            result = session.execute(f"dfs {command}")
        except SqlError:
            return None
        assert (result.names, result.types) == (["DFS Output"], ["string"])
        return [row[0] for row in result.rows]

    return run


def without_modes(outputs):
    return [(line, lines) for line, lines in outputs if not line.startswith("-ls") or "-C" in line]


@pytest.mark.full
def test_local_files_as_in_hive(server, tmp_path_factory):
    new = tmp_path_factory.mktemp
    with Hive(new("hive")) as hive, hive.session() as theirs, server.session() as ours:
        for scheme in ["", "file://"]:
            expected = transcript(through(theirs), f"{scheme}{new('r')}", new("l"))
            assert transcript(through(ours), f"{scheme}{new('r')}", new("l")) == expected


@pytest.mark.full
def test_hdfs_as_in_hadoops_shell(hdfs, tmp_path_factory, database):
    def hadoop(command):
        status, output = hdfs.attempt(*shlex.split(command))
        return None if status else output.splitlines()

    new = tmp_path_factory.mktemp
    with (
        Skep(new("skep"), hdfs.settings() | {"fs.defaultFS": hdfs.root}) as server,
        server.session() as session,
    ):
        for number, start in enumerate(["/", f"{hdfs.root}/", ""]):
            expected = transcript(hadoop, f"{start}{database}/theirs{number}", new("l"))
            assert transcript(through(session), f"{start}{database}/ours{number}", new("l")) == expected
        session.run(f"dfs -chown -R alice:staff /{database}/ours0", f"dfs -setrep 2 /{database}/ours0")
        assert hdfs("-stat", "%u %g %r", f"/{database}/ours0/d/long") == "alice staff 2\n"


@pytest.mark.full
def test_s3_as_local_files(s3, tmp_path_factory, database):
    new = tmp_path_factory.mktemp
    with Skep(new("skep"), s3.settings()) as server, server.session() as session:
        expected = transcript(through(session), str(new("r")), new("l"))
        found = transcript(through(session), f"{s3.root}/{database}", new("l"))
        assert without_modes(found) == without_modes(expected)


@pytest.mark.sample
def test_the_script_runs_on_local_files(session, tmp_path):
    outputs = dict(transcript(through(session), f"{tmp_path}/r", tmp_path / "l"))
    assert outputs["-text $R/packed.gz $R/a/two"] == ["unpacked", "né", "", "last"]
    assert outputs["-ls -C $R"] == ["$R/d", "$R/long", "$R/merged", "$R/packed.gz", "$R/z"]
    assert (tmp_path / "r/merged").read_text() == "larger\n\ns\n\n\n"


def test_what_is_removed_or_replaced_can_be_restored(own_server, tmp_path):
    def restore_last():
        home = ["--home", own_server.home]
        listing = subprocess.check_output([BINARY, "trash", "list", *home], text=True).splitlines()
        subprocess.run([BINARY, "trash", "restore", listing[-1].split("\t")[0], *home], check=True)

    table, inputs = own_server.home / "warehouse/t", make_inputs(tmp_path / "l")
    with own_server.session(["CREATE TABLE t AS SELECT 5 AS n", f"dfs -put {inputs}/one {table}"]) as session:
        for removal in [f"-rm {table}/*", f"-rm -r {table} {table}/one {table}"]:
            session.run(f"dfs {removal}")
            assert session.column("SELECT n FROM t") == []
            restore_last()
            assert session.value("SELECT sum(n) FROM t") == "6"
        session.run(f"dfs -cp -f {table}/*_* {table}/one", f"dfs -mv {table}/one {table}/two")
        restore_last()
        assert session.value("SELECT sum(n) FROM t") == "11"
        session.run(f"dfs -rm -r -skipTrash {inputs}/tree")
        assert not list(inputs.rglob("top"))


def test_the_servers_own_files_are_not_changed(own_server, tmp_path):
    home = own_server.home
    (tmp_path / "link").symlink_to(home)
    with own_server.session(
        [
            "CREATE DATABASE d",
            "CREATE DATABASE empty",
            "CREATE TABLE d.t AS SELECT 1 AS n",
            "TRUNCATE TABLE d.t",
        ]
    ) as session:
        for command, complaint in [
            (f"-rm -r -skipTrash {home.parent}", "skep's own"),
            (f"-rm {home}/meta*", "skep's own"),
            (f"-mv {tmp_path}/link/metastore.db {tmp_path}", "skep's own"),
            (f"-chmod -R 777 {tmp_path}/link", "skep's own"),
            (f"-touchz {home}/hive-site.xml", "skep's own"),
            (f"-rm -r {home}/warehouse/d.db/t/.skep-trash", "skep's own"),
            (f"-rm -r {home}/warehouse", "holds the warehouse or a database"),
            (f"-rm -r -skipTrash {home}/warehouse/d.db", "holds the warehouse or a database"),
            (f"-rmdir {home}/warehouse/empty.db", "holds the warehouse or a database"),
            (f"-mv {home}/warehouse/d.db {tmp_path}", "holds the warehouse or a database"),
        ]:
            with pytest.raises(SqlError, match=complaint):
                session.run(f"dfs {command}")
        session.run(f"dfs -rm -r -skipTrash {tmp_path}/link")
        assert not (tmp_path / "link").is_symlink() and (home / "warehouse/d.db/t/.skep-trash").is_dir()


def test_rmdir_spares_a_folder_that_a_statement_is_filling(server, session, database, tmp_path):
    session.run(f"CREATE TABLE t (n INT) LOCATION '{tmp_path}/t'")
    slow = f"""INSERT INTO {database}.t SELECT TRANSFORM (1) USING 'sh -c "sleep 1; cat"' AS (n INT)"""
    with ThreadPoolExecutor() as pool, server.session() as writer:
        insert = pool.submit(writer.run, slow)
        while not insert.done() and not list(tmp_path.glob("t/.skep-staging-*")):
            time.sleep(0.01)
        with pytest.raises(SqlError, match="not empty"):
            session.run(f"dfs -rmdir {tmp_path}/t")
        insert.result()
    assert session.column("SELECT n FROM t") == ["1"]


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can run skep as another user")
def test_anothers_file_in_a_sticky_folder_is_refused():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o1777)
        (folder / "theirs").touch()
        command = [
            shutil.copy(BINARY, folder),
            "sql",
            "--home",
            folder / "home",
            "-e",
            f"dfs -rm {folder}/theirs",
        ]
        done = subprocess.run(command, user=65534, cwd=folder, capture_output=True, text=True, check=False)
        assert done.returncode and "Operation not permitted" in done.stderr


def test_a_command_that_fails_names_the_cause_and_changes_nothing(session, tmp_path):
    make_inputs(tmp_path)
    (tmp_path / "tree/two").touch()
    (tmp_path / "empty").mkdir()
    with open(tmp_path / "huge", "wb") as file:
        file.truncate(65 << 20)
    before = sorted(tmp_path.rglob("*"))
    for command, complaint in [
        ("", "needs a command"),
        ("-setfacl -b $", "dfs -setfacl is not supported"),
        ("-tail -f $/one", "option -f of dfs -tail is not supported"),
        ("-mv $/one", "Not enough arguments"),
        ("-ls '$/one", "quote is not closed"),
        ("-rm $/one $/absent", "rm: `.*/absent': No such file or directory"),
        ("-cp $/one $/two $/tree", "cp: `.*/tree/two': File exists"),
        ("-mv $/one $/one $/tree", "File exists"),
        ("-mv $/tree $/tree/two $/empty", "mv: `.*/tree/two': Lies within an earlier source"),
        ("-cat $/huge", "more than 64 MB"),
    ]:
        with pytest.raises(SqlError, match=complaint):
            session.run(f"dfs {command.replace('$', str(tmp_path))}")
    assert sorted(tmp_path.rglob("*")) == before


@pytest.mark.parametrize("end", ["", " --verbose;", " -- the old one;\r\n"])
@pytest.mark.parametrize("following", ["dfs -ls", "/* note */ dfs -ls", "LOAD DATA INPATH"])
def test_a_command_that_is_not_ended_takes_no_paths_from_the_next(session, tmp_path, end, following):
    for name in ("old", "kept"):
        (tmp_path / name).touch()
    with pytest.raises(SqlError, match=f"goes on into a line that starts with {re.escape(following[:2])}"):
        session.run(f"dfs -rm -f {tmp_path}/old{end}\n{following} {tmp_path}/kept")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["kept", "old"]
    session.run(f"dfs -rm\n  -f\n\n  {tmp_path}/old\n  file:{tmp_path}/kept\n  '{tmp_path}/absent'")
    assert not list(tmp_path.glob("[ok]*"))


def test_from_the_shell_two_dashes_within_a_path_are_no_comment(server, tmp_path):
    for name in ("a", "a--b", "c d"):
        (tmp_path / name).write_text(f"{name}\n")
    script = f"dfs -rm {tmp_path}/a--b; -- a comment\ndfs -cat '{tmp_path}/c d' -- another\n {tmp_path}/a;"
    assert answer("-u", url(server.port), "-e", script) == f"Deleted {tmp_path}/a--b\nc d\na\n"


@pytest.mark.full
def test_from_beeline(server, tmp_path):
    make_inputs(tmp_path)
    statements = [f"dfs -cp {tmp_path}/tree/*/s* {tmp_path}/copy", f"dfs -cat {tmp_path}/copy"]
    assert run_beeline(url(server.port), statements, tmp_path) == [[], [["s"]]]


def test_it_needs_the_admin_role(tmp_path):
    with skep_with_users(tmp_path / "skep", ["admin", "alice"]) as server:
        denied(User(server, "alice"), f"dfs -ls {tmp_path}", saying="admin")
        assert User(server, "admin")("SET ROLE ADMIN", f"dfs -ls -C {tmp_path}") == [(f"{tmp_path}/skep",)]
