"""The marathon tasks: their stories on paper, and a few of them played."""

from collections import Counter, defaultdict
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from types import SimpleNamespace

import pytest

from predimem.core.errors import InputError
from predimem.core.messages import DONE, WATCH, SimState
from predimem.core.notes import FAILED, changed, split_change
from predimem.core.protocols import Answer
from predimem.core.settings import MemorySpec
from predimem.data.episode import StoredEpisode
from predimem.evaluation.results import Score, load_report
from predimem_arena.certificate import TOLERANCE, certified_pairs, difference, record_moments
from predimem_arena.experts.oracle import OraclePlanner
from predimem_arena.generation.demonstrations import Demonstrator
from predimem_arena.generation.resimulation import Resimulation
from predimem_arena.sim.placement import draw_fact
from predimem_arena.snapshot import Snapshot
from predimem_arena.tasks.catalogue import FILES_VARIABLE, get_suite, get_task
from predimem_arena.tasks.notes import notes_of
from predimem_arena.tasks.steps import Open, Pour
from support.arena_rollouts import PROFILE, play

NAMES = [task.name for task in get_suite("marathon")]
SAMPLE = (Path(__file__).parent / "samples" / "arena-task-v2.yaml").read_text()
SLIPPING = 0  # a seed whose first or second grasp slips
TOP_UP = """
name: lab/top-up
instruction: Pour once.
time_limit: 200
scene: arena/10
stories:
  - fact: one of three
    starts: {bottle: tray}
    steps: [pick up the bottle, pour into the mug, put the bottle on the tray]
    notes: {0: "left: 3", 2: "left: -1"}
    then:
      - instruction: Pour the rest.
        wait: 6
        recall: true
        steps: [pick up the bottle, pour into the mug, pour into the mug, put the bottle on the tray]
"""


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.setenv(FILES_VARIABLE, "")

    def load(text):
        (tmp_path / "task.yaml").write_text(text)
        return get_task(str(tmp_path / "task.yaml")).name

    return load


def stories(name, count):
    task = get_task(name)
    return [task.stories[draw_fact(task, seed)] for seed in range(count)]


def answer(part):
    return tuple(step.text for step in part.steps)


def apply(table, changes):
    for key, value in map(split_change, changes):
        table[key] = changed(table.get(key, ""), value)


@pytest.mark.parametrize("name", NAMES)
def test_an_hour_is_filled_with_work_and_no_question_comes_sooner(name):
    (story,) = stories(f"{name}-60", 1)
    questions = [part for part in story.parts if part.question]
    (start,) = {part.since for part in questions}
    assert start[1] == 3600
    assert list(story.parts[-len(questions) :]) == questions
    assert len(story.stages) > 300
    assert max(part.since[1] for part in story.parts if not part.question) > 3500
    assert all(after.instruction != before.instruction or after.show for before, after in pairwise(story.parts))


@pytest.mark.parametrize("name", NAMES)
def test_the_listed_stories_have_every_subtask(name):
    task = get_task(name)
    listed = {text for story in task.listed for text in story.subtasks}
    assert {text for story in stories(name, 100) for text in story.subtasks} == listed


@pytest.mark.parametrize(("name", "most"), zip(NAMES, (0.24, 0.3, 0.38, 0.24), strict=True))
def test_the_best_guess_from_the_question_and_what_is_in_sight_is_mostly_wrong(name, most):
    """It is fitted on half of the stories. One minute is the gap that leaves the most traces."""

    def asked(story):
        for part in (part for part in story.parts if part.question):
            seen = frozenset((item, place) for item, (place, _) in part.starts.items() if "drawer" not in place)
            yield (part.instruction, seen), answer(part)

    told, answers = stories(f"{name}-1", 600), defaultdict(Counter)
    for view, right in (question for story in told[:300] for question in asked(story)):
        answers[view][right] += 1
    trials = [question for story in told[300:] for question in asked(story) if question[0] in answers]
    assert 0.05 < sum(answers[view].most_common(1)[0][0] == right for view, right in trials) / len(trials) < most


def test_nothing_in_the_gap_opens_the_drawer_that_is_asked_for():
    for story in stories("marathon/fetch-5", 20):
        gap, question = story.parts[story.parts[-1].since[0] + 1 : -1], story.parts[-1]
        opened = {step.drawer for part in gap for step in part.steps if isinstance(step, Open)}
        opened |= {drawer for part in gap if part.show for drawer in part.show.opens}
        assert len(opened) == 1
        assert question.steps[0].drawer not in opened


def test_the_count_after_an_hour_is_far_past_any_demonstrations():
    def most(story):
        return max(Counter(step.target for step in story.stages if isinstance(step, Pour)).values())

    assert min(map(most, stories("marathon/count-60", 3))) > 4 * max(map(most, stories("marathon/count", 100)))


def test_a_drill_often_has_what_a_short_gap_seldom_brings():
    def copies_of_an_older_order(name):
        parts = (part for story in stories(name, 40) for part in story.parts)
        return sum(bool(part.notes[1]) for part in parts if "same as" in part.instruction)  # `last` changes

    def visits_without_a_drawer(name):
        return sum(not part.show.opens for story in stories(name, 40) for part in story.parts if part.show)

    assert copies_of_an_older_order("marathon/orders-drill") > 10 * copies_of_an_older_order("marathon/orders")
    assert visits_without_a_drawer("marathon/fetch-drill") > 3 * visits_without_a_drawer("marathon/fetch")


def _from_notes(name, part, table):
    """The steps of a question, from its words, the notes and what is in sight."""
    words, places = part.instruction.lower().split(), {item: place for item, (place, _) in part.starts.items()}
    if name.endswith("fetch"):
        item = words[2]
        return {f"open the {table[item]}", f"put the {item} on the {table[f'{item} from']}"}
    if name.endswith("count"):
        mug = f"{words[4]} mug"
        return {Pour("milk", mug, number + 1).text for number in range(int(table[mug]))}
    if name.endswith("orders"):
        return {f"pick up the {table[words[0]]}"}
    return {f"put the {item} on the {table[item]}" for item, place in places.items() if place != table[item]}


@pytest.mark.parametrize(("name", "verbs"), zip(NAMES, (("open", "put"), ("pour",), ("pick",), ("put",)), strict=True))
def test_a_few_notes_answer_every_question(name, verbs):
    for story in stories(f"{name}-5", 20):
        table = {}
        for part, notes in zip(story.parts, notes_of(get_task(name).scene, story), strict=True):
            if part.question:
                assert _from_notes(name, part, table) == {text for text in answer(part) if text.startswith(verbs)}
            apply(table, filter(None, part.show.notes) if part.show else ())
            apply(table, [change for behind in sorted(notes) for change in notes[behind]])
        assert len(table) <= 6


@pytest.mark.parametrize(
    ("name", "fact", "notes"),
    [
        ("arena/04", 1, ["tin: middle drawer", "butter: middle drawer"]),
        ("arena/01", 0, ["lamp: left basket", "cookies: left basket", "sauce: left basket"]),
        ("arena/10", 1, ["pours into the mug: 1", "pours into the mug: 2"]),
        ("arena/13", 0, ["cookies: top drawer", "butter: middle drawer", "cookies:", "cookies: middle drawer"]),
        ("arena/25", 0, []),
    ],
)
def test_a_story_that_declares_no_notes_gets_them_from_its_steps(name, fact, notes):
    (found,) = notes_of(get_task(name).scene, get_task(name).stories[fact])
    assert [change for behind in sorted(found) for change in found[behind]] == notes


class Listener(OraclePlanner):
    """The oracle. It keeps what it was asked and said, and puts `instead` for subtasks under the last instruction."""

    def __init__(self, instead=None):
        super().__init__()
        self.calls, self._instead = [], instead or {}

    def plan(self, query):
        said = super().plan(query)
        if query.instruction == "Pour the rest.":
            said = replace(said, subtask=self._instead.get(said.subtask, said.subtask))
        self.calls.append((query.instruction, said))
        return said


def test_the_next_instruction_comes_after_its_wait_and_reaches_the_planner(load):
    planner = Listener()
    result = play(load(TOP_UP), 0, planner).result
    assert (result.outcome, result.recalls, result.subtasks.count(DONE)) == ("success", (True,), 2)
    at = {(event.kind, event.text): event.seconds for event in reversed(result.events)}
    assert at["instruction", "Pour the rest."] - at["stage", "put the bottle on the tray"] == pytest.approx(6, abs=0.5)
    assert list(dict.fromkeys(instruction for instruction, _ in planner.calls)) == ["Pour once.", "Pour the rest."]
    assert [note for _, said in planner.calls for note in said.notes] == ["left: 3", "left: -1"]
    assert Counter(said.status for _, said in planner.calls)["done"] == 7


@pytest.mark.parametrize(
    ("instead", "reason"),
    [
        ({"pour into the mug for the second time": "put the bottle on the tray"}, "on the tray too early"),
        pytest.param(
            {"put the bottle on the tray": "pour into the mug for the third time"}, "too often", marks=pytest.mark.slow
        ),
        pytest.param({"pick up the bottle": WATCH}, "no stage was finished for 60 s", marks=pytest.mark.slow),
    ],
)
def test_a_wrong_answer_or_none_is_forgotten(load, instead, reason):
    result = play(load(TOP_UP), 0, Listener(instead)).result
    assert reason in result.reason
    assert (result.recalls, Score.of([result]).recall) == ((False,), 0)


def test_doing_nothing_ends_soon_and_has_no_recall():
    class Idle:
        def reset(self):
            pass

        def plan(self, query):
            return Answer(DONE)

    result = play("marathon/orders-60", 0, Idle()).result
    score = Score.of([result])
    assert (result.outcome, round(result.seconds), result.finished) == ("timeout", 60, 0)
    assert (score.recall, score.asked, score.unasked) == (None, 0, 3)


def test_the_person_of_a_file_moves_an_item_between_drawers_and_a_new_oracle_joins_anywhere(load):
    planner = Listener()
    rollout = play(load(SAMPLE), 0, planner)
    assert (rollout.result.outcome, rollout.result.recalls) == ("success", (True,))
    written = [note for _, said in planner.calls for note in said.notes]
    assert written == ["butter: top drawer", "butter:", "butter: bottom drawer", "butter:"]
    states, scene = rollout.of(SimState), get_task("lab/errand").scene
    holding = next(s for s in reversed(states) if Snapshot(scene, s.values).holder("butter") is not None)
    (restarted := OraclePlanner()).observe(holding)
    assert (restarted.subtask, restarted.effect.notes) == ("put the butter on the tray", ())


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("          - close the top drawer\n", "", "part 2: the person cannot open the bottom drawer: the top"),
        ("          - open the top drawer\n", "", "cannot move the butter to the tray: the top drawer is shut"),
        (", close the middle drawer", "", "part 3: the person leaves the middle drawer open"),
        ("move the butter to the tray", "eat the butter", "cannot read the person's act"),
        (", close the top drawer]", "]", "the part before it leaves the top drawer open"),
        ("instruction: Put the butter on the tray.", "repeat: 1", "nothing would show the robot"),
        ("steps: [open the bottom", "steps: [watch, open the bottom", "only be the first step of a story"),
        ("repeat: 2", "repeat: 5000", "more than 5,000 later parts"),
        ("repeat: 2", "wait: 2", "takes only `repeat`"),
        ("recall: true", "notes: {5: 'butter: tray'}", "a note after step 5"),
        ("recall: true", "notes: {1: butter}", "a name, a colon and a value"),
        ("lab/errand", "marathon/fetch", "one of PrediMem's tasks"),
    ],
)
def test_a_mistake_in_a_later_part_is_named(load, old, new, message):
    assert old in SAMPLE
    with pytest.raises(InputError, match=message):
        load(SAMPLE.replace(old, new, 1))


def test_a_demonstration_has_its_instructions_notes_and_slips_and_plays_again(load, tmp_path):
    name, path = load(TOP_UP), tmp_path / "one.episode"
    path.write_bytes(Demonstrator(PROFILE, ("cam_high",), MemorySpec(), None, slip=True).make(name, [SLIPPING])[0])
    episode = StoredEpisode(path)
    info, signals = episode.info, episode.signals()
    labels, (later,) = info.subtask_of_each_frame(), info.instructions
    assert (later.instruction, labels[later.start - 1 : later.start + 1]) == (
        "Pour the rest.",
        [DONE, "pick up the bottle"],
    )
    assert [(note.text, labels[note.frame]) for note in info.notes] == [
        ("left: 3", "pick up the bottle"),
        ("left: -1", "put the bottle on the tray"),
    ]
    assert {labels[frame] for frame in info.failures} == {"pick up the bottle"}
    shape = SimpleNamespace(width=32, height=24, cameras=("cam_high",))
    assert len(list(Resimulation().film(info, signals, signals.times[-1:], shape))) == 1


@pytest.mark.slow
@pytest.mark.parametrize("name", NAMES)
def test_twin_stories_look_alike_at_a_question_that_they_answer_differently(name):
    first, second = record_moments(PROFILE, f"{name}-1", 3, certified_pairs(f"{name}-1")[0]).values()
    assert first.instruction == second.instruction
    assert first.subtask != second.subtask
    for one, other in zip(first.window, second.window, strict=True):
        assert all(difference(one.images[camera], other.images[camera]) <= TOLERANCE for camera in PROFILE.camera_names)


@pytest.mark.slow
@pytest.mark.parametrize("name", NAMES)
def test_the_oracle_and_skills_finish_and_the_gap_is_a_minute(name):
    planner = Listener()
    result = play(f"{name}-1", 1, planner).result
    _, story = stories(f"{name}-1", 2)
    assert (result.outcome, set(result.recalls)) == ("success", {True})
    assert any(said.status == FAILED for _, said in planner.calls) == name.endswith("recover")
    stages = [event.seconds for event in result.events if event.kind == "stage"]
    before = sum(len(part.stages) for part in story.parts[: story.parts[-1].since[0] + 1])
    first_asked = len(stages) - sum(len(part.stages) for part in story.parts if part.question)
    assert stages[first_asked] - (stages[before - 1] if before else 0) > 60


@pytest.mark.parametrize(("name", "seed"), [("marathon/orders-drill", 900_004), ("marathon/fetch-drill", 900_000)])
def test_the_builtin_planner_does_what_only_a_long_gap_brings(cli, inline_workers, tmp_path, name, seed):
    done = cli(f"eval --task {name} --seed {seed} --trials 1 --workers 1 --out run")
    assert done.returncode == 0, done.stderr
    assert [episode.outcome for episode in load_report(tmp_path / "run").episodes] == ["success"]
