"""The ODBC driver through unixODBC's C interface, for what pyodbc does not reach. Constants are sql.h's."""

import ctypes
from collections.abc import Callable
from typing import Any, Self

from harness.paths import BINARY

DRIVER = BINARY.with_name("libskepodbc.so")

SUCCESS, WITH_INFO, NEED_DATA, NO_DATA, ERROR = 0, 1, 99, 100, -1
NULL_DATA, DATA_AT_EXEC, NTS = -1, -2, -3
ENVIRONMENT, CONNECTION, STATEMENT, DESCRIPTOR = 1, 2, 3, 4
CHAR, NUMERIC, DECIMAL, INTEGER, FLOAT, DOUBLE, VARCHAR = 1, 2, 3, 4, 7, 8, 12
BINARY_DATA, BIT, WCHAR, GUID, SSHORT, SLONG, SBIGINT, STINYINT, UBIGINT = (
    -2,
    -7,
    -8,
    -11,
    -15,
    -16,
    -25,
    -26,
    -27,
)
DATE, TIME, TIMESTAMP, DEFAULT, ARD_TYPE, YEAR_TO_MONTH, DAY_TO_SECOND = 91, 92, 93, 99, -99, 107, 110
MAX_ROWS, ROW_BIND_TYPE, CURSOR_TYPE, PARAM_OPERATIONS, PARAM_STATUSES, PARAMS_PROCESSED = 1, 5, 6, 19, 20, 21
PARAMSET_SIZE, ROW_BIND_OFFSET, ROW_STATUSES, ROWS_FETCHED, ROW_ARRAY_SIZE = 22, 23, 25, 26, 27
APP_ROW_DESC, IMP_ROW_DESC, ODBC_VERSION = 10010, 10012, 200


def connection_string(port: int, **keys: object) -> str:
    keys = {"Driver": DRIVER, "Host": "127.0.0.1", "Port": port} | keys
    return ";".join(f"{key}={{{str(value).replace('}', '}}')}}}" for key, value in keys.items())


class OdbcError(Exception):
    """Its arguments are a SQLSTATE and a message."""


class Handle:
    """`handle.Fetch()` calls SQLFetch on it, and gives the return code unless that is SQL_ERROR."""

    def __init__(self, kind: int, parent: "Handle | None" = None, pointer: int | None = None) -> None:
        self.manager: ctypes.CDLL = parent.manager if parent else ctypes.CDLL("libodbc.so.2")
        self.kind, self.pointer = kind, ctypes.c_void_p(pointer)
        if pointer is None:
            self.manager.SQLAllocHandle(kind, parent and parent.pointer, ctypes.byref(self.pointer))

    def __getattr__(self, name: str) -> Callable[..., int]:
        function = getattr(self.manager, f"SQL{name}")
        function.restype = ctypes.c_short

        def call(*arguments: Any) -> int:
            widened = [ctypes.c_long(value) if isinstance(value, int) else value for value in arguments]
            code = function(self.pointer, *widened)
            if code < 0:
                raise OdbcError(*self.diagnostic())
            return code

        return call

    def diagnostic(self) -> tuple[str, str]:
        state, message = ctypes.create_string_buffer(6), ctypes.create_string_buffer(1024)
        self.manager.SQLGetDiagRec(self.kind, self.pointer, 1, state, None, message, len(message), None)
        return state.value.decode(), message.value.decode(errors="replace")

    def number(self, function: str, *arguments: Any, c_type: Any = ctypes.c_long) -> int:
        """What a function returns through its last argument."""
        value = c_type()
        getattr(self, function)(*arguments, ctypes.byref(value))
        return value.value

    def run(self, sql: str) -> int:
        self.FreeStmt(0)
        return self.ExecDirect(sql.encode(), NTS)

    def descriptor(self, attribute: int) -> "Handle":
        pointer = ctypes.c_void_p()
        self.GetStmtAttr(attribute, ctypes.byref(pointer), 0, None)
        return Handle(DESCRIPTOR, self, pointer.value)

    def free(self) -> None:
        self.manager.SQLFreeHandle(self.kind, self.pointer)


class Connection(Handle):
    def __init__(self, text: str) -> None:
        self.environment = Handle(ENVIRONMENT)
        self.environment.SetEnvAttr(ODBC_VERSION, 3, 0)
        super().__init__(CONNECTION, self.environment)
        self.code = self.DriverConnect(None, text.encode(), NTS, None, 0, None, 0)

    def statement(self) -> Handle:
        return Handle(STATEMENT, self)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.Disconnect()
        self.free()
        self.environment.free()

    def count_in_blocks(self, sql: str, block_rows: int = 2048, value_bytes: int = 128) -> int:
        """Fetches each column as its default C type into arrays, as BI tools do, and counts the rows."""
        statement, n_fetched, n_rows, arrays = self.statement(), ctypes.c_long(), 0, []
        statement.run(sql)
        statement.SetStmtAttr(ROW_ARRAY_SIZE, block_rows, 0)
        statement.SetStmtAttr(ROWS_FETCHED, ctypes.byref(n_fetched), 0)
        for column in range(statement.number("NumResultCols", c_type=ctypes.c_short)):
            data, lengths = (
                ctypes.create_string_buffer(block_rows * value_bytes),
                (ctypes.c_long * block_rows)(),
            )
            arrays.append((data, lengths))
            statement.BindCol(column + 1, DEFAULT, data, value_bytes, lengths)
        while statement.Fetch() != NO_DATA:
            n_rows += n_fetched.value
        statement.free()
        return n_rows
