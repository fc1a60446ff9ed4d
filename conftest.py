import os
from pathlib import Path

import pytest
from hypothesis import settings

from predimem.core import credentials, keygen
from predimem_ros import network

GRAPH_TESTS = Path(__file__).parent / "tests"

# Fast DDS reads its profile once in a process, so whichever test makes the first node decides for all.
os.environ.update(network.environment())

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True, scope="session")
def keys_folder(tmp_path_factory):
    """As `predimem keygen` leaves it. No test reads the user's own."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv(credentials.FOLDER_VARIABLE, str(tmp_path_factory.mktemp("keys")))
        keygen.make_missing()
        yield credentials.folder()


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Whole graphs share /dev/shm and need both cores at times, so they take turns in one worker."""
    for item in items:
        item.add_marker(pytest.mark.xdist_group("graph" if GRAPH_TESTS in item.path.parents else "packages"))
        if item.get_closest_marker("slow") and not os.environ.get("PREDIMEM_TEST_SLOW"):
            item.add_marker(pytest.mark.skip(reason="too slow for every run; set PREDIMEM_TEST_SLOW=1"))
