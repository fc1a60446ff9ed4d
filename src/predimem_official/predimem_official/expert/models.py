"""`--planner oracle-panda` and `--policy skills-panda`."""

from predimem.core.errors import InputError
from predimem.core.identity import ModelInfo
from predimem.core.messages import SimState
from predimem.core.protocols import Answer, Planner, Policy, PolicyRequest, Query
from predimem.core.source import HAND_DELTAS
from predimem.core.units import Array
from predimem.monitor.vocabulary import Vocabulary
from predimem.planner.loading import PlannerSource
from predimem.policy.loading import PolicySource
from predimem_official.expert.solutions import SKILLS, SOLUTIONS
from predimem_official.expert.teacher import Oracle, label
from predimem_official.protocols import PROTOCOLS
from predimem_official.tasks import SUITE, number_of
from predimem_official.world import snapshot_of

ORACLE, SKILLS_POLICY = "oracle-panda", "skills-panda"
_ROWS = max(protocol.chunk for protocol in PROTOCOLS.values())


class OraclePlanner:
    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._oracle: Oracle | None = None

    def observe(self, state: SimState) -> None:
        now = snapshot_of(state)
        if self._oracle is None:
            self._oracle = Oracle(number_of(state.task))
            if missing := [item for item in self._oracle.items if item not in now.bodies]:
                raise InputError(
                    f"{ORACLE} finds no {missing[0]} in {state.task}; "
                    "it needs the checkout of the protocol paper, and MuJoCo 2.3.3 or later"
                )
        self._oracle.update(now)

    def plan(self, query: Query) -> Answer:
        assert self._oracle  # noqa: S101 - a state comes before the first call
        return Answer(self._oracle.subtask)


class SkillsPolicy:
    def reset(self) -> None:
        pass

    def observe(self, state: SimState) -> None:
        self._state = state

    def act(self, request: PolicyRequest) -> Array:
        return label(snapshot_of(self._state), request.subtask, _ROWS)


class OracleSource(PlannerSource):
    suite = SUITE

    def describe(self) -> ModelInfo:
        return ModelInfo(name=ORACLE, reads_state=True)

    def load(self) -> Planner:
        return OraclePlanner()


class SkillsSource(PolicySource):
    suite = SUITE
    actions = HAND_DELTAS

    def describe(self) -> ModelInfo:
        return ModelInfo(name=SKILLS_POLICY, reads_state=True)

    def load(self) -> Policy:
        return SkillsPolicy()

    def vocabulary(self, task: str) -> Vocabulary:
        return Vocabulary(tuple(sorted({skill.text for skill in SOLUTIONS[number_of(task)]})), SKILLS.__contains__)
