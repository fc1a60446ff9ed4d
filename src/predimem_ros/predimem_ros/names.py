"""The names of the graph's services, action and housekeeping topics. `channels` has the components' topics."""

RUN_TASK = "/predimem/run_task"
READ_MEMORY = "/predimem/memory/read"
COMMIT_MEMORY = "/predimem/memory/commit"
RESET_WORLD = "/predimem/reset_world"

HEARTBEAT = "/predimem/heartbeat"
DIAGNOSTICS = "/diagnostics"
CLOCK = "/clock"
ACK = "/predimem/lockstep/ack"


def tick(node: str) -> str:
    return f"/predimem/lockstep/tick/{node}"
