"""The graph's description, as `launch` actions."""

import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from launch import Action, LaunchContext
from launch.actions import EmitEvent, ExecuteProcess, LogInfo, OpaqueFunction, RegisterEventHandler, TimerAction
from launch.event_handlers import OnProcessExit, OnProcessIO
from launch.events import Shutdown
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue
from pydantic import Field

from aloha_bringup import recording, robot, simulation, teleoperation
from aloha_bringup.control.actions import check_packages, hardware_actions
from aloha_bringup.control.packages import control_available
from aloha_bringup.graph_plan import LOGS, GraphPlan, claim_folder
from aloha_bringup.nodes import node_specs, recorder_spec
from predimem.core.children import tied_command
from predimem.core.config import C, Config, validate
from predimem.core.errors import InputError, PrediMemError, unknown
from predimem.core.namespace import clean_namespace
from predimem.core.seeds import MAX_SEED
from predimem.data.recording.job import READY, RecorderJob
from predimem.runtime.registry import find_suite, suite_of
from predimem_robot.recorder.client import CLOSING
from predimem_ros import graph, network
from predimem_ros.domain import MAX_DOMAIN
from predimem_ros.options import GraphOptions, read_spec
from predimem_ros.session import NODE_ENVIRONMENT, NodeSpec

RECORDING, UNREADY = "RECORDING", f"not {READY}"  # how the recorder's other lines of status begin

OnExit = Callable[[Any, LaunchContext], Action | None]


class _Numbers(Config):
    seed: int = Field(0, ge=0, le=MAX_SEED)
    time_limit: float | None = Field(None, gt=0, le=graph.MAX_TIME_LIMIT)
    domain: int | None = Field(None, ge=0, le=MAX_DOMAIN)


class _Robot(Config):
    emulate: bool
    link_port: int
    playback: Path | None = None


class _SuiteOptions(Config):
    perturb: bool = False
    slip: bool = False


class _Recording(Config):
    lossless: bool = False


def arguments_of(context: LaunchContext, declared: Iterable[str]) -> dict[str, str]:
    """A namespace that an including file has pushed goes first. By itself it would reach only some of the processes."""
    given = context.launch_configurations
    own, pushed = clean_namespace(given["namespace"]), clean_namespace(given.get("ros_namespace", ""))
    # Such a file's own argument `namespace` is inherited, and is commonly just what it has pushed.
    namespace = pushed if pushed.endswith(own) else clean_namespace(pushed + own)
    return {name: given[name] for name in declared} | {"namespace": namespace}


def simulation_actions(arguments: Mapping[str, str]) -> list[Action]:
    """Checks the arguments of predimem_sim.launch.py, and returns all that it starts."""
    suite = suite_of(arguments["task"]).with_options(**_read(_SuiteOptions, arguments).model_dump())
    suite.refuse_unsupported(record=arguments["record"])
    task = arguments["task"] and suite.select([arguments["task"]], None)[0]
    numbers = _read(_Numbers, {**arguments, "seed": arguments["seed"] or str(suite.seeds(None, 1)[0])})
    suite, time_limit = suite.limit(numbers.time_limit)
    numbers = numbers.model_copy(update={"time_limit": time_limit})
    plan = simulation.prepare(
        suite,
        **{key: arguments[key] or None for key in ("planner", "policy", "memory", "profile")},
        clock=arguments["clock"],
        memory_name=arguments["memory_name"],
        capacity=read_spec(arguments).capacity,
    ).under(arguments["namespace"])
    job = _rollout_job(arguments, task, numbers, plan.options)
    return _graph_actions(robot.offering_task(plan, task), task, numbers, _claim(arguments["out"], "sim"), job)


def robot_actions(arguments: Mapping[str, str]) -> list[Action]:
    """The same for predimem_real.launch.py."""
    numbers, chosen, task = _read(_Numbers, arguments), _read(_Robot, arguments), arguments["task"]
    control = _uses_control(arguments)
    if task and arguments["role"] == "gpu":
        raise InputError("the GPU's half takes no task; give it on the robot's machine")
    if task:
        task = (
            find_suite().select([task], None)[0]
            if chosen.emulate and not chosen.playback
            else robot.check_instruction(task)
        )
    plan = robot.prepare(
        planner=arguments["planner"],
        policy=arguments["policy"],
        memory=arguments["memory"],
        memory_name=arguments["memory_name"],
        profile=arguments["profile"],
        emulate=chosen.emulate,
        role=arguments["role"],
        peer=arguments["peer"],
        link_port=chosen.link_port,
        ros2_control=control,
        spec=read_spec(arguments),
        playback=chosen.playback and chosen.playback.expanduser(),
    ).under(arguments["namespace"])
    plan = robot.offering_task(plan, arguments["task"])
    if isinstance(plan, robot.PlaybackPlan):
        task = task or robot.check_instruction(plan.instruction)
        numbers = numbers.model_copy(update={"time_limit": numbers.time_limit or plan.time_limit})
    job = _rollout_job(arguments, task, numbers, plan.options)
    if plan.options.role == "gpu":
        return _graph_actions(plan, task, numbers, _claim(arguments["out"], "robot"), job)
    check_packages(plan.options)
    folder = _claim(arguments["out"], "robot")
    hardware = hardware_actions(plan.options, folder, _environment(numbers, folder))
    return _graph_actions(plan, task, numbers, folder, job) + hardware


def record_actions(arguments: Mapping[str, str]) -> list[Action]:
    """The same for predimem_record.launch.py."""
    numbers, control, lossless = _read(_Numbers, arguments), _uses_control(arguments), _read(_Recording, arguments)
    options = teleoperation.prepare(world="robot", leader="arms", profile=arguments["profile"], ros2_control=control)
    options = options.model_copy(update={"namespace": arguments["namespace"]})
    how = {key: arguments[key] for key in ("writer", "pedal")}
    job = recording.teaching_job(arguments["task"], options, lossless=lossless.lossless, **how)
    check_packages(options)
    folder = Path(arguments["out"]).expanduser() if arguments["out"] else _claim("", "record")
    job = job.model_copy(update={"out": str(folder.absolute())})
    job = recording.checked(job, numbers.seed if arguments["seed"] else None)
    actions, shared = [LogInfo(msg=f"the episodes' folder is {folder}")], _environment(numbers, folder)
    for spec in (*node_specs(options), recorder_spec(job, options, folder / LOGS)):
        actions += node_actions(spec, shared, options.namespace)
    return actions + hardware_actions(options, folder / LOGS, shared)


def _uses_control(arguments: Mapping[str, str]) -> bool:
    control = arguments["ros2_control"].strip().lower()
    if control not in ("auto", "true", "false"):
        raise unknown("value of ros2_control", control, ("auto", "true", "false"))
    return control_available() if control == "auto" else control == "true"


def _rollout_job(
    arguments: Mapping[str, str], task: str, numbers: _Numbers, options: GraphOptions
) -> RecorderJob | None:
    out = Path(arguments["record"]) if arguments.get("record") else None
    return recording.rollout_job(out, task, numbers.seed, options, lossless=_read(_Recording, arguments).lossless)


def _read(model: type[C], arguments: Mapping[str, str]) -> C:
    return validate(
        model, {key: arguments[key] for key in model.model_fields if arguments.get(key)}, "launch arguments"
    )


def _environment(numbers: _Numbers, folder: Path) -> dict[str, str]:
    return network.environment(numbers.domain) | {"ROS_LOG_DIR": str((folder / LOGS).absolute())}


def _graph_actions(
    plan: GraphPlan, task: str, numbers: _Numbers, folder: Path, job: RecorderJob | None
) -> list[Action]:
    options, shared = plan.recorded_in(folder, bags=bool(job)), _environment(numbers, folder)
    actions = [LogInfo(msg=f"the run's folder is {folder}")]
    for spec in node_specs(options):
        actions += node_actions(spec, shared, options.namespace)
    if job:
        actions += node_actions(recorder_spec(job, options, folder / LOGS), shared, options.namespace)
    if task:
        command = [sys.executable, "-m", "task_monitor.run_task", f"--task={task}", "--seed", str(numbers.seed)]
        command += ["--time-limit", str(numbers.time_limit or 0)]
        command += ["--report", str(folder), plan.method.model_dump_json()]
        command += ["--arm-emulated"] if options.world == "emulated" else []
        command += ["--ros-args", "-r", f"__ns:={options.namespace or '/'}"]
        environment = shared | NODE_ENVIRONMENT

        def run(on_exit: OnExit) -> Action:
            return ExecuteProcess(
                cmd=tied_command(command), name="run_task", additional_env=environment, output="screen", on_exit=on_exit
            )

        actions.append(_around_recorder(actions[-1], run, _finish) if job else run(_finish))
    return actions


def node_actions(spec: NodeSpec, environment: dict[str, str], namespace: str = "") -> list[Action]:
    """A node that is restarted when it dies, until that is seen not to help."""
    parameters = {key: ParameterValue(value, value_type=type(value)) for key, value in spec.parameters.items()}
    executable, *arguments = tied_command(spec.command)
    node = Node(
        executable=executable,
        arguments=arguments,
        name=spec.name,
        namespace=namespace or "/",
        exec_name=spec.name,
        parameters=[parameters],
        additional_env={**environment, **NODE_ENVIRONMENT, **spec.environment},
        output="screen",
        respawn=True,
    )
    exits: Counter[str] = Counter()

    def count_exit(event: Any, context: LaunchContext) -> None:
        exits[spec.name] += 1
        if not context.is_shutdown and (event.returncode == graph.BAD_INPUT or exits[spec.name] >= graph.MAX_EXITS):
            raise PrediMemError(f"{spec.name} cannot run; its last lines above say why")

    return [RegisterEventHandler(OnProcessExit(target_action=node, on_exit=count_exit)), node]


def _finish(event: Any, context: LaunchContext) -> Action | None:
    if context.is_shutdown:
        return None
    if event.returncode:
        # An exception is the one way to make `ros2 launch` exit with a status other than 0.
        raise PrediMemError("the task did not run to its end; the lines of run_task above say why")
    return EmitEvent(event=Shutdown(reason="the task has ended"))


def _claim(out: str, kind: str) -> Path:
    folder = Path(out).expanduser()
    if not out:
        Path("runs").mkdir(exist_ok=True)
        folder = Path(tempfile.mkdtemp(prefix=time.strftime(f"{kind}-%Y%m%d-%H%M%S-"), dir="runs"))
    claim_folder(folder)
    return folder


def _around_recorder(recorder: Action, task: Callable[[OnExit], Action], finish: OnExit) -> Action:
    """The graph does not wait for its recorder: so the task starts when that is ready, and ends with a whole bag."""
    started = saved = False
    state = UNREADY
    ending: list[Action] = []

    def hear(event: Any) -> list[Action]:
        nonlocal started, saved, state
        for line in event.text.decode(errors="replace").splitlines():
            said = next((word for word in (READY, RECORDING, UNREADY) if line.startswith(word)), state)
            saved, state = saved or (state == RECORDING and said != RECORDING), said
        if state == READY and not started:
            started = True
            return [task(on_exit)]
        return ending if saved else []

    def on_exit(event: Any, context: LaunchContext) -> Action | None:
        # After a very short episode, the recorder may not yet have said that it records.
        if context.is_shutdown or saved or state == UNREADY or (state == READY and event.returncode):
            return finish(event, context)
        ending.append(OpaqueFunction(function=partial(_listed, finish, event)))
        return TimerAction(period=CLOSING, actions=ending)

    return RegisterEventHandler(OnProcessIO(target_action=recorder, on_stdout=hear))


def _listed(finish: OnExit, event: Any, context: LaunchContext) -> list[Action]:
    return [action] if (action := finish(event, context)) else []
