"""What logins are checked against: certificates, a password file, OpenLDAP and a Kerberos KDC."""

import os
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pytest
from pyhive import hive
from TCLIService import ttypes

from harness.paths import BINARY, CACHE
from harness.servers import Server, Skep

DAEMONS = CACHE / "daemons"
KEYSTORE_PASSWORD = "keystore-s3cret"


def password_of(user: str) -> str:
    return f"{user}:s3cret"


def manage_users(home: Path, *words: str, password: str = "") -> subprocess.CompletedProcess[str]:
    command: list[str | Path] = [BINARY, "user", *words, "--home", home]
    return subprocess.run(command, input=f"{password}\n", capture_output=True, text=True, check=False)


def skep_with_users(folder: Path, users: Sequence[str], settings: Mapping[str, str] | None = None) -> Skep:
    """Not yet started. A user called `admin` is one."""
    server = Skep(folder, settings)
    for user in users:
        flags = ["--admin"] if user == "admin" else []
        manage_users(server.home, "add", user, *flags, password=password_of(user)).check_returncode()
    return server


class User:
    """A session of one of those users. Calling it runs statements, and gives the last one's rows."""

    def __init__(self, server: Skep, name: str, **options: Any) -> None:
        self.connection = hive.connect(
            "127.0.0.1", server.port, username=name, auth="CUSTOM", password=password_of(name), **options
        )

    def __call__(self, *statements: str) -> list[Any]:
        cursor = self.connection.cursor()
        for statement in statements:
            cursor.execute(statement)
        return cursor.fetchall() if cursor.description else []

    def call(self, name: str, **arguments: str) -> list[Any]:
        """The rows of a metadata call, such as GetTables."""
        request = getattr(ttypes, f"T{name}Req")(self.connection.sessionHandle, **arguments)
        cursor = self.connection.cursor()
        cursor._operationHandle = getattr(self.connection.client, name)(request).operationHandle
        cursor._state = cursor._STATE_RUNNING
        return list(cursor.fetchall())


def denied(user: User, *statements: str, saying: str = "") -> None:
    for statement in statements:
        with pytest.raises(hive.OperationalError, match=f"Permission denied.*{saying}"):
            user(statement)
            pytest.fail(f"{statement} was allowed")


class Certificates:
    """An authority, and its certificate for localhost, in every form that a server or client takes."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.authority, self.certificate, self.key = (
            folder / "ca.pem",
            folder / "cert.pem",
            folder / "key.pem",
        )
        self.pem, self.pkcs12 = folder / "server.pem", folder / "server.p12"
        new = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -days 2"
        for command in [
            f"{new} -subj /CN=authority -keyout ca.key -out ca.pem",
            f"{new} -subj /CN=localhost -keyout key.pem -out cert.pem -CA ca.pem -CAkey ca.key "
            "-addext basicConstraints=CA:false -addext subjectAltName=DNS:localhost,IP:127.0.0.1",
            f"pkcs12 -export -in cert.pem -inkey key.pem -certfile ca.pem -out server.p12 "
            f"-passout pass:{KEYSTORE_PASSWORD}",
        ]:
            subprocess.run(["openssl", *command.split()], cwd=folder, check=True, capture_output=True)
        self.pem.write_text(self.key.read_text() + self.certificate.read_text())

    def settings(self) -> dict[str, str]:
        return {
            "hive.server2.use.SSL": "true",
            "hive.server2.keystore.path": str(self.pkcs12),
            "hive.server2.keystore.password": KEYSTORE_PASSWORD,
        }

    def jdbc_options(self) -> str:
        store = self.authority.with_suffix(".jks")
        if not store.exists():
            command = (
                f"keytool -importcert -noprompt -storepass trusted -file {self.authority} -keystore {store}"
            )
            subprocess.run(command.split(), check=True, capture_output=True)
        return f";ssl=true;sslTrustStore={store};trustStorePassword=trusted"


class Slapd(Server):
    """Has alice, bob and searcher under ou=people, and alice in the group `analysts`. It offers StartTLS."""

    BASE = "dc=example,dc=test"

    def __init__(self, folder: Path, certificates: Certificates) -> None:
        super().__init__(folder)
        self.home.mkdir()
        self.configuration = folder / "slapd.conf"
        self.configuration.write_text(
            "".join(f"include {DAEMONS}/etc/ldap/schema/{name}.schema\n" for name in ("core", "cosine"))
            + f"modulepath {DAEMONS}/usr/lib/ldap\nmoduleload back_mdb\nallow bind_anon_dn\n"
            f"TLSCertificateFile {certificates.certificate}\nTLSCertificateKeyFile {certificates.key}\n"
            f"database mdb\nsuffix {self.BASE}\ndirectory {self.home}\n"
        )
        entries = [
            f"dn: {self.BASE}\nobjectClass: domain\ndc: example",
            f"dn: ou=people,{self.BASE}\nobjectClass: organizationalUnit\nou: people",
            f"dn: cn=analysts,{self.BASE}\nobjectClass: groupOfNames\ncn: analysts\n"
            f"member: {self.dn('alice')}",
            *(
                f"dn: {self.dn(user)}\nobjectClass: account\nobjectClass: simpleSecurityObject\nuid: {user}\n"
                f"userPassword: {user}-in-ldap"
                for user in ("alice", "bob", "searcher")
            ),
        ]
        self.environment = {"LD_LIBRARY_PATH": str(next(DAEMONS.glob("usr/lib/*/libslapi*")).parent)}
        load: list[str | Path] = [DAEMONS / "usr/sbin/slapd", "-T", "add", "-f", self.configuration]
        subprocess.run(
            load,
            env=self.environment,
            input="\n\n".join(entries) + "\n",
            text=True,
            check=True,
            capture_output=True,
        )
        self.url = f"ldap://127.0.0.1:{self.port}"

    def dn(self, user: str) -> str:
        return f"uid={user},ou=people,{self.BASE}"

    def command(self) -> Sequence[str | Path]:
        return [DAEMONS / "usr/sbin/slapd", "-d", "stats", "-f", self.configuration, "-h", self.url]


class Kdc(Server):
    """A realm with the service hive/localhost, and a ticket cache for each of alice and hue."""

    REALM = "EXAMPLE.TEST"
    SERVICE = f"hive/localhost@{REALM}"

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self.configuration, self.keytab = folder / "krb5.conf", folder / "hive.keytab"
        (modules,) = DAEMONS.glob("usr/lib/*/krb5/plugins/kdb")
        self.configuration.write_text(
            f"[libdefaults]\ndefault_realm = {self.REALM}\nudp_preference_limit = 1\nrdns = false\n"
            'dns_lookup_kdc = false\ndns_canonicalize_hostname = false\nqualify_shortname = ""\n'
            f"[realms]\n{self.REALM} = {{\nkdc = 127.0.0.1:{self.port}\ndatabase_name = {folder}/principals\n"
            f"key_stash_file = {folder}/stash\n}}\n[dbmodules]\ndb_module_dir = {modules}\n"
            f"[kdcdefaults]\nkdc_listen = 127.0.0.1:{self.port}\nkdc_tcp_listen = 127.0.0.1:{self.port}\n"
        )
        self.environment = dict.fromkeys(["KRB5_CONFIG", "KRB5_KDC_PROFILE"], str(self.configuration))
        self.environment["KRB5RCACHEDIR"] = str(folder)
        self._run("sbin/kdb5_util", "create", "-s", "-P", "master")
        for principal in ["hive/localhost", "HTTP/localhost", "alice", "hue"]:
            keytab = self.keytab if "/" in principal else folder / "users.keytab"
            self._run("sbin/kadmin.local", "addprinc", "-randkey", principal)
            self._run("sbin/kadmin.local", "ktadd", "-k", keytab, principal)

    def add_service(self, name: str, keytab: str | Path) -> str:
        principal = f"{name}/localhost@{self.REALM}"
        self._run("sbin/kadmin.local", "addprinc", "-randkey", principal)
        self._run("sbin/kadmin.local", "ktadd", "-k", keytab, principal)
        return principal

    def _run(self, program: str, *arguments: str | Path) -> None:
        command = [DAEMONS / "usr" / program, *arguments]
        subprocess.run(command, env=os.environ | self.environment, check=True, capture_output=True)

    def command(self) -> Sequence[str | Path]:
        return [DAEMONS / "usr/sbin/krb5kdc", "-n"]

    def client_environment(self, user: str) -> dict[str, str]:
        cache = self.folder / f"{user}.ccache"
        self._run("bin/kinit", "-k", "-t", self.folder / "users.keytab", "-c", cache, user)
        return self.environment | {
            "KRB5CCNAME": f"FILE:{cache}",
            "JAVA_TOOL_OPTIONS": f"-Djava.security.krb5.conf={self.configuration} "
            "-Djavax.security.auth.useSubjectCredsOnly=false",
        }
