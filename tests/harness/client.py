"""A HiveServer2 session on pyhive that keeps values as the server rendered them, and column types in full."""

import functools
import socket
import struct
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Self

from pyhive import hive
from TCLIService import TCLIService, ttypes
from thrift.protocol import TBinaryProtocol, fastbinary
from thrift.transport import TTransport

FETCH_ROWS = 10_000
UNSUPPORTED = "0A000"


class SqlError(Exception):
    def __init__(self, status: Any) -> None:
        super().__init__(f"[{status.errorCode} {status.sqlState}] {status.errorMessage}")
        self.number: int = status.errorCode
        self.state: str = status.sqlState


@dataclass
class Result:
    names: list[str] = field(default_factory=list)
    types: list[str] = field(default_factory=list)
    rows: list[tuple[str | None, ...]] = field(default_factory=list)


def _as_lists(spec: Any) -> Any:
    """pyhive describes a struct by a tuple, where Thrift's C decoder now wants a list."""
    if not isinstance(spec, tuple):
        return spec
    parts = [_as_lists(part) for part in spec]
    return parts if spec and isinstance(spec[0], type) else tuple(parts)


@functools.cache
def _decoder_spec(kind: Any) -> Any:
    return _as_lists((kind, kind.thrift_spec))


class _FastProtocol(TBinaryProtocol.TBinaryProtocol):
    """Decodes replies in C, so that a benchmark times the server rather than this client."""

    def __init__(self, transport: Any) -> None:
        super().__init__(transport)
        self._fast_decode = lambda out, _, spec: fastbinary.decode_binary(out, self, _decoder_spec(spec[0]))


def _checked(response: Any) -> Any:
    if response.status.statusCode != ttypes.TStatusCode.SUCCESS_STATUS:
        raise SqlError(response.status)
    return response


def _type_name(column: Any) -> str:
    entry = column.typeDesc.types[0].primitiveEntry
    name = ttypes.TTypeId._VALUES_TO_NAMES[entry.type].removesuffix("_TYPE").lower()
    qualifiers = entry.typeQualifiers.qualifiers if entry.typeQualifiers else {}
    sizes = ",".join(str(qualifiers[key].i32Value) for key in sorted(qualifiers))
    return f"{name}({sizes})" if sizes else name


def _texts(column: Any) -> list[str | None]:
    member, data = next((name, data) for name, data in vars(column).items() if data is not None)
    render = {"boolVal": lambda value: str(value).lower(), "binaryVal": bytes.hex}.get(member, str)
    texts: list[str | None] = list(map(render, data.values))
    for index, byte in enumerate(data.nulls):
        for bit in range(byte.bit_length()):
            if byte >> bit & 1:
                texts[index * 8 + bit] = None
    return texts


def connect(port: int, **options: Any) -> hive.Connection:
    """A plain pyhive connection."""
    return hive.connect("127.0.0.1", port, username="tester", **options)


class Session:
    def __init__(self, port: int, statements: Iterable[str] = (), **options: Any) -> None:
        self._connection = connect(port, **options)
        self._client = TCLIService.Client(_FastProtocol(self._connection._transport))
        self.run(*statements)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._connection.close()

    def execute(self, sql: str) -> Result:
        request = ttypes.TExecuteStatementReq(self._connection.sessionHandle, sql)
        return self._fetch_and_close(_checked(self._client.ExecuteStatement(request)).operationHandle)

    def _fetch_and_close(self, operation: Any) -> Result:
        try:
            return self._fetch(operation) if operation.hasResultSet else Result()
        finally:
            _checked(self._client.CloseOperation(ttypes.TCloseOperationReq(operation)))

    def _fetch(self, operation: Any) -> Result:
        schema = _checked(
            self._client.GetResultSetMetadata(ttypes.TGetResultSetMetadataReq(operation))
        ).schema
        result = Result(
            [column.columnName for column in schema.columns], list(map(_type_name, schema.columns))
        )
        request = ttypes.TFetchResultsReq(operation, ttypes.TFetchOrientation.FETCH_NEXT, FETCH_ROWS)
        while True:
            columns = _checked(self._client.FetchResults(request)).results.columns
            rows = list(zip(*map(_texts, columns), strict=True))
            if not rows:
                return result
            result.rows += rows

    def run(self, *statements: str) -> None:
        for sql in statements:
            self.execute(sql)

    def column(self, sql: str) -> list[str | None]:
        return [row[0] for row in self.execute(sql).rows]

    def value(self, sql: str) -> str | None:
        [(value,)] = self.execute(sql).rows
        return value


class FickleSession(Session):
    """One that also cancels statements, and hangs up on them."""

    def __init__(self, port: int, statements: Iterable[str] = (), is_http: bool = False) -> None:
        super().__init__(port, statements, scheme="http" if is_http else None)
        self.port, self.is_http = port, is_http

    def start(self, sql: str) -> Any:
        """Returns the operation, without waiting for it."""
        request = ttypes.TExecuteStatementReq(self._connection.sessionHandle, sql, runAsync=True)
        return _checked(self._client.ExecuteStatement(request)).operationHandle

    def cancel(self, operation: Any) -> None:
        _checked(self._client.CancelOperation(ttypes.TCancelOperationReq(operation)))

    def progress(self, operation: Any) -> float:
        request = ttypes.TGetOperationStatusReq(operation, getProgressUpdate=True)
        return _checked(self._client.GetOperationStatus(request)).progressUpdateResponse.progressedPercentage

    def log(self, operation: Any) -> str:
        """Waits for the operation, and leaves it open."""
        self._wait(operation)
        request = ttypes.TFetchResultsReq(operation, ttypes.TFetchOrientation.FETCH_FIRST, FETCH_ROWS, 1)
        return "\n".join(_checked(self._client.FetchResults(request)).results.columns[0].stringVal.values)

    def _wait(self, operation: Any) -> Any:
        status = None
        while not status or status.operationState == ttypes.TOperationState.RUNNING_STATE:
            status = _checked(self._client.GetOperationStatus(ttypes.TGetOperationStatusReq(operation)))
        return status

    def finish(self, operation: Any) -> Result:
        """Waits for the operation, and closes it."""
        status = self._wait(operation)
        if status.operationState == ttypes.TOperationState.FINISHED_STATE:
            return self._fetch_and_close(operation)
        _checked(self._client.CloseOperation(ttypes.TCloseOperationReq(operation)))
        raise SqlError(status)

    def send(self, sql: str) -> socket.socket:
        """Makes a blocking call, and returns the socket on which its answer would come."""
        buffer = TTransport.TMemoryBuffer()
        request = ttypes.TExecuteStatementReq(self._connection.sessionHandle, sql)
        TCLIService.Client(TBinaryProtocol.TBinaryProtocol(buffer)).send_ExecuteStatement(request)
        call = buffer.getvalue()
        if self.is_http:
            peer = socket.create_connection(("127.0.0.1", self.port))
            head = (
                b"POST /cliservice HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/x-thrift\r\n"
                b"Content-Length: %d\r\n\r\n" % len(call)
            )
        else:
            peer, head = self.binary_socket(), struct.pack(">i", len(call))
        peer.sendall(head + call)
        return peer

    def binary_socket(self) -> socket.socket:
        """Over HTTP there is none: each call has its own."""
        return self._connection._transport._trans.handle
