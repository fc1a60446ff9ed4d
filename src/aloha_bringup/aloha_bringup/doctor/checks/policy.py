"""The policy: there, allowed on this robot, and giving actions of the robot's shape."""

import contextlib
from collections.abc import Iterator
from dataclasses import replace

from aloha_bringup.doctor.check import Check, Rig
from aloha_bringup.doctor.models import refuse_as_a_run_would, time_second_call
from predimem.core.errors import PrediMemError
from predimem.core.findings import About, Finding
from predimem.core.identity import ModelInfo
from predimem.core.urls import is_address
from predimem.policy.address import parse_address
from predimem.policy.openpi_client import Link
from predimem.runtime.action_space import ActionSpace
from predimem.runtime.registry import find_policy

REACH = 3.0  # seconds; a run waits minutes for a server that is starting


def _run(rig: Rig) -> Iterator[Finding]:
    about, profile = About("policy"), rig.profile
    if rig.policy is None:
        yield about.skipped("name it with --policy to have it checked")
        return
    try:
        info, seconds = _try(rig, rig.policy)
    except PrediMemError as error:
        yield about.error(error, "correct --policy")
        return
    detail = f"{info} gives actions of the robot's shape in {seconds:.2f} s"
    if not info.cameras:
        yield about.ok(f"{info} loads")
    elif seconds > profile.timeouts.chunk / 2 and not rig.simulated:
        # A chunk must last through its own call and the next.
        detail += f"; a chunk expires after {profile.timeouts.chunk:g} s, so the robot will stop between chunks"
        yield about.warning(detail, "give it a faster GPU or network, or raise timeouts.chunk in the profile")
    else:
        yield about.ok(detail)


def _try(rig: Rig, spec: str) -> tuple[ModelInfo, float]:
    source, actions = find_policy(spec, rig.profile, rig.suite), rig.suite.actions if rig.suite else ActionSpace()
    refuse_as_a_run_would(rig, policy=spec)
    if is_address(spec):
        _reach(spec)
    info, policy = source.info, source.load()
    return info, time_second_call(lambda: actions.warm_up(policy, rig.profile, info.cameras))


def _reach(spec: str) -> None:
    address = parse_address(spec)
    hurried = address.options.model_copy(update={"warmup": min(REACH, address.options.warmup)})
    with contextlib.closing(Link(replace(address, options=hurried))) as link:
        link.metadata()


CHECK = Check("policy", 81, _run, lambda rig: rig.has_models, deadline=300)
