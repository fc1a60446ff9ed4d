"""The graph's options. Every node takes them all, as read-only ROS parameters. They name no task and no seed."""

from collections.abc import Mapping
from typing import Literal

from pydantic import Field

from predimem.core.config import Config, validate
from predimem.core.settings import MemoryKind, MemorySpec, Settings
from predimem.runtime import registry
from predimem.runtime.suite import RealScene, Suite

DEFAULT_LINK_PORT = 7878
_DEFAULTS = Settings()
_SUITE_OPTIONS = {"perturb", "slip", "reword", "protocol", "official_root", "official_python", "official_steps"}


def read_spec(values: Mapping[str, object]) -> MemorySpec:
    """From the `memory_*` values, as parameters and launch arguments name them."""
    given = {key: values[f"memory_{key}"] for key in MemorySpec.model_fields if f"memory_{key}" in values}
    return validate(MemorySpec, given, "memory")


class GraphOptions(Config):
    profile: str  # a file
    clock: Literal["lockstep", "realtime"] = "realtime"
    planner: str = "builtin"
    planner_reads_state: bool = False
    planner_latency: float = _DEFAULTS.planner_latency
    policy: str = "skills"
    policy_cameras: str = "*"  # names with commas between them, or * for all
    policy_latency: float = _DEFAULTS.policy_latency
    memory: MemoryKind = _DEFAULTS.memory
    memory_period: float = _DEFAULTS.spec.period
    memory_window: int = _DEFAULTS.spec.window
    memory_merge: float = _DEFAULTS.spec.merge
    memory_vote_gap: int = _DEFAULTS.spec.vote_gap
    memory_capacity: int = _DEFAULTS.spec.capacity
    memory_name: str = ""  # of a named memory, or its file
    subtasks: str = ""  # one a line, for an untrained planner, and for the monitor where it knows no others
    journals: str = ""  # a folder; with none, memory_bank cannot resume
    recorded: bool = False  # a recorder runs beside the graph, and no episode begins without it
    world: Literal["simulation", "emulated", "robot"] = "simulation"  # emulated: the robot's graph, on emulated arms
    playback: str = ""  # an episode's file, which the emulated cameras play
    teleoperate: bool = False  # the leaders move the followers, and there are no models
    leader: Literal["arms", "keyboard", "scripted"] = "arms"  # the last two stand in for a robot's leader arms
    ros2_control: bool = False  # whether a controller manager stands between `motion` and the driver
    epoch: int = 0  # on a robot the graph's clock is the machine's steady one plus this many nanoseconds
    role: Literal["both", "robot", "gpu"] = "both"  # this machine's half of the graph
    peer: str = ""  # the other half's address
    link_port: int = Field(default=DEFAULT_LINK_PORT, ge=1, le=65535)
    suite: str = ""  # the simulated world's; with none, the one whose options are given, or else the default one
    # The suites' options, which only they read.
    perturb: bool = False
    slip: bool = False
    reword: bool = False
    protocol: str = ""
    official_root: str = ""
    official_python: str = ""
    official_steps: int = Field(default=0, ge=0)

    @property
    def hardware(self) -> bool:
        """Whether a driver stands between `motion` and the arms."""
        return self.world != "simulation"

    @property
    def real_scene(self) -> bool:
        """Whether the cameras show something other than the simulator: a task is then an instruction, and unjudged."""
        return self.world == "robot" or bool(self.playback)

    def find_suite(self) -> Suite:
        if self.real_scene:
            return RealScene()
        return registry.find_suite(self.suite, **self.model_dump(include=_SUITE_OPTIONS))

    @property
    def lockstep(self) -> bool:
        return self.clock == "lockstep"

    @property
    def observed_cameras(self) -> list[str] | None:
        """The cameras that an observation carries; None for all."""
        return None if self.policy_cameras == "*" else self.policy_cameras.replace(",", " ").split()

    @property
    def settings(self) -> Settings:
        return Settings(
            memory=self.memory,
            spec=read_spec(self.model_dump()),
            planner_latency=self.planner_latency,
            policy_latency=self.policy_latency,
        )
