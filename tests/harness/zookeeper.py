"""Debian's ZooKeeper, and its Python client, as `./run test --full` unpacks them."""

import contextlib
import site
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from harness.java import OPTIONS
from harness.paths import CACHE
from harness.servers import Server

UNPACKED = CACHE / "zookeeper" / "usr"
JARS = "zookeeper zookeeper-jute commons-cli commons-io metrics-core slf4j-api slf4j-simple snappy-java"
DISCOVERY = "hive.server2.support.dynamic.service.discovery"


class ZooKeeper(Server):
    def command(self) -> Sequence[str | Path]:
        configuration = self.folder / "zoo.cfg"
        configuration.write_text(
            f"dataDir={self.home}\nclientPortAddress=127.0.0.1\nclientPort={self.port}\n"
            "tickTime=200\nmaxSessionTimeout=120000\nadmin.enableServer=false\n"
        )
        jars = ":".join(f"{UNPACKED}/share/java/{name}.jar" for name in JARS.split())
        program = "org.apache.zookeeper.server.ZooKeeperServerMain"
        return ["java", *OPTIONS, "-Dzookeeper.jmx.log4j.disable=true", "-cp", jars, program, configuration]

    def settings(self, namespace: str) -> dict[str, str]:
        return {
            DISCOVERY: "true",
            "hive.zookeeper.quorum": "127.0.0.1",
            "hive.zookeeper.client.port": str(self.port),
            "hive.server2.zookeeper.namespace": namespace,
        }

    def url(self, namespace: str) -> str:
        options = f"serviceDiscoveryMode=zooKeeper;zooKeeperNamespace={namespace}"
        return f"jdbc:hive2://127.0.0.1:{self.port},localhost:{self.port}/default;{options}"

    @contextlib.contextmanager
    def client(self) -> Iterator[Any]:
        site.addsitedir(f"{UNPACKED}/lib/python3/dist-packages")
        from kazoo.client import KazooClient

        client = KazooClient(f"127.0.0.1:{self.port}")
        client.start(60)
        try:
            yield client
        finally:
            client.stop()
            client.close()

    def nodes(self, namespace: str) -> dict[str, str]:
        """The data of each, by its name."""
        with self.client() as client:
            from kazoo.exceptions import NoNodeError

            found = {}
            for name in client.get_children(namespace) if client.exists(namespace) else []:
                with contextlib.suppress(NoNodeError):
                    found[name] = client.get(f"{namespace}/{name}")[0].decode()
            return found
