"""The names of the graph's services, action and housekeeping topics. `channels` has the components' topics.

All are relative, so that they follow the node's namespace.
"""

RUN_TASK = "predimem/run_task"
READ_MEMORY = "predimem/memory/read"
COMMIT_MEMORY = "predimem/memory/commit"
SHOW_MEMORY = "predimem/memory/show"
PIN = "predimem/memory/pin"
DROP = "predimem/memory/drop"
EDIT_NOTE = "predimem/memory/note"
GO_ON = "predimem/memory/go_on"  # std_srvs/Trigger
RESET_WORLD = "predimem/reset_world"
SET_SUBTASK = "predimem/set_subtask"
TAKE_OVER = "predimem/take_over"  # std_srvs/SetBool

# std_srvs/Trigger. STOP is also a topic of std_msgs/Empty.
ARM = "predimem/arm"
STOP = "predimem/stop"
HOME = "predimem/home"
CLEAR = "predimem/clear_fault"
POWER_OFF = "predimem/power_off"
DRIVER_STATUS = "predimem/driver_status"
SAFETY_STATE = "predimem/safety_state"

# sensor_msgs/JointState: the driver's side of ros2_control's hardware plugin, and the leader arms.
HARDWARE_COMMANDS = "piper/joint_commands"
HARDWARE_STATES = "piper/joint_states"
LEADER_STATES = "predimem/leader_joint_states"

HEARTBEAT = "predimem/heartbeat"
DIAGNOSTICS = "diagnostics"
CLOCK = "clock"
ACK = "predimem/lockstep/ack"


def clocks(namespace: str) -> list[str]:
    """Where a simulation of this graph has its clock, and where a bag's player has it in any namespace."""
    return sorted({f"{namespace}/{CLOCK}", f"/{CLOCK}"})


def tick(node: str) -> str:
    return f"predimem/lockstep/tick/{node}"
