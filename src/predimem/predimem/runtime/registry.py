"""Planners, policies, suites, renderers and robot models by name.

Other packages add theirs by entry points (docs/extending.md). Only the entry point that is asked for is imported.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any, Literal, Protocol, TypeVar

from predimem.core.errors import InputError, unknown
from predimem.core.profile import ImageSize, Profile
from predimem.core.robot_model import RobotModel
from predimem.core.source import ModelSource, name_in
from predimem.core.units import Image
from predimem.core.urls import is_address
from predimem.planner.loading import ChatSource, NoPlannerSource, PlannerSource, VlmSource
from predimem.policy.lerobot import LeRobotSource
from predimem.policy.loading import LearnedSource, PolicySource
from predimem.runtime.action_space import ActionSpace
from predimem.runtime.suite import Suite, set_options

Group = Literal["planners", "policies", "suites", "renderers", "robot_models"]
S = TypeVar("S", bound=ModelSource)

DEFAULT = "default"  # the suite, and the renderer, of a task whose name begins with that of no other
PATIENT = 120.0  # seconds for a server's call where nothing moves meanwhile, and every worker queues for one server

_OWN_PLANNERS: dict[str, type[PlannerSource]] = {"builtin": VlmSource, "none": NoPlannerSource}
_OWN_POLICIES = ("idle", "builtin", "lerobot")


class Renderer(Protocol):
    """What an entry point of the group `predimem.renderers` names. It draws an episode that holds no pictures."""

    def __call__(
        self, episode: Any, camera: str, frames: Iterable[int], size: ImageSize, *, perturb: bool
    ) -> Iterator[Image]: ...


def names(group: Group) -> list[str]:
    """Those that packages have registered."""
    return sorted(_entries(group).keys() - {DEFAULT})


def find_planner(spec: str | None, suite: Suite | None = None, timeout: float | None = None) -> PlannerSource:
    """With a suite, None is its default, and a planner that cannot play it is refused."""
    spec = (suite or Suite).planner if spec is None else spec
    kind = _OWN_PLANNERS.get(name_in(spec)) or _load("planners", name_in(spec), PlannerSource)
    if kind is None and not ("/" in spec or Path(spec).expanduser().exists()):
        others = "a checkpoint's folder", "a hub name", "a server's URL"
        raise unknown("planner", spec, (*_OWN_PLANNERS, *names("planners"), *others))
    kind = kind or (ChatSource if is_address(spec) else VlmSource)
    return _checked("planner", kind(spec, timeout=timeout), suite)


def find_learned_planner(spec: str, timeout: float | None = None) -> PlannerSource:
    """One that reads pictures, and nothing else."""
    source = find_planner(spec, timeout=timeout)
    if source.info.reads_state or not source.info.cameras:
        raise InputError(
            f"the planner {source.info.name} reads no pictures; give builtin, a model's folder, a hub name or a URL"
        )
    return source


def find_policy(
    spec: str | None, profile: Profile, suite: Suite | None = None, timeout: float | None = None
) -> PolicySource:
    """With a suite, None is its default, and a policy that cannot play it is refused."""
    actions = suite.actions if suite else ActionSpace()
    spec = suite.policy if suite and spec is None else spec
    if spec is None:
        own = [name for name in names("policies") if suite and _load("policies", name).suite == suite.name]
        raise InputError(
            f"the {suite and suite.name} suite has no default policy; give --policy as {', '.join([*own, 'idle'])}, "
            f"or ws://HOST:PORT for an openpi server whose model gives {actions.name}"
        )
    name, path = name_in(spec), spec.partition("?")[0]
    if name not in _OWN_POLICIES and (kind := _load("policies", name, PolicySource)):
        source: PolicySource = kind(spec, profile, timeout=timeout)
    elif name == "lerobot" and (":" in path or not Path(path).is_dir()):
        source = LeRobotSource(spec, profile, timeout=timeout)
    elif name == "idle" or is_address(spec):
        source = actions.own_policy(spec, profile, timeout)
    elif name == "builtin" or "/" in path or (path and Path(path).is_dir()):
        source = LearnedSource(spec, profile)
    else:
        raise unknown("policy", path, (*_OWN_POLICIES, *names("policies"), "a model's folder", "ws://host:port"))
    if _checked("policy", source, suite).actions != actions.name:
        raise InputError(
            f"the policy {path} gives {source.actions}, and the robot {profile.name} takes {actions.name}; "
            "give one that was made for it, ws://HOST:PORT for a server with such a model, or idle"
        )
    return source


def find_suite(name: str = "", **options: object) -> Suite:
    """With no name it is the default one, or the one that these options belong to."""
    given = set_options(options).keys()
    for candidate in [name] if name else [DEFAULT, *names("suites")]:
        kind = _suite_class(candidate)
        if name or given <= kind.option_names():
            return kind().with_options(**options)
    return _suite_class(DEFAULT)().with_options(**options)


def suite_of(task: str) -> Suite:
    return find_suite(_owner("suites", task))


def find_tasks(tasks: Sequence[str] | None, suite: str | None, **options: object) -> tuple[Suite, list[str]]:
    """For `--task` and `--suite`: the one suite that they belong to, and the tasks as it spells them."""
    asked = [_owner("suites", task) for task in tasks or ()] + ([] if suite is None else [suite])
    first, *others = dict.fromkeys(map(_suite_class, asked or [DEFAULT]))
    if others:
        raise InputError(f"the suites {first.name} and {others[0].name} have other worlds; give them separate runs")
    found = first().with_options(**options)
    return found, found.select(tasks or (), None if suite is None else suite.strip().lower())


def all_suites() -> list[Suite]:
    return [kind() for kind in dict.fromkeys(map(_suite_class, names("suites")))]


def find_renderer(task: str) -> Renderer:
    renderer: Renderer | None = _load("renderers", _owner("renderers", task))
    if renderer is None:
        raise InputError(f"nothing that is installed draws the task {task!r:.80}; install the package of its suite")
    return renderer


def find_robot_model(name: str) -> RobotModel:
    kind = _load("robot_models", name.lower())
    if kind is None:
        installed = ", ".join(names("robot_models")) or "(none)"
        raise InputError(
            f"no robot model {name} is installed, so the arms' shape is unknown; "
            f"install its package, or set the profile's robot_model to one of: {installed}"
        )
    if not (isinstance(kind, type) and isinstance(model := kind(), RobotModel)):
        raise InputError(f"the robot model {name} must be a class with every member of predimem.RobotModel")
    return model


def workspace_model(profile: Profile) -> RobotModel | None:
    """What `motion` needs in a simulation: a robot with no workspace can do without a model."""
    return find_robot_model(profile.robot_model) if profile.workspace else None


def _checked(role: str, source: S, suite: Suite | None) -> S:
    name = name_in(source.spec)
    if not source.takes_argument and name != source.spec.strip().lower():
        raise InputError(f"the {role} {name} takes no options; give only its name")
    if suite and source.suite not in ("", suite.name):
        reason = "reads the state of" if source.info.reads_state else "is for"
        raise InputError(
            f"the {role} {name} {reason} the {source.suite} suite, and cannot play the {suite.name} suite; "
            f"give a learned {role} or a server"
        )
    return source


def _owner(group: Group, task: str) -> str:
    """`toy/reach` belongs to `toy`, if that is registered. `toy/reach.yaml` is a file."""
    match = re.fullmatch(r"([^/]+)(/[^./]*)?", "".join(task.lower().split()))
    return match[1] if match and match[1] in _entries(group) else DEFAULT


def _suite_class(name: str) -> type[Suite]:
    key = name.strip().lower()
    kind: type[Suite] | None = _load("suites", key, Suite)
    if kind is None and key == DEFAULT:
        raise InputError("this needs a simulator, and no default suite is registered; install PrediMem again")
    if kind is None and "/" in key:
        raise InputError(f"{name} is no suite; give it with --task")
    if kind is None:
        raise unknown("suite", name, names("suites"))
    if kind.name not in _entries("suites"):
        raise InputError(f"the suite {key} calls itself {kind.name!r}; give it the name of its entry point")
    return kind


@cache
def _entries(group: Group) -> dict[str, list[metadata.EntryPoint]]:
    found: dict[str, list[metadata.EntryPoint]] = {}
    for entry in _all_entries().select(group=f"predimem.{group}"):
        found.setdefault(entry.name.lower(), []).append(entry)
    return found


_all_entries = cache(metadata.entry_points)  # it reads a file of every installed package


def _load(group: Group, name: str, base: type | None = None) -> Any:
    """None if nothing is registered under the name."""
    if not (entries := _entries(group).get(name)):
        return None
    entry, *others = {entry.value: entry for entry in entries}.values()
    where = f"{name} in predimem.{group}"
    if others:
        raise InputError(f"both {entry.value} and {others[0].value} are registered as {where}; uninstall one")
    try:
        found = entry.load()
    except (ImportError, AttributeError) as error:
        raise InputError(f"cannot load {entry.value}, the entry point {where} ({error}); install it again") from None
    if base and not (isinstance(found, type) and issubclass(found, base)):
        raise InputError(f"{entry.value}, the entry point {where}, must be a subclass of predimem.{base.__name__}")
    return found
