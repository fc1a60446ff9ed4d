"""`predimem serve`."""

import contextlib
import signal
import threading
from typing import Annotated

import typer

from aloha_bringup import profiles
from predimem.core.errors import InputError
from predimem.core.settings import MAX_KEYFRAMES, Settings, memory_kind
from predimem.core.source import name_in
from predimem.core.urls import is_address, read_key
from predimem.memory.service import named_memory
from predimem.policy.address import OpenpiAddress, parse_address
from predimem.runtime import registry
from predimem_cli import options

MAX_LAG = 50


def serve(  # noqa: PLR0913
    *,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes a free one.")] = 8000,
    host: Annotated[str, typer.Option(help="Any but loopback has TLS: run predimem keygen.")] = "127.0.0.1",
    planner: options.Planner = "builtin",
    policy: Annotated[
        str, typer.Option(help="A policy's folder, an openpi server's ws://host:port, or idle to only plan.")
    ] = "idle",
    memory: options.Memory = None,
    memory_name: options.MemoryName = "",
    memory_capacity: options.Capacity = MAX_KEYFRAMES,
    prompt: Annotated[str, typer.Option(help="The instruction, for clients that send none.")] = "",
    lag: Annotated[
        int, typer.Option(min=0, max=MAX_LAG, help="Frames that the planner may be behind before a reply waits for it.")
    ] = 0,
    profile: options.Profile = profiles.DEFAULT,
) -> None:
    """Put the planner, its memory and a policy behind openpi's protocol."""
    from predimem.policy.openpi_client import read_metadata
    from predimem.runtime.inputs import read_prompt
    from predimem.runtime.serve.client import Service
    from predimem.runtime.serve.episode import SharedPlanner
    from predimem.runtime.serve.local_policy import LocalPolicy, declare
    from predimem.runtime.serve.server import KEY_VARIABLE, Server, bind

    robot, s2, key = profiles.find_profile(profile), registry.find_planner(planner), read_key(KEY_VARIABLE)
    info, kind = s2.info, s2.memory(memory_kind(memory and memory.value, memory_name))
    named_memory(memory_name, kind)
    source = registry.find_policy(policy, robot)
    for model in (info, source.info):
        if model.reads_state:
            raise InputError(f"{model.name} reads the simulator's state, which no openpi client sends; choose another")
    address = _upstream(policy) if is_address(policy) else None
    local = None if address or name_in(policy) == "idle" else source
    prompt = read_prompt(prompt, "") if prompt.strip() else ""

    with bind(host, port, key) as bound:
        # Clients read their settings, such as ALOHA's reset_pose, from the policy's metadata.
        metadata = read_metadata(address) if address else {}
        if local:
            LocalPolicy(local)  # so that a bad checkpoint shows now, and not to the first client
            metadata = declare(local, info.cameras)
        settings = Settings(memory=kind, spec=info.spec.capped(memory_capacity))
        shared = SharedPlanner(s2.load())
        service = Service(shared, info.cameras, settings, robot, address or local, prompt, lag, memory_name)
        server = Server(service, bound, key, metadata if service.policy else service.declaration())
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        with contextlib.closing(server), contextlib.suppress(KeyboardInterrupt):
            acts = address.url if address else local.info if local else "idle (every reply holds still)"
            typer.echo(f"serving on {server.url} with planner {info} and policy {acts}")
            threading.Event().wait()


def _upstream(policy: str) -> OpenpiAddress:
    address = parse_address(policy)
    if unused := sorted(address.options.model_fields_set - {"timeout", "warmup"}):
        raise InputError(f"serve passes each request on in the client's own layout; take {unused[0]}= out of the URL")
    return address
