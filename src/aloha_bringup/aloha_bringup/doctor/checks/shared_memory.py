"""Room in /dev/shm, without which most of the cameras' frames are lost."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from aloha_bringup.doctor.check import Check, Rig
from predimem.core.findings import About, Finding
from predimem_ros import shared_memory
from predimem_ros.network import PROFILE_VARIABLE, own_profile
from predimem_ros.shared_memory import ROOM_NEEDED


def _run(rig: Rig) -> Iterator[Finding]:
    about, folder = About("shm"), shared_memory.FOLDER
    # The simulator's pictures are small, and are sent again if they are lost.
    short = about.failed if rig.real and rig.has_robot else about.warning
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        yield short(f"{folder} is missing or read-only", f"mount a tmpfs on {folder}, with mode 1777")
    elif (free := shutil.disk_usage(folder).free) < ROOM_NEEDED:
        remedy = "remove what dead processes left there; start a container with --ipc=host or --shm-size=1g"
        yield short(f"{folder} has {free >> 20} MiB free, and images need {ROOM_NEEDED >> 20}", remedy)
    else:
        yield about.ok(f"{folder} has {free >> 20:,} MiB free")
    if own := own_profile():
        if Path(own).is_file():
            yield about.ok(f"Fast DDS is set up by {own}")
        else:
            yield about.failed(f"{PROFILE_VARIABLE} names {own}, which is not a file", "correct it, or unset it")


CHECK = Check("shm", 30, _run)
