"""STOP in mid-movement, on the emulated robot with the shipped planner."""

import time

import pytest

from aloha_bringup import profiles, robot
from aloha_bringup.graph_plan import claim_folder
from predimem.core.messages import Subtask
from predimem_arena.tasks.catalogue import get_task
from support.live_graph import running
from task_monitor.operator import Operator

TASK, SEED = "arena/10", 500_000  # three pours
STOPPED = 60  # seconds


@pytest.mark.slow
def test_a_minute_of_stop_adds_no_keyframe_and_skips_no_pour(tmp_path):
    shipped, folder = profiles.find_profile("cobot_magic_emulated"), tmp_path / "run"
    patient = shipped.timeouts.model_copy(update={key: 3 * seconds for key, seconds in shipped.timeouts})
    (profile := tmp_path / "patient.json").write_text(
        shipped.model_copy(update={"timeouts": patient}).model_dump_json()
    )
    plan = robot.prepare(planner="builtin", policy="skills", memory="keyframes", profile=str(profile), emulate=True)
    claim_folder(folder)
    with running(plan, folder) as live:
        node = live.node
        operator = Operator(node)

        def steps(script):
            yield lambda: operator.arm_when_ready() or script.count("move")
            yield lambda: any("second time" in subtask.text for subtask in live.heard[Subtask])
            keyframes = script.count("keyframe")
            yield lambda: script.count("keyframe") > keyframes  # the bottle is over the mug, and tilts
            operator.stop()
            stopped = time.monotonic()
            yield lambda: time.monotonic() > stopped + 5
            keyframes, calls = script.count("keyframe"), len(live.heard[Subtask])
            yield lambda: time.monotonic() > stopped + STOPPED
            assert script.count("keyframe") == keyframes
            assert len({subtask.text for subtask in live.heard[Subtask][calls:]}) == 1
            resumed = script.count("resume")
            yield lambda: operator.arm_when_ready() or script.count("resume") > resumed

        result = live.run(steps, task=TASK, seed=SEED, time_limit=90)
    assert result.success, result.reason
    assert result.subtasks in [get_task(TASK).subtasks(fact) for fact in range(3)]
