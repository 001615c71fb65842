"""String functions that work on blocks of bytes, over text of every length and width, against Python's."""

import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from harness.workloads import CONFIGURATIONS

# Of one to four bytes; some change their length with their case.
ALPHABETS = ["ab", "abcXYZ@[`{ ", "aBéÉÿµкЯωΩ", "aẁẀａＡ漢€ⴀ", "aßŉſıİⱥȺK𐐀𐐨😀"]


def make_row(rng: random.Random) -> tuple[str, str, str]:
    alphabet = rng.choice(ALPHABETS)
    text = "".join(rng.choices(alphabet, k=rng.randrange(1, 200)))
    start = rng.randrange(len(text))
    part = text[start : start + rng.choice([1, 2, 3, 8, 9, 64, 65])] + rng.choice(["", "", "a"])
    return text, part, "".join(rng.choices(alphabet, k=rng.choice([0, 1, 3, 20])))


@pytest.mark.sample
@pytest.mark.parametrize("configuration", ["default", "avx2", "no-simd"])
def test_like_python(server, tmp_path, configuration):
    rng = random.Random(0)
    rows = [make_row(rng) for _ in range(3000)]
    pq.write_table(pa.table(list(zip(*rows, strict=True)), names=["s", "part", "other"]), tmp_path / "data")
    with server.session(CONFIGURATIONS[configuration]) as session:
        session.run(
            "CREATE TEMPORARY EXTERNAL TABLE texts (s STRING, part STRING, other STRING) "
            f"STORED AS PARQUET LOCATION '{tmp_path}'"
        )
        result = session.execute(
            "SELECT s, part, length(s), instr(s, part), replace(s, part, other), upper(s), lower(s) "
            "FROM texts"
        )
    assert sorted(result.rows) == sorted(
        (s, part, str(len(s)), str(s.find(part) + 1), s.replace(part, other), s.upper(), s.lower())
        for s, part, other in rows
    )


@pytest.mark.full
def test_a_replace_that_shrinks_takes_only_the_room_of_its_result(session):
    sql = (
        "SELECT sum(length(replace(repeat('a', 600000), repeat('a', 100 + n % 2 * 100), 'b'))) "
        "FROM (SELECT posexplode(split(space(4095), ' ')) AS (n, blank)) t"
    )
    assert session.execute(sql).rows == [(str(2048 * (6000 + 3000)),)]
