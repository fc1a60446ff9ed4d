# The robot's half of the graph, the GPU's half, and an openpi server. See docs/install.md; settings go in .env.
name: predimem

x-graph: &graph
  # CAN buses are network interfaces, and the link must see its peer's own address.
  network_mode: host
  init: true
  stop_grace_period: 20s

x-environment: &environment
  ROS_AUTOMATIC_DISCOVERY_RANGE: LOCALHOST  # for a program that is started without with-ros
  PREDIMEM_KEYS: /keys

x-data: &data
  type: bind
  source: ${DATA:-../data}
  target: /data
  bind: {create_host_path: true}

x-keys: &keys
  type: bind
  source: ${KEYS:-~/.config/predimem}
  target: /keys
  bind: {create_host_path: true}

x-gpu: &gpu
  resources:
    reservations:
      devices:
        - {driver: nvidia, count: 1, capabilities: [gpu]}

services:
  robot: &robot
    <<: *graph
    profiles: [robot]
    image: predimem-robot
    pull_policy: never
    build: {context: .., dockerfile: docker/Dockerfile, target: robot}
    command:
      - ros2
      - launch
      - aloha_bringup
      - predimem_real.launch.py
      - role:=robot
      - peer:=${GPU_ADDRESS:-127.0.0.1}
      - link_port:=${LINK_PORT:-7878}
      - profile:=${PROFILE:-cobot_magic}
      - memory_period:=${MEMORY_PERIOD:-0.2}
      - memory_window:=${MEMORY_WINDOW:-5}
      - memory_merge:=${MEMORY_MERGE:-0.4}
      - memory_vote_gap:=${MEMORY_VOTE_GAP:-6}
      - memory_capacity:=${MEMORY_CAPACITY:-512}
    environment:
      <<: *environment
      ROS_DOMAIN_ID: ${ROBOT_DOMAIN:-30}
      LIBGL_ALWAYS_SOFTWARE: "1"  # it may open no graphics device
    volumes:
      - *data
      - *keys
      # All of /dev, so that a camera that is plugged in again is seen. The rules below say what may be opened.
      - /dev:/dev
      - /run/udev:/run/udev:ro
      - /tmp/.X11-unix:/tmp/.X11-unix:ro  # for RViz
      # In place of shm_size, which has no effect once /dev is mounted.
      - {type: tmpfs, target: /dev/shm, tmpfs: {size: 1g}}
    device_cgroup_rules:
      - c 81:* rw  # video4linux
      - c 189:* rw  # USB
    ipc: host  # RViz hands its pictures to the X server in System V shared memory
    cap_add: [SYS_NICE]
    ulimits: {rtprio: 90, memlock: -1}

  # In place of `robot`, with `docker compose run`, whose arguments go to the launch file.
  record:
    <<: *robot
    profiles: [record]
    entrypoint: [with-ros, ros2, launch, aloha_bringup, predimem_record.launch.py, "profile:=${PROFILE:-cobot_magic}"]
    command: []
    device_cgroup_rules:
      - c 13:* r  # input devices, for a pedal
      - c 81:* rw
      - c 189:* rw

  planner:
    <<: *graph
    profiles: [gpu]
    image: predimem-planner
    pull_policy: never
    build: {context: .., dockerfile: docker/Dockerfile, target: planner}
    command:
      - ros2
      - launch
      - aloha_bringup
      - predimem_real.launch.py
      - role:=gpu
      - peer:=${ROBOT_ADDRESS:-127.0.0.1}
      - link_port:=${LINK_PORT:-7878}
      - profile:=${PROFILE:-cobot_magic}
      - planner:=${PLANNER:-/data/planner}
      - policy:=${POLICY:-ws://127.0.0.1:8000}
    environment:
      <<: *environment
      # Not the robot's: on one machine, the halves must still meet only through the link.
      ROS_DOMAIN_ID: ${GPU_DOMAIN:-31}
      PREDIMEM_POLICY_KEY: ${PREDIMEM_POLICY_KEY:-}
    volumes: [*data, *keys]
    shm_size: 1g
    deploy: *gpu

  openpi:
    profiles: [openpi]
    image: ${OPENPI_IMAGE:-openpi_server}
    pull_policy: never
    init: true
    # It listens on every interface and asks for no key. So it gets a network of its own, reached only by loopback.
    ports: ["127.0.0.1:8000:8000"]
    environment:
      SERVER_ARGS: ${OPENPI_ARGS:-}
      OPENPI_DATA_HOME: /data/openpi
      XLA_PYTHON_CLIENT_PREALLOCATE: "false"  # or JAX takes three quarters of the GPU that the planner shares
    volumes:
      - *data
      # openpi's own image holds its dependencies, and expects its source here.
      - {type: bind, source: "${OPENPI_SOURCE:-../../openpi}", target: /app, bind: {create_host_path: false}}
    deploy: *gpu
