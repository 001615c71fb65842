"""A store is a real remote file system.

It has a `root`, the `settings()` that reach it, and a client's `upload(folder, name)` and `files(name)`.
"""

import pytest

from harness.hdfs import Hdfs
from harness.s3 import Minio


@pytest.fixture(scope="session")
def s3(tmp_path_factory):
    with Minio(tmp_path_factory.mktemp("minio")) as server:
        yield server


@pytest.fixture(scope="session")
def hdfs(tmp_path_factory):
    with Hdfs(tmp_path_factory.mktemp("hdfs")) as cluster:
        yield cluster


@pytest.fixture(scope="session", params=["s3", "hdfs"])
def store(request):
    return request.getfixturevalue(request.param)
