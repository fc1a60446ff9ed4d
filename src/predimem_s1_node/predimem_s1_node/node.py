"""The `predimem_s1` node."""

from collections.abc import Callable

from predimem.messages import ActionChunk
from predimem.policy.loop import PolicyLoop
from predimem_arena.models import load_policy
from predimem_ros.heart import Status
from predimem_ros.host import host_model
from predimem_ros.process import Member, run_node


def build(member: Member) -> Callable[[], Status]:
    policy, profile, pace = load_policy(member.options.policy), member.profile, member.options.policy_latency
    return host_model(member, lambda caller: PolicyLoop(policy, profile, caller), ActionChunk, pace).status


def main() -> None:
    run_node("predimem_s1", build)


if __name__ == "__main__":
    main()
