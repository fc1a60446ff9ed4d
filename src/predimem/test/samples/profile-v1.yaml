# One joint, a gripper and a camera.
version: 1
name: toy
topics: {joint_states: /joint_states, commands: /commands}
cameras:
  - {name: eye, topic: /eye/image_raw}
image: {width: 32, height: 32}
joints:
  - {name: swing, unit: rad, min: -2.0, max: 2.0, speed: 1.0, acceleration: 5}
  - {name: grip, unit: m, min: 0, max: 0.07, speed: 0.2, acceleration: 4, gripper: true}
rates: {command: 50, camera: 10, action: 25}
timeouts: {joints: 0.3, observation: 0.5, chunk: 1.0, subtask: 4.0, heartbeat: 1.0, recovery: 30}
