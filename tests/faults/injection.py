"""Faults from outside the product: calls to the disk that fail, and connections that are cut."""

import contextlib
import enum
import mmap
import os
import select
import socket
import struct
import threading
from pathlib import Path

from harness.servers import Skep

NEVER = 2**30


class Action(enum.IntEnum):
    """As in shim.c."""

    IDLE = 0
    TRACE = 1
    KILL = 2
    FAIL_ONCE = 3
    FILL_DISK = 4
    FAIL_ANY_ONCE = 5


class ShimmedSkep(Skep):
    def __init__(self, folder, settings, shim):
        super().__init__(folder, settings)
        control, self.trace_file = folder / "control", folder / "trace"
        control.write_bytes(bytes(12))
        self.trace_file.touch()
        with open(control, "r+b") as file:
            self.control = mmap.mmap(file.fileno(), 0)
        self.environment = {
            "LD_PRELOAD": str(shim),
            "SHIM_CONTROL": str(control),
            "SHIM_TRACE": str(self.trace_file),
            "ASAN_OPTIONS": f"{os.environ.get('ASAN_OPTIONS', '')} verify_asan_link_order=0",
        }

    def arm(self, action, call=NEVER):
        """The fault comes at that call, counting from 1."""
        self.control[4:] = struct.pack("ii", call, self.process.pid)
        self.control[0] = action
        self.armed_at = call

    def disarm(self):
        """Returns the number of calls since it was armed."""
        self.control[0] = Action.IDLE
        return self.armed_at - struct.unpack_from("i", self.control, 4)[0]

    def trace(self):
        """The calls made under TRACE, each with its path and its target."""
        lines = (line.split("\t") for line in self.trace_file.read_text().splitlines())
        return [(call, Path(path), Path(target)) for call, path, target in lines]


class Cut(enum.Enum):
    REQUEST = "the request is lost"
    ANSWER = "the request is carried out, and its answer is lost"


class Proxy:
    """Passes connections on to a port of loopback. It is armed as a ShimmedSkep is, and counts requests."""

    def __init__(self, target_port):
        self.target_port = target_port
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.port = self.listener.getsockname()[1]
        self.before_cut = lambda: None
        self.refuses = False
        self.arm(None)
        threading.Thread(target=self._accept, daemon=True).start()

    def arm(self, cut, request=NEVER):
        self.requests, self.cut, self.cut_at = [], cut, request
        self.marker = None

    def arm_after(self, marker, cut):
        """Cuts at the request after the one that holds `marker`."""
        self.arm(cut)
        self.marker = marker

    def disarm(self):
        self.cut_at = NEVER
        return len(self.requests)

    def close(self):
        self.listener.shutdown(socket.SHUT_RDWR)
        self.listener.close()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                threading.Thread(target=self._relay, args=[self.listener.accept()[0]], daemon=True).start()

    def _relay(self, client):
        with client, socket.create_connection(("127.0.0.1", self.target_port)) as server:
            for end in (client, server):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            with contextlib.suppress(ConnectionError):
                while not self.refuses and self._pass_one(client, server):
                    pass

    def _pass_one(self, client, server):
        source = select.select([client, server], [], [])[0][0]
        data = source.recv(1 << 16)
        if source is client and data:
            self.requests.append(data)
            if self.marker and self.marker in data:
                self.marker, self.cut_at = None, len(self.requests) + 1
            if len(self.requests) == self.cut_at:
                if self.cut is Cut.ANSWER:
                    server.sendall(data)
                    server.recv(1)
                self.before_cut()
                return False
        (server if source is client else client).sendall(data)
        return bool(data)
