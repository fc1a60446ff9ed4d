"""The planner: whole, allowed on this robot, and able to answer."""

from collections.abc import Iterator

from aloha_bringup.doctor.check import Check, Rig
from aloha_bringup.doctor.models import refuse_as_a_run_would, time_second_call
from predimem.core.errors import PrediMemError
from predimem.core.findings import About, Finding
from predimem.runtime.registry import find_planner
from predimem.runtime.warm_up import warm_up_planner


def _run(rig: Rig) -> Iterator[Finding]:
    about = About("planner")
    if rig.planner is None:
        yield about.skipped("name it with --planner to have it checked")
        return
    try:
        source = find_planner(rig.planner, rig.suite)
        info = source.info
        if rig.suite:
            rig.suite.planner_cameras(info, rig.profile)
        elif not set(info.cameras) <= set(rig.profile.camera_names):
            yield about.skipped(f"{info} is not called, since the profile lacks a camera that it reads")
            return
        refuse_as_a_run_would(rig, planner=rig.planner)
        planner = rig.suite.fit_planner(source.load(), info) if rig.suite else source.load()
        seconds = time_second_call(lambda: warm_up_planner(planner, rig.profile, info.spec))
    except PrediMemError as error:
        yield about.error(error, "correct --planner")
        return
    detail, span = f"{info} loads, and answers in {seconds:.2f} s", info.spec.window * info.spec.period
    if not info.cameras:
        yield about.ok(f"{info} loads")
    elif seconds > span and not rig.simulated:  # a simulation in lockstep waits for it
        detail += f"; a call reads {span:g} s of frames, so it will fall behind and the robot will hold"
        yield about.warning(detail, "give it a GPU, or use a smaller model")
    else:
        yield about.ok(detail)


CHECK = Check("planner", 80, _run, lambda rig: rig.has_models, deadline=600)
