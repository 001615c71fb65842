"""`./run bench`: skep against DuckDB on TPC-H, and against Hive on latency."""
