"""Has a VLM split a new instruction into subtasks, checks the plan, and keeps it as a task file."""

import base64
import contextlib
import hashlib
import json
import os
import re
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from predimem.core.config import validate
from predimem.core.errors import AnswerError, InputError, PrediMemError
from predimem.core.files import write_atomically
from predimem.core.images import encode_png
from predimem.core.messages import DONE, WATCH
from predimem.data.generated import seeds_from
from predimem.planner.chat.address import ChatAddress
from predimem.planner.chat.completions import Completions, Json
from predimem_arena.generation import task_copies
from predimem_arena.generation.demonstrations import SLIPS
from predimem_arena.generation.job import GenerateJob
from predimem_arena.generation.renderer import world_of
from predimem_arena.sim import robot_mjcf
from predimem_arena.sim.placement import draw_fact
from predimem_arena.sim.scene import Scene
from predimem_arena.tasks import task_file
from predimem_arena.tasks.catalogue import FILES_VARIABLE, get_suite, get_task
from predimem_arena.tasks.steps import Close, Open, Pick, Put
from predimem_arena.tasks.task import Story, Task

FOLDER = "plans"
ROUNDS = 4  # answers that the model may give
MAX_STEPS = 32
TRIED_SEEDS = 2  # a plan must work on one of them
TOKENS, TIMEOUT = 1024, 300.0  # unless the URL has its own
_PICTURE = (512, 384)
_SECONDS_A_STEP = 9
_HEADER = "# A model wrote these steps. Edit them at will, and run them with `predimem generate --task FILE`.\n"


@dataclass(frozen=True)
class PlanRequest:
    task: str  # whose scene it is
    seed: int  # whose layout the model sees, and whose hidden fact the plan keeps
    instruction: str
    server: ChatAddress


class _Chat:
    def __init__(self, address: ChatAddress) -> None:
        self._format, self._server = address.options.format, Completions(address, TIMEOUT, TOKENS)

    def ask(self, messages: list[Json], subtasks: list[str]) -> str:
        listed = {"type": "array", "items": {"type": "string", "enum": subtasks}, "maxItems": MAX_STEPS}
        schema = {"type": "object", "properties": {"subtasks": listed}, "required": ["subtasks"]}
        named = {"name": "plan", "strict": True, "schema": schema | {"additionalProperties": False}}
        formats = {"schema": {"type": "json_schema", "json_schema": named}, "json": {"type": "json_object"}}
        wanted = formats.get(self._format)
        return self._server.complete({"messages": messages} | ({"response_format": wanted} if wanted else {})).text


def plan(request: PlanRequest, dataset: Path, work: GenerateJob, say: Callable[[str], None]) -> Path:
    """The task file. If an earlier run has left one it stands, with any edits, and the model is not asked."""
    base = get_task(request.task)
    story = base.stories[draw_fact(base, request.seed)]
    blank = _task_file(request, base, story)
    path = dataset / FOLDER / f"{blank['name'].partition('/')[2]}.yaml"
    if path.exists():
        return path
    validate(task_file.TaskFile, _with_steps(blank, [WATCH]), "--instruction")
    path.parent.mkdir(exist_ok=True)
    subtasks, chat = vocabulary(base.scene, story), _Chat(request.server)
    messages, rounds = _opening(request, base.scene, story, subtasks), []
    record = {"version": 1, "server": request.server.url, "prompt": messages[0]["content"][-1]["text"]}
    for number in range(1, ROUNDS + 1):
        answer, steps = "", []
        try:
            answer = chat.ask(messages, subtasks)
            steps = _steps(answer)
        except AnswerError as error:
            fault = str(error)
        else:
            fault = _fault(blank, steps, request.seed, work)
        rounds.append({"answer": answer, "fault": fault})
        write_atomically(path.with_suffix(".log"), json.dumps(record | {"rounds": rounds}, indent=1).encode())
        if not fault:
            write_atomically(path, (_HEADER + _yaml(_with_steps(blank, steps))).encode())
            return path
        say(f"plan {number} of {ROUNDS} is refused: {fault}")
        again = f"That plan cannot be used: {fault}. Give the whole plan again, corrected."
        messages += [{"role": "assistant", "content": answer or "..."}, {"role": "user", "content": again}]
    raise PrediMemError(
        f"none of the model's {ROUNDS} plans can be carried out; read {path.with_suffix('.log')}, "
        "then reword the instruction, use a larger model, or write a task file"
    )


def vocabulary(scene: Scene, story: Story) -> list[str]:
    """The subtasks that the skills have words for in this scene."""
    items = {name: item for name, item in scene.items.items() if name not in story.absent}
    pours = [f"pour into the {fixture.name}" for fixture in scene.fixtures]
    pours += [f"pour onto the {name}" for name, item in items.items() if not item.spout]
    return [
        *([WATCH] if story.lamps or story.flashes else []),
        *(step(drawer).text for drawer in scene.drawers for step in (Open, Close)),
        *(Pick(item).text for item in items),
        *(Put(item, place.preposition, name).text for item in items for name, place in scene.places.items()),
        *(pours if any(item.spout for item in items.values()) else []),
    ]


def _opening(request: PlanRequest, scene: Scene, story: Story, subtasks: list[str]) -> list[Json]:
    world = world_of(*_PICTURE)
    world.reset(request.task, request.seed)
    picture = base64.b64encode(encode_png(world.render(robot_mjcf.CAMERAS[0]))).decode()
    starts = {item: f"{scene.places[at].preposition} the {at}" for item, (at, _) in story.starts.items()}
    lines = [
        "You plan for the robot whose camera took this picture. Split the instruction into subtasks, in order.",
        "Pick an item up before you put it somewhere or pour from it, and put it down before you pick up the next.",
        "Open a drawer or a door before you use it, and close it afterwards. Repeat a pour to pour again.",
        *(
            f"You find the {item} {starts.get(item, 'on the table')}."
            for item in scene.items
            if item not in story.absent
        ),
        "Use only these subtasks, word for word:",
        *(f"- {subtask}" for subtask in subtasks),
        'Answer with JSON and nothing else: {"subtasks": ["...", "..."]}',
        f"Instruction: {request.instruction}",
    ]
    image = {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{picture}"}}
    return [{"role": "user", "content": [image, {"type": "text", "text": "\n".join(lines)}]}]


def _steps(answer: str) -> list[str]:
    """Servers that enforce no format let thoughts and code fences through."""
    text = answer.rpartition("</think>")[2]
    try:
        steps = json.JSONDecoder().raw_decode(text[text.index("{") :])[0]["subtasks"]
    except (ValueError, KeyError, RecursionError):
        steps = None
    if not isinstance(steps, list) or not all(isinstance(step, str) for step in steps):
        raise AnswerError('it is not JSON of the form {"subtasks": ["...", "..."]}')
    if not 0 < len(steps) <= MAX_STEPS or steps == [DONE]:
        raise AnswerError(f"it must have from 1 to {MAX_STEPS} subtasks")
    return steps


def _task_file(request: PlanRequest, base: Task, story: Story) -> dict[str, Any]:
    """All but the steps."""
    digest = hashlib.sha256(repr((base.name, story.fact, request.instruction)).encode()).hexdigest()[:6]
    words = "-".join(re.findall("[a-z0-9]+", request.instruction.lower()))[:40].rstrip("-")
    own = task_copies.own_file(base.name)
    if own is None and base not in get_suite("arena"):
        raise InputError(f"a task file cannot borrow the scene of {base.name}; choose an arena task, or your own file")
    scene = own.model_dump(mode="json", include={"scene", "furniture", "items"}, exclude_unset=True) if own else {}
    starts = {item: place for item, (place, _) in sorted(story.starts.items(), key=lambda start: start[1])}
    entry: dict[str, Any] = {
        "fact": story.fact,
        "starts": starts,
        "lamps": dict(story.lamps),
        "absent": list(story.absent),
    }
    entry["flashes"] = [{"lamp": flash.lamp, "start": flash.start, "end": flash.end} for flash in story.flashes]
    return {
        "version": 1,
        "name": f"plan/{words or 'task'}-{digest}",
        "instruction": request.instruction,
        **(scene or {"scene": base.name}),
        "stories": [{key: value for key, value in entry.items() if value}],
    }


def _with_steps(blank: dict[str, Any], steps: list[str]) -> dict[str, Any]:
    *head, (_, (story,)) = blank.items()
    return {**dict(head), "time_limit": _SECONDS_A_STEP * (len(steps) + 1), "stories": [story | {"steps": steps}]}


def _yaml(content: dict[str, Any]) -> str:
    return yaml.safe_dump(content, sort_keys=False, allow_unicode=True, width=120)


def _fault(blank: dict[str, Any], steps: list[str], seed: int, work: GenerateJob) -> str:
    """Why the plan is none: first by its words, and then by carrying it out under an oracle that does not slip."""
    if fault := _misreading(blank, steps):
        number = next(count for count in range(1, len(steps) + 1) if _misreading(blank, steps[:count]) == fault)
        return f"at subtask {number}, {fault}"
    with _for_a_while(_with_steps(blank, steps)) as task:
        for tried in seeds_from(seed)[:TRIED_SEEDS]:
            if not (failure := work.demonstrator().roll(task, tried, len(SLIPS) - 1, []).failure):
                return ""
    return f"carried out in the simulator, it fails: {failure}"


def _misreading(blank: dict[str, Any], steps: list[str]) -> str:
    try:
        task_file.build_task(validate(task_file.TaskFile, _with_steps(blank, steps), "the plan"))
    except InputError as error:
        return str(error).removeprefix("story 1: ")
    return ""


@contextlib.contextmanager
def _for_a_while(content: dict[str, Any]) -> Iterator[str]:
    """Makes a task known by its name, which the next plan will need again."""
    before = os.environ.get(FILES_VARIABLE, "")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "plan.json"
        path.write_text(json.dumps(content), encoding="utf-8")
        try:
            yield get_task(str(path)).name
        finally:
            os.environ[FILES_VARIABLE] = before
