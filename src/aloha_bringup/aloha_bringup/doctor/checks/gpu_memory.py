"""Whether the planner at its fullest bank, and a policy server on this machine, fit on the GPU together."""

import ipaddress
import os
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass

from aloha_bringup.doctor.check import About, Check, Finding, Rig
from predimem.core.errors import PrediMemError
from predimem.core.urls import is_address
from predimem.planner.budget import SMALL_MODEL
from predimem.planner.checkpoint import Checkpoint, open_checkpoint
from predimem.planner.loading import find_planner
from predimem.policy.address import parse_address

GIB = 1 << 30
VALUE_BYTES = 2  # bfloat16
WORKING = 1.5 * GIB  # CUDA's context, the recorded graphs, and one pass's activations
POLICY = 8 * GIB  # the least that openpi asks for to serve pi0.5
MARGIN = 0.05  # of the card
_REMEDY = (
    "use a 4B planner (--recipe 24gb), lower --memory-capacity, "
    "or cap the policy server with XLA_PYTHON_CLIENT_MEM_FRACTION (docs/models.md)"
)


@dataclass(frozen=True)
class Card:
    name: str
    total: float  # bytes
    used: float


def _run(rig: Rig) -> Iterator[Finding]:
    about = About("gpu")
    try:
        checkpoint = open_checkpoint(find_planner(str(rig.planner))[0])
        keyframes = checkpoint.shape.capacity(checkpoint.manifest)
        shared = rig.policy is not None and is_address(rig.policy) and _is_local(parse_address(rig.policy).host)
    except PrediMemError:  # if that is a fault, the model's own check says so
        return
    if checkpoint.parameters >= SMALL_MODEL:
        yield add_up(about, checkpoint, min(keyframes, rig.capacity), find_card(), shared=shared)


def add_up(about: About, checkpoint: Checkpoint, keyframes: int, card: Card | None, *, shared: bool) -> Finding:
    used = card.used if card else 0
    parts = {
        "weights": VALUE_BYTES * checkpoint.parameters,
        f"{keyframes} keyframes": VALUE_BYTES * checkpoint.shape.cache_values(checkpoint.manifest, keyframes),
        "working memory": WORKING,
        # A server that is running already is among what is in use.
        "a pi0.5 server" if shared and used < POLICY else "in use": max(used, POLICY * shared),
    }
    needed = sum(parts.values())
    detail = f"{needed / GIB:.1f} GiB ({', '.join(f'{name} {size / GIB:.1f}' for name, size in parts.items())})"
    if card is None:
        return about.skipped(f"nvidia-smi finds no GPU; one would need about {detail}")
    detail = f"{card.name} has {card.total / GIB:.1f} GiB, and a run needs about {detail}"
    if needed > card.total:
        return about.failed(detail, _REMEDY)
    return about.warning(detail, _REMEDY) if needed > (1 - MARGIN) * card.total else about.ok(detail)


def find_card() -> Card | None:
    """The first that CUDA would use. Asking torch would take memory on it."""
    first = os.environ.get("CUDA_VISIBLE_DEVICES", "0").partition(",")[0].strip()
    if not first or first.startswith("-"):
        return None
    query = [
        "nvidia-smi",
        f"--id={first}",
        "--query-gpu=name,memory.total,memory.used",
        "--format=csv,noheader,nounits",
    ]
    try:
        line = subprocess.run(query, capture_output=True, encoding="utf-8", timeout=20, check=True).stdout  # noqa: S603
        name, total, used = line.strip().rsplit(",", 2)
        return Card(name, float(total) * (1 << 20), float(used) * (1 << 20))
    except (OSError, subprocess.SubprocessError, ValueError):
        return None


def _is_local(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


CHECK = Check("gpu", 79, _run, lambda rig: rig.has_models and rig.planner is not None, deadline=600)
