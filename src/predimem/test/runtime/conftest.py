"""`start` serves the `planner` fixture of the test's own file."""

import contextlib

import pytest

from aloha_bringup.profiles import find_profile
from predimem.core.settings import Settings
from predimem.policy.address import parse_address
from predimem.runtime.serve import server as serving
from predimem.runtime.serve.client import Service
from predimem.runtime.serve.episode import SharedPlanner

PROFILE = find_profile("cobot_magic_sim")


@pytest.fixture
def stack():
    with contextlib.ExitStack() as stack:
        yield stack


@pytest.fixture
def start(stack, planner):
    def start(policy=None, key="", memory="keyframes", **options):
        address = parse_address(policy.url) if hasattr(policy, "url") else policy
        service = Service(SharedPlanner(planner), ("cam_high",), Settings(memory=memory), PROFILE, address, **options)
        bound = serving.bind("127.0.0.1", 0, key)
        stack.callback(serving.Server(service, bound, key).close)
        return bound.getsockname()[1]

    return start
