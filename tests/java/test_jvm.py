"""Jars, and the JVM's life: what goes wrong in it costs one query, and it never outlives its worker."""

import os
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pyarrow.parquet
import pytest

from harness.client import FickleSession, SqlError
from harness.jars import compile_jar, jar_of
from harness.security import User, denied, skep_with_users
from harness.servers import Skep
from harness.usage import is_gone, parent, wait_until

EXAMPLE = Path(__file__).with_name("example")
INITIALS = "CREATE TEMPORARY FUNCTION initials AS 'example.Scalars$Initials'"
MISHAP = "CREATE TEMPORARY FUNCTION mishap AS 'example.Mishap'"
JOINED = "CREATE TEMPORARY FUNCTION joined AS 'example.Aggregates$Joined'"
COUNT_TO = "CREATE TEMPORARY FUNCTION count_to AS 'example.Tables$CountTo'"
PID = "SELECT mishap('pid', '')"
VERSIONED = """public class Versioned extends org.apache.hadoop.hive.ql.exec.UDF {
    public %s evaluate() { return %s; }
}"""


@pytest.fixture(scope="module")
def jar():
    return jar_of(EXAMPLE)


@pytest.fixture
def prelude(jar):
    return [f"ADD JAR {jar}", INITIALS, MISHAP, JOINED, COUNT_TO]


@pytest.fixture
def java(session, prelude):
    session.run(*prelude)
    return session


def fails(session, sql, saying):
    with pytest.raises(SqlError, match=saying):
        session.run(sql)


def test_jars_are_added_listed_and_deleted(session, jar, tmp_path):
    other = shutil.copy(jar, tmp_path / "other one.jar")
    session.run(f"ADD JARS {jar} 'file://{other}'")
    assert session.column("LIST JARS") == [str(jar), str(other)]
    assert session.column("LIST FILES") == []
    session.run(f"DELETE JAR {jar}")
    assert session.column("LIST JAR") == [str(other)]
    fails(session, f"ADD JAR {tmp_path}/absent.jar", "absent.jar does not exist")
    fails(session, "ADD JAR", "ADD JAR needs a path")
    session.run("DELETE JARS")
    assert session.column("LIST JARS") == []


@pytest.mark.parametrize(
    ("settings", "environment", "saying"),
    [
        ({"skep.java.home": "/absent"}, {}, "/absent/bin/java does not exist. Install a JDK"),
        ({}, {"PATH": "/absent", "JAVA_HOME": ""}, "java is not on the PATH. Install a JDK"),
        ({}, {"HIVE_HOME": "", "HADOOP_HOME": ""}, "hive-exec is not found. Set skep.java.classpath"),
    ],
)
def test_the_error_says_what_to_install(tmp_path, settings, environment, saying):
    server = Skep(tmp_path, settings)
    server.environment |= environment
    with server, server.session() as session:
        fails(session, "SELECT reflect('java.lang.Math', 'abs', -1)", saying)
        assert session.value("SELECT 1") == "1"


@pytest.mark.full
def test_an_exception_fails_the_query_with_its_message(java):
    java.run("CREATE TEMPORARY FUNCTION divide AS 'example.Scalars$Divide'")
    pid = java.value(PID)
    fails(
        java,
        "SELECT divide(7, 0)",
        r"divide.*IllegalArgumentException: cannot divide 7 by zero \(at .*Scalars.java:\d+",
    )
    fails(java, "SELECT joined('poison')", "joined.*will not join poison")
    fails(java, "SELECT count_to(-5)", "count_to.*cannot count to -5")
    fails(java, "SELECT mishap('recurse', '')", "StackOverflowError")
    assert java.value(PID) == pid


@pytest.mark.full
def test_a_deterministic_function_runs_once_for_the_dictionary_entries_in_use(java, tmp_path):
    words = ["poison", *["to be", "or not", None] * 1000]
    (tmp_path / "words").mkdir()
    pyarrow.parquet.write_table(
        pyarrow.table({"n": range(len(words)), "word": words}), tmp_path / "words" / "part"
    )
    java.run(
        f"CREATE EXTERNAL TABLE words (n BIGINT, word STRING) STORED AS PARQUET LOCATION '{tmp_path}/words'",
        "CREATE TEMPORARY FUNCTION calls AS 'example.Scalars$Calls'",
        "CREATE TEMPORARY FUNCTION counter AS 'example.Scalars$Counter'",
    )
    assert java.execute("SELECT max(calls(word)), max(counter(word)) FROM words WHERE n > 0").rows == [
        ("3", "3000")
    ]
    assert java.column("SELECT initials(word) FROM words ORDER BY n") == ["P", *["TB", "ON", None] * 1000]


@pytest.mark.full
def test_a_class_or_a_jar_that_will_not_do_is_named(java, tmp_path):
    fails(java, "CREATE TEMPORARY FUNCTION f AS 'example.Absent'", "Class example.Absent not found")
    fails(java, "CREATE TEMPORARY FUNCTION f AS 'java.lang.String'", "java.lang.String is not a UDF")
    (tmp_path / "text.jar").write_text("not a zip file")
    java.run(f"ADD JAR {tmp_path}/text.jar")
    fails(java, "SELECT initials('a')", "text.jar is not a jar")


@pytest.mark.full
@pytest.mark.parametrize(
    "name",
    [
        "UDFUpper",
        "ours.UDFHex",
        "generic.GenericUDFMd5",
        "generic.GenericUDFRank",
        "generic.GenericUDFUPPER",
        "generic.GenericUDAFConcat",
        "generic.GenericUDTFSplit",
        "xml.UDFDecode",
    ],
)
def test_a_users_class_in_hives_package_is_not_taken_for_hives(session, tmp_path, name):
    package, _, short = f"org.apache.hadoop.hive.ql.udf.{name}".rpartition(".")
    source = tmp_path / f"{short}.java"
    source.write_text(f"package {package}; " + VERSIONED.replace("Versioned", short) % ("int", "7"))
    compile_jar([source], tmp_path / "own.jar")
    session.run(f"CREATE TEMPORARY FUNCTION own AS '{package}.{short}' USING JAR '{tmp_path}/own.jar'")
    assert session.value("SELECT own()") == "7"


@pytest.mark.full
def test_a_replaced_jar_is_loaded_anew(session, tmp_path):
    source, built, used = (tmp_path / name for name in ("Versioned.java", "built.jar", "used.jar"))
    for kind, literal, expected in (("int", "1", "1"), ("int", "2", "2"), ("String", '"three"', "three")):
        source.write_text(VERSIONED % (kind, literal))
        compile_jar([source], built)
        used.write_bytes(built.read_bytes())
        if expected == "1":
            session.run(f"CREATE FUNCTION versioned AS 'Versioned' USING JAR '{used}'")
        assert session.value("SELECT versioned()") == expected


@pytest.mark.full
def test_added_files_are_in_the_working_folder_of_that_query_only(java, tmp_path):
    (tmp_path / "motto.txt").write_text("festina lente\n")
    java.run(
        f"ADD FILE {tmp_path}/motto.txt", "CREATE TEMPORARY FUNCTION slurp AS 'example.Scalars$ReadFile'"
    )
    assert java.value("SELECT slurp('./motto.txt')") == "festina lente"
    java.run("DELETE FILES")
    fails(java, "SELECT slurp('./motto.txt')", "NoSuchFileException")


@pytest.mark.full
def test_auxiliary_jars_serve_every_session(tmp_path, jar):
    with (
        Skep(tmp_path, {"hive.aux.jars.path": f"file://{jar.parent}"}) as server,
        server.session([INITIALS]) as session,
    ):
        assert session.value("SELECT initials('to be')") == "TB"


@pytest.mark.full
def test_printing_and_interrupting_do_no_harm(server, java):
    assert java.execute("SELECT mishap('print', 'a note to self'), mishap('interrupt', 'x')").rows == [
        ("-1", "x")
    ]
    assert java.value("SELECT initials('still here')") == "SH"
    wait_until(lambda: "a note to self" in server.output())
    assert "Hive Session ID" not in server.output()


@pytest.mark.full
def test_secrets_stay_out_of_the_jvm(tmp_path, prelude):
    server = Skep(tmp_path, {"fs.s3a.secret.key": "hush", "site.colour": "teal"})
    server.environment |= {"DB_PASSWORD": "hush", "AWS_SECRET_ACCESS_KEY": "hush", "COLOUR": "teal"}
    with (
        server,
        server.session(
            [*prelude, "CREATE TEMPORARY FUNCTION setting AS 'example.Scalars$Setting'"]
        ) as session,
    ):
        seen = [
            session.value(f"SELECT mishap('variable', '{name}')")
            for name in ("DB_PASSWORD", "AWS_SECRET_ACCESS_KEY", "COLOUR")
        ]
        assert seen == [None, None, "teal"]
        assert session.execute("SELECT setting('fs.s3a.secret.key'), setting('site.colour')").rows == [
            (None, "teal")
        ]


@pytest.mark.full
@pytest.mark.parametrize(
    ("deed", "saying"),
    [
        ("exit", "exited with status 7.*System.exit"),
        ("hoard", "OutOfMemoryError.* 96 MB; raise skep.java.heap"),
    ],
)
def test_an_end_of_the_jvm_fails_one_query(tmp_path, prelude, deed, saying):
    with Skep(tmp_path, {"skep.java.heap": "96MB"}) as server, server.session(prelude) as session:
        pid = int(session.value(PID))
        fails(session, f"SELECT mishap('{deed}', '')", saying)
        wait_until(lambda: is_gone(pid))
        assert session.value("SELECT initials('once more')") == "OM"


@pytest.mark.full
@pytest.mark.parametrize("ending", ["cancel", "jvm", "worker"])
def test_an_endless_loop_is_ended(server, prelude, tmp_path, ending):
    sign = tmp_path / "pid"
    with FickleSession(server.port, prelude) as session:
        operation = session.start(f"SELECT mishap('spin', '{sign}')")
        pid = int(wait_until(lambda: sign.exists() and sign.read_text()))
        if ending == "cancel":
            session.cancel(operation)
        else:
            os.kill(pid if ending == "jvm" else parent(pid), signal.SIGKILL)
        with pytest.raises(SqlError, match="JVM was killed by signal 9" if ending == "jvm" else None):
            session.finish(operation)
        wait_until(lambda: is_gone(pid))
        assert session.value("SELECT initials('once more')") == "OM"


@pytest.mark.full
def test_a_jvm_that_dies_while_idle_costs_nothing(java):
    pid = int(java.value(PID))
    os.kill(pid, signal.SIGKILL)
    assert int(java.value(PID)) != pid


@pytest.mark.full
def test_temporary_files_last_as_long_as_their_jvm(java):
    litter = Path(java.value("SELECT mishap('litter', '')"))
    pid = int(java.value(PID))
    assert litter.exists()
    os.kill(pid, signal.SIGKILL)
    wait_until(lambda: not litter.exists())


@pytest.mark.full
def test_a_jvm_ends_when_idle_and_with_the_server(tmp_path, prelude):
    with (
        Skep(tmp_path / "idle", {"skep.java.idle.timeout": "1s"}) as server,
        server.session(prelude) as session,
    ):
        pid = int(session.value(PID))
        worker = parent(pid)
        wait_until(lambda: is_gone(pid))
        assert not is_gone(worker) and session.value("SELECT initials('once more')") == "OM"
    with Skep(tmp_path / "killed") as server:
        with server.session(prelude) as session:
            pid = int(session.value(PID))
        server.kill()
        wait_until(lambda: is_gone(pid))


@pytest.mark.full
def test_an_option_that_java_refuses_is_shown(tmp_path):
    with Skep(tmp_path, {"skep.java.options": "-Dfine=1 -Xnonsense"}) as server, server.session() as session:
        fails(session, "SELECT reflect('java.lang.Math', 'abs', -1)", "Unrecognized option: -Xnonsense")


@pytest.mark.full
def test_two_servers_compile_the_host_once_in_a_private_folder(tmp_path):
    def ask(name):
        server = Skep(tmp_path / name)
        server.environment["XDG_CACHE_HOME"] = str(tmp_path / "cache")
        with server, server.session() as session:
            return session.value("SELECT reflect('java.lang.Math', 'abs', -4)")

    with ThreadPoolExecutor() as pool:
        assert list(pool.map(ask, "ab")) == ["4", "4"]
    [built] = (tmp_path / "cache").rglob("*.jar")
    assert built.parent.stat().st_mode & 0o077 == 0


@pytest.mark.full
def test_a_small_heap_is_enough_for_many_rows_and_groups(tmp_path, prelude):
    with Skep(tmp_path, {"skep.java.heap": "128MB"}) as server, server.session(prelude) as session:
        assert (
            session.value("SELECT count(*) FROM (SELECT count_to(10000000) LIMIT 20000000) t") == "10000000"
        )
        assert len(session.column("SELECT n FROM (SELECT count_to(1000000000000)) t LIMIT 5")) == 5
        grouped = "SELECT n, joined(n) AS text FROM (SELECT count_to(1500000)) a GROUP BY n"
        assert (
            session.value(f"SELECT count(*) FROM ({grouped}) b WHERE text = CAST(n AS STRING)") == "1500000"
        )


@pytest.mark.full
def test_loading_code_needs_the_admin_role(tmp_path, jar):
    with skep_with_users(tmp_path, ["admin", "alice"]) as server:
        admin, alice = User(server, "admin"), User(server, "alice")
        reflect = "SELECT reflect('java.lang.Math', 'abs', -4)"
        denied(alice, f"ADD JAR {jar}", INITIALS, reflect, "SELECT reflect2('a', 'length')", saying="admin")
        admin("SET ROLE admin", f"CREATE FUNCTION initials AS 'example.Scalars$Initials' USING JAR '{jar}'")
        assert admin(reflect) == [("4",)]
        assert alice("SELECT initials('any user')") == [("AU",)]
