"""What a policy's numbers mean, and the components that depend on it."""

from collections.abc import Collection
from typing import ClassVar

from predimem.core.component import Component
from predimem.core.profile import Profile
from predimem.core.protocols import Policy
from predimem.core.robot_model import RobotModel
from predimem.core.settings import Settings
from predimem.core.source import JOINT_TARGETS
from predimem.core.urls import is_address
from predimem.motion.command_source import NO_LEADER, Leading
from predimem.motion.controller import MotionController
from predimem.policy.loading import IdleSource, OpenpiSource, PolicySource
from predimem.runtime.planner_loop import PlannerLoop
from predimem.runtime.policy_loop import PolicyLoop
from predimem.runtime.warm_up import warm_up_policy


class ActionSpace:
    """Joint targets, which `motion` blends and limits while the models run. Another space is a subclass."""

    name: ClassVar[str] = JOINT_TARGETS
    # Whether an action holds only for the step of its observation. The world then waits for the models, so there is
    # no real time and no pause, and a lost chunk would change the score.
    synchronous: ClassVar[bool] = False
    planner_loop: ClassVar[type[PlannerLoop]] = PlannerLoop
    policy_loop: ClassVar[type[PolicyLoop]] = PolicyLoop

    def motion(self, profile: Profile, model: RobotModel | None, leading: Leading = NO_LEADER) -> Component:
        """The `motion` node's component in a simulation."""
        return MotionController(profile, model, leading)

    def pace(self, settings: Settings) -> Settings:
        """With the latencies that it fixes."""
        return settings

    def own_policy(self, spec: str, profile: Profile, timeout: float | None) -> PolicySource:
        """Each space has its own `idle`, and its own way to ask a server."""
        return (OpenpiSource if is_address(spec) else IdleSource)(spec, profile, timeout=timeout)

    def warm_up(self, policy: Policy, profile: Profile, cameras: Collection[str] | None) -> None:
        warm_up_policy(policy, profile, cameras)
