# Two images on the official ROS 2 Jazzy packages: the targets `robot` and `planner`. See docs/install.md.

FROM ros:jazzy-ros-base-noble AS base
ENV LANG=C.UTF-8 PIP_NO_CACHE_DIR=1 PIP_CONSTRAINT=/opt/requirements.lock
# ROS's repository keeps only the newest version of each package, so none can be pinned.
# hadolint ignore=DL3008
RUN apt-get update && apt-get upgrade -y && apt-get install -y --no-install-recommends \
      libegl1 \
      libgl1-mesa-dri \
      libopengl0 \
      python3-venv \
      ros-jazzy-message-filters \
    && rm -rf /var/lib/apt/lists/* \
    && python3 -m venv /opt/venv
COPY requirements.lock pyproject.toml docker/requirements.py /opt/
RUN python3 /opt/requirements.py /opt/pyproject.toml > /opt/requirements.txt
COPY docker/entrypoint.sh /usr/local/bin/with-ros
WORKDIR /data
ENTRYPOINT ["with-ros"]
CMD ["bash"]
# `ros2 launch` shuts its nodes down on SIGINT, and abandons them on SIGTERM.
STOPSIGNAL SIGINT

# Built before pip's packages are on the path, with ROS's own NumPy, empy and setuptools.
FROM base AS workspace
WORKDIR /workspace
COPY launch launch
COPY src src
RUN bash -c '. /opt/ros/jazzy/setup.bash && \
    colcon build --merge-install --install-base /opt/predimem --cmake-args -DBUILD_TESTING=OFF'

# For the GPU machine. PyPI's torch brings CUDA with it; the host supplies only the driver.
FROM base AS planner
RUN /opt/venv/bin/pip install --requirement /opt/requirements.txt
COPY --from=workspace /opt/predimem /opt/predimem

FROM base AS robot
# What the launch files start, and what the first-run checklist of docs/robot.md needs.
# hadolint ignore=DL3008
RUN apt-get update && apt-get install -y --no-install-recommends \
      can-utils \
      iproute2 \
      procps \
      ros-jazzy-controller-manager \
      ros-jazzy-forward-command-controller \
      ros-jazzy-joint-state-broadcaster \
      ros-jazzy-joint-state-topic-hardware-interface \
      ros-jazzy-orbbec-camera \
      ros-jazzy-realsense2-camera \
      ros-jazzy-robot-state-publisher \
      ros-jazzy-ros2controlcli \
      ros-jazzy-rviz2 \
      ros-jazzy-usb-cam \
    && rm -rf /var/lib/apt/lists/*
# The lock pins torch. Its CPU build, installed first, keeps several gigabytes of CUDA out.
# hadolint ignore=DL3013
RUN /opt/venv/bin/pip install --no-deps --index-url https://download.pytorch.org/whl/cpu torch \
    && /opt/venv/bin/pip install --requirement /opt/requirements.txt
COPY --from=workspace /opt/predimem /opt/predimem
