"""The graph's options. Every node takes them all, as read-only ROS parameters. They name no task and no seed."""

from collections.abc import Mapping
from typing import Literal, TypeVar

from pydantic import Field

from predimem.core.config import Config, validate
from predimem.core.profile import Profile, load_profile
from predimem.core.settings import MemoryKind, MemorySpec, Settings
from predimem.runtime import registry
from predimem.runtime.suite import RealScene, Suite

DEFAULT_LINK_PORT = 7878
_DEFAULTS = Settings()
_SUITE_OPTIONS = {"perturb", "slip", "reword", "protocol", "official_root", "official_python", "official_steps"}
_LATENCY = "Lockstep charges each call of the {} this long, and real time calls it no more often."

T = TypeVar("T")


def _option(default: T, description: str) -> T:
    return Field(default=default, description=description)


def read_spec(values: Mapping[str, object]) -> MemorySpec:
    """From the `memory_*` values, as parameters and launch arguments name them."""
    given = {key: values[f"memory_{key}"] for key in MemorySpec.model_fields if f"memory_{key}" in values}
    return validate(MemorySpec, given, "memory")


class GraphOptions(Config):
    namespace: str = Field(default="", exclude=True)  # a node's own, and so no parameter
    profile: str = Field(description="The file of the robot's profile.")
    clock: Literal["lockstep", "realtime"] = _option("realtime", "realtime, or lockstep, which repeats exactly.")
    planner: str = _option("builtin", "builtin, oracle, none, a model's folder, a hub name, or a server's URL.")
    planner_reads_state: bool = _option(False, "Whether the planner reads the simulator's state.")
    planner_latency: float = _option(_DEFAULTS.planner_latency, f"Seconds. {_LATENCY.format('planner')}")
    policy: str = _option("skills", "skills, builtin, idle, a model's folder, or a server's URL.")
    policy_cameras: str = _option("*", "The cameras in an observation, with commas between them; or * for all.")
    policy_latency: float = _option(_DEFAULTS.policy_latency, f"Seconds. {_LATENCY.format('policy')}")
    memory: MemoryKind = _option(_DEFAULTS.memory, "The kind of memory: keyframes, notes, or a baseline.")
    memory_period: float = _option(_DEFAULTS.spec.period, "Seconds between the memory's frames.")
    memory_window: int = _option(_DEFAULTS.spec.window, "How many recent frames the planner sees in a call.")
    memory_merge: float = _option(_DEFAULTS.spec.merge, "Seconds within which nominations count as one keyframe.")
    memory_vote_gap: int = _option(_DEFAULTS.spec.vote_gap, "Frames within which the voting baselines join votes.")
    memory_capacity: int = _option(_DEFAULTS.spec.capacity, "The most keyframes to keep.")
    memory_name: str = _option("", "A name or a .json file under which the notes outlast each episode.")
    subtasks: str = _option("", "One a line, for an untrained planner, and for corrections where no others are known.")
    journals: str = _option("", "A folder. With none, memory_bank cannot resume and no results are kept.")
    recorded: bool = _option(False, "Whether a recorder runs beside the graph, and each goal waits for it.")
    world: Literal["simulation", "emulated", "robot"] = _option(
        "simulation", "simulation, robot, or emulated, which is the robot's graph on emulated arms."
    )
    playback: str = _option("", "An episode's file, which the emulated cameras play.")
    teleoperate: bool = _option(False, "Whether the leaders move the followers, with no models.")
    leader: Literal["arms", "keyboard", "scripted"] = _option("arms", "arms; or keyboard or scripted in their place.")
    ros2_control: bool = _option(False, "Whether a controller manager stands between motion and the driver.")
    epoch: int = _option(0, "Nanoseconds added to a robot's steady clock, so that it starts at the date.")
    role: Literal["both", "robot", "gpu"] = _option("both", "This machine's half of the graph: robot, gpu, or both.")
    peer: str = _option("", "The address of the machine with the other half.")
    link_port: int = Field(default=DEFAULT_LINK_PORT, ge=1, le=65535, description="The GPU machine's port.")
    suite: str = _option("", "The simulated world. With none, the one whose options are given, or else the arena.")
    # The suites' options, which only they read.
    perturb: bool = _option(False, "Whether light, textures, camera poses and distractors vary with the seed.")
    slip: bool = _option(False, "Whether one grasp in five slips.")
    reword: bool = _option(False, "Whether the instruction is in words that no training has seen.")
    protocol: str = _option("", "The official suite's protocol: paper or leaderboard.")
    official_root: str = _option("", "The official suite's checkout of RoboMemArena.")
    official_python: str = _option("", "The Python that runs the official suite.")
    official_steps: int = Field(default=0, ge=0, description="The official suite's step limit; 0 for its protocol's.")

    def load_profile(self) -> Profile:
        """As the nodes have it: with the topics in their namespace."""
        profile = load_profile(self.profile)
        return (profile.emulated() if self.world == "emulated" else profile).under(self.namespace)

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
