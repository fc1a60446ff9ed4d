"""The official suite in the twin's place."""

from predimem.core.errors import InputError
from predimem.core.units import to_ns
from predimem_official.benchmark import Benchmark, check_profile
from predimem_official.protocols import RATE, STEP
from predimem_official.world import GuardedStepper
from predimem_ros.process import Member


def official_world(member: Member) -> GuardedStepper:
    options = member.options
    check_profile(member.profile)
    benchmark = Benchmark.find(
        options.official_root, options.official_python, options.protocol, options.official_steps / RATE
    )
    if not options.lockstep or to_ns(options.policy_latency) != benchmark.protocol.chunk * STEP:
        pace = benchmark.protocol.chunk / RATE
        raise InputError(f"the protocol {options.protocol} has a pace; set clock:=lockstep and policy_latency:={pace}")
    planned = options.planner.strip().lower() != "none"
    return GuardedStepper(benchmark, benchmark.start, options.memory_period if planned else None)
