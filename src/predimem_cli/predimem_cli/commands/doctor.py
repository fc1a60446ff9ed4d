"""`predimem doctor`."""

import contextlib
import json
import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Annotated

import typer
from rich.console import Console
from rich.table import Table
from rich.text import Text

from aloha_bringup import profiles, robot
from aloha_bringup.doctor.check import RunSetup
from aloha_bringup.doctor.checks.identify import PATIENCE, sources
from aloha_bringup.doctor.runner import examine
from predimem.core.errors import InputError, unknown
from predimem.core.findings import Finding, Status
from predimem.core.profile import load_profile
from predimem.core.settings import MAX_KEYFRAMES
from predimem.runtime import registry
from predimem.runtime.suite import Suite
from predimem_cli import options
from predimem_cli.commands.robot import Role
from predimem_cli.tables import console
from predimem_ros.domain import MAX_DOMAIN, choose_domain, describe_place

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
_STYLES: dict[Status, str] = {"ok": "green", "warning": "yellow", "failed": "bold red", "skipped": "dim"}


def doctor(  # noqa: PLR0913
    *,
    profile: Profile = None,
    planner: Annotated[str | None, typer.Option(help="The planner to check, as a run would be given it.")] = None,
    policy: Annotated[str | None, typer.Option(help="The policy to check, as a run would be given it.")] = None,
    memory_capacity: options.Capacity = MAX_KEYFRAMES,
    role: Machine = Role.both,
    domain: Domain = None,
    namespace: options.Namespace = "",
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
    setup = RunSetup(
        load_profile(path),
        path,
        planner,
        policy,
        role.value,
        namespace=namespace,
        emulated=emulate,
        seconds=seconds,
        capacity=memory_capacity,
        suite=asked,
        others=tuple(each for each in registry.all_suites() if each.configured) if unasked else (),
    )
    _refuse_bad_input(setup, profile)
    setup = setup if identify is None else replace(setup, identify=_arm_to_identify(setup, identify))
    if not (setup.real or asked):  # as `predimem sim` and `predimem robot --emulate` do
        setup = replace(setup, planner=planner or "builtin", policy=policy or "skills")

    screen, findings = console(stderr=as_json), []
    with contextlib.ExitStack() as stack:
        domain = stack.enter_context(choose_domain(domain, private=emulate))
        setup = replace(setup, domain=domain)
        where = (
            f", role {setup.role}, {describe_place(domain, namespace)}" * (not setup.simulated) + ", emulated" * emulate
        )
        screen.print(f"profile {setup.profile.name}{where}\n", style="dim", soft_wrap=True)
        if setup.identify:
            screen.print(f"Within {PATIENCE:g} s, turn a joint of the {setup.identify} arm by hand, and of no other.")
            screen.print("Left and right are the robot's own, as it faces the table.\n")
        for finding in stack.enter_context(contextlib.closing(examine(setup))):
            findings.append(finding)
            _print_finding(screen, finding)
    _print_summary(screen, findings)
    passed = all(finding.status != "failed" for finding in findings)
    if passed and setup.real and setup.has_robot and len(setup.profile.arms) > 1 and not setup.identify:
        hint = f"After any rewiring, see that the arms are not swapped: add --identify {setup.profile.arms[0].name}."
        screen.print(hint, style="dim", soft_wrap=True)
    if not passed and profile == robot.DEFAULT_PROFILE and not setup.identify:
        screen.print(f"With no robot here, use --profile {profiles.DEFAULT} or --emulate.", style="dim", soft_wrap=True)
    if as_json:
        summary = {
            "ok": passed,
            "profile": setup.profile.name,
            "role": setup.role,
            "domain": domain,
            "emulate": emulate,
        }
        typer.echo(json.dumps(summary | {"checks": [finding.model_dump() for finding in findings]}))
    raise typer.Exit(0 if passed else 1)


def _asked_suite(name: str | None, profile: str | None, **given: object) -> Suite | None:
    """The one that its name, its options or its own profile point to, unless that is the default one."""
    owners = (each.name for each in registry.all_suites() if each.profile == profile)
    suite = registry.find_suite(name or next(owners, ""), **given)
    return None if not name and suite.name == registry.find_suite().name else suite


def _refuse_bad_input(setup: RunSetup, profile: str) -> None:
    """A name that means nothing is bad input. A model that is broken or away is a finding."""
    if setup.simulated and (setup.emulated or setup.role != "both"):
        raise InputError(f"the profile {setup.profile.name} has no driver, which --emulate and --role need")
    if setup.emulated and setup.has_robot and not setup.has_buses:
        raise InputError(f"emulated arms speak CAN, and {setup.profile.name} does not; use {robot.EMULATED_PROFILE}")
    if setup.suite:
        setup.suite.check_profile(setup.profile)
    if setup.real:
        robot.prepare(planner="none", policy="idle", memory="keyframes", profile=profile, emulate=False)
    for spec, find in (
        (setup.planner, registry.find_planner),
        (setup.policy, partial(registry.find_policy, profile=setup.profile)),
    ):
        if spec is not None and spec != "builtin" and "/" not in spec and not os.path.exists(spec):  # noqa: PTH110
            find(spec, suite=setup.suite)


def _arm_to_identify(setup: RunSetup, text: str) -> str:
    if not (setup.real and setup.has_robot):
        raise InputError("--identify needs real arms on this machine")
    known = {name.lower(): name for name in sources(setup.profile)}
    if (name := known.get(text.strip().lower())) is None:
        raise unknown("arm", text, list(known.values()))
    return name


def _print_finding(screen: Console, finding: Finding) -> None:
    subject = f"{finding.subject}: " if finding.subject else ""
    if not screen.is_terminal:  # whole lines, for a log or a bug report
        remedy = f"\n{'':18}> {finding.remedy}" if finding.remedy else ""
        screen.print(f"{finding.status:<8}{finding.check:<9} {subject}{finding.detail}{remedy}", soft_wrap=True)
        return
    text = Text(subject, "bold")
    text.append(finding.detail, "not bold")
    if finding.remedy:
        text.append(f"\n> {finding.remedy}", "not bold cyan")
    row = Table.grid(padding=(0, 1))
    row.add_column(width=7)
    row.add_column(width=9)
    row.add_column(overflow="fold")
    row.add_row(Text(finding.status, _STYLES[finding.status]), finding.check, text)
    screen.print(row)


def _print_summary(screen: Console, findings: Sequence[Finding]) -> None:
    counts = Counter(finding.status for finding in findings)
    line = ", ".join(f"{counts[status]} {status}" for status in _STYLES if counts[status])
    screen.print(f"\n{line}", style="bold red" if counts["failed"] else "bold green")
