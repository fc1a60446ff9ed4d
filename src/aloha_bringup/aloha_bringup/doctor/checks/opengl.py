"""Off-screen rendering, which the simulator and the emulated cameras need."""

from collections.abc import Iterator

from aloha_bringup.doctor.check import About, Check, Finding, Rig


def _run(rig: Rig) -> Iterator[Finding]:
    from predimem_arena.tasks.catalogue import get_suite
    from predimem_arena.world import ArenaWorld

    world = ArenaWorld(rig.profile.image.width, rig.profile.image.height)
    world.reset(get_suite("core")[0].name, 0)
    for camera in rig.profile.camera_names:
        height, width, _ = world.render(camera).shape
    yield About("opengl").ok(f"MuJoCo renders {', '.join(rig.profile.camera_names)} at {width}x{height}")


CHECK = Check("opengl", 20, _run, lambda rig: not rig.real and rig.role != "gpu" and not rig.panda, deadline=120)
