#!/bin/bash
# Runs a command with ROS and the workspace sourced, and with ROS on loopback.
set -e

# shellcheck source=/dev/null
. /opt/predimem/setup.bash
# `ros2` and the nodes run on the system's Python, which finds pip's packages here, ahead of Ubuntu's older ones.
export PYTHONPATH=/opt/venv/lib/python3.12/site-packages:$PYTHONPATH
# Other people's nodes, such as RViz or the base's driver, stay on loopback as ours do.
loopback=$(python3 -c 'from predimem_ros import network; print(*map("=".join, network.environment().items()), sep="\n")')
mapfile -t settings <<<"$loopback"
exec env "${settings[@]}" "$@"
