"""`--method NAME,planner=...,policy=...,memory=...`."""

import re
from collections.abc import Mapping, Sequence

from pydantic import Field

from aloha_bringup import robot
from aloha_bringup.graph_plan import GraphPlan
from predimem.core.config import Config, validate
from predimem.core.errors import InputError
from predimem.core.settings import MemoryKind, MemorySpec
from predimem.evaluation.trials.plan import METHOD_NAME
from predimem_ros.options import DEFAULT_LINK_PORT, read_spec

MAX_METHODS = 16
UNNAMED = "default"
_NEXT_KEY = re.compile(r",\s*(?=[\w-]+\s*=)")  # any other comma belongs to a path or an address
_SPEC = MemorySpec()


class MethodOptions(Config):
    """Those of `predimem robot`. With a peer, the models run there, and `planner` and `policy` only name them."""

    planner: str = Field(default="builtin", min_length=1)
    policy: str = Field(default="skills", min_length=1)
    memory: MemoryKind | None = None
    peer: str = ""
    link_port: int = Field(default=DEFAULT_LINK_PORT, ge=1, le=65535)
    memory_period: float = _SPEC.period
    memory_window: int = _SPEC.window
    memory_merge: float = _SPEC.merge
    memory_vote_gap: int = _SPEC.vote_gap
    memory_capacity: int = _SPEC.capacity

    def prepare(self, profile: str, *, emulate: bool) -> GraphPlan:
        return robot.prepare(
            planner=self.planner,
            policy=self.policy,
            memory=self.memory,
            profile=profile,
            emulate=emulate,
            role="robot" if self.peer else "both",
            peer=self.peer,
            link_port=self.link_port,
            spec=read_spec(self.model_dump()),
        )


def parse_methods(given: Sequence[str], shared: Mapping[str, str | None]) -> dict[str, MethodOptions]:
    """By name. What a method leaves out comes from `shared`."""
    if len(given) > MAX_METHODS:
        raise InputError(f"{len(given)} methods are given, and the limit is {MAX_METHODS}")
    methods: dict[str, MethodOptions] = {}
    defaults = {key: value for key, value in shared.items() if value is not None}
    for text in given or [UNNAMED]:
        name, *pairs = _NEXT_KEY.split(text.strip())
        name = name.strip().lower().removeprefix("name=")
        if not re.fullmatch(METHOD_NAME, name):
            raise InputError(
                "each --method must start with a name of at most 32 letters, digits and dashes, "
                "as in --method reactive,planner=none"
            )
        if name in methods:
            raise InputError(f"two methods are named {name}; give each its own name")
        method = validate(MethodOptions, defaults | _values(name, pairs), f"the method {name}")
        _check_peer(name, method, methods)
        methods[name] = method
    return dict(sorted(methods.items()))


def _values(name: str, pairs: Sequence[str]) -> dict[str, str]:
    found = {}
    for pair in pairs:
        key, value = (part.strip() for part in pair.split("=", 1))
        if (key := key.replace("-", "_")) in found:
            raise InputError(f"the method {name} gives {key} twice; keep one")
        found[key] = value.lower() if key == "memory" else value
    return found


def _check_peer(name: str, method: MethodOptions, others: Mapping[str, MethodOptions]) -> None:
    if not method.peer:
        if idle := sorted(method.model_fields_set - {"planner", "policy", "memory", "memory_capacity", "peer"}):
            raise InputError(f"the method {name} has {idle[0]}, which only a method with a peer needs; take it out")
    elif not {"planner", "policy"} <= method.model_fields_set:
        raise InputError(f"the method {name} has a peer; name the planner and the policy there, for its results")
    elif same := [n for n, other in others.items() if (other.peer, other.link_port) == (method.peer, method.link_port)]:
        raise InputError(f"the methods {same[0]} and {name} would reach the same models; give each its own link_port")
