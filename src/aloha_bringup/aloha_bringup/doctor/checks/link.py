"""The key that joins two machines."""

from collections.abc import Iterator

from aloha_bringup.doctor.check import Check, Rig
from predimem.core import credentials
from predimem.core.findings import About, Finding


def _run(rig: Rig) -> Iterator[Finding]:
    credentials.link_context(listens=rig.role == "gpu")
    yield About("link").ok(f"the key {credentials.folder() / credentials.LINK} loads; the other machine needs the same")


CHECK = Check("link", 15, _run, lambda rig: rig.role != "both")
