"""The graph with models that may not read the simulator, as in `make demo`."""

import re
import shutil
import subprocess
import sys
import time

import av
import pytest
from rcl_interfaces.srv import ListParameters
from std_srvs.srv import Trigger

from predimem import load_report
from predimem.core.children import ChildProcess
from predimem.core.messages import Command, JointReading, SimState, Subtask
from predimem.planner.calibration import CALIBRATION
from predimem.planner.checkpoint import BUILTIN
from predimem_ros import names
from predimem_ros.channels import all_channels
from predimem_ros.domain import join_graph
from support import REPOSITORY
from support.live_graph import PATIENCE, PROFILE, live_graph, story

STATE_TOPIC = next(channel.topic for channel in all_channels(PROFILE) if channel.kind is SimState)


def readers(node, topic):
    return {info.node_name for info in node.get_subscriptions_info_by_topic(topic)}


def topics_read_by(live, name):
    return {topic for topic, _ in live.node.get_subscriber_names_and_types_by_node(name, "/")}


@pytest.mark.lockstep
def test_the_demo_succeeds_from_pixels_and_decides_as_eval_does(tmp_path, cli, inline_workers):
    (arguments,) = re.findall(r"\ndemo:.*\n\t\S+/predimem (.+) \$\(ARGS\)", (REPOSITORY / "Makefile").read_text())
    command = [sys.executable, "-m", "predimem_cli", *arguments.split()]
    with ChildProcess(command, cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as demo:
        said = ""
        while " subtask " not in said:
            said += (line := demo.stdout.readline())
            assert line, said
        with join_graph(int(re.search(r"ROS domain (\d+)", said)[1]), "probe") as node:
            models = {"predimem_s1", "predimem_s2"}
            while not (models <= readers(node, "/predimem/episode") and readers(node, STATE_TOPIC)):
                assert demo.poll() is None
                time.sleep(0.1)
            time.sleep(1)  # for the rest of their subscriptions to be discovered
            assert readers(node, STATE_TOPIC) == {"task_monitor"}
        evaluated = cli("eval --task arena/04 --planner builtin --policy builtin --trials 1 --out eval")
        said += demo.communicate(timeout=3 * PATIENCE)[0]
    assert (demo.returncode, evaluated.returncode) == (0, 0), said + evaluated.stderr

    (folder,) = tmp_path.glob("runs/*")
    report = load_report(folder)
    assert (list(report.tasks), report.tsr, report.csr) == (["arena/04"], 100, 100), said
    assert not any(model.reads_state for model in (report.method.planner, report.method.policy))
    assert story(report.episodes[0]) == story(load_report(tmp_path / "eval").episodes[0])
    with av.open(folder / "video.mp4") as video:
        assert video.streams.video[0].frames > 100


@pytest.mark.slow
@pytest.mark.lockstep
def test_a_killed_builtin_planner_resumes_from_the_bank(tmp_path):
    def steps(script):
        yield lambda: script.count("keyframe") >= 2
        live.kill("predimem_s2")
        yield live.quiet(JointReading, Command)
        live.restarts = True
        yield lambda: script.count("stage") >= 2
        script.cancel = True

    with live_graph(tmp_path, clock="lockstep", planner="builtin", policy="builtin") as live:
        assert live.run(steps).outcome == "cancelled"


@pytest.mark.slow
@pytest.mark.lockstep
def test_a_lost_planner_holds_through_a_restart_until_the_operator_lets_it_go_on(tmp_path):
    file = shutil.copytree(BUILTIN, tmp_path / "planner") / CALIBRATION
    file.write_text(file.read_text().replace("holds something", "is locked"))  # so it was not taught the task

    def steps(script):
        yield lambda: script.count("question") and go_on.service_is_ready()
        live.kill("memory_bank")
        live.restarts, calls = True, len(live.heard[Subtask])
        yield lambda: len(live.heard[Subtask]) > calls + 2 and "not taught" in live.diagnostics["memory_bank"].message
        assert {subtask.text for subtask in live.heard[Subtask]} == {"watch"}
        go_on.call_async(Trigger.Request())
        yield lambda: script.count("stage")
        script.cancel = True

    with live_graph(tmp_path / "run", clock="lockstep", planner=str(file.parent)) as live:
        go_on = live.node.create_client(Trigger, names.GO_ON)
        result = live.run(steps, time_limit=3600)
    assert [event.kind for event in result.events if event.kind in ("question", "answer")] == ["question", "answer"]
    assert result.assisted


class TestBlindModelsInRealTime:
    @pytest.fixture(scope="class")
    def live(self, tmp_path_factory):
        with live_graph(tmp_path_factory.mktemp("blind"), clock="realtime", planner="none", policy="idle") as graph:
            yield graph

    @pytest.mark.parametrize(
        ("name", "inputs"),
        [("predimem_s2", set()), ("predimem_s1", {"/predimem/observation", "/predimem/subtask"})],
    )
    def test_a_model_hears_nothing_of_the_state_the_task_or_the_seed(self, live, name, inputs):
        parameters = live.node.create_client(ListParameters, f"/{name}/list_parameters")

        def steps(script):
            yield lambda: live.heard[Command] and parameters.service_is_ready()
            answer = parameters.call_async(ListParameters.Request())
            yield answer.done
            assert "planner" in answer.result().result.names
            assert not {"task", "seed"} & set(answer.result().result.names)
            script.cancel = True

        live.run(steps)
        assert topics_read_by(live, name) == {"/clock", "/predimem/episode", *inputs}
        assert readers(live.node, STATE_TOPIC) == {"task_monitor"}

    def test_a_killed_planner_pauses_the_episode_and_resumes_it(self, live):
        def steps(script):
            yield lambda: live.heard[Command]
            live.kill("predimem_s2")
            yield lambda: any(event.text == "predimem_s2 is silent" for event in script.events)
            yield live.quiet(Command)
            live.heard.clear()
            live.restarts = True
            yield lambda: live.heard[Subtask] and live.heard[Command]
            script.cancel = True

        assert live.run(steps).outcome == "cancelled"
