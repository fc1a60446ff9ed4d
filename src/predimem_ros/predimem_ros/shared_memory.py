"""Fast DDS's files in /dev/shm: asking for room for images, and removing what a killed process leaves."""

import contextlib
import fcntl
import os
import shutil
import time
from pathlib import Path

from predimem_ros import network

FOLDER = Path("/dev/shm")  # noqa: S108 - Fast DDS's choice
IMAGE_PROFILE = network.PROFILES / "fastdds.xml"
ROOM_NEEDED = 256 << 20  # bytes; a container has 64 MiB unless it is given more
SETTLED = 1.0  # seconds; a younger lock file may be about to be locked


def image_transport() -> dict[str, str]:
    """The environment for large segments, unless the user has a profile of their own or there is no room."""
    if not FOLDER.is_dir() or shutil.disk_usage(FOLDER).free < ROOM_NEEDED:
        return {}
    return network.profile(IMAGE_PROFILE)


def remove_orphans(folder: Path = FOLDER, *, ports: bool = False) -> None:
    """Removes this user's segments whose owner has died. An owner holds a lock on `NAME_el` for as long as it lives.

    Args:
        ports: Also remove dead ports. While a graph runs, Fast DDS reuses them itself.
    """
    for lock in folder.glob("fastrtps_*_el"):
        name = lock.name.removesuffix("_el")
        if name.startswith("fastrtps_port") and not ports:
            continue
        with contextlib.suppress(OSError), lock.open("rb") as file:
            status = os.fstat(file.fileno())
            if status.st_uid == os.getuid() and time.time() - status.st_mtime > SETTLED:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                for path in (folder / name, folder / f"sem.{name}_mutex", lock):
                    path.unlink(missing_ok=True)
