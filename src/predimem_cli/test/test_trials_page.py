"""A trial that is marked on the console's page."""

import io

import pytest
from rich.console import Console

from predimem.core.errors import RefusedError
from predimem.core.files import resumable
from predimem.evaluation.trials.log import TrialLog
from predimem.evaluation.trials.plan import STUDY_FILE
from predimem_cli.trials import page
from predimem_cli.trials.session import TrialSession
from predimem_console.trial_messages import TrialAnswer
from support.trial_study import result, rollout, study


def sit(folder, presses, marked, monkeypatch):
    """Returns the questions. `marked` stages are ticked while the robot works."""
    monkeypatch.setattr(page, "POLL", 0)
    dialogue, asked = page.PageDialogue(Console(file=io.StringIO())), []

    def press():
        status = dialogue.status
        asked.append(status.question.text)
        for wrong in (TrialAnswer(turn="old", text=presses[0]), TrialAnswer(turn=status.turn, finished=1)):
            with pytest.raises(RefusedError):
                dialogue.answer(wrong)
        dialogue.answer(answer := TrialAnswer(turn=status.turn, text=presses.pop(0)))
        with pytest.raises(RefusedError, match="has been answered"):  # a double click
            dialogue.answer(answer)

    def robot(trial, folder):
        status = dialogue.status
        assert (status.question, len(status.stages), "During" in status.briefing) == (None, 2, True)
        dialogue.answer(TrialAnswer(turn=status.turn, finished=marked))
        return rollout("unjudged"), 0

    dialogue.waiting = press
    with resumable(folder, STUDY_FILE, study()):
        TrialSession(TrialLog(folder), robot, dialogue).run()
    assert not presses
    return asked


def test_stages_that_were_marked_during_the_rollout_are_not_asked_again(tmp_path, monkeypatch):
    asked = sit(tmp_path, ["Start the trial", "Yes", "No", "Yes", "Save", "Finish"], 1, monkeypatch)
    assert asked[1].startswith("Stage 2 of 2")
    assert result(tmp_path).tsr == 100


def test_marking_again_asks_for_every_stage(tmp_path, monkeypatch):
    presses = ["Start the trial", "No", "Yes", "Mark again", "No", "No", "Save", "Finish"]
    assert sit(tmp_path, presses, 2, monkeypatch)[4].startswith("Stage 1 of 2")
    assert (result(tmp_path).trials, result(tmp_path).csr) == (1, 0)


def test_a_trial_is_voided_with_its_reason(tmp_path, monkeypatch):
    sit(tmp_path, ["Start the trial", "No", "No", "Void the trial", "a cup fell", "Leave"], 0, monkeypatch)
    assert TrialLog(tmp_path).attempts[0].void == "a cup fell"
