"""The `predimem_s1` node."""

from collections.abc import Callable
from functools import partial

from predimem.core.messages import ActionChunk
from predimem.core.protocols import Policy
from predimem.core.urls import is_address
from predimem.policy.address import parse_address
from predimem.policy.openpi_client import TIMEOUT
from predimem.policy.remote import RemotePolicy
from predimem.runtime.policy_loop import PolicyLoop
from predimem.runtime.schedule import server_timeout
from predimem.runtime.warm_up import warm_up_policy
from predimem_arena.models import knows_arena_angles, load_policy
from predimem_arena.sim.zero_offsets import for_arms
from predimem_ros.heartbeat import Status
from predimem_ros.host import host_model
from predimem_ros.process import Member, run_node
from predimem_ros.realtime import IMAGE_PRIORITY, raise_priority


def build(member: Member) -> Callable[[], Status]:
    spec = member.options.policy
    if member.options.protocol:
        return _host_official(member)
    if member.options.lockstep and is_address(spec):
        timeout = server_timeout(TIMEOUT, member.profile.timeouts)
        return host_policy(member, RemotePolicy(parse_address(spec), member.profile, timeout), light=True)
    policy = load_policy(spec, member.profile)
    if member.options.hardware and knows_arena_angles(spec):
        policy = for_arms(policy, member.profile)
    return host_policy(member, policy, light=is_address(spec))


def host_policy(member: Member, policy: Policy, *, light: bool) -> Callable[[], Status]:
    """`light` is for a policy that computes nothing here, and so may have real-time priority on the robot's machine."""
    options, profile = member.options, member.profile
    warm_up_policy(policy, profile, options.observed_cameras)
    if light and options.world == "robot" and member.steady:
        raise_priority(IMAGE_PRIORITY)
    loop = partial(PolicyLoop, policy, profile, prompt=options.hardware)
    return host_model(member, loop, ActionChunk, options.policy_latency).status


def _host_official(member: Member) -> Callable[[], Status]:
    from predimem_official import models
    from predimem_official.loops import WaitedPolicyLoop
    from predimem_official.protocols import get_protocol

    options = member.options
    models.check_policy(options.policy)
    policy = models.load_policy(options.policy, get_protocol(options.protocol).chunk)
    models.warm_up(policy)
    loop = partial(WaitedPolicyLoop, policy, member.profile)
    return host_model(member, loop, ActionChunk, options.policy_latency).status


def main() -> None:
    run_node("predimem_s1", build)


if __name__ == "__main__":
    main()
