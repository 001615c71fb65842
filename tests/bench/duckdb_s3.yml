# The newest DuckDB whose S3 extension conda-forge builds.
channels: [conda-forge]
dependencies: [python=3.11, python-duckdb=1.5.1, duckdb-extension-httpfs=1.5.1]
