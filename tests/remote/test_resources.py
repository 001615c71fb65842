"""Jars and files that lie on a remote file system."""

import shutil

import pytest

from harness.jars import jar_of
from harness.paths import ROOT
from harness.servers import Skep

pytestmark = pytest.mark.full


def test_remote_jars_and_files_reach_functions_and_scripts(store, tmp_path):
    folder = tmp_path / "resources"
    folder.mkdir()
    shutil.copy(jar_of(ROOT / "tests" / "java" / "example"), folder)
    (folder / "motto.txt").write_text("festina lente\n")
    store.upload(folder, "resources")
    remote = f"{store.root}/resources"
    with Skep(tmp_path / "skep", store.settings()) as server, server.session() as session:
        session.run(
            f"CREATE FUNCTION initials AS 'example.Scalars$Initials' USING JAR '{remote}/example.jar'"
        )
        assert session.value("SELECT initials('far away')") == "FA"
        session.run(
            f"ADD JAR {remote}/example.jar",
            f"ADD FILE {remote}/motto.txt",
            "CREATE TEMPORARY FUNCTION slurp AS 'example.Scalars$ReadFile'",
        )
        assert session.column("LIST JARS") == [f"{remote}/example.jar"]
        assert session.value("SELECT slurp('motto.txt')") == "festina lente"
        assert session.value("SELECT TRANSFORM(1) USING 'cat motto.txt' AS line") == "festina lente"
