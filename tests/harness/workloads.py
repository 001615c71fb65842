"""Settings and statements that several groups of tests use."""

import os

FIRST_SEED = int(os.environ.get("SKEP_SEED", "0"))

# No answer may depend on any of these.
CONFIGURATIONS = {
    "default": [],
    "small-batches": ["SET skep.exec.batch.rows=64"],
    "spill": ["SET skep.exec.spill.force=true"],
    "no-simd": ["SET skep.exec.simd=none"],
    "avx2": ["SET skep.exec.simd=avx2"],
    "shuffle-joins": ["SET hive.auto.convert.join=false"],
    "two-workers": ["SET skep.exec.workers.per.query=2"],
    "three-workers": ["SET skep.exec.workers.per.query=3"],
    "no-cache": ["SET hive.llap.io.enabled=false"],
    "unoptimized": ["SET skep.optimizer.disabled.passes=optional"],
}

FORMATS = ["TEXTFILE", "JSONFILE", "SEQUENCEFILE", "RCFILE", "AVRO", "ORC", "PARQUET"]

CREATE_THOUSAND = "CREATE TABLE thousand AS SELECT a.n * 100 + b.n * 10 + c.n AS n FROM " + ", ".join(
    f"({' UNION ALL '.join(f'SELECT {digit} AS n' for digit in range(10))}) {alias}" for alias in "abc"
)
# 10^15 combinations: it runs until something stops it.
ENDLESS_QUERY = (
    "SELECT count(*) FROM thousand a, thousand b, thousand c, thousand d, thousand e "
    "WHERE (a.n * b.n + c.n * d.n + e.n) % 7 = 3"
)
