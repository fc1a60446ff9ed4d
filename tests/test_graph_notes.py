"""Notes on the graph, with the oracle: through restarts, over ROS, and from one episode to the next."""

import pytest
from std_srvs.srv import Trigger

from predimem.core.messages import Bank
from predimem.memory.named import NamedMemory
from predimem_interfaces.srv import EditNote
from predimem_ros import names
from support.live_graph import live_graph, story

pytestmark = [pytest.mark.lockstep, pytest.mark.slow]

TASK, SECONDS = "arena/01", 5.0  # its lamp is noted at once


def test_notes_outlast_a_restart_and_an_episode_and_the_operator_edits_them(tmp_path):
    file = NamedMemory(tmp_path / "kitchen.json")
    with live_graph(tmp_path / "run", clock="lockstep", memory_name=str(file.path)) as live:
        edit, go_on = live.node.create_client(EditNote, names.EDIT_NOTE), live.node.create_client(Trigger, names.GO_ON)

        def kill(script):
            yield lambda: script.count("note")
            live.kill("memory_bank")
            live.restarts = True

        first = live.run(kill, task=TASK, time_limit=SECONDS)
        assert story(first) == story(live.without_ros(task=TASK, time_limit=SECONDS))
        (lamp,) = file.read().values()
        assert [event.text for event in first.events if event.kind == "note"] == [lamp.text]

        def correct(script):
            yield lambda: live.heard[Bank] and edit.service_is_ready() and go_on.service_is_ready()
            calls = [edit.call_async(EditNote.Request(change=change)) for change in ("Jam: top drawer", "jam")]
            calls.append(go_on.call_async(Trigger.Request()))
            yield lambda: all(call.done() for call in calls) and script.count("note_edit")
            assert [call.result().success for call in calls] == [True, False, False]
            script.cancel = True

        second = live.run(correct, task="arena/25")
        assert live.heard[Bank][-1].notes == (lamp.text, "jam: top drawer")
        assert second.assisted
        assert file.read()["jam"].by == "operator"
