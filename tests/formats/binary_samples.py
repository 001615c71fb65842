"""What the tests of Avro, SequenceFile and RCFile share: awkward rows, Hadoop's numbers, and damage."""

import bz2
import gzip
import random
import struct
import zlib

import pyarrow

from harness.client import SqlError

COLUMNS = (
    "id int, b boolean, t tinyint, s smallint, i int, l bigint, f float, d double, n decimal(9,2),"
    " w decimal(38,10), x string, v varchar(5), c char(3), y binary, e date, m timestamp, a array<int>,"
    " p map<string,array<double>>, r struct<k:string,q:struct<z:date>>, u uniontype<int,string>"
)
LINES = [
    "1|true|-128|-32768|-2147483648|-9223372036854775808|1.5|-1.0E-300|-1234567.89"
    "|-9999999999999999999999999999.9999999999|é书 and more than twelve|abcde|a|AP8=|1500-02-28"
    "|1500-01-01 01:02:03.004|1,\\N,-113|k:1.5\x042.5,j:|k,2024-02-29|0,7",
    "2|false|127|32767|2147483647|9223372036854775807|NaN|Infinity|0.00|12345678901.5||é|abc|eA=="
    "|9999-12-31|2100-01-01 00:00:00.12||k:\\N|\\N,\\N|1,seven",
    "3" + "|\\N" * 19,
    "4|true|0|0|128|-112|0.0|0.1|1.28|-1.28|x|x|x|eHg=|1969-12-31|1969-12-31 23:59:59.999"
    "|1,2,3,4,5,6,7,8,9||a,1970-01-01|1,",
]
# As Hive 4.1 shows those lines.
ROWS = [
    (
        "1",
        "true",
        "-128",
        "-32768",
        "-2147483648",
        "-9223372036854775808",
        "1.5",
        "-1e-300",
        "-1234567.89",
        "-9999999999999999999999999999.9999999999",
        "é书 and more than twelve",
        "abcde",
        "a  ",
        "00ff",
        "1500-02-28",
        "1500-01-01 01:02:03.004",
        "[1,null,-113]",
        '{"k":[1.5,2.5],"j":[]}',
        '{"k":"k","q":{"z":"2024-02-29"}}',
        "{0:7}",
    ),
    (
        "2",
        "false",
        "127",
        "32767",
        "2147483647",
        "9223372036854775807",
        "nan",
        "inf",
        "0.00",
        "12345678901.5000000000",
        "",
        "é",
        "abc",
        "78",
        "9999-12-31",
        "2100-01-01 00:00:00.12",
        "[]",
        '{"k":null}',
        '{"k":null,"q":null}',
        '{1:"seven"}',
    ),
    (
        "3",
        None,
        None,
        None,
        None,
        None,
        None,
        None,
        None,
        None,
        None,
        None,
        None,
        None,
        None,
        None,
        None,
        None,
        None,
        None,
    ),
    (
        "4",
        "true",
        "0",
        "0",
        "128",
        "-112",
        "0.0",
        "0.1",
        "1.28",
        "-1.2800000000",
        "x",
        "x",
        "x  ",
        "7878",
        "1969-12-31",
        "1969-12-31 23:59:59.999",
        "[1,2,3,4,5,6,7,8,9]",
        "{}",
        '{"k":"a","q":{"z":"1970-01-01"}}',
        '{1:""}',
    ),
]

CODECS = "org.apache.hadoop.io.compress."


def snappy_frame(data):
    packed = pyarrow.compress(data, "snappy", asbytes=True)
    return struct.pack(">II", len(data), len(packed)) + packed


COMPRESSORS = {
    "DefaultCodec": zlib.compress,
    "GzipCodec": gzip.compress,
    "BZip2Codec": bz2.compress,
    "SnappyCodec": snappy_frame,
    "ZStandardCodec": lambda data: pyarrow.compress(data, "zstd", asbytes=True),
}


def vint(number):
    if -112 <= number <= 127:
        return struct.pack("b", number)
    magnitude = ~number if number < 0 else number
    size = (magnitude.bit_length() + 7) // 8
    return struct.pack("b", (-120 if number < 0 else -112) - size) + magnitude.to_bytes(size, "big")


def counted(data):
    return vint(len(data)) + data


def create_source(session, folder):
    """The awkward rows, as the text table `source`."""
    folder.mkdir()
    (folder / "data").write_text("".join(f"{line}\n" for line in LINES))
    session.run(
        f"CREATE EXTERNAL TABLE source ({COLUMNS}) ROW FORMAT DELIMITED FIELDS TERMINATED BY '|'"
        f" COLLECTION ITEMS TERMINATED BY ',' MAP KEYS TERMINATED BY ':' LOCATION '{folder}'"
    )


def attach(session, folder, columns, storage, properties=""):
    """The table `t`, over a folder."""
    folder.mkdir(exist_ok=True)
    session.run(
        "DROP TABLE IF EXISTS t",
        f"CREATE EXTERNAL TABLE t {f'({columns})' if columns else ''} {storage} LOCATION '{folder}'"
        + (f" TBLPROPERTIES ({properties})" if properties else ""),
    )


def rows(session):
    return session.execute("SELECT * FROM t").rows


def only_file(folder):
    [path] = [path for path in folder.iterdir() if path.name[0] not in "._"]
    return path


def compress_with(session, codec, unit="BLOCK"):
    session.run(
        "SET hive.exec.compress.output=true",
        f"SET mapreduce.output.fileoutputformat.compress.codec={CODECS}{codec}",
        f"SET mapreduce.output.fileoutputformat.compress.type={unit}",
    )


def check_many_blocks(session, folder, storage):
    """Writes over two blocks' worth of rows, and finds each once under any filter."""
    n_rows = 100_000
    attach(session, folder, "i int, s string, a array<int>", storage)
    session.run(
        "INSERT INTO t SELECT i, if(i % 7 = 0, NULL, repeat('x', i % 200)), array(i, 1)"
        f" FROM (SELECT posexplode(split(space({n_rows - 1}), ' ')) AS (i, blank)) numbers",
        "SET hive.llap.io.enabled=false",
    )
    assert sum(path.stat().st_size for path in folder.iterdir()) > 8 << 20
    assert session.value("SELECT count(*) FROM t") == str(n_rows)
    for condition, kept in [("i >= 0", range(n_rows)), ("i % 9000 = 1", range(1, n_rows, 9000))]:
        found = session.execute(f"SELECT count(*), sum(length(s)), sum(a[0]) FROM t WHERE {condition}").rows
        assert found == [tuple(map(str, (len(kept), sum(i % 200 for i in kept if i % 7), sum(kept))))]


def error_of(session, sql):
    try:
        session.execute(sql)
    except SqlError as error:
        return str(error)
    return None


def check_damage(session, folder, n_trials=60):
    """Every cut of `t`'s one file is an error that names it. A changed byte is that too, or else goes
    unnoticed for want of a checksum."""
    path = only_file(folder)
    sound = path.read_bytes()
    rng = random.Random(1)
    query = "SELECT length(concat_ws('', collect_list(cast(hash(*) AS string)))) FROM t"
    n_noticed = 0
    for trial in range(n_trials):
        damaged = bytearray(sound)
        is_cut = trial % 6 == 0
        if is_cut:
            del damaged[-rng.randrange(1, 100) :]
        else:
            place = len(sound) - 1 - int(rng.random() ** 2 * len(sound))
            damaged[place] = rng.choice([0, 0x7F, 0x80, 0x88, 0xFF, rng.randrange(256)])
        path.unlink()
        path = folder / f"damaged-{trial}"
        path.write_bytes(damaged)
        error = error_of(session, query)
        assert (error and str(path) in error) or (not error and not is_cut), (trial, error)
        n_noticed += bool(error) and not is_cut
    assert n_noticed > 0
