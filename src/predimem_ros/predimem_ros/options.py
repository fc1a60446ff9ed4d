"""The graph's options. Every node takes them all, as read-only ROS parameters. They name no task and no seed."""

from typing import Literal

from predimem.config import Config
from predimem.settings import MemorySpec, Settings

_DEFAULTS = Settings()


class GraphOptions(Config):
    profile: str  # a file
    clock: Literal["lockstep", "realtime"] = "realtime"
    planner: str = "builtin"
    planner_reads_state: bool = False
    planner_latency: float = _DEFAULTS.planner_latency
    policy: str = "skills"
    policy_cameras: str = "*"  # names with commas between them, or * for all
    policy_latency: float = _DEFAULTS.policy_latency
    memory: Literal["keyframes", "recent"] = _DEFAULTS.memory
    memory_period: float = _DEFAULTS.spec.period
    memory_window: int = _DEFAULTS.spec.window
    memory_merge: float = _DEFAULTS.spec.merge
    journals: str = ""  # a folder; with none, memory_bank cannot resume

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
            spec=MemorySpec(period=self.memory_period, window=self.memory_window, merge=self.memory_merge),
            planner_latency=self.planner_latency,
            policy_latency=self.policy_latency,
        )
