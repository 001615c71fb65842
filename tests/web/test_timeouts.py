"""A client that is cut off for being slow is told so, in the protocol that it had begun to speak."""

import socket
import ssl

import pytest

from harness.security import Certificates
from harness.servers import Skep


def begin(server, start, tls=None):
    peer = socket.create_connection(("127.0.0.1", server.port), timeout=60)
    if tls:
        peer = tls.wrap_socket(peer, server_hostname="localhost")
    peer.sendall(start)
    return peer


def last_words(peer):
    with peer:
        return peer.makefile("rb").read()


def test_a_body_that_stalls(tmp_path):
    certificates = Certificates(tmp_path / "certificates")
    tls = ssl.create_default_context(cafile=certificates.authority)
    head = "POST {} HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n{}\r\n\r\nshort"
    requests = [("/cliservice", "Content-Type: application/x-thrift"), ("/api/login", "X-Requested-With: x")]
    with Skep(tmp_path, certificates.settings() | {"hive.server2.thrift.http.max.idle.time": "1s"}) as server:
        for peer in [begin(server, head.format(*request).encode(), tls) for request in requests]:
            reply = last_words(peer)
            assert reply.startswith(b"HTTP/1.1 408") and b"hive.server2.thrift.http.max.idle.time" in reply


@pytest.mark.full
def test_a_login_that_stalls(server):
    starts = [b"\1\0\0\0\5PLAIN", b"POST /cliservice HTTP/1.1\r\nHost: loc", b""]
    sasl, http, silent = map(last_words, [begin(server, start) for start in starts])
    reason = b"The login took more than 20 seconds"
    assert sasl == b"\3" + len(reason).to_bytes(4, "big") + reason
    assert http.startswith(b"HTTP/1.1 408") and http.endswith(reason)
    assert silent == b""
