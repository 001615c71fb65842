"""A native function whose library is on a remote file system."""

import pytest

from harness.native import PROBES, build, definitions
from harness.servers import Skep

pytestmark = pytest.mark.full


def test_a_remote_library_is_fetched_and_fetched_again(store, tmp_path):
    folder = tmp_path / "libraries"
    folder.mkdir()
    with Skep(tmp_path / "skep", store.settings()) as server, server.session() as session:
        for answer in "1", "2":
            build(PROBES, folder / "probes.so", "-O0", f"-DANSWER={answer}")
            store.upload(folder, "libraries")
            if answer == "1":
                session.run(*definitions(f"{store.root}/libraries/probes.so", "answer", temporary=False))
            assert session.value("SELECT answer(0)") == answer
