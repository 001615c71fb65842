"""What the tests and benchmarks share: servers, clients, data sets and comparisons."""
