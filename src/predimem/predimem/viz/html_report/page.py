"""The HTML file: a fixed style and script, and the run as JSON. No text of the run's is ever markup."""

import base64
import hashlib
import json
import shlex
from collections import defaultdict
from collections.abc import Mapping
from importlib import resources

from predimem.core.errors import InputError
from predimem.evaluation.diagnosis.analysis import EpisodeAnalysis, Json, RunAnalysis, details
from predimem.evaluation.results import Score, describe_goal, describe_recall
from predimem.monitor.result import EpisodeResult
from predimem.runtime.narration import describe_event
from predimem.viz.html_report.film import Film

MAX_BYTES = 50_000_000
PICTURE_BYTES = 27_000_000  # they grow by a third as text
_SCRIPTS = ("common.js", "timeline.js", "call.js", "episode.js", "evaluation.js", "main.js")

_PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>PrediMem report</title>
<link rel="icon" href="data:,">
<style>{style}</style>
<main></main>
<noscript>This report needs JavaScript, though no network.</noscript>
{data}
<script>{script}</script>
</html>
"""


def render(analysis: RunAnalysis, films: Mapping[int, Film], limit: int = MAX_BYTES) -> bytes:
    """Scores and causes always go in. Episodes follow, the filmed ones and failures first, for as long as they fit."""
    style, script = _asset("report.css"), '"use strict";\n' + "".join(map(_asset, _SCRIPTS))
    policy = f"default-src 'none'; img-src data:; media-src blob:; style-src {_hash(style)}; script-src {_hash(script)}"
    blocks = [_block("run", _overview(analysis))]
    room = limit - len(f"{_PAGE}{policy}{style}{script}".encode()) - len(blocks[0])
    if room < 0:
        raise InputError(f"the list of episodes alone passes the limit of {limit:,} bytes; use --json or --episode")
    places = {id(case): index for index, case in enumerate(analysis.cases)}
    for case in sorted(analysis.by_interest(), key=lambda case: not case.close):
        index = places[id(case)]
        block = _block(f"episode-{index}", _episode(analysis, case))
        if (room := room - len(block)) < 0:
            break
        blocks.append(block)
        film = films.get(id(case.result))
        if film and len(block := _block(f"film-{index}", _film(film))) <= room:
            blocks.append(block)
            room -= len(block)
    return _PAGE.format(policy=policy, style=style, script=script, data="".join(blocks)).encode()


def _overview(analysis: RunAnalysis) -> Json:
    run, report = analysis.run, analysis.run.report
    categories = {task: run.category(task) for task in report.tasks}
    groups: dict[str, list[EpisodeResult]] = defaultdict(list)
    for result in report.episodes:
        groups[categories[result.task]].append(result)
    return {
        "folder": run.folder.resolve().name,
        "command": f"predimem report {shlex.quote(str(run.folder))}",
        "unfinished": run.unfinished,
        "goal": describe_goal(report) if report.judged_by_goal and report.trials else "",
        "recall": describe_recall(report).capitalize() if report.asked or report.unasked else "",
        "method": report.method.model_dump(exclude={"planner": {"seeds"}, "policy": {"seeds"}}),
        "suite": report.suite,
        "versions": report.versions,
        "score": report.model_dump(include=set(Score.model_fields)),
        "categories": [{"name": name, **Score.of(results).model_dump()} for name, results in groups.items()],
        "tasks": [
            {"name": task, "category": categories[task], **score.model_dump()}
            | {"note": report.task_info[task].note if task in report.task_info else ""}
            for task, score in report.tasks.items()
        ],
        "episodes": [
            {key: value for key, value in case.summary.items() if value or value == 0}
            | {"option": shlex.quote(case.summary["name"])}
            for case in analysis.cases
        ],
    }


def _episode(analysis: RunAnalysis, case: EpisodeAnalysis) -> Json:
    result, found = case.result, analysis.evidence(case)
    told = [event for event in result.events if event.kind == "move" or describe_event(event)]
    return (
        details(found, case.ablations)
        | result.model_dump(include={"instruction", "stages", "finished", "seconds", "assisted"})
        | {"events": [event.model_dump() for event in told], "tried": case.close}
        | {"fact": found.reference.script.fact if found.reference else ""}
    )


def _film(film: Film) -> Json:
    return {
        "cameras": film.cameras,
        "quality": film.quality.name,
        "left_out": film.left_out,
        "still_type": "image/jpeg" if film.quality.jpeg else "image/webp",
        "stills": {number: base64.b64encode(still).decode() for number, still in film.stills.items()},
        "video": base64.b64encode(film.video).decode(),
    }


def _block(name: str, content: Json) -> str:
    # All ASCII, and with no `<` nothing in it can end its element.
    text = json.dumps(content, separators=(",", ":")).replace("<", "\\u003c")
    return f'<script type="application/json" id="{name}">{text}</script>\n'


def _asset(name: str) -> str:
    return (resources.files("predimem.viz.html_report") / "assets" / name).read_text("utf-8")


def _hash(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
