"""The planner and the policy, each loaded and called as a run would."""

import time
from collections.abc import Callable, Iterator

from aloha_bringup import robot
from aloha_bringup.doctor.check import Check, RunSetup
from predimem.core.errors import PrediMemError
from predimem.core.findings import About, Finding
from predimem.core.identity import ModelInfo
from predimem.core.urls import is_address
from predimem.policy.address import parse_address
from predimem.policy.openpi_client import read_metadata
from predimem.runtime.action_space import ActionSpace
from predimem.runtime.registry import find_planner, find_policy
from predimem.runtime.warm_up import warm_up_planner

REACH = 3.0  # seconds; a run waits minutes for a server that is starting


def _check_planner(setup: RunSetup) -> Iterator[Finding]:
    """The planner: whole, allowed on this robot, and able to answer."""
    about = About("planner")
    if setup.planner is None:
        yield about.skipped("name it with --planner to have it checked")
        return
    try:
        source = find_planner(setup.planner, setup.suite)
        info = source.info
        if setup.suite:
            setup.suite.planner_cameras(info, setup.profile)
        elif not set(info.cameras) <= set(setup.profile.camera_names):
            yield about.skipped(f"{info} is not called, since the profile lacks a camera that it reads")
            return
        _refuse_as_a_run_would(setup, planner=setup.planner)
        planner = setup.suite.fit_planner(source.load(), info) if setup.suite else source.load()
        seconds = _time_second_call(lambda: warm_up_planner(planner, setup.profile, info.spec))
    except PrediMemError as error:
        yield about.error(error, "correct --planner")
        return
    detail, span = f"{info} loads, and answers in {seconds:.2f} s", info.spec.window * info.spec.period
    if not info.cameras:
        yield about.ok(f"{info} loads")
    elif seconds > span and not setup.simulated:  # a simulation in lockstep waits for it
        detail += f"; a call reads {span:g} s of frames, so it will fall behind and the robot will hold"
        yield about.warning(detail, "give it a GPU, or use a smaller model")
    else:
        yield about.ok(detail)


PLANNER = Check("planner", _check_planner, lambda setup: setup.has_models, deadline=600)


def _check_policy(setup: RunSetup) -> Iterator[Finding]:
    """The policy: there, allowed on this robot, and giving actions of the robot's shape."""
    about, profile = About("policy"), setup.profile
    if setup.policy is None:
        yield about.skipped("name it with --policy to have it checked")
        return
    try:
        info, seconds = _try(setup, setup.policy)
    except PrediMemError as error:
        yield about.error(error, "correct --policy")
        return
    detail = f"{info} gives actions of the robot's shape in {seconds:.2f} s"
    if not info.cameras:
        yield about.ok(f"{info} loads")
    elif seconds > profile.timeouts.chunk / 2 and not setup.simulated:
        # A chunk must last through its own call and the next.
        detail += f"; a chunk expires after {profile.timeouts.chunk:g} s, so the robot will stop between chunks"
        yield about.warning(detail, "give it a faster GPU or network, or raise timeouts.chunk in the profile")
    else:
        yield about.ok(detail)


def _try(setup: RunSetup, spec: str) -> tuple[ModelInfo, float]:
    source, actions = (
        find_policy(spec, setup.profile, setup.suite),
        setup.suite.actions if setup.suite else ActionSpace(),
    )
    _refuse_as_a_run_would(setup, policy=spec)
    if is_address(spec):
        read_metadata(parse_address(spec), REACH)
    info, policy = source.info, source.load()
    return info, _time_second_call(lambda: actions.warm_up(policy, setup.profile, info.cameras))


POLICY = Check("policy", _check_policy, lambda setup: setup.has_models, deadline=300)


def _refuse_as_a_run_would(setup: RunSetup, *, planner: str = "none", policy: str = "idle") -> None:
    if setup.real:
        robot.prepare(planner=planner, policy=policy, memory="keyframes", profile=str(setup.path), emulate=False)


def _time_second_call(call: Callable[[], None]) -> float:
    """The first one warms the model up."""
    call()
    start = time.monotonic()
    call()
    return time.monotonic() - start
