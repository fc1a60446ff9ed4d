"""`predimem doctor`."""

import contextlib
import json
import os
from dataclasses import replace
from functools import partial
from typing import Annotated

import typer

from aloha_bringup import profiles, robot
from aloha_bringup.doctor.check import Rig
from aloha_bringup.doctor.checks.identify import PATIENCE, sources
from aloha_bringup.doctor.runner import examine
from aloha_bringup.doctor.view import print_finding, print_summary
from predimem.core.errors import InputError, unknown
from predimem.core.profile import load_profile
from predimem.core.settings import MAX_KEYFRAMES
from predimem.runtime import registry
from predimem.runtime.suite import Suite
from predimem_cli import options
from predimem_cli.commands.robot import Role
from predimem_cli.tables import console
from predimem_ros.domain import MAX_DOMAIN, choose_domain

Profile = Annotated[
    str | None,
    typer.Option(
        help=f"A robot profile. The default is {robot.DEFAULT_PROFILE}; {profiles.DEFAULT} is the simulator's."
    ),
]
Machine = Annotated[Role, typer.Option(case_sensitive=False, help="Whether this machine has the robot or the models.")]
Domain = Annotated[
    int | None,
    typer.Option(
        min=0, max=MAX_DOMAIN, help="The ROS domain. The default is ROS_DOMAIN_ID or 0; emulated, a free one."
    ),
]


def doctor(  # noqa: PLR0913
    *,
    profile: Profile = None,
    planner: Annotated[str | None, typer.Option(help="The planner to check, as a run would be given it.")] = None,
    policy: Annotated[str | None, typer.Option(help="The policy to check, as a run would be given it.")] = None,
    memory_capacity: options.Capacity = MAX_KEYFRAMES,
    role: Machine = Role.both,
    domain: Domain = None,
    emulate: Annotated[
        bool, typer.Option("--emulate", help="Start emulated arms and cameras, and check those.")
    ] = False,
    identify: Annotated[
        str | None,
        typer.Option(metavar="ARM", help="Check only that the arm you now move by hand is this one, such as left."),
    ] = None,
    seconds: Annotated[float, typer.Option(help="For how long each rate is measured: 0.5 to 10.")] = 2.0,
    suite: Annotated[str | None, typer.Option(help="Check this suite, such as official, and no robot.")] = None,
    protocol: options.Protocol = None,
    root: options.OfficialRoot = None,
    python: options.OfficialPython = None,
    as_json: options.Json = False,
) -> None:
    """Check the robot, this machine and the models before a run. It never moves the robot."""
    if not 0.5 <= seconds <= 10:
        raise InputError(f"--seconds must be from 0.5 to 10, and is {seconds:g}")
    asked = _asked_suite(suite, profile, protocol=protocol, official_root=root, official_python=python)
    unasked = asked is None and profile is None and not emulate
    if profile is None and asked:
        profile = str(asked.profile)
    elif profile is None:
        profile = robot.EMULATED_PROFILE if emulate else robot.DEFAULT_PROFILE
    path = profiles.profile_path(profile)
    rig = Rig(
        load_profile(path),
        path,
        planner,
        policy,
        role.value,
        emulated=emulate,
        seconds=seconds,
        capacity=memory_capacity,
        suite=asked,
        others=tuple(each for each in registry.all_suites() if each.configured) if unasked else (),
    )
    _refuse_bad_input(rig, profile)
    rig = rig if identify is None else replace(rig, identify=_arm_to_identify(rig, identify))
    if not (rig.real or asked):  # as `predimem sim` and `predimem robot --emulate` do
        rig = replace(rig, planner=planner or "builtin", policy=policy or "skills")

    screen, findings = console(stderr=as_json), []
    with contextlib.ExitStack() as stack:
        domain = stack.enter_context(choose_domain(domain, private=emulate))
        rig = replace(rig, domain=domain)
        where = f", role {rig.role}, ROS domain {domain}" * (not rig.simulated) + ", emulated" * emulate
        screen.print(f"profile {rig.profile.name}{where}\n", style="dim", soft_wrap=True)
        if rig.identify:
            screen.print(f"Within {PATIENCE:g} s, turn a joint of the {rig.identify} arm by hand, and of no other.")
            screen.print("Left and right are the robot's own, as it faces the table.\n")
        for finding in stack.enter_context(contextlib.closing(examine(rig))):
            findings.append(finding)
            print_finding(screen, finding)
    print_summary(screen, findings)
    passed = all(finding.status != "failed" for finding in findings)
    if passed and rig.real and rig.has_robot and len(rig.profile.arms) > 1 and not rig.identify:
        hint = f"After any rewiring, see that the arms are not swapped: add --identify {rig.profile.arms[0].name}."
        screen.print(hint, style="dim", soft_wrap=True)
    if not passed and profile == robot.DEFAULT_PROFILE and not rig.identify:
        screen.print(f"With no robot here, use --profile {profiles.DEFAULT} or --emulate.", style="dim", soft_wrap=True)
    if as_json:
        summary = {"ok": passed, "profile": rig.profile.name, "role": rig.role, "domain": domain, "emulate": emulate}
        typer.echo(json.dumps(summary | {"checks": [finding.model_dump() for finding in findings]}))
    raise typer.Exit(0 if passed else 1)


def _asked_suite(name: str | None, profile: str | None, **given: object) -> Suite | None:
    """The one that its name, its options or its own profile point to, unless that is the default one."""
    owners = (each.name for each in registry.all_suites() if each.profile == profile)
    suite = registry.find_suite(name or next(owners, ""), **given)
    return None if not name and suite.name == registry.find_suite().name else suite


def _refuse_bad_input(rig: Rig, profile: str) -> None:
    """A name that means nothing is bad input. A model that is broken or away is a finding."""
    if rig.simulated and (rig.emulated or rig.role != "both"):
        raise InputError(f"the profile {rig.profile.name} has no driver, which --emulate and --role need")
    if rig.emulated and rig.has_robot and not rig.has_buses:
        raise InputError(f"emulated arms speak CAN, and {rig.profile.name} does not; use {robot.EMULATED_PROFILE}")
    if rig.suite:
        rig.suite.check_profile(rig.profile)
    if rig.real:
        robot.prepare(planner="none", policy="idle", memory="keyframes", profile=profile, emulate=False)
    for spec, find in (
        (rig.planner, registry.find_planner),
        (rig.policy, partial(registry.find_policy, profile=rig.profile)),
    ):
        if spec is not None and spec != "builtin" and "/" not in spec and not os.path.exists(spec):  # noqa: PTH110
            find(spec, suite=rig.suite)


def _arm_to_identify(rig: Rig, text: str) -> str:
    if not (rig.real and rig.has_robot):
        raise InputError("--identify needs real arms on this machine")
    known = {name.lower(): name for name in sources(rig.profile)}
    if (name := known.get(text.strip().lower())) is None:
        raise unknown("arm", text, list(known.values()))
    return name
