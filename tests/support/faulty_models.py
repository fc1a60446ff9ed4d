"""Planners and policies with one deliberate fault each, for any task; and evaluations made of their episodes."""

from aloha_bringup.profiles import DEFAULT, find_profile
from predimem.core.identity import ModelInfo
from predimem.core.messages import DONE, WATCH
from predimem.core.protocols import Answer
from predimem.core.settings import Settings
from predimem.evaluation.diagnosis.tracing import run_traced
from predimem.evaluation.folder import JOB_FILE, Conditions, EvaluationFolder, EvaluationJob, Played
from predimem.evaluation.results import Method
from predimem.planner.answer import parse_reply
from predimem_arena.experts.oracle import OraclePlanner
from predimem_arena.experts.shadow_oracle import ArenaShadowOracle
from predimem_arena.experts.skills.policy import SkillsPolicy
from predimem_arena.scoring.referee import ArenaReferee
from predimem_arena.snapshot import FACT
from predimem_arena.suite import ArenaSuite
from predimem_arena.tasks.catalogue import get_task
from predimem_arena.world import ArenaWorld

MARKUP = '</script><img src=x onerror="document.title=1"><!-- {x} \u2028'
PROFILE = find_profile(DEFAULT)
METHOD = Method(
    planner=ModelInfo(name="planted", cameras=("cam_high",)),
    policy=ModelInfo(name="skills", reads_state=True),
    settings=Settings(),
    profile=PROFILE.name,
)
WORLD = ArenaWorld(PROFILE.image.width, PROFILE.image.height)


class Saboteur(OraclePlanner):
    """The oracle, until the step `at` is due: by default the second that moves the robot."""

    def __init__(self, at=None):
        super().__init__()
        self.at, self.calls = at, 0

    def observe(self, state):
        super().observe(state)
        task, fact = get_task(state.task), int(state.values[FACT])
        self.script = task.subtasks(fact)
        self.others = [task.subtasks(other) for other in range(len(task.stories)) if other != fact]
        if self.at is None:
            self.at = [step for step, text in enumerate(self.script) if text != WATCH][1]

    def plan(self, query):
        answer = super().plan(query)
        if self.index < self.at:
            return answer
        self.calls += 1
        return self.spoil(answer, query)


class Misreader(Saboteur):
    """Keeps what the oracle keeps, and gives another story's subtask or stops."""

    def spoil(self, answer, query):
        others = (other[self.at] for other in self.others if len(other) > self.at)
        return Answer(next((text for text in others if text != self.script[self.at]), DONE), answer.nominations)


class Forgetter(Misreader):
    """Would be right with frame 0 in its bank, and never nominates it."""

    def plan(self, query):
        answer = super().plan(query)
        return Answer(answer.subtask, tuple(one for one in answer.nominations if one.frame))

    def spoil(self, answer, query):
        return answer if any(frame.number == 0 for frame in query.keyframes) else super().spoil(answer, query)


class Hasty(Saboteur):
    """Says the due subtask once, and then only ever stays one ahead."""

    def spoil(self, answer, query):
        ahead = self.script[min(self.index + 1, len(self.script) - 1)]
        return answer if self.calls == 1 else Answer(ahead, answer.nominations)


class Laggard(Saboteur):
    """Repeats the finished subtask for so many calls."""

    def __init__(self, at=None, calls=10_000):
        super().__init__(at)
        self.lag = calls

    def spoil(self, answer, query):
        return Answer(self.script[self.at - 1], answer.nominations) if self.calls <= self.lag else answer


class Babbler(Saboteur):
    def spoil(self, answer, query):
        return parse_reply(MARKUP, len(query.recent))


class Butterfingers(SkillsPolicy):
    """Opens both hands whenever it is to put something down, and so never gets there."""

    def act(self, request):
        if not request.subtask.startswith("put"):
            return super().act(request)
        joints = request.observation.joints.copy()
        joints[[6, 13]] = 0.07
        return joints[None].repeat(30, axis=0)


def play(task, seed, planner=None, policy=None, time_limit=None, *, replayable=True):
    return run_traced(
        WORLD,
        planner or OraclePlanner(),
        policy or SkillsPolicy(),
        ArenaReferee(),
        shadow_oracle=ArenaShadowOracle(),
        replayable=replayable,
        profile=PROFILE,
        task=task,
        seed=seed,
        planner_cameras=(),
        policy_cameras=(),
        time_limit=time_limit,
    )


def store(folder, episodes, method=METHOD, profile=PROFILE):
    """As `predimem eval` would."""
    folder.mkdir(exist_ok=True)
    job = EvaluationJob(method=method, profile=profile)
    (folder / JOB_FILE).write_text(job.model_dump_json())
    tasks = {result.task: ArenaSuite().describe(result.task) for result, _ in episodes}
    kept = EvaluationFolder(folder, job, Conditions(versions={}, tasks=tasks))
    for result, trace in episodes:
        kept.keep(Played(result, trace.pack() if trace else b""))
    kept.conclude(result for result, _ in episodes)
    return folder
