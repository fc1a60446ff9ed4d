// An episode from left to right: the planner's answers over the oracle's, the keyframes, the stages and the holds.

const FATES = { sent: "", dropped: "dropped", malformed: "malformed", failed: "no answer" };

function callKind(call) {
  if (call.fate !== "sent") return call.fate === "dropped" ? "dropped" : "broken";
  return call.agrees === false ? "differs" : "agrees";
}

/** Returns the element, and a function that moves its playhead. */
function timeline(episode, detail, seek) {
  const { calls, oracle, events } = detail;
  const length = Math.max(detail.seconds, PERIOD);
  const percent = (time) => `${(100 * Math.min(Math.max(time, 0), length)) / length}%`;
  const span = (kind, start, end, text) => {
    const style = { left: percent(start), width: percent(Math.min(end, length) - start) };
    const short = el("span", text.replaceAll(" the ", " "));
    return el(`div.span.${kind}`, { style, title: `${seconds(start)}: ${text}` }, short);
  };
  const mark = (kind, time, title) => el(`div.mark.${kind}`, { style: { left: percent(time) }, title });
  const spans = (items, draw) => items.map((item, index) => draw(item, items[index + 1]?.seconds ?? length));

  const label = (call) => call.subtask || FATES[call.fate];
  const changes = calls.filter((call, index) => {
    const last = calls[index - 1];
    return !last || label(last) !== label(call) || callKind(last) !== callKind(call);
  });
  const kept = events.filter((event) => event.kind === "keyframe");
  const missed = (calls[episode.call - 1] ?? calls.at(-1))?.missing ?? [];
  const holds = events.filter((event) => event.kind === "hold" || event.kind === "move");
  const help = events.filter((event) => ["correction", "takeover", "pin", "drop", "pause", "note_edit", "answer"].includes(event.kind));
  const stages = events.filter((event) => event.kind === "stage");
  const noted = events.filter((event) => event.kind === "note");
  const failed = events.filter((event) => event.kind === "failed");
  const lanes = [
    ["Planner", spans(changes, (call, end) => span(callKind(call), call.seconds, end, label(call)))],
    oracle && ["Oracle", spans(oracle.due, (due, end) => span("due", due.seconds, end, due.subtask))],
    [
      "Keyframes",
      kept.map((event) => mark("kept", event.frame * PERIOD, `keyframe ${event.frame}`)),
      missed.map((frame) => mark("missed", frame * PERIOD, `frame ${frame}, which the oracle keeps`)),
    ],
    noted.length > 0 && ["Notes", noted.map((event) => mark("kept", event.seconds, `${seconds(event.seconds)}: ${event.text}`))],
    failed.length > 0 && ["Failures", failed.map((event) => mark("help", event.seconds, `failed: ${event.text}`))],
    stages.length > 0 && ["Stages", stages.map((event) => mark("stage", event.seconds, event.text))],
    (help.length > 0 || holds.some((event) => event.kind === "hold")) && [
      "Holds, help",
      spans(holds, (event, end) => event.kind === "hold" && span("broken", event.seconds, end, event.text)),
      help.map((event) => mark("help", event.seconds, `${event.kind} ${event.text}`)),
    ],
  ].filter(Boolean);

  const height = (name) => (["Planner", "Oracle"].includes(name) ? "tall" : "");
  const step = [1, 2, 5, 10, 30, 60, 300, 1800].find((size) => length / size <= 12) ?? Math.ceil(length / 10);
  const ticks = Array.from({ length: Math.floor((0.96 * length) / step) + 1 }, (_, index) => index * step);
  const playhead = el("div.playhead");
  const scrub = (event) => {
    const box = tracks.getBoundingClientRect();
    seek(Math.min(Math.max((event.clientX - box.left) / box.width, 0), 1) * length);
  };
  const tracks = el(
    "div.tracks",
    {
      onpointerdown: (event) => {
        tracks.setPointerCapture(event.pointerId);
        scrub(event);
      },
      onpointermove: (event) => tracks.hasPointerCapture(event.pointerId) && scrub(event),
    },
    lanes.map(([name, ...content]) => el(`div.lane.${height(name)}`, content)),
    el("div.axis", ticks.map((time) => el("span", { style: { left: percent(time) } }, `${time} s`))),
    episode.seconds !== undefined &&
      el(`div.cause.${episode.cause}`, { style: { left: percent(episode.seconds) }, title: "the first cause" }),
    playhead,
  );
  const key = (kind, text) => el("span", el(`i.${kind}`), text);
  const legend = el(
    "div.legend",
    key("agrees", oracle ? "as the oracle" : "answer"),
    oracle && key("differs", "not as the oracle"),
    calls.some((call) => callKind(call) === "broken") && key("broken", "malformed, or no answer"),
    calls.some((call) => call.fate === "dropped") && key("dropped", "never reached the policy"),
    key("kept", "keyframe"),
    missed.length > 0 && key("missed", "the oracle's keyframe, not in the bank"),
    episode.seconds !== undefined && key(`pointer.${episode.cause}`, "first cause"),
  );
  const names = el("div.names", lanes.map(([name]) => el(`div.${height(name)}`, name)));
  return [el("section.card.timeline", names, tracks, legend), (time) => (playhead.style.left = percent(time))];
}
