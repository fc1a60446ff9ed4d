"""`--planner oracle` and `--policy skills`. Describing one is quick; only loading imports MuJoCo."""

from functools import partial

from predimem.core.errors import ModelError
from predimem.core.identity import ModelInfo
from predimem.core.protocols import Planner, Policy
from predimem.monitor.vocabulary import Vocabulary
from predimem.motion.workspace_guard import guard_for
from predimem.planner.loading import PlannerSource
from predimem.policy.loading import PolicySource
from predimem.runtime.registry import workspace_model
from predimem_arena.experts.skills.parsing import parse
from predimem_arena.sim.scene import Scene
from predimem_arena.tasks.catalogue import get_task


class OracleSource(PlannerSource):
    suite = "arena"

    def describe(self) -> ModelInfo:
        return ModelInfo(name="oracle", reads_state=True)

    def load(self) -> Planner:
        from predimem_arena.experts.oracle import OraclePlanner

        return OraclePlanner()


class SkillsSource(PolicySource):
    suite = "arena"

    def describe(self) -> ModelInfo:
        return ModelInfo(name="skills", reads_state=True)

    def load(self) -> Policy:
        from predimem_arena.experts.skills.policy import SkillsPolicy

        return SkillsPolicy(guard_for(self.profile, workspace_model(self.profile)), self.profile.arms)

    def vocabulary(self, task: str) -> Vocabulary:
        return Vocabulary(readable=partial(_is_skill, get_task(task).scene))


def _is_skill(scene: Scene, text: str) -> bool:
    try:
        parse(scene, text)
    except ModelError:
        return False
    return True
