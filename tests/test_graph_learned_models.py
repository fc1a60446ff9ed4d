"""The graph with models that may not read the simulator."""

import pytest
from rcl_interfaces.srv import ListParameters

from predimem.core.messages import Command, JointReading, SimState, Subtask
from predimem_ros.channels import all_channels
from support.live_graph import PROFILE, live_graph, story

STATE_TOPIC = next(channel.topic for channel in all_channels(PROFILE) if channel.kind is SimState)


def state_readers(live):
    return {info.node_name for info in live.node.get_subscriptions_info_by_topic(STATE_TOPIC)}


def topics_read_by(live, name):
    return {topic for topic, _ in live.node.get_subscriber_names_and_types_by_node(name, "/")}


class TestBuiltinModels:
    @pytest.fixture(scope="class")
    def live(self, tmp_path_factory):
        folder = tmp_path_factory.mktemp("builtin")
        with live_graph(folder, clock="lockstep", planner="builtin", policy="builtin") as graph:
            yield graph

    def test_the_graph_decides_as_eval_does(self, live):
        result = live.run(time_limit=12)
        assert len(result.keyframes) >= 2
        assert story(result) == story(live.without_ros(time_limit=12))
        assert result.finished >= 1
        assert state_readers(live) == {"task_monitor"}

    @pytest.mark.slow
    def test_a_killed_planner_resumes_from_the_bank(self, live):
        def steps(script):
            yield lambda: script.count("keyframe") >= 2
            live.kill("predimem_s2")
            yield live.quiet(JointReading, Command)
            live.restarts = True
            yield lambda: script.count("stage") >= 2
            script.cancel = True

        assert live.run(steps).outcome == "cancelled"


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
        assert state_readers(live) == {"task_monitor"}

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
