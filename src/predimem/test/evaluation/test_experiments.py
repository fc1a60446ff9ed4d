"""A study's file, its verdicts, and the measures of its keyframe states."""

import json
from pathlib import Path

import numpy as np
import pytest

from predimem.core.errors import InputError
from predimem.core.jobs.merging import differences
from predimem.evaluation.experiments.definition import define, plan_of, read_study
from predimem.evaluation.experiments.states import cosine_distances, neighbour_agreement, silhouette, tsne
from predimem.evaluation.experiments.verdicts import RunVariance, gain_of, judge, spread_of
from predimem.evaluation.folder import crashed

BLANK = crashed(("t", 0), "")


def episodes(wins):
    return [BLANK.model_copy(update={"seed": n, "success": bool(w), "outcome": "timeout"}) for n, w in enumerate(wins)]


def runs(*wins, of=200):
    return {run: episodes(np.arange(of) < own) for run, own in enumerate(wins)}


def test_each_ablation_of_the_papers_study_changes_only_what_it_names():
    study = read_study(["paper"])
    ours = define(study, "ours").recipe.model_dump()
    changes = {
        name: set(differences(ours, recipe.model_dump()))
        for name in study.arms
        if (recipe := define(study, name).recipe)
    }
    allowed = {
        "weight": {"language.predictive_weight"},
        "ahead": {"language.predict_frames"},
        "window": {"spec.window"},
        "capacity": {"spec.capacity"},
        "fifo": {"memory", "spec.capacity"},
        "even": {"memory", "spec.capacity"},
        "no": {"memory"},
        "memer": {"memory", "spec.vote_gap", "language.predictive_weight"},
        "size": {"language.width", "language.depth", "language.heads"},
    }
    assert not changes.pop("ours")
    assert all(own and own <= allowed[name.split("-")[0]] for name, own in changes.items())


def test_the_brief_study_differs_from_the_papers_only_in_its_steps():
    brief, paper = read_study(["brief"]), read_study(["paper"])
    for name, arm in brief.arms.items():
        changed = differences(define(brief, name).model_dump(), define(paper, name).model_dump())
        assert (list(changed), arm.paper) == (["recipe.language.steps"], paper.arms[name].paper)
    assert brief.claims.items() <= paper.claims.items()


def test_the_predictive_head_gets_three_seeds_and_500_pairs_that_never_chose_anything():
    study, tasks = read_study(["paper"]), ["a", "b", "c", "d"]

    def trials(name, split):
        return {job for run in range(study.arms[name].runs) for job in plan_of(study, tasks, name, run, split).jobs()}

    assert len(trials("ours", "evaluation") & trials("weight-0", "evaluation")) == 504
    assert [define(study, "weight-0").recipe_of(run).seed for run in range(3)] == [0, 1, 2]
    assert min(seed for _, seed in trials("ours", "evaluation")) == 1_000_000
    assert max(seed for _, seed in trials("ours", "validation")) < 1_000_000


def test_a_later_file_wins_key_by_key(tmp_path):
    (mine := tmp_path / "mine.yaml").write_text("arms: {memer: {recipe: {lead: 2}}, new: {planner: none}}")
    study = read_study(["paper", "toy", str(mine)])
    recipe = define(study, "memer").recipe
    assert (recipe.lead, recipe.memory, recipe.language.steps, list(study.arms)[-1]) == (2, "memer", 5, "new")


@pytest.mark.parametrize(
    ("study", "words"),
    [
        ({}, "has no arms"),
        ({"version": 2}, "upgrade PrediMem"),
        ({"arms": {"../up": {}}}, "should match pattern"),
        ({"arms": {"a": {"rnus": 2}}}, "did you mean 'runs'"),
        ({"arms": {"a": {"recipe": {"spec": {"windw": 2}}}}}, "the arm a: .* did you mean 'window'"),
        ({"arms": {"a": {"recipe": {"language": {"steps": 9}}}}}, "language.steps, but all arms train on one budget"),
        ({"arms": {"a": {"recipe": {"spec": {"window": 1}}}}}, "fall ever further behind"),
        ({"arms": {"a": {"recipe": {}, "planner": "oracle"}}}, "only one planner"),
        ({"arms": {"a": {"planner": "oracle", "runs": 2}}}, "not trained"),
        ({"arms": {"a": {"reuse": "a"}}}, "no planner of its own"),
        ({"arms": {"a": {}, "b": {"reuse": "a", "runs": 2}}}, "a trains only 1"),
        ({"arms": {"a": {"settings": {"spec": {}}}}}, "brings its own spec"),
        ({"arms": {"a": {}}, "claims": {"x": {"better": "a", "worse": "b"}}}, "unknown arm 'b'"),
        ({"arms": {"a": {}}, "plots": {"p": {"x": "", "ticks": [1, 2], "lines": {"l": ["a"]}}}}, "each of its 2 ticks"),
        ({"arms": {"a": {"planner": "oracle"}}, "states": ["a"]}, "only arms that the study trains"),
    ],
)
def test_a_bad_study_is_refused(tmp_path: Path, study, words):
    (path := tmp_path / "study.json").write_text(json.dumps(study))
    with pytest.raises(InputError, match=words):
        read_study([str(path)])


@pytest.mark.parametrize(
    ("worse", "better", "spread", "verdict"),
    [
        ((100,), (140,), RunVariance(0, 4), ("holds", "")),
        ((100,), (140,), None, ("holds", "one training run")),
        ((100,), (140,), RunVariance(10**2, 4), ("cannot be told", "")),
        ((140,), (100,), RunVariance(0, 4), ("does not hold", "the reverse does")),
        ((100,), (100,), RunVariance(0, 4), ("does not hold", "any gain is under 5 points")),
        ((200,), (200,), RunVariance(0, 4), ("cannot be told", "at the ceiling")),
        ((0,), (0,), RunVariance(0, 4), ("cannot be told", "at the floor")),
        ((100, 120, 140), (112, 133, 151), None, ("holds", "")),
        ((100, 100, 100), (160, 100, 98), None, ("cannot be told", "")),  # one lucky training, at p < 1e-9
        ((), (100,), None, ("not run", "")),
    ],
)
def test_verdicts(worse, better, spread, verdict):
    assert judge(gain_of(runs(*worse), runs(*better), "tsr", 2, spread), 5) == verdict


def test_the_luck_of_training_is_seldom_taken_for_an_effect():
    rng, by_verdict, by_episodes = np.random.default_rng(0), [], []
    for _ in range(60):
        arms = [{run: episodes(rng.random(40) < rng.uniform(0.2, 0.8)) for run in range(3)} for _ in range(2)]
        for worse in (arms[0], {0: arms[0][0]}):
            gain = gain_of(worse, arms[1], "tsr", 2, spread_of(arms, "tsr"))
            by_verdict.append(gain.interval[0] > 0 or gain.interval[1] < 0)
            by_episodes.append(gain.episodes.p < 0.05)
    assert np.mean(by_verdict) < 0.08
    assert np.mean(by_episodes) > 0.25


def test_errors_and_episodes_without_a_partner_are_left_out():
    gain = gain_of({0: [BLANK, *episodes([0, 0, 0])[1:]]}, runs(4, 4, of=4), "tsr", 0, None)
    assert (gain.pairs, gain.by_run, gain.covers_training) == (2, (100,), True)


def test_silhouette_and_neighbours_of_points_on_a_line():
    places, labels = np.array([0.0, 1, 4, 6, 20]), np.array([0, 0, 1, 1, 2])
    distances = abs(places[:, None] - places)
    assert silhouette(distances, labels) == pytest.approx((4 / 5 + 3 / 4 + 1.5 / 3.5 + 3.5 / 5.5 + 0) / 5)
    assert neighbour_agreement(distances, labels, np.arange(5)) == 0.8
    assert neighbour_agreement(distances, labels, np.array([0, 0, 1, 2, 3])) == 0.4
    assert neighbour_agreement(distances, labels, np.zeros(5)) == silhouette(distances, labels * 0) == 0


def test_tsne_keeps_clusters_and_makes_none():
    rng, labels = np.random.default_rng(0), np.arange(48) % 4
    noise = rng.normal(size=(48, 32)) + 50
    for vectors, low, high in ((noise + 2 * rng.normal(size=(4, 32))[labels], 0.9, 1), (noise, 0, 0.4)):
        points = tsne(cosine_distances(vectors))
        # By neighbours, since the size of the gaps changes with the processor's rounding.
        apart = np.linalg.norm(points[:, None] - points, axis=2)
        assert low <= neighbour_agreement(apart, labels, np.arange(48)) <= high
    assert all(np.isfinite(tsne(cosine_distances(np.ones((count, 3))))).all() for count in (1, 2, 5))
