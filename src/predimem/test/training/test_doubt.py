"""A planner that is calibrated on a toy scene holds when it is lost, says why, and otherwise goes on."""

import numpy as np
import pytest

from predimem import Director
from predimem.core.errors import InputError
from predimem.core.images import encode_png
from predimem.core.messages import STILL_WATCHING
from predimem.core.profile import ImageSize
from predimem.core.protocols import Answer, Nomination
from predimem.data.episode import open_dataset, write_episode
from predimem.data.episode_info import EpisodeInfo, Signals, spans_of
from predimem.observation.freeze import FreezeDetector
from predimem.planner.calibration import CALIBRATION, Calibration, Scene, read_calibration
from predimem.planner.doubt import with_doubts
from predimem.planner.manifest import Manifest
from predimem.training.augmentation import random_looks
from predimem.training.calibration import calibrate
from predimem.training.corpus import Corpus
from predimem.training.recipe import Recipe
from support import SAMPLES
from support.toy_robot import Script, frame

LAMP, OTHER = "Fetch the cube whose lamp was lit.", "Fetch the green cube."
SIZE, LIT = ImageSize(width=96, height=96), 10  # frames
MANIFEST = Manifest(cameras=("eye",), image=SIZE)


def scene(seed, number, *, noise=0, colour=(220, 30, 30), lamp=True, passing=None):
    """A cube somewhere, a lamp that goes out, and an arm that then comes."""
    (top, left), image = np.random.default_rng(seed).integers(50, 70, 2), np.full((96, 96, 3), 140.0)
    image[top : top + 14, left : left + 14] = colour
    image[8:16, 8:16] = (250, 250, 0) if lamp and number < LIT else 40
    image[30:38, : 10 + 2 * min(max(0, number - LIT - 5), 20)] = 20
    if number == passing:
        image[20:90, 20:45] = (30, 30, 220)
    return (image + np.random.default_rng([seed, number]).normal(0, noise, image.shape)).clip(0, 255).astype(np.uint8)


def calibrated(folder, instruction=LAMP, base=None, seeds=8, looks=1, **look):
    times, still = 0.2 * np.arange(40), np.zeros((40, 0))
    wait = LIT * look.get("lamp", True)
    labels = {"subtasks": spans_of(["watch"] * wait + ["fetch"] * (40 - wait)), "keyframes": (0, LIT)}
    shape = {"period": 0.2, "frames": 40, "cameras": ("eye",), "joints": (), "labelled_by": "construction"}
    folder.mkdir(exist_ok=True)
    for seed in range(seeds):
        info = EpisodeInfo(task=f"toy/{len(instruction)}", seed=seed, instruction=instruction, **labels, **shape)
        pictures = {"eye": [encode_png(scene(seed, number, **look)) for number in range(40)]}
        write_episode(folder / f"{seed}.episode", info, Signals(times, still, still, times, still, still), pictures)
    corpus = Corpus(open_dataset(folder), Recipe(cameras=("eye",), image=SIZE, looks=looks))
    calibration = calibrate(corpus, corpus.pixels(folder, print), print, base=base)
    (folder / CALIBRATION).write_text(calibration.model_dump_json() + "\n")
    return read_calibration(folder)


@pytest.fixture(scope="module")
def exact(tmp_path_factory):
    return calibrated(tmp_path_factory.mktemp("exact"))


def eager(query):
    """It keeps the first frame, and does not wait for any cue."""
    return Answer("fetch", (Nomination(query.recent[0].number),) * (not query.keyframes))


def run(calibration, pictures, instruction=LAMP, joints=lambda number: None, answer=eager):
    """The director, and what it said at each frame."""
    director = Director(with_doubts(Script(answer), MANIFEST, calibration))
    director.start(instruction)
    return director, [director.step({"eye": image}, 0.2 * n, joints=joints(n)) for n, image in enumerate(pictures)]


@pytest.mark.parametrize("seed", range(100, 106))
def test_a_new_episode_of_the_task_never_stops_however_long_it_is_still(exact, seed):
    director, said = run(exact, (scene(seed, n) for n in range(150)), joints=lambda n: [min(max(0, n - 15), 20) / 10])
    assert (director.question, set(said[:LIT]), set(said[LIT:])) == ("", {"watch"}, {"fetch"})


def test_a_brief_moment_of_every_demonstration_is_no_reason_to_doubt(tmp_path):
    calibration = calibrated(tmp_path, passing=25)  # between the frames that the fit samples
    assert not run(calibration, (scene(100, n, passing=25) for n in range(40)))[0].question


@pytest.mark.parametrize(
    ("instruction", "picture", "told"),
    [
        ("Stop. Do not move.", lambda n: scene(9, n), "not taught the instruction “Stop. Do not move.”"),
        (LAMP.upper(), lambda n: scene(9, n), f"the nearest that it knows is “{LAMP}”"),
        ("\x1b[2J" + "long " * 100, lambda n: scene(9, n), "long l…”"),
        (LAMP, lambda n: scene(9, n, colour=(30, 30, 220)), "the scene in eye is unlike"),
        (LAMP, lambda n: scene(9, n) // 20, "eye went black"),
        (LAMP, lambda n: np.full((96, 96, 3), 120, np.uint8), "eye was covered"),
        (LAMP, lambda n: scene(9, n) * (n != 7), "eye went black"),  # for one frame, while the cue is shown
        (LAMP, lambda n: scene(9, n, lamp=False) if n < 15 else scene(9, 15), "has not seen the cue"),
    ],
)
def test_the_robot_never_starts_and_the_operator_is_told_why(exact, instruction, picture, told):
    director, said = run(exact, map(picture, range(30)), instruction)
    assert set(said) == {"watch"}
    assert told in director.question


def test_a_planner_that_waits_for_a_cue_that_never_comes_asks_in_the_end(exact):
    still = [scene(9, LIT)] * 60
    assert not run(exact, still[:40], answer=lambda _: "watch")[0].question
    assert "has not seen the cue" in run(exact, still, answer=lambda _: "watch")[0].question


def test_after_a_cover_that_hid_the_cue_it_asks_about_each_and_then_goes_on(exact):
    director, asked = run(exact, [scene(9, 0) * 0] * 12)[0], []
    for number in range(12, 60):
        said = director.step({"eye": scene(9, LIT)}, 0.2 * number)
        if director.question and number % 10 == 0:
            asked.append(director.question)
            director.go_on()
    assert (["black" in asked[0], "cue" in asked[1]], len(asked), said) == ([True, True], 2, "fetch")


def test_a_picture_that_stays_while_the_arms_move_is_frozen(exact):
    director, said = run(exact, (scene(9, min(n, 20)) for n in range(40)), joints=lambda n: [max(0, n - 15) / 10])
    assert "eye froze" in director.question
    assert (said[20], set(said[25:])) == ("fetch", {"watch"})


def test_a_camera_whose_noise_stops_is_frozen_though_nothing_moves(tmp_path):
    noisy = calibrated(tmp_path, seeds=4, noise=3)
    assert not run(noisy, (scene(9, n, noise=3) for n in range(60)))[0].question
    assert "eye froze" in run(noisy, (scene(9, min(n, 2), noise=3) for n in range(6)))[0].question


@pytest.mark.parametrize(("moving", "frozen"), [([0, 1], ("cam_high", "right_wrist")), ([0, 0.1], ())])
def test_a_wrists_camera_is_held_only_to_its_own_arm(moving, frozen):
    detector, cameras = FreezeDetector(["left_elbow", "right_elbow"]), ("cam_high", "left_wrist", "right_wrist")
    for number in range(3):
        still = frame(number, 9)
        still.images.update(dict.fromkeys(cameras, still.images.pop("eye")))
        marked = detector.mark(still, np.array(moving) * number / 2)
    assert (marked.unchanged, marked.frozen) == (cameras, frozen)


def test_a_planner_that_was_trained_on_knows_its_old_scene_and_its_new_one_and_tells_them_apart(exact, tmp_path):
    green = {"colour": (30, 220, 30), "lamp": False}
    both = calibrated(tmp_path, OTHER, exact, seeds=4, **green)
    for instruction, look, told in ((LAMP, {}, ""), (OTHER, green, ""), (LAMP, green, "the scene")):
        assert run(both, (scene(9, n, **look) for n in range(30)), instruction)[0].question[:9] == told


def test_a_rewording_is_checked_as_the_instruction_that_it_means(exact):
    director = Director(with_doubts(Script(eager), MANIFEST, exact, {"Get the lit one": LAMP}.get))
    for instruction, lamp, told in (
        ("Get the lit one", True, ""),
        ("Get the lit one", False, "cue"),
        ("No", True, "No"),
    ):
        director.start(instruction)
        for number in range(15):
            director.step({"eye": scene(9, number, lamp=lamp)}, 0.2 * number)
        assert (told in director.question, bool(director.question)) == (True, bool(told))


def test_a_room_that_augmentation_has_taught_is_not_doubted(exact, tmp_path):
    varied, rooms = calibrated(tmp_path, looks=4), random_looks(np.stack([scene(9, 0)] * 10), np.random.default_rng(1))
    doubted = [sum(bool(run(each, [room])[0].question) for room in rooms) for each in (exact, varied)]
    assert (doubted[0] > 5, doubted[1] <= 1) == (True, True)


def test_one_episode_is_enough_to_calibrate_on(tmp_path):
    assert run(calibrated(tmp_path, seeds=1), (scene(0, n) for n in range(40)))[1][-1] == "fetch"


def test_the_first_version_opens_and_a_damaged_file_is_named(tmp_path):
    assert read_calibration(tmp_path) is None
    (tmp_path / CALIBRATION).write_bytes(stored := (SAMPLES / "doubt-v1.json").read_bytes())
    assert run(read_calibration(tmp_path), (scene(9, n) for n in range(30)))[1][-1] == "fetch"
    (tmp_path / CALIBRATION).write_bytes(stored[:200])
    with pytest.raises(InputError, match=CALIBRATION):
        read_calibration(tmp_path)


def test_any_planner_that_stays_on_watch_asks_and_is_not_held_for_it():
    director = Director(Script(lambda query: "watch" if query.recent[-1].number % 300 < 200 else "fetch"))
    director.start(LAMP)
    asked, said = [], []
    for number in range(600):
        said.append(director.step({"eye": scene(9, LIT)}, 0.2 * number))
        asked.append(director.question == director.warning == STILL_WATCHING)
        if number == 400:
            director.go_on()
    assert [number for number, asks in enumerate(asked) if asks] == [*range(75, 200), *range(375, 401)]
    assert (said[200], said[500]) == ("fetch", "fetch")


def test_a_planner_that_keeps_keyframes_may_watch_for_longer():
    director = Director(Script(lambda query: Answer("watch", (Nomination(query.recent[-1].number),))))
    director.start(LAMP)
    for number in range(751):
        assert not director.question
        director.step({"eye": scene(number // 10, LIT)}, 0.2 * number)
    assert director.question == STILL_WATCHING


def test_an_instruction_is_doubted_in_the_scene_of_a_stream_that_never_gives_it():
    scenes = (
        Scene(task="own", instructions=("Pour 2 times.",), views={}),
        Scene(task="stream", instructions=(), views={}),
        Scene(task="stream with it", instructions=(), views={}, shared=("Pour 0 times.",)),
    )
    found = Calibration(cameras={}, scenes=scenes).scenes_of("Pour 3 times.")
    assert [scene.task for scene in found] == ["own", "stream with it"]
