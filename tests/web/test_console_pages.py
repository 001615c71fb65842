"""The console's pages, in Chromium."""

import csv
import http.server
import io
import threading

import pytest

from harness.console import Browser, Console, eventually
from harness.security import password_of
from harness.workloads import CREATE_THOUSAND, ENDLESS_QUERY

MARKUP = '<img src=x onerror="document.title=1"></td><script>document.title=1</script>'


@pytest.fixture(scope="module")
def chromium(tmp_path_factory):
    with Browser(tmp_path_factory.mktemp("chromium")) as browser:
        yield browser


@pytest.fixture
def browser(chromium):
    yield chromium
    chromium.driver.get("about:blank")
    assert chromium.complaints() == []


@pytest.fixture
def editor(browser, server, session, database):
    """With the table `thousand`, in the test's own database."""
    session.run(CREATE_THOUSAND)
    browser.open(server.port)
    browser.run(f"USE {database}")
    return browser


def test_a_script_its_rows_and_their_download(editor):
    editor.run(
        "SET hivevar:x=;\n-- it's; no statement\nSELECT -n AS `a;b`, '=;${x}' AS s FROM thousand ORDER BY n;"
    )
    assert editor.texts("#output tbody tr:nth-child(2) td") == ["2", "-1", "=;"]
    assert editor.texts("#summary")[0].startswith("Statement 2 of 2 · 1,000 rows")
    editor.click("#output button", "Show more")
    assert editor.texts("#output tbody tr:nth-child(400) td") == ["400", "-399", "=;"]
    editor.click("#download")
    (path,) = eventually(lambda: list(editor.downloads.glob("*.csv")))
    rows = list(csv.reader(io.StringIO(path.read_text("utf-8-sig"))))
    assert rows == [["a;b", "s"], *([str(-n), "'=;"] for n in range(1000))]


def test_plain_text_in_a_setting_hides_no_statement(editor):
    editor.run(
        """SET hivevar:a=O'Brien;\nSET hivevar:b=/data/*;\nSET hivevar:c=';';\nSELECT "${a} ${b}", ${c}"""
    )
    assert editor.texts("#output td.value") == ["O'Brien /data/*", ";"]


def test_a_mistake_is_pointed_at_and_ends_the_script(editor, session):
    editor.run("SELECT 1;\nSELECT\n  '😀é', nothing FROM thousand; DROP TABLE thousand")
    assert editor.texts("#output .error")[0].startswith("Line 3, column 9: Invalid table alias or column")
    assert editor.texts(".mistake") == ["nothing"]
    assert session.column("SHOW TABLES") == ["thousand"]


def test_cancelling_from_the_editor_and_from_the_list(editor, console, database):
    editor.start(ENDLESS_QUERY)
    editor.click("#cancel:enabled")
    editor.find("#output .error", "cancelled")
    started = console.start(f"-- {database}\n{ENDLESS_QUERY}")
    editor.click("#menu a", "Queries")
    editor.find("#page input").send_keys(f"-- {database}")
    editor.click("#page button", "Cancel")
    editor.find("#page .badge", "cancelled")
    assert console.wait(started)["state"] == "cancelled"


def test_a_plan_is_a_graph_with_rows_and_times(editor):
    editor.run(
        """WITH s AS (SELECT n % 10 AS k, count(*) AS c FROM thousand WHERE n < 250 GROUP BY n % 10)
           SELECT a.k FROM s a JOIN s b ON a.k = b.k + 1 ORDER BY a.k"""
    )
    editor.click("#output-tabs button", "Plan")
    rows = dict(zip(editor.texts(".operator .name"), editor.texts(".operator .rows"), strict=True))
    assert (rows["Table Scan"], rows["Map Join"]) == ("250 rows", "9 rows")
    assert all(time.endswith("s") for time in editor.texts(".operator .time"))
    places = editor.driver.execute_script(
        "return [...document.querySelectorAll('.operator')].map(node => node.getAttribute('transform'))"
    )
    assert len(set(places)) == len(places) <= len(editor.texts(".edge")) + 1
    editor.click(".operator", "Table Scan")
    editor.find(".details", "(n < 250)")


def test_data_stays_text_on_every_page(editor, server, session, database):
    session.run(
        f"""CREATE TABLE t (`<i>` STRING COMMENT '{MARKUP}') PARTITIONED BY (k STRING)
            TBLPROPERTIES ('{MARKUP}'='{MARKUP}')""",
        f"INSERT INTO t PARTITION (k='<u>&') VALUES ('{MARKUP}')",
    )

    def check(selector, text=MARKUP):
        editor.find(selector, text)
        assert (
            editor.driver.execute_script("return document.querySelector('main :is(img, script, u)')") is None
        )
        assert editor.driver.title == "skep"

    editor.run(f"SELECT `<i>` FROM t WHERE `<i>` = '{MARKUP}'")
    check("#output td")
    editor.click("#output-tabs button", "Log")
    check("#output pre")
    editor.click("#menu a", "Queries")
    editor.click("#page a", "SELECT `<i>`")
    check(".statement")
    editor.click("#page .operator", "Table Scan")
    check("#page .details")
    editor.open(server.port, f"catalog?database={database}&table=t")
    check("#page td")
    for part, text in [("Properties", MARKUP), ("Statistics", "<i>"), ("Partitions", "k=<u>&")]:
        editor.click(".tabs a", part)
        editor.find(".tabs [aria-current=true]", part)
        check("#page td", text)
    editor.click("#page td a")
    check("#page th", "Files of k=<u>&")
    assert len(editor.texts("#page tbody tr")) == 1


def test_the_tree_and_the_servers_page(browser, own_server):
    browser.open(own_server.port)
    browser.run("CREATE TABLE made AS SELECT 42 AS n")
    browser.click("#tree a", "made")
    assert browser.texts("#page tbody td") == ["n", "int", ""]
    browser.click("#page button", "Query it")
    browser.click("#run")
    browser.find("#output td", "42")
    browser.click("#menu a", "Server")
    browser.find(".gauge", "Column cache")
    assert sorted(map(int, browser.texts("#page td:first-child"))) == sorted(own_server.workers())
    browser.driver.get("about:blank")
    eventually(lambda: Console(own_server.port).get("status")["sessions"] == 0)


def test_logging_in_and_out(browser, guarded):
    browser.open(guarded.port)
    browser.log_in("ann", "wrong")
    browser.find("#login-error", "the user name or the password is wrong")
    browser.log_in("ann", password_of("ann"))
    browser.run("SELECT current_user(), amount FROM anns.pay")
    assert browser.texts("#output td.value") == ["ann", "1234"]
    assert browser.driver.execute_script("return document.cookie") == ""
    browser.driver.refresh()
    browser.find("#tree a", "pay")
    browser.click("#log-out")
    browser.log_in("bob", password_of("bob"))
    assert browser.texts("#tree a") == ["inbox", "thousand"]
    assert browser.find("#sql").get_property("value") == ""
    browser.click("#log-out")
    browser.find("#login")


def test_another_sites_page_can_only_link_to_it(browser, server, console):
    target = f"http://127.0.0.1:{server.port}"
    run = f"{target}/api/statement/run?session={console.session}"

    class Site(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            self.wfile.write(f'<a href="{target}/">skep</a><iframe src="{target}/"></iframe>'.encode())

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Site) as site:
        threading.Thread(target=site.serve_forever, args=[0.02]).start()
        try:
            browser.driver.get(f"http://localhost:{site.server_port}/")
            browser.driver.execute_async_script(
                """const [run, done] = arguments, call = {method: 'POST', body: 'USE default'};
                   const ways = [{mode: 'no-cors'}, {headers: {'X-Requested-With': 'x'}}];
                   Promise.allSettled(ways.map(way => fetch(run, {...call, ...way}))).then(() => done())""",
                run,
            )
            browser.driver.switch_to.frame(0)
            assert not browser.shows("#menu, .brand")
            browser.driver.switch_to.default_content()
            browser.complaints()
            browser.click("a")
            browser.find("#run")
        finally:
            site.shutdown()
    assert console.rows("SELECT current_database()") != [["default"]]
