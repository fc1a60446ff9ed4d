import csv
import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import av
import pytest
from typer.testing import CliRunner

from predimem.core.errors import InputError, PrediMemError
from predimem.data.episode import open_dataset
from predimem_arena.tasks.catalogue import FILES_VARIABLE
from predimem_cli.main import app

RIGHT = ["pick up the sauce", "put the sauce in the left basket"]
URL = "http://127.0.0.1:1/v1"  # for options that are refused before any request


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(monkeypatch, tmp_path):
    monkeypatch.setenv(FILES_VARIABLE, "")
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def model():
    """A chat server that gives its `answers` in turn."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.requests.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            answer = server.answers.pop(0)
            text = answer if isinstance(answer, str) else json.dumps({"subtasks": answer})
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps({"choices": [{"message": {"content": text}}]}).encode())

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.url = [], f"http://127.0.0.1:{server.server_port}/v1?model=vlm"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()


def generate(options, *more):
    result = CliRunner().invoke(app, ["generate", "--json", "--workers", "1", *options.split(), *more])
    if result.exception and not isinstance(result.exception, PrediMemError):
        raise result.exception
    return result


def test_a_models_plan_is_corrected_kept_and_carried_out(model, monkeypatch):
    model.answers = [
        "Sure! [bold]\x1b[2J",
        ["pick up the sauce", "put the sauce in the fridge"],
        [*RIGHT, "pick up the sauce", "put the sauce in the right basket"],  # no hand reaches into a basket
        f"<think>{{hm}}</think>```json\n{json.dumps({'subtasks': RIGHT})}\n```",
    ]
    asked = (f"--task arena/01 --planner {model.url} --trials 1 --out data", "--instruction", "Sauce: to the left!")
    planned = generate(*asked, "--plan-only")
    plan = Path(json.loads(planned.stdout)["plan"])
    said = [message["content"] for message in model.requests[-1]["messages"] if message["role"] == "user"]
    assert said[0][0]["image_url"]["url"].startswith("data:image/png")
    assert all(
        words in text
        for words, text in zip(("not JSON", "subtask 2, unknown place 'fridge'", "simulator"), said[1:], strict=True)
    )
    assert [bool(each["fault"]) for each in json.loads(plan.with_suffix(".log").read_text())["rounds"]] == [1, 1, 1, 0]
    assert "\x1b" not in planned.stderr
    assert not list(Path("data").glob("*.episode"))

    # The edit counts, and the model is not asked again. Catalogues read a file once, so it moves with its folder.
    plan.write_text(plan.read_text().replace("left basket\n", "right basket\n"))
    Path("data").rename("edited")
    monkeypatch.setenv(FILES_VARIABLE, "")
    made = json.loads(generate(*asked, "--out", "edited", "--videos", "1").stdout)
    assert (made["all"]["episodes"], made["all"]["grasps"], made["missing"], len(model.requests)) == (1, 1, 0, 4)

    monkeypatch.setenv(FILES_VARIABLE, "")
    (episode,) = open_dataset(Path("edited"))
    assert episode.info.instruction == "Sauce: to the left!"
    assert next(episode.images("cam_left_wrist")).shape == (192, 256, 3)
    clips = list(csv.DictReader(Path("edited/clips.csv").read_text().splitlines()))
    assert [clip["subtask"] for clip in clips] == ["pick up the sauce", "put the sauce in the right basket"]
    for clip, path in zip(clips, sorted(Path("edited/clips").rglob("*.mp4")), strict=True):
        with av.open(str(path)) as video:
            assert video.streams.video[0].frames == int(clip["end"]) - int(clip["start"])


def test_a_model_with_no_plan_leaves_its_answers_and_no_task(model):
    model.answers = [[], [3], ["put the sauce in the left basket"], ["pick up the sauce"]]
    result = generate(f"--task arena/01 --planner {model.url} --instruction Tidy. --out data")
    assert "none of the model's 4 plans" in str(result.exception)
    assert [path.suffix for path in Path("data/plans").iterdir()] == [".log"]


def test_a_task_that_never_succeeds_is_found_out_once(inline_workers):
    Path("none.py").write_text("def propose(cloud):\n    assert cloud.on_item.any()\n")
    result = generate("--task arena/25 --trials 50 --grasps none.py --out data")
    assert "50 of the 50 episodes could not be made" in str(result.exception)
    assert "0 proposed" in result.stderr
    counts = json.loads(result.stdout)["tasks"]["arena/25"]
    assert [counts[key] for key in ("episodes", "rollouts", "failed", "yield")] == [0, 24, 8, 0]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--grasps antipodl", "did you mean 'antipodal'"),
        ("--grasps absent.py", "cannot read the grasp sampler"),
        ("--task arena/01 --instruction Tidy.", "a plan needs"),
        (f"--instruction Tidy. --planner {URL}", "a plan needs"),
        ("--task arena/01 --instruction Tidy. --planner builtin", "the planner's URL"),
        (f"--task arena/01 --instruction Tidy. --planner {URL} --shard 1/2", "--plan-only"),
    ],
)
def test_bad_options_are_refused_before_a_folder_is_made(options, words):
    error = generate(options).exception
    assert isinstance(error, InputError)
    assert words in str(error)
    assert not list(Path().iterdir())
