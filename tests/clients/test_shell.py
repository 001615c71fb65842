"""`skep sql` and the client library under it. With --full, what takes `anywhere` also runs against Hive."""

import csv
import io
import json
import random
import signal
import socket
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from xml.etree import ElementTree

import pytest

from harness.java import beeline, url
from harness.paths import BINARY
from harness.security import KEYSTORE_PASSWORD, Certificates, password_of, skep_with_users
from harness.servers import Skep, descendants, free_port
from harness.shell import BARE, Terminal, answer, shell
from harness.workloads import CREATE_THOUSAND, ENDLESS_QUERY, FIRST_SEED

TRANSPORTS = ["", ";auth=noSasl", ";transportMode=http"]
MILLION = "SELECT a.n * 1000 + b.n, repeat('x', 100) FROM thousand a, thousand b"
SAMPLE = (
    "SELECT 1 AS n, 'a,b\"c' AS s, CAST(NULL AS INT) AS nul, 1.25 AS d, 1e10 AS f, array(1, 2) AS a, "
    "'' AS e, true AS bo, CAST('2020-01-02 03:04:05' AS TIMESTAMP) AS ts"
)
# As beeline prints SAMPLE from Hive.
RULE = "+----+--------+-------+-------+---------+--------+----+-------+------------------------+\n"
CSV2 = 'n,s,nul,d,f,a,e,bo,ts\n1,a,b"c,NULL,1.25,1.0E10,[1,2],,true,2020-01-02 03:04:05.0\n'
PRINTED = {
    "table": f"{RULE}"
    "| n  |   s    |  nul  |   d   |    f    |   a    | e  |  bo   |           ts           |\n"
    f'{RULE}| 1  | a,b"c  | NULL  | 1.25  | 1.0E10  | [1,2]  |    | true  | 2020-01-02 03:04:05.0  |\n{RULE}',
    "vertical": 'n    1\ns    a,b"c\nnul  NULL\nd    1.25\nf    1.0E10\na    [1,2]\ne    \nbo   true\n'
    "ts   2020-01-02 03:04:05.0\n\n",
    "csv2": CSV2,
    "dsv": 'n|s|nul|d|f|a|e|bo|ts\n1|a,b"c|NULL|1.25|1.0E10|[1,2]||true|2020-01-02 03:04:05.0\n',
    "xmlattr": '<resultset>\n  <result n="1" s="a,b&quot;c" nul="NULL" d="1.25" f="1.0E10" a="[1,2]" e="" '
    'bo="true" ts="2020-01-02 03:04:05.0"/>\n</resultset>\n',
}


@pytest.fixture(params=["server", pytest.param("hive", marks=pytest.mark.full)])
def anywhere(request, database):
    """The URL of an empty database."""
    server = request.getfixturevalue(request.param)
    with server.session([f"CREATE DATABASE {database}"]) as session:
        yield url(server.port, database)
        session.run(f"DROP DATABASE {database} CASCADE")


@pytest.fixture
def address(server, session, database):
    return url(server.port, database)


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


# Output


@pytest.mark.sample
def test_formats(anywhere):
    script = "".join(f"!outputformat {name}\n{SAMPLE};\n" for name in PRINTED)
    assert shell("-u", anywhere, "--silent", "-e", script).stdout == "".join(PRINTED.values())


@pytest.mark.full
def test_formats_beside_beeline(address, session, tmp_path):
    session.run(CREATE_THOUSAND)
    queries = (
        f"{SAMPLE};\nSELECT 1 AS x WHERE false;\n"
        "SELECT n, repeat('é', n % 60) FROM thousand ORDER BY n LIMIT 250;\n"
        "SELECT CAST(0.1 AS FLOAT), CAST('xy' AS BINARY), CAST('a' AS CHAR(3)), DATE '2020-01-02', 7Y;\n"
    )
    names = [*PRINTED, "tsv2", "csv", "tsv", "xmlelements"]
    script = "".join(f"!outputformat {name}\n{queries}" for name in names)
    script += f"!set showHeader false\n!set nullemptystring true\n!outputformat table\n{queries}"
    theirs = beeline(address, script, tmp_path, "--silent=true").stdout
    assert shell("-u", address, "--silent=true", "-e", script).stdout.splitlines() == theirs.splitlines()


@pytest.mark.sample
def test_parsers_read_awkward_values_back(anywhere):
    value = 'a,"b"\n\t<&]]>\\é\x7f'
    sql = r"""SELECT 'a,"b"\n\t<&]]>\\é\177' AS `a b`, 2.50 AS d, CAST('NaN' AS DOUBLE) AS f, NULL AS n"""

    def printed(*options):
        return answer("-u", anywhere, *options, "-e", sql)

    row = {"a b": value, "d": 2.5, "f": "NaN", "n": None}
    assert json.loads(printed("--outputformat=json")) == {"resultset": [row]}
    assert json.loads(printed("--outputformat=jsonfile")) == row
    assert ElementTree.fromstring(printed("--outputformat=xmlattr"))[0].get("a_b") == value
    assert ElementTree.fromstring(printed("--outputformat=xmlelements"))[0].findtext("a_b") == value
    quoted = printed("--outputformat=csv2", "--disableQuotingForSV=false", "--nullemptystring")
    assert list(csv.reader(io.StringIO(quoted))) == [[value, "2.5", "NaN", ""]]
    assert printed("--outputformat=dsv", "--delimiterForDSV=§", "--escapeCRLF").split("§")[
        0
    ] == value.replace("\n", "\\n")


def test_wide_characters_line_up(address):
    sql = "SELECT explode(array('日本語', 'e\u0301', 'abcdef')) AS w"
    lines = shell("-u", address, "-e", sql).stdout.splitlines()
    assert lines[3:6] == ["| 日本語  |", "| e\u0301       |", "| abcdef  |"]


@pytest.mark.sample
@pytest.mark.parametrize("transport", TRANSPORTS)
def test_every_kind_of_column_across_fetches(address, session, transport):
    session.run(CREATE_THOUSAND)
    sql = (
        "SELECT n % 2 = 0, CAST(n % 100 - 50 AS TINYINT), CAST(-n AS SMALLINT), IF(n % 9 = 0, NULL, n), "
        "n * 10000000000, n / 2, IF(n = 999, NULL, repeat('é', n)), CAST(CAST(n AS STRING) AS BINARY) "
        "FROM thousand ORDER BY thousand.n"
    )
    expected = [
        f"{str(n % 2 == 0).lower()}\t{n % 100 - 50}\t{-n}\t{n if n % 9 else 'NULL'}\t{n * 10**10}\t{n / 2}\t"
        f"{'é' * n if n < 999 else 'NULL'}\t{n}"
        for n in range(1000)
    ]
    assert answer("-u", f"{address};fetchSize=333{transport}", "-e", sql).splitlines() == expected


def test_a_large_result_streams_in_little_memory(address, session):
    session.run(CREATE_THOUSAND)
    process = subprocess.Popen([BINARY, "sql", "-u", address, *BARE, "-e", MILLION], stdout=subprocess.PIPE)
    with process:
        head = process.stdout.read(100_000_000)
        peak = Path(f"/proc/{process.pid}/status").read_text().split("VmHWM:")[1].split()[0]
        assert head.count(b"\n") + process.stdout.read().count(b"\n") == 1_000_000
    assert process.returncode == 0 and int(peak) < 40_000


def test_output_that_cannot_be_written(address, session):
    session.run(CREATE_THOUSAND)
    command = [BINARY, "sql", "-u", address, "--force", "-e", MILLION, "-e", "DROP TABLE thousand"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 128 + signal.SIGPIPE)
    with open("/dev/full", "wb") as full:
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True, check=False)
    assert done.returncode == 1 and "No space left" in done.stderr
    assert answer("-u", address, "-e", "SHOW TABLES") == "thousand\n"


# Scripts

SCRIPT = r"""#!/usr/bin/env -S skep sql -f
-- it's a comment; really
/* and so; is
   'this */ SELECT 'a;b', "c\";d" -- it's; not over
  , 'it\'s;' AS `x;y`;;

SET my.files=/data/*;
SET my.files; SELECT /* ; */ '--', 'two
lines';
!set nullemptystring true
SELECT NULL, 'é'"""
SCRIPT_OUTPUT = "a;b\tc\";d\tit's;\nmy.files=/data/*\n--\ttwo\nlines\n\té\n"


@pytest.mark.sample
def test_statements_are_split(anywhere):
    assert answer("-u", anywhere, stdin=SCRIPT.encode()) == SCRIPT_OUTPUT


def test_an_apostrophe_in_a_setting_hides_no_statement(anywhere):
    script = """SET hivevar:a=O'Brien; SELECT "${a}", 'x';
        SET hivevar:b='tis;
        SET hivevar:c='1;2';
        SELECT "${b}", ${c};"""
    assert answer("-u", anywhere, stdin=script.encode()) == "O'Brien\tx\n'tis\t1;2\n"


@pytest.mark.sample
def test_scripts_as_editors_save_them(address, tmp_path):
    path = tmp_path / "script.sql"
    for text in [
        "\ufeff" + SCRIPT.replace("\n", "\r\n") + "\r\n",
        SCRIPT.replace("\n", "\r"),
        SCRIPT + ";\n\n-- the end",
        SCRIPT + " -- the end\n",
    ]:
        path.write_bytes(text.encode())
        assert answer("-u", address, "-f", path) == SCRIPT_OUTPUT
    for content, complaint in [
        (SCRIPT.encode("utf-16"), ":1: The line is not UTF-8"),
        (SCRIPT.encode("latin-1"), ":11: The line is not UTF-8"),
        (b"SELECT 1;\n/* SELECT 2;\n", ":2: The comment that starts here has no end"),
        (b"\nSELECT 'x;\n", "no closing quote"),
        (f"!run {path}\n".encode() * 2, "Scripts nest more than 32 deep"),
    ]:
        path.write_bytes(content)
        done = shell("-u", address, "--force", "-f", path)
        assert done.returncode == 1 and complaint in done.stderr


def test_order_of_scripts_with_variables(anywhere, tmp_path):
    (tmp_path / "first.sql").write_text("SET hivevar:c=3")
    (tmp_path / "my file.sql").write_text("SELECT ${c}")
    words = ["-u", f"{anywhere}?my.d=4#e=5%3B", "--hivevar", "a=1=1", "--hiveconf=my.b=2", "-i", "first.sql"]
    words += ["-e", "SELECT '${a}', ${hiveconf:my.b}, ${hiveconf:my.d}, '${e}'", "-f", "my file.sql"]
    words += ["-e", "source 'my file.sql'; SELECT 6 AS six\\G !sh echo 7", "-e", "!q", "-e", "SELECT 8"]
    assert answer(*words, cwd=tmp_path) == "1=1\t2\t4\t5;\n3\n3\nsix  6\n\n7\n"


def test_the_hive_programs_options(address):
    words = ["-S", "--define", "a=1", "-hivevar", "b=2", "-hiveconf", "my.c=3", "--outputformat=csv2"]
    done = shell("-u", address, *words, "-e", "SELECT ${a}${b}${hiveconf:my.c} AS n")
    assert (done.stdout, done.stderr) == ("n\n123\n", "")


def test_errors_and_exit_status(anywhere):
    script = b"SELECT 1;\n\nSELECT *\nFROM absent;\nSELECT 2;"
    stopped = shell("-u", anywhere, *BARE, stdin=script)
    assert (stopped.returncode, stopped.stdout) == (1, "1\n")
    assert stopped.stderr.startswith("Error: stdin:3: ") and "(state=42S02,code=10001)" in stopped.stderr
    forced = shell("-u", anywhere, *BARE, "--force=true", stdin=script)
    assert (forced.returncode, forced.stdout) == (1, "1\n2\n")
    assert shell("-u", anywhere, "-e", "SELECT assert_true(length(uuid()) = 0)").returncode == 1


def test_counts_logs_and_metadata(anywhere):
    script = (
        "CREATE TABLE t (id INT, s STRING, PRIMARY KEY (id) DISABLE NOVALIDATE);"
        "INSERT INTO t VALUES (1, 'a'), (2, 'b'); SELECT * FROM t LIMIT 1"
    )
    said = shell("-u", anywhere, "--showElapsedTime=false", "-e", script).stderr
    assert said == "No rows affected\n2 rows affected\n1 row selected\n"
    assert "Apache Hive 4.1.0" in shell("-u", anywhere, "-e", "!dbinfo").stderr
    listed = answer("-u", anywhere, "-e", "!tables\n!columns T\n!primarykeys t").splitlines()
    assert [line.split("\t")[2:4] for line in listed] == [
        ["t", "TABLE"],
        ["t", "id"],
        ["t", "s"],
        ["t", "id"],
    ]


@pytest.mark.sample
@pytest.mark.parametrize(
    ("words", "status", "complaint"),
    [
        ("--outputformat=pdf", 2, "one of table, vertical"),
        ("--silent=maybe", 2, "true or false"),
        ("--nonsense", 2, "Unknown option"),
        ("-e", 2, "needs a value"),
        ("--hivevar x", 2, "KEY=VALUE"),
        ("--home here", 2, "not both"),
        ("-f absent.sql", 1, "Cannot open absent.sql"),
        ("-e !nonsense", 1, "no command !nonsense"),
        ("-e !columns", 1, "arguments are wrong"),
        ("--database absent", 1, "absent"),
        ("-u jdbc:mysql://127.0.0.1", 1, "starts with jdbc:hive2://"),
        ("-u 127.0.0.1:70000", 1, "port is a number"),
        ("-u {};sssl=true", 1, "'sssl' is not supported"),
        ("-u {};ssl=yes", 1, "one of true, false"),
        ("-u {};password=100%", 1, "write % as %25"),
        ("-u {};saslQop=auth-conf", 1, "needs a principal"),
        ("-u {};transportMode=http;httpPath=elsewhere", 1, "HTTP 404"),
    ],
)
def test_mistakes_are_named(server, words, status, complaint):
    done = shell("-u", url(server.port), *words.format(url(server.port)).split())
    assert (done.returncode, complaint in done.stderr) == (status, True), done.stderr


def test_query_timeout(anywhere):
    answer("-u", anywhere, "-e", CREATE_THOUSAND)
    done = shell("-u", anywhere, *BARE, "--timeout=1", "--force", "-e", f"{ENDLESS_QUERY}; SHOW TABLES")
    assert (done.returncode, done.stdout) == (1, "thousand\n") and "state=HYT00" in done.stderr


# At a terminal


@pytest.mark.sample
def test_editing_and_history(address, tmp_path):
    with Terminal(tmp_path, "-u", address) as terminal:
        terminal.prompt()
        assert terminal.enter("SELECT 'é").endswith(" '> ")
        shown = terminal.enter(r"\033[2J\u009b' AS x;")
        assert r"| é\n\x1B[2J\u009B  |" in shown
        assert "Table not found" in terminal.enter("SELECT * FROM absent;")
        terminal.enter("SET my.password=hunter2;")
        terminal.enter(f"!connect {address} me hunter2")
        terminal.enter("SELECT 'never")
        terminal.type("\x03")
        terminal.prompt()
        assert terminal.enter("USE default;").endswith("skep:default> ")
        terminal.enter("SELECT 6 *")
        terminal.enter("\t7 AS my_key;")
        assert terminal.leave() == 0
    history = tmp_path / ".skep_history"
    assert history.stat().st_mode & 0o777 == 0o600 and "hunter2" not in history.read_text()
    with Terminal(tmp_path, "-u", address) as terminal:
        terminal.prompt()
        terminal.type("\x10\r")
        terminal.expect(r"\| 42 ")


def test_completion(anywhere, database, tmp_path):
    answer("-u", anywhere, "-e", "CREATE TABLE orders (price_net INT, price_gross INT, `odd name` INT)")
    with Terminal(tmp_path, "-u", anywhere) as terminal:
        terminal.prompt()
        for keys, shown in [
            ("SEL\t", "ECT "),
            ("regexp_rep\t", r"lace\("),
            ("'a', 'a', 'b') FROM ord\t", "ers "),
            ("o WHERE o.pri\t", "ce_"),
            ("\t", r"price_gross +price_net"),
            ("g\t", "ross "),
            ("> odd\t", "name` "),
        ]:
            terminal.type(keys)
            terminal.expect(shown)
        assert "No rows selected" in terminal.enter(";")
        terminal.enter("CREATE TABLE zebras (n INT);")
        terminal.type(f"DESCRIBE {database}.z\t")
        terminal.expect("ebras ")
        terminal.type("\x15!outp\t")
        terminal.expect("utformat ")


def test_progress_and_cancel(anywhere, tmp_path):
    answer("-u", anywhere, "-e", CREATE_THOUSAND)
    with Terminal(tmp_path, "-u", anywhere) as terminal:
        terminal.prompt()
        terminal.type(f"{ENDLESS_QUERY}; DROP TABLE thousand;\r")
        terminal.expect(r"(\] +\d+%|Running) +\d+\.\d s")
        terminal.type("\x03")
        assert "state=HY008" in terminal.prompt()
        assert "thousand" in terminal.enter("SHOW TABLES;")


@pytest.mark.parametrize("transport", TRANSPORTS)
def test_an_interrupt_ends_a_script_and_its_write(address, session, transport):
    session.run(CREATE_THOUSAND)
    script = f"CREATE TABLE counted AS {ENDLESS_QUERY}; DROP TABLE thousand"
    command = [BINARY, "sql", "-u", address + transport, "--force", "--verbose", "-e", script]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        assert "Compiling" in process.stderr.readline()
        process.send_signal(signal.SIGINT)
        assert "state=HY008" in process.stderr.read()
    assert process.returncode == 128 + signal.SIGINT
    assert answer("-u", address, "-e", "SHOW TABLES") == "thousand\n"


def test_a_lost_connection_is_opened_again(own_server, tmp_path):
    with Terminal(tmp_path, "--home", own_server.home) as terminal:
        assert f":{own_server.port}" in terminal.prompt()
        own_server.stop()
        assert "is lost" in terminal.enter("SELECT 1;")
        own_server.start()
        terminal.enter("!reconnect")
        assert "| 42 " in terminal.enter("SELECT 42;")


# Homes


def is_running(pid):
    stat = Path(f"/proc/{pid}/stat")
    return stat.exists() and stat.read_text().rpartition(") ")[2][0] != "Z"


@pytest.mark.sample
def test_a_private_server_keeps_its_tables(tmp_path):
    home = ["--home", tmp_path / "home", "--hiveconf", f"hive.metastore.warehouse.dir={tmp_path}/elsewhere"]
    answer(*home, "-e", "CREATE TABLE t AS SELECT 42 AS n")
    assert (tmp_path / "elsewhere" / "t").is_dir()
    with Skep(tmp_path) as server:  # The home is free at once.
        assert answer("--home", server.home, "-e", "SELECT n FROM t") == "42\n"
        assert server.process.poll() is None
    failed = shell(*home, "--hiveconf", "javax.jdo.option.ConnectionURL=jdbc:nonsense")
    assert failed.returncode == 1 and "jdbc:" in failed.stderr


def test_a_private_server_ends_with_its_last_shell(tmp_path):
    with Terminal(tmp_path, "--home", tmp_path / "home") as first:
        first.prompt()
        first.type("\x03")
        first.prompt()
        processes = descendants(first.process.pid)
        with Terminal(tmp_path, "--home", tmp_path / "home") as second:
            second.prompt()
            assert processes and not descendants(second.process.pid)
            assert first.leave() == 0
            assert "| 42 " in second.enter("SELECT 6 * 7;")
            second.process.kill()
    eventually(lambda: not any(map(is_running, processes)))


def test_relative_paths_start_in_the_shells_folder(own_server, tmp_path):
    here = tmp_path / "here"
    here.mkdir()
    (here / "rows").write_text("a\n")
    script = """RESET; CREATE EXTERNAL TABLE t (s STRING) LOCATION 't';
        LOAD DATA LOCAL INPATH 'ro*' INTO TABLE t;
        FROM t INSERT OVERWRITE LOCAL DIRECTORY 'one' SELECT s INSERT OVERWRITE DIRECTORY 'two' SELECT s;
        EXPORT TABLE t TO 'saved'; IMPORT TABLE u FROM 'saved'; CREATE DATABASE d LOCATION 'd';
        ADD FILE rows; LIST FILES; SELECT s FROM u WHERE in_file(s, 'rows')"""
    assert answer("--home", own_server.home, "-e", script, cwd=here) == f"{here}/rows\na\n"
    assert {path.name for path in here.iterdir()} == {"rows", "t", "one", "two", "saved", "d"}


def test_the_shells_folder_grants_nothing(tmp_path):
    with skep_with_users(tmp_path, ["ann"]) as server:
        login = ["--home", server.home, "-n", "ann", "-p", password_of("ann")]
        assert answer(*login, "-e", "RESET; SELECT 1", cwd=server.home) == "1\n"
        done = shell(*login, "-e", "SELECT in_file('a', 'passwords')", cwd=server.home)
        assert "state=42501" in done.stderr and f"{server.home}/passwords" in done.stderr


def test_shells_that_start_together_share_a_home(tmp_path):
    with ThreadPoolExecutor(4) as pool:
        answers = pool.map(lambda n: answer("--home", tmp_path / "home", "-e", f"SELECT {n}"), range(16))
        assert list(answers) == [f"{n}\n" for n in range(16)]


# Logins and transports


@pytest.mark.sample
def test_passwords_and_tls(tmp_path):
    certificates, stranger = Certificates(tmp_path / "ours"), Certificates(tmp_path / "theirs")
    password, who = password_of("ann"), ["-n", "ann", "-e", "SELECT current_user()"]
    (tmp_path / "password").write_text(f"{password}\r\n")
    with skep_with_users(tmp_path, ["ann"], certificates.settings()) as server:
        secure = f"localhost:{server.port};ssl=true"
        trusted = f"{secure};sslTrustStore={certificates.authority}"
        for words in [
            [trusted, "-w", tmp_path / "password"],
            [f"{trusted};transportMode=http;password={password}"],
            [
                f"{secure};sslTrustStore={certificates.pkcs12};trustStorePassword={KEYSTORE_PASSWORD};password={password}"
            ],
            [f"{secure};sslVerify=false", "-p", password],
        ]:
            assert answer("-u", *words, *who) == "ann\n"
        for address, complaint in [
            (trusted, "Error validating the login"),
            (f"{trusted};transportMode=http", "HTTP 401"),
            (secure, "certificate is not trusted"),
            (f"{secure};sslTrustStore={stranger.authority}", "certificate is not trusted"),
            (f"{secure};sslTrustStore={tmp_path / 'password'}", "The trust store"),
            (trusted.replace("localhost", "127.1", 1), "hostname mismatch"),
            (f"localhost:{server.port}", "only TLS"),
        ]:
            done = shell("-u", address, "-p", "wrong", *who)
            assert (done.returncode, complaint in done.stderr) == (1, True), done.stderr
        for asking in [["-p"], []]:
            with Terminal(tmp_path, "-u", trusted, *asking, *who) as terminal:
                terminal.prompt("Password: ")
                terminal.type(f"{password}\r")
                assert password not in terminal.expect(r"\| ann ")
        with Terminal(tmp_path, "-u", trusted, "-n", "ann", "-p", password) as terminal:
            terminal.prompt()
            assert password not in Path(f"/proc/{terminal.process.pid}/cmdline").read_text()


@pytest.mark.parametrize("transport", [*TRANSPORTS[::2], ";ssl=true"])
def test_a_silent_or_absent_server(transport):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        done = shell("-u", f"127.0.0.1:{silent.getsockname()[1]};loginTimeout=1{transport}")
    assert done.returncode == 1 and "did not answer within 1 s" in done.stderr
    assert "Connection refused" in shell("-u", f"127.0.0.1:{free_port()}{transport}").stderr


def record_replies(listener, port):
    """Passes one connection on to the server, and returns all that the server said."""
    replies = bytearray()
    with listener.accept()[0] as client, socket.create_connection(("127.0.0.1", port)) as server:

        def forward():
            while request := client.recv(65536):
                server.sendall(request)
            server.shutdown(socket.SHUT_WR)

        thread = threading.Thread(target=forward)
        thread.start()
        while reply := server.recv(65536):
            replies += reply
            client.sendall(reply)
        thread.join()
    return replies


@pytest.mark.sample
@pytest.mark.parametrize("transport", TRANSPORTS[:2])
def test_damaged_replies_end_in_a_message(server, transport):
    chance = random.Random(FIRST_SEED)
    with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor(1) as pool:
        address = f"127.0.0.1:{listener.getsockname()[1]};socketTimeout=1{transport}"
        words = ["-u", address, "--outputformat=json", "-e", SAMPLE]
        running = pool.submit(shell, *words)
        replies = record_replies(listener, server.port)
        assert running.result().returncode == 0
        for _ in range(40):
            damaged = replies.copy()
            place = chance.randrange(len(damaged))
            damaged[place : place + 1] = chance.choice([b"", b"\x7f", b"\xff", b"\0", chance.randbytes(1)])
            running = pool.submit(shell, *words)
            with listener.accept()[0] as client:
                client.sendall(damaged)
                client.shutdown(socket.SHUT_WR)
                done = running.result()
            assert done.returncode in (0, 1) and "CRITICAL" not in done.stderr, done.stderr
            assert done.returncode == 0 or "rror" in done.stderr or "Cannot connect" in done.stderr
