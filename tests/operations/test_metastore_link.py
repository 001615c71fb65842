"""The connection to MySQL and MariaDB: TLS, and a database that goes away and returns."""

import pytest

from harness.client import SqlError
from harness.security import Certificates
from harness.servers import MariaDb, MySql, Skep

URL = "javax.jdo.option.ConnectionURL"


def with_parameters(database, folder, parameters):
    settings = database.metastore_settings()
    return Skep(folder, settings | {URL: f"{settings[URL]}?{parameters}"})


@pytest.fixture(scope="module")
def certificates(tmp_path_factory):
    return Certificates(tmp_path_factory.mktemp("certificates"))


@pytest.fixture(
    scope="module", params=[pytest.param(kind, marks=pytest.mark.full) for kind in (MariaDb, MySql)]
)
def secured(request, tmp_path_factory, certificates):
    class Secured(request.param):
        def command(self):
            files = [f"--ssl-cert={certificates.certificate}", f"--ssl-key={certificates.key}"]
            return [*super().command(), *files, "--require-secure-transport=ON"]

    with Secured(tmp_path_factory.mktemp("secured")) as database:
        yield database


@pytest.mark.parametrize("parameters", ["sslMode=REQUIRED", "sslMode=VERIFY_IDENTITY&serverSslCert={}"])
def test_a_database_that_takes_only_tls(secured, certificates, command, tmp_path, parameters):
    server = with_parameters(secured, tmp_path, parameters.format(certificates.authority))
    command(server, "metastore", "init")
    with server, server.session(["CREATE TABLE t AS SELECT 1 AS n"]) as session:
        assert session.value("SELECT n FROM t") == "1"
        session.run("DROP TABLE t")


def test_a_certificate_that_is_not_trusted(secured, command, tmp_path):
    stranger = Certificates(tmp_path / "stranger").authority
    for parameters in [f"sslMode=VERIFY_CA&serverSslCert={stranger}", "verifyServerCertificate=true"]:
        command(with_parameters(secured, tmp_path, parameters), "metastore", "init", failure="certificate")


def test_a_certificate_for_another_host(secured, certificates, command, tmp_path):
    """The same server, under a spelling of its address that the certificate does not have."""
    server = with_parameters(
        secured, tmp_path, f"sslMode=VERIFY_IDENTITY&serverSslCert={certificates.authority}"
    )
    server.hiveconf = [word.replace("127.0.0.1", "127.1") for word in server.hiveconf]
    command(server, "metastore", "init", failure="certificate")


@pytest.mark.parametrize(
    "parameters", ["sslMode=REQUIRED", "useSSL=true", "requireSSL=true", "sslMode=VERIFY_CA"]
)
def test_there_is_no_fallback_to_plaintext(mariadb, command, tmp_path, parameters):
    command(with_parameters(mariadb, tmp_path, parameters), "metastore", "init", failure="TLS")


def test_a_misspelled_mode_is_refused(mariadb, command, tmp_path):
    command(with_parameters(mariadb, tmp_path, "sslMode=REQUIRE"), "metastore", "init", failure="sslMode")


def test_sessions_outlive_a_restart_of_the_database(secured, command, tmp_path):
    server = with_parameters(secured, tmp_path, "sslMode=REQUIRED")
    command(server, "metastore", "init")
    with server, server.session(["CREATE TABLE kept AS SELECT 1 AS n"]) as session:
        secured.stop()
        try:
            with pytest.raises(SqlError, match="Cannot open the metastore"):
                session.run("INSERT INTO kept VALUES (10)")
        finally:
            secured.start()
        session.run("INSERT INTO kept VALUES (2)")
        assert session.value("SELECT sum(n) FROM kept") == "3"
