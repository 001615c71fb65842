"""A real HDFS on loopback: Hadoop's minicluster, by way of tests/remote/hdfs/Cluster.java."""

import socket
from collections.abc import Mapping, Sequence
from pathlib import Path
from xml.sax.saxutils import escape

from harness.paths import CACHE, ROOT
from harness.security import KEYSTORE_PASSWORD, Certificates, Kdc
from harness.servers import Server, free_port

NAME_SERVICE = "pair"
PAGE_ENTRIES = 100
LOG_SETTINGS = """\
log4j.rootLogger=WARN,out
log4j.appender.out=org.apache.log4j.ConsoleAppender
log4j.appender.out.layout=org.apache.log4j.PatternLayout
log4j.appender.out.layout.ConversionPattern=%d %p %c{1}: %m%n
"""


def write_settings(path: Path, settings: Mapping[str, str]) -> None:
    properties = "".join(
        f"<property><name>{key}</name><value>{escape(value)}</value></property>\n"
        for key, value in settings.items()
    )
    path.write_text(f"<configuration>\n{properties}</configuration>\n")


class Hdfs(Server):
    """With `ha` it has two NameNodes, of which number 0 starts active. With a `kdc`, it takes only Kerberos
    and HTTPS. `conf` is the folder for a client's $HADOOP_CONF_DIR, and `root` its fs.defaultFS."""

    def __init__(
        self,
        folder: Path,
        ha: bool = False,
        kdc: Kdc | None = None,
        data_nodes: int = 1,
        settings: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__(folder)
        self.conf = folder / "conf"
        self.conf.mkdir()
        self.data_nodes = data_nodes
        self.options = [
            "-Xmx1g",
            "--add-opens=java.base/java.lang=ALL-UNNAMED",
            "-XX:+UseSerialGC",
            "-Dfile.encoding=UTF-8",
            "-Duser.timezone=UTC",
        ]
        self.environment["LC_ALL"] = "C.UTF-8"
        self.site = {
            "hdfs.minidfs.basedir": str(self.home),
            "dfs.replication": str(data_nodes),
            "dfs.ls.limit": str(PAGE_ENTRIES),
            "dfs.heartbeat.interval": "1",
            "dfs.namenode.fs-limits.min-block-size": "1024",
            "dfs.client.failover.sleep.base.millis": "50",
            "dfs.client.failover.sleep.max.millis": "1000",
        }
        self.web_ports = []
        for suffix in [f".{NAME_SERVICE}.nn0", f".{NAME_SERVICE}.nn1"] if ha else [""]:
            self.web_ports.append(free_port())
            self.site[f"dfs.namenode.rpc-address{suffix}"] = f"localhost:{free_port()}"
            self.site[f"dfs.namenode.http{'s' if kdc else ''}-address{suffix}"] = (
                f"localhost:{self.web_ports[-1]}"
            )
        self.root = f"hdfs://{NAME_SERVICE if ha else self.site['dfs.namenode.rpc-address']}"
        self.core = {"fs.defaultFS": self.root, "hadoop.tmp.dir": str(folder / "tmp")}
        if ha:
            self.site |= {
                "dfs.nameservices": NAME_SERVICE,
                f"dfs.ha.namenodes.{NAME_SERVICE}": "nn0,nn1",
                f"dfs.client.failover.proxy.provider.{NAME_SERVICE}": "org.apache.hadoop.hdfs.server."
                "namenode.ha.ConfiguredFailoverProxyProvider",
            }
        if kdc:
            self._secure(kdc)
        write_settings(self.conf / "core-site.xml", self.core)
        write_settings(self.conf / "hdfs-site.xml", self.site | dict(settings or {}))
        (self.conf / "log4j.properties").write_text(LOG_SETTINGS)

    def _secure(self, kdc: Kdc) -> None:
        keytab = str(self.folder / "hdfs.keytab")
        principal = kdc.add_service("hdfs", keytab)
        self.certificates = Certificates(self.folder / "certificates")
        self.options.append(f"-Djava.security.krb5.conf={kdc.configuration}")
        self.core |= {
            "hadoop.security.authentication": "kerberos",
            "hadoop.http.authentication.type": "kerberos",
            "hadoop.http.authentication.kerberos.principal": f"HTTP/localhost@{kdc.REALM}",
            "hadoop.http.authentication.kerberos.keytab": str(kdc.keytab),
        }
        self.site |= {
            "dfs.http.policy": "HTTPS_ONLY",
            "dfs.block.access.token.enable": "true",
            "dfs.data.transfer.protection": "authentication",
            "dfs.datanode.https.address": "localhost:0",
            "dfs.web.authentication.kerberos.principal": f"HTTP/localhost@{kdc.REALM}",
            "dfs.web.authentication.kerberos.keytab": str(kdc.keytab),
        }
        for daemon in ("namenode", "datanode"):
            self.site[f"dfs.{daemon}.kerberos.principal"] = principal
            self.site[f"dfs.{daemon}.keytab.file"] = keytab
        store = {"location": str(self.certificates.pkcs12), "password": KEYSTORE_PASSWORD, "type": "pkcs12"}
        write_settings(
            self.conf / "ssl-server.xml", {f"ssl.server.keystore.{key}": text for key, text in store.items()}
        )

    def command(self) -> Sequence[str | Path]:
        program = ROOT / "tests" / "remote" / "hdfs" / "Cluster.java"
        classes = f"{self.conf}:{CACHE}/hdfs/lib/*"
        return ["java", *self.options, "-cp", classes, program, str(self.port), str(self.data_nodes)]

    def stop(self) -> int:
        self.kill()  # Nothing in it is kept.
        return 0

    def attempt(self, *words: str | int | Path) -> tuple[int, str]:
        """The status and output of Hadoop's own shell, as its superuser, or of an order in Cluster.java."""
        with socket.create_connection(("127.0.0.1", self.port)) as connection:
            connection.sendall("\t".join(map(str, words)).encode() + b"\n")
            status, _, output = connection.makefile("rb").read().partition(b"\n")
        return int(status), output.decode(errors="replace")

    def __call__(self, *words: str | int | Path) -> str:
        status, output = self.attempt(*words)
        assert status == 0, output
        return output

    def settings(self) -> dict[str, str]:
        """What a client needs of `conf`, without making it the default file system."""
        return {key: text for key, text in (self.core | self.site).items() if key != "fs.defaultFS"}

    def upload(self, folder: Path, name: str) -> None:
        self("-mkdir", "-p", Path("/", name).parent)
        self("-rm", "-r", "-f", f"/{name}")
        self("-put", folder, f"/{name}")

    def files(self, name: str) -> list[str]:
        """Those at any depth, relative to it, hidden ones too."""
        lines = self.attempt("-ls", "-R", f"/{name}")[1].splitlines()
        return sorted(line.partition(f" /{name}/")[2] for line in lines if line.startswith("-"))
