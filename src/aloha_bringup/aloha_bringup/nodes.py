"""The one description of the graph's processes, from which the launch files and the commands start them."""

from collections.abc import Iterable
from pathlib import Path

from predimem.data.recording.job import RecorderJob
from predimem.runtime.schedule import SIMULATOR
from predimem_robot.recorder.transport import transport as recorder_transport
from predimem_ros import graph, network, shared_memory
from predimem_ros.domain import usual_domain
from predimem_ros.options import GraphOptions
from predimem_ros.session import GraphSession, NodeSpec

_MODULES = {
    "predimem_s2": "predimem_s2_node.node",
    "predimem_s1": "predimem_s1_node.node",
    "memory_bank": "memory_bank_node.node",
    "observation": "predimem_robot.observation",
    "motion": "predimem_robot.motion",
    "robot_link": "predimem_robot.link.node",
    "gpu_link": "predimem_robot.link.node",
    SIMULATOR: "mujoco_bridge.node",
    graph.MONITOR: "task_monitor.node",
    graph.DRIVER: "aloha_bringup.driver",
    graph.BASE: "aloha_bringup.base",
    graph.EMULATOR: "mujoco_bridge.emulator",
    graph.EMULATED_CAMERAS: "mujoco_bridge.cameras",
    graph.SCRIPTED_LEADER: "mujoco_bridge.leader",
}
_SEND_IMAGES = (SIMULATOR, graph.EMULATED_CAMERAS, "observation", "memory_bank", "gpu_link")
_CONTROL = (graph.MONITOR, "motion", graph.DRIVER, graph.BASE)  # they move a robot, or listen to a node that does


def bring_up(
    options: GraphOptions,
    logs: Path,
    domain: int | None = None,
    job: RecorderJob | None = None,
    beside: Iterable[NodeSpec] = (),
) -> GraphSession:
    """This machine's part of the graph, to be entered with `with`.

    Args:
        domain: None for the lab's own on a real robot, and otherwise a private one.
        job: What to record.
        beside: Further nodes to start, such as a console.
    """
    if domain is None and options.world == "robot":
        domain = usual_domain()
    recorder = [recorder_spec(job, options, logs)] if job else []
    return GraphSession([*beside, *node_specs(options), *recorder], logs, domain, options.namespace)


def node_specs(options: GraphOptions) -> list[NodeSpec]:
    """The members of the graph that run on this machine."""
    return [node_spec(member.name, options) for member in graph.nodes(options)]


def node_spec(name: str, options: GraphOptions) -> NodeSpec:
    module = "mujoco_bridge.playback" if name == graph.EMULATED_CAMERAS and options.playback else _MODULES[name]
    # In lockstep a node's time is its tick's, and /clock would only wake it.
    follows_clock = not options.lockstep and name != SIMULATOR
    if options.hardware:  # the robot keeps its own time, and gpu_link brings it to the other machine
        follows_clock = options.role == "gpu" and name != "gpu_link"
    transport = {}
    if name in _SEND_IMAGES:
        transport = shared_memory.image_transport()
    elif name in _CONTROL and options.hardware:
        transport = network.control_transport()
    return NodeSpec(name, module, options.model_dump() | {"use_sim_time": follows_clock}, transport)


def recorder_spec(job: RecorderJob, options: GraphOptions, logs: Path) -> NodeSpec:
    """The recorder is no member of the graph: only an episode's start waits for it.

    Leaves the job and the transport's settings in `logs`, for the node to read.
    """
    logs.mkdir(exist_ok=True)
    file = (logs / "recorder-job.json").absolute()
    file.write_text(job.model_dump_json(indent=1), encoding="utf-8")
    parameters = {**options.model_dump(), "use_sim_time": False, "job": str(file)}
    transport = recorder_transport(options.load_profile(), file.with_name("recorder-transport.xml"))
    return NodeSpec(graph.RECORDER, "predimem_robot.recorder.node", parameters, transport)
