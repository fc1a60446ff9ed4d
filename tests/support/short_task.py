"""A user's task and a robot that make episodes cheap."""

from pathlib import Path

from aloha_bringup import profiles
from predimem.core.profile import ImageSize

TASK = """
name: lab/short
memory: transferring
instruction: Put the butter on the plate.
time_limit: {seconds}
furniture:
  plate: {{x: [0.32, 0.36], y: [-0.1, -0.06]}}
items:
  butter: {{x: [0.28, 0.32], y: [-0.3, -0.26]}}
stories:
  - fact: the only one
    steps: [pick up the butter, put the butter on the plate]
"""


def write_short_task(folder: Path, seconds: float) -> list[str]:
    """Returns the options that name them."""
    shipped = profiles.find_profile(profiles.DEFAULT)
    light = {"cameras": shipped.cameras[:1], "image": ImageSize(width=64, height=48)}
    (folder / "light.json").write_text(shipped.model_copy(update=light).model_dump_json())
    (folder / "short.yaml").write_text(TASK.format(seconds=seconds))
    return ["--task", str(folder / "short.yaml"), "--profile", str(folder / "light.json")]
