import gc
import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from predimem.core import credentials, keygen
from predimem_ros import network

pytest_plugins = ["support.browser", "support.in_process"]

GRAPH_TESTS = Path(__file__).parent / "tests"
REAL_TIME = "realtime"
ONE_PROCESS = "--quick leaves out what starts a process"

# Fast DDS reads its profile once in a process, so whichever test makes the first node decides for all.
os.environ.update(network.environment())
# Tests share the cores, and torch's idle threads spin.
os.environ.setdefault("OMP_NUM_THREADS", "1")

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="skip each test that starts Python, a worker or a browser")


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """Collecting imports torch and transformers, whose million objects the garbage collector need never walk."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.enable()


def group_of(item):
    """A group goes whole to the next free worker. So the graphs in real time take turns, and a folder shares caches."""
    if item.path.parent == GRAPH_TESTS:
        return item.path.stem if item.get_closest_marker("lockstep") else REAL_TIME
    return item.path.parent.relative_to(item.config.rootpath).as_posix()


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    for item in items:
        item.add_marker(pytest.mark.xdist_group(group_of(item)))
        if item.get_closest_marker("slow") and not os.environ.get("PREDIMEM_TEST_SLOW"):
            item.add_marker(pytest.mark.skip(reason="too slow for every run; set PREDIMEM_TEST_SLOW=1"))
        if config.option.quick and {"browser", "inline_workers"} & set(item.fixturenames):
            item.add_marker(pytest.mark.skip(reason=ONE_PROCESS))


def pytest_runtest_setup(item):
    if "PYTEST_XDIST_WORKER" in os.environ and group_of(item) != REAL_TIME:
        os.nice(19)  # this worker now takes only what the real-time graphs leave of the cores


@pytest.fixture(autouse=True, scope="session")
def _quick(pytestconfig):
    def start(process, args, *more, **options):
        if sys.executable in str(args):
            pytest.skip(ONE_PROCESS)
        original(process, args, *more, **options)

    original = subprocess.Popen.__init__
    with pytest.MonkeyPatch.context() as patch:
        if pytestconfig.option.quick:
            patch.setattr(subprocess.Popen, "__init__", start)
        yield


@pytest.fixture(autouse=True, scope="session")
def keys_folder(tmp_path_factory):
    """As `predimem keygen` leaves it. No test reads the user's own."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv(credentials.FOLDER_VARIABLE, str(tmp_path_factory.mktemp("keys")))
        keygen.make_missing()
        yield credentials.folder()
