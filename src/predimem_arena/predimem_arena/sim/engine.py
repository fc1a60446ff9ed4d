"""MuJoCo, imported so that physics works on a machine without OpenGL."""

import os

# With MUJOCO_GL set, the import itself loads that library and fails if it is missing. `graphics` loads it later.
_backend = os.environ.pop("MUJOCO_GL", None)
try:
    import mujoco
finally:
    if _backend is not None:
        os.environ["MUJOCO_GL"] = _backend

__all__ = ["mujoco"]
