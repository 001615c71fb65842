"""skep outside its checkout: under a prefix, from a clone, and from the package in a bare Debian."""

import os
import re
import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest

from harness import native
from harness.paths import BINARY, ROOT
from harness.servers import Skep, free_port

FIRST_QUERY = re.search(r"^```sql\n(.*?)^```", (ROOT / "README.md").read_text(), re.MULTILINE | re.DOTALL)[1]
FIRST_ROWS = "/,2,6.5\n/docs,1,31.0\n"
AS_CSV = ["--silent", "--outputformat=csv2", "--showHeader=false"]


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stdout[-4000:] + done.stderr[-4000:]
    return done


def check_first_query(prefix, folder):
    done = run(prefix / "bin/skep", "sql", "--home", folder / "home", *AS_CSV, input=FIRST_QUERY, cwd="/")
    assert done.stdout == FIRST_ROWS


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    prefix = tmp_path_factory.mktemp("a prefix")
    run("cmake", "--install", BINARY.parent, "--prefix", prefix)
    return prefix


def test_the_installed_program_runs_the_first_query(prefix, tmp_path):
    check_first_query(prefix, tmp_path)


def test_the_installed_example_builds_with_the_installed_header(prefix, tmp_path, session):
    source = prefix / "share/doc/skep/docs" / native.EXAMPLE.name
    library = native.build(source, tmp_path / "example.so", headers=prefix / "include")
    session.run(*native.definitions(library, "distance"))
    assert session.value("SELECT distance(3, 4)") == "5.0"


def test_files_name_the_prefix_and_not_the_staging_folder(tmp_path):
    run(
        "cmake", "--install", BINARY.parent, "--prefix", "/opt/x", env=os.environ | {"DESTDIR": str(tmp_path)}
    )
    assert [path.name for path in tmp_path.iterdir()] == ["opt"]
    for name, pattern in [
        ("lib/systemd/system/skep.service", 'ExecStart="(.*)"'),
        ("share/skep/odbcinst.ini", "Driver = (.*)"),
    ]:
        named = re.search(pattern, (tmp_path / "opt/x" / name).read_text())[1]
        assert named.startswith("/opt/x/") and Path(f"{tmp_path}{named}").is_file()


def test_the_template_lists_the_settings_and_changes_none(prefix, tmp_path):
    template = prefix / "share/skep/hive-site.xml"
    listed = re.findall(
        r"^\| `(.*?)` \|.*?\| (?:server|session) \|", run(BINARY, "settings").stdout, re.MULTILINE
    )
    assert [name.text for name in ElementTree.parse(template).iter("name")] == listed

    def settings():
        with server, server.session() as session:
            return session.column("SET -v")

    server = Skep(tmp_path)
    defaults = settings()
    shutil.copy(template, server.home)
    assert settings() == defaults


def test_the_manual_page_has_every_command_and_option(prefix):
    page = run(
        "man",
        "--warnings",
        "-l",
        prefix / "share/man/man1/skep.1.gz",
        env=os.environ | {"MANWIDTH": "200", "LC_ALL": "C"},
    )
    assert page.stderr == ""
    helps = [run(BINARY, *words, "--help").stdout for words in ([], ["sql"], ["infer"])]
    commands = re.findall(r"^  ([a-z]+(?: [a-z]+)?)\b", helps[0], re.MULTILINE)
    options = set(re.findall(r"(?<![\w-])--?[a-z][\w-]*", "".join(helps))) - {"-h"}
    assert len(commands) > 8 and len(options) > 20
    assert [
        word for word in [*commands, *options] if not re.search(rf"(?<![\w-]){word}\b", page.stdout)
    ] == []


def test_links_in_the_installed_manual_lead_somewhere(prefix):
    def anchors(page):
        headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
        return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}

    docs = prefix / "share/doc/skep/docs"
    for page in (docs / f"{name}.md" for name in ("install", "tutorial", "migrating", "infer")):
        for name, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
            assert anchors(docs / name if name else page) >= {anchor} - {""}, (page.name, name, anchor)


@pytest.mark.full
def test_the_unit_is_sound_and_confined(prefix):
    unit = prefix / "lib/systemd/system/skep.service"
    assert run("systemd-analyze", "verify", "--man=no", unit).stderr == ""
    run("systemd-analyze", "security", "--offline=true", "--threshold=25", unit)


@pytest.mark.full
@pytest.mark.timeout(3600)
def test_a_clone_builds_and_installs(tmp_path):
    clone = tmp_path / "clone"
    run("git", "clone", "--quiet", ROOT.as_uri(), clone)
    run("cmake", "-G", "Ninja", "-S", clone, "-B", clone / "build")
    run("cmake", "--build", clone / "build")
    run("cmake", "--install", clone / "build", "--prefix", tmp_path / "prefix")
    shutil.rmtree(clone)
    check_first_query(tmp_path / "prefix", tmp_path)


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    folder = tmp_path_factory.mktemp("package")
    run("cpack", "--config", BINARY.parent / "CPackConfig.cmake", "-B", folder)
    [package] = folder.glob("skep_*.deb")
    return package


@pytest.mark.full
def test_lintian_finds_nothing(package):
    run("lintian", "--allow-root", "--fail-on", "error,warning", package)


@pytest.mark.full
@pytest.mark.timeout(1800)
@pytest.mark.skipif(os.geteuid() != 0, reason="debootstrap needs root")
def test_the_package_in_a_bare_debian(package, tmp_path):
    root, port = tmp_path / "root", free_port()
    run("debootstrap", "--variant=minbase", "bookworm", root)
    shutil.copy(package, root / "skep.deb")
    (root / "first.sql").write_text(FIRST_QUERY)
    script = (Path(__file__).parent / "package_life.sh").read_text()
    isolated = ["unshare", "--mount", "--pid", "--fork", f"--root={root}", "--mount-proc"]
    environment = {
        "PATH": "/usr/sbin:/usr/bin:/sbin:/bin",
        "PORT": str(port),
        "DEBIAN_FRONTEND": "noninteractive",
    }
    assert run(*isolated, "bash", "-c", script, env=environment).stdout == FIRST_ROWS + "3\n" * 3
    shutil.rmtree(root)
