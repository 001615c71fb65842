"""First inputs for the fuzz targets: the SQL tests, real calls, and small files from several writers."""

import io
import re
import struct
from collections.abc import Iterator
from pathlib import Path

import pyarrow.orc
import pyarrow.parquet
from TCLIService import TCLIService, ttypes
from thrift.protocol.TBinaryProtocol import TBinaryProtocol
from thrift.transport.TTransport import TMemoryBuffer

from harness.client import Session
from harness.paths import ROOT
from harness.workloads import CREATE_THOUSAND

# As `columns` in reader.c.
COLUMNS = {
    "s STRING": "concat('word ', n % 7)",
    "b BOOLEAN": "n % 3 = 0",
    "t TINYINT": "nullif(n % 9, 0)",
    "i INT": "n",
    "l BIGINT": "n * n * if(n % 20 = 0, 99999999999, 1)",
    "f FLOAT": "n % 4 / 8",
    "d DOUBLE": "n % 2 / 3",
    "m DECIMAL(9,2)": "n % 5 / 4",
    "w DECIMAL(30,5)": "n % 3 * 1e20BD",
    "v VARCHAR(5)": "n",
    "y BINARY": "binary('é')",
    "dt DATE": "date_add('1582-10-01', n % 3 * 99999)",
    "ts TIMESTAMP": "TIMESTAMP '1969-12-31 23:59:59.5'",
    "a ARRAY<INT>": "if(n % 4 = 0, array(1, NULL), array(2))",
    "p MAP<STRING,ARRAY<STRING>>": "map('k', array('v'))",
    "r STRUCT<x:INT,z:STRING>": "named_struct('x', n % 2, 'z', 'z')",
}
SERDE = "ROW FORMAT SERDE 'org.apache.hadoop.hive.serde2.{}' {} STORED AS {}".format
COMPRESS = "mapreduce.output.fileoutputformat.compress"
CODECS = ["Gzip", "Default", "BZip2", "Snappy", "Lz4", "ZStandard"]  # In the order of `names` in reader.c.
# Each format's tables, after the number of the variant in reader.c that reads them.
TABLES = {
    "TEXTFILE": [
        *((variant, "") for variant in (0, 2, 7)),
        (1, r"ROW FORMAT DELIMITED FIELDS TERMINATED BY '\001' ESCAPED BY '\\'"),
        (3, "TBLPROPERTIES ('serialization.encoding'='UTF-16')"),
        (4, SERDE("OpenCSVSerde", "", "TEXTFILE")),
        (5, "STORED AS JSONFILE"),
        (6, SERDE("MultiDelimitSerDe", "WITH SERDEPROPERTIES ('field.delim'='||')", "TEXTFILE")),
    ],
    "SEQUENCEFILE": [
        (0, "STORED AS SEQUENCEFILE"),
        (1, SERDE("lazybinary.LazyBinarySerDe", "", "SEQUENCEFILE")),
    ],
    "RCFILE": [(0, "STORED AS RCFILE"), (1, SERDE("columnar.ColumnarSerDe", "", "RCFILE"))],
    "AVRO": [(0, "STORED AS AVRO")],
    "ORC": [
        (0, f"STORED AS ORC TBLPROPERTIES ('orc.compress'='{codec}', 'orc.bloom.filter.columns'='t')")
        for codec in ("NONE", "ZLIB", "SNAPPY")
    ],
    "PARQUET": [(0, "STORED AS PARQUET TBLPROPERTIES ('parquet.compression'='UNCOMPRESSED')")],
}


def written(session: Session, folder: Path, layout: str, n_rows: int) -> bytes:
    columns = ["s STRING", "b STRING"] if "CSV" in layout else list(COLUMNS)
    values = ", ".join(list(COLUMNS.values())[: len(columns)])
    session.run("DROP TABLE IF EXISTS t", f"CREATE TABLE t ({', '.join(columns)}) {layout}")
    session.run(f"INSERT INTO t SELECT {values} FROM thousand WHERE n < {n_rows}")
    return next((folder / "warehouse" / "t").glob("[0-9a-z]*")).read_bytes()


def from_arrow(format_name: str, parquet: bytes) -> Iterator[bytes]:
    table = pyarrow.parquet.read_table(io.BytesIO(parquet))
    encodings = {"s": "DELTA_BYTE_ARRAY", "v": "DELTA_LENGTH_BYTE_ARRAY", "l": "DELTA_BINARY_PACKED"}
    encodings |= {"f": "BYTE_STREAM_SPLIT", "b": "RLE"}
    plain = {"compression": "none", "store_schema": False}
    options: list[dict[str, object]] = {
        "ORC": [{"file_version": version, "row_index_stride": 64} for version in ("0.11", "0.12")],
        "PARQUET": [
            plain | {"write_page_index": True, "data_page_size": 100, "write_batch_size": 50},
            plain | {"data_page_version": "2.0", "use_dictionary": False, "column_encoding": encodings},
            *(plain | {"compression": codec} for codec in ("snappy", "zstd", "lz4")),
        ],
    }.get(format_name, [])
    for option in options:
        out = pyarrow.BufferOutputStream()
        (pyarrow.orc if format_name == "ORC" else pyarrow.parquet).write_table(table, out, **option)
        yield out.getvalue().to_pybytes()


def files(session: Session, home: Path, format_name: str) -> Iterator[bytes]:
    session.run("DROP TABLE IF EXISTS thousand", CREATE_THOUSAND, "RESET")
    parquet = written(session, home, "STORED AS PARQUET", 150)
    yield from (bytes([variant, 0]) + data for data in from_arrow(format_name, parquet) for variant in (0, 1))
    for variant, layout in TABLES[format_name]:
        yield from (bytes([variant, 0]) + written(session, home, layout, n_rows) for n_rows in (3, 80))
    session.run("SET hive.exec.compress.output=true")
    for number, codec in enumerate(CODECS, start=1):
        if (format_name, codec) == ("RCFILE", "BZip2"):
            continue
        session.run(
            f"SET {COMPRESS}.codec=org.apache.hadoop.io.compress.{codec}Codec",
            f"SET {COMPRESS}.type={'BLOCK' if number % 2 else 'RECORD'}",
        )
        yield bytes([0, number]) + written(session, home, TABLES[format_name][0][1], 5)


def statements() -> Iterator[bytes]:
    for path in sorted((ROOT / "tests" / "sql").glob("*.test")):
        records = re.findall(
            r"^(?:statement|query) .*\n((?:.+\n)+?)(?:----|$)", path.read_text(), re.MULTILINE
        )
        yield from (sql.encode() for sql in records if len(sql) < 600)


def calls() -> Iterator[bytes]:
    handle = ttypes.THandleIdentifier(bytes(16), bytes(16))
    session, operation = ttypes.TSessionHandle(handle), ttypes.TOperationHandle(handle, 0, True)
    settings = {
        "use:database": "default",
        "set:hivevar:a": "b",
        "hive.server2.proxy.user": "u",
        "skep.exec.threads": "1",
    }
    for method, request in {
        "OpenSession": ttypes.TOpenSessionReq(9, "me", "pw", settings),
        "ExecuteStatement": ttypes.TExecuteStatementReq(session, "SELECT 1", {"k": "v"}, True, 5),
        "FetchResults": ttypes.TFetchResultsReq(operation, 0, 10),
        "GetOperationStatus": ttypes.TGetOperationStatusReq(operation, True),
        "GetTables": ttypes.TGetTablesReq(session, "", "%", "t", ["TABLE"]),
        "GetInfo": ttypes.TGetInfoReq(session, 17),
        "GetCrossReference": ttypes.TGetCrossReferenceReq(session, "", "a", "b"),
        "CloseSession": ttypes.TCloseSessionReq(session),
    }.items():
        out = TMemoryBuffer()
        getattr(TCLIService.Client(TBinaryProtocol(out)), f"send_{method}")(request)
        yield out.getvalue()


def conversations() -> Iterator[bytes]:
    head = b"POST /cliservice?doAs=u HTTP/1.1\r\nHost: localhost:1\r\nOrigin: http://localhost:1\r\n"
    head += b"Content-Type: application/x-thrift\r\nCookie: hive.server2.auth=a&9999999999&0\r\n"
    login = b"Authorization: Basic bWU6cHc=\r\n"
    for call in calls():
        for stream in [
            call * 2,
            b"\1\0\0\0\5PLAIN\5\0\0\0\6\0me\0pw" + struct.pack(">I", len(call)) + call,
            head + login + b"Content-Length: %d\r\n\r\n%s" % (len(call), call),
            head + b"Transfer-Encoding: chunked\r\n\r\n%x\r\n%s\r\n0\r\n\r\n" % (len(call), call),
        ]:
            yield from (needs_login + stream for needs_login in (b"\0", b"\1"))


def replies() -> Iterator[bytes]:
    t = ttypes
    status, handle = t.TStatus(0, ["a"], "42000", 1, "b"), t.THandleIdentifier(bytes(16), bytes(16))
    columns = [
        t.TColumn(boolVal=t.TBoolColumn([True, False], b"")),
        t.TColumn(byteVal=t.TByteColumn([1, -1], b"\1")),
        t.TColumn(i16Val=t.TI16Column([1, -1], b"\0")),
        t.TColumn(i32Val=t.TI32Column([1, -1], b"\2")),
        t.TColumn(i64Val=t.TI64Column([1, -1], b"")),
        t.TColumn(doubleVal=t.TDoubleColumn([0.1, -1e300], b"")),
        t.TColumn(stringVal=t.TStringColumn(["", "text"], b"\1")),
        t.TColumn(binaryVal=t.TBinaryColumn([b"\xff", b"\0"], b"")),
    ]
    qualifiers = t.TTypeQualifiers({"precision": t.TTypeQualifierValue(9)})
    decimal = t.TTypeDesc([t.TTypeEntry(t.TPrimitiveTypeEntry(15, qualifiers))])
    progress = t.TProgressUpdateResp(["h"], [["r"]], 0.5, 0, "f", 1)
    in_order = [  # As `types` in reply.c.
        t.TFetchResultsResp(status, False, t.TRowSet(0, [], columns)),
        t.TGetResultSetMetadataResp(status, t.TTableSchema([t.TColumnDesc("c", decimal, 1, "note")])),
        t.TGetOperationStatusResp(status, 2, progressUpdateResponse=progress),
        t.TOpenSessionResp(status, 9, t.TSessionHandle(handle), {"k": "v"}),
        t.TExecuteStatementResp(status, t.TOperationHandle(handle, 0, True)),
        t.TGetInfoResp(status, t.TGetInfoValue("name")),
    ]
    for number, reply in enumerate(in_order):
        out = TMemoryBuffer()
        reply.write(TBinaryProtocol(out))
        yield bytes([number]) + out.getvalue() * 2
