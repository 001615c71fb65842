"""`./run bench`: skep against DuckDB, ClickHouse and Hive."""
