"""`./run bench`: skep against DuckDB on query suites, and against Hive on latency and TRANSFORM."""
