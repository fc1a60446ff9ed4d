# Success against the policy's delay, for three ways to go from one chunk to the next.
# 10 ms is the least that lockstep charges, and is over before the next command.
version: 1
suite: core
trials: 25
validation_trials: 2

arms:
  rtc-10: {planner: oracle, policy: builtin, settings: {policy_latency: 0.01}}
  blending-10: {planner: oracle, policy: "builtin?chunking=blending", settings: {policy_latency: 0.01}}
  blocking-10: {planner: oracle, policy: "builtin?chunking=blocking", settings: {policy_latency: 0.01}}
  rtc-150: {planner: oracle, policy: builtin, settings: {policy_latency: 0.15}}
  blending-150: {planner: oracle, policy: "builtin?chunking=blending", settings: {policy_latency: 0.15}}
  blocking-150: {planner: oracle, policy: "builtin?chunking=blocking", settings: {policy_latency: 0.15}}
  rtc-300: {planner: oracle, policy: builtin, settings: {policy_latency: 0.3}}
  blending-300: {planner: oracle, policy: "builtin?chunking=blending", settings: {policy_latency: 0.3}}
  blocking-300: {planner: oracle, policy: "builtin?chunking=blocking", settings: {policy_latency: 0.3}}
  rtc-500: {planner: oracle, policy: builtin, settings: {policy_latency: 0.5}}
  blending-500: {planner: oracle, policy: "builtin?chunking=blending", settings: {policy_latency: 0.5}}
  blocking-500: {planner: oracle, policy: "builtin?chunking=blocking", settings: {policy_latency: 0.5}}

claims:
  Real-time chunking beats blending at 300 ms: {better: rtc-300, worse: blending-300}
  Real-time chunking beats blocking at 300 ms: {better: rtc-300, worse: blocking-300}
  Real-time chunking beats blending at 500 ms: {better: rtc-500, worse: blending-500}
  Real-time chunking beats blocking at 500 ms: {better: rtc-500, worse: blocking-500}

plots:
  delay:
    x: The policy's delay, ms
    ticks: [10, 150, 300, 500]
    lines:
      real-time chunking: [rtc-10, rtc-150, rtc-300, rtc-500]
      blending: [blending-10, blending-150, blending-300, blending-500]
      blocking: [blocking-10, blocking-150, blocking-300, blocking-500]
