"""Whether the planner at its fullest bank, and a policy server on this machine, fit on the GPU together."""

import ipaddress
from collections.abc import Iterator

from aloha_bringup.doctor.check import Check, RunSetup
from predimem.core.errors import PrediMemError
from predimem.core.findings import About, Finding
from predimem.core.urls import is_address
from predimem.evaluation.worker_count import GIB, MARGIN, VALUE_BYTES, WORKING, Card, find_card
from predimem.planner.checkpoint import Checkpoint
from predimem.planner.model_config import SMALL_MODEL
from predimem.policy.address import parse_address
from predimem.runtime.registry import find_planner

POLICY = 8 * GIB  # the least that openpi asks for to serve pi0.5
_REMEDY = (
    "use a 4B planner (--recipe 24gb), lower --memory-capacity, "
    "or cap the policy server with XLA_PYTHON_CLIENT_MEM_FRACTION (docs/models.md)"
)


def _check_gpu_memory(setup: RunSetup) -> Iterator[Finding]:
    about = About("gpu")
    try:
        if not (checkpoint := find_planner(setup.planner).checkpoint):
            return
        keyframes = checkpoint.shape.capacity(checkpoint.manifest)
        shared = setup.policy is not None and is_address(setup.policy) and _is_local(parse_address(setup.policy).host)
    except PrediMemError:  # if that is a fault, the model's own check says so
        return
    if checkpoint.parameters >= SMALL_MODEL:
        yield add_up(about, checkpoint, min(keyframes, setup.capacity), find_card(), shared=shared)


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


def _is_local(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


GPU_MEMORY = Check("gpu", _check_gpu_memory, lambda setup: setup.has_models and setup.planner is not None, deadline=600)
