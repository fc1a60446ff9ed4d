import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from predimem.core.config import read_config
from predimem.core.errors import InputError
from predimem.core.files import replacing, resumable
from predimem.core.identity import ModelInfo
from predimem.core.intervals import wilson
from predimem.core.settings import Settings
from predimem.data.episode import StoredEpisode, open_dataset
from predimem.evaluation.results import Method, Report, load_report
from predimem.training.recipe import Recipe
from support import SAMPLES
from support.toy_robot import BLUE, Script, play, write_lamp_episode


def test_a_version_1_episode_opens():
    episode = StoredEpisode(SAMPLES / "v1.episode")
    assert episode.info.subtask_of_each_frame()[:3] == ["watch", "watch", "say blue"]
    assert episode.info.keyframes == (0, 3)
    assert episode.signals().facts[3].tolist() == [0, 1]
    assert list(episode.images("eye"))[3][0, 0].tolist() == pytest.approx(BLUE, abs=3)


def test_a_version_1_result_opens():
    report = load_report(SAMPLES / "result-v1.json")
    assert (report.tsr, report.tasks["toy"].trials, report.method.planner.name) == (100, 1, "script")
    assert report.episodes[0].subtasks == ("to 0.8", "done")


def test_a_version_1_recipe_opens():
    recipe = read_config(Recipe, SAMPLES / "recipe-v1.yaml", "the recipe")
    assert (recipe.cameras, recipe.spec.window) == (("cam_high", "cam_left_wrist"), 3)
    assert (recipe.language.steps, recipe.language.predictive_weight) == (4000, 0.5)


def test_a_truncated_episode_is_named_and_litter_is_ignored(tmp_path):
    path = write_lamp_episode(tmp_path, 0)
    (tmp_path / f"._{path.name}").write_bytes(b"resource fork")
    assert len(open_dataset(tmp_path)) == 1
    path.write_bytes(path.read_bytes()[:900])
    with pytest.raises(InputError, match=f"{path.name} is damaged"):
        open_dataset(tmp_path)


def test_wilsons_interval_matches_the_textbook():
    assert wilson([1.0] * 8 + [0.0] * 2) == (49.0, 94.3)
    assert wilson([0.0] * 25) == (0, 13.3)


@given(st.lists(st.floats(0, 1), min_size=1, max_size=50))
def test_an_interval_holds_its_mean(shares):
    low, high = wilson(shares)
    assert 0 <= low <= 100 * np.mean(shares) + 0.05
    assert 100 * np.mean(shares) - 0.05 <= high <= 100


def test_a_fault_counts_as_an_error_and_not_as_a_failure(tmp_path):
    won = play(Script(lambda query: "to 0.8" if query.recent[-1].number < 20 else "done"))
    lost = play(Script(lambda _: "done")).model_copy(update={"seed": 1})
    broken = lost.model_copy(update={"seed": 2, "outcome": "fault"})
    info = ModelInfo(name="script")
    report = Report.build([broken, lost, won], Method(planner=info, policy=info, settings=Settings(), profile="toy"))
    assert (report.tsr, report.csr, report.trials, report.errors, report.seeds) == (50, 50, 2, 1, (0, 1, 2))
    assert load_report(report.save(tmp_path).parent) == report


def test_a_failed_write_leaves_the_old_file(tmp_path):
    (tmp_path / "a").write_text("old")

    def fail():
        with replacing(tmp_path / "a") as scratch:
            scratch.write_text("ne")
            raise OSError("disk full")

    with pytest.raises(OSError, match="disk full"):
        fail()
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_folder_serves_one_job_and_one_process(tmp_path):
    def claim(folder, job):
        with resumable(folder, "job.json", job):
            pass

    with resumable(tmp_path / "out", "job.json", Settings()), pytest.raises(InputError, match="another command"):
        claim(tmp_path / "out", Settings())
    claim(tmp_path / "out", Settings())
    with pytest.raises(InputError, match="'memory' differs"):
        claim(tmp_path / "out", Settings(memory="recent"))
    with pytest.raises(InputError, match="holds other files"):
        claim(tmp_path, Settings())
