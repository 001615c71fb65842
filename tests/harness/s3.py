"""A real S3 server, MinIO, on loopback; Arrow's client for it; and a relay that delays or loses requests."""

import http.client
import threading
import time
import urllib.request
from collections.abc import Callable, Sequence
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from pyarrow import fs

from harness.paths import CACHE
from harness.servers import START_SECONDS, Server

ACCESS_KEY, SECRET_KEY = "skep-tests", "not/a+secret"
BUCKET = "lake"


class Minio(Server):
    """Holds one empty bucket. A name below is a path within it."""

    root = f"s3a://{BUCKET}"

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self.environment = {
            "MINIO_ROOT_USER": ACCESS_KEY,
            "MINIO_ROOT_PASSWORD": SECRET_KEY,
            "MINIO_BROWSER": "off",
            "MINIO_UPDATE": "off",
            "MINIO_CI_CD": "on",  # so that it takes a folder of the system's disk
            "_MINIO_DRIVE_SYNC": "off",
        }
        self.client = fs.S3FileSystem(
            access_key=ACCESS_KEY,
            secret_key=SECRET_KEY,
            region="us-east-1",
            endpoint_override=f"http://127.0.0.1:{self.port}",
            allow_bucket_creation=True,
        )

    def command(self) -> Sequence[str | Path]:
        address = f"127.0.0.1:{self.port}"
        return [
            CACHE / "minio/bin/minio",
            "server",
            "--quiet",
            "--config-dir",
            self.folder / "config",
            "--address",
            address,
            self.home,
        ]

    def start(self) -> None:
        super().start()
        deadline = time.monotonic() + START_SECONDS
        while True:
            try:
                urllib.request.urlopen(f"http://127.0.0.1:{self.port}/minio/health/cluster").close()
                return self.client.create_dir(BUCKET)
            except OSError:
                if time.monotonic() > deadline:
                    raise
                time.sleep(0.05)

    def settings(self, port: int | None = None) -> dict[str, str]:
        return {
            "fs.s3a.endpoint": f"http://127.0.0.1:{port or self.port}",
            "fs.s3a.access.key": ACCESS_KEY,
            "fs.s3a.secret.key": SECRET_KEY,
        }

    def upload(self, folder: Path, name: str) -> None:
        fs.copy_files(str(folder), f"{BUCKET}/{name}", destination_filesystem=self.client)

    def write(self, name: str, content: bytes) -> None:
        with self.client.open_output_stream(f"{BUCKET}/{name}", compression=None) as file:
            file.write(content)

    def read(self, name: str) -> bytes:
        with self.client.open_input_file(f"{BUCKET}/{name}") as file:
            return file.read()

    def files(self, name: str) -> list[str]:
        """Those at any depth, relative to it, hidden ones too."""
        found = self.client.get_file_info(
            fs.FileSelector(f"{BUCKET}/{name}", allow_not_found=True, recursive=True)
        )
        return sorted(entry.path.removeprefix(f"{BUCKET}/{name}/") for entry in found if entry.is_file)


Answer = tuple[int, list[tuple[str, str]], bytes]


class Relay(ThreadingHTTPServer):
    """Each request is given to `meddle`, with a function that passes it on. No answer cuts the connection."""

    daemon_threads = True
    request_queue_size = 128

    def __init__(self, target_port: int) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.target_port, self.port = target_port, self.server_port
        self.meddle: Callable[[Any, Callable[[], Answer]], Answer | None] = lambda _request, send: send()
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def handle_error(self, *_: object) -> None:
        """Its clients get killed."""

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Relay

    def relay(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))

        def send() -> Answer:
            target = http.client.HTTPConnection("127.0.0.1", self.server.target_port)
            target.request(self.command, self.path, body, dict(self.headers))
            with target.getresponse() as answer:
                return answer.status, answer.getheaders(), answer.read()

        if not (answer := self.server.meddle(self, send)):
            self.close_connection = True
            return
        status, headers, content = answer
        self.send_response_only(status)
        kept = {name.lower(): value for name, value in headers if name.lower() != "transfer-encoding"}
        for name, value in ({"content-length": str(len(content))} | kept).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else content)

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = relay
