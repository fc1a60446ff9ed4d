// One episode: its verdict, its timeline, its video, and its calls.

function verdict(episode, detail, goTo) {
  const finding = (one) => [
    el("span", one.explanation),
    detail?.calls.length > 0 &&
      (one.seconds ?? null) !== null &&
      el("button.link", { onclick: () => goTo(one) }, `Show ${one.call ? `call ${one.call}` : seconds(one.seconds)}`),
  ];
  const after = detail ? ` after ${seconds(detail.seconds)}` : "";
  const stages = detail?.stages.length ? `, with ${detail.finished} of ${counted(detail.stages.length, "stage")}` : "";
  const help = detail?.assisted ? ", and the operator stepped in" : "";
  const outcome = `${sentence(episode.outcome)}${after}${stages}${help}${episode.reason ? `: ${episode.reason}` : ""}.`;
  const tone = episode.cause ?? (episode.outcome === "success" ? "success" : "unjudged");
  if (!episode.cause) return el(`section.card.verdict.${tone}`, el("h2", outcome));
  return el(
    `section.card.verdict.${tone}`,
    el("h2", CAUSES[episode.cause][0]),
    el("p.why", finding(episode)),
    (episode.later ?? []).map((one) => el("p.later", "Afterwards ", causeTag(one.cause), " ", finding(one))),
    el("p.muted", outcome),
  );
}

function player(film, slider, clock) {
  const text = atob(film.video);
  const bytes = new Uint8Array(text.length);
  for (let index = 0; index < text.length; index++) bytes[index] = text.charCodeAt(index);
  // A blob can be sought in, which not every browser allows of a data address.
  const src = URL.createObjectURL(new Blob([bytes], { type: "video/mp4" }));
  const video = el("video", { src, playsinline: "", preload: "auto", onclick: toggle });
  // The browser's own controls would cover the picture whenever it stands still.
  const play = el("button.play", { onclick: toggle }, "Play");
  function toggle() {
    if (video.paused) video.play().catch(() => {}); // a pause may overtake it
    else video.pause();
  }
  video.onplay = video.onpause = () => fill(play, video.paused ? "Play" : "Pause");
  const speed = el(
    "select",
    { "aria-label": "Speed", onchange: () => (video.playbackRate = Number(speed.value)) },
    [1, 2, 4].map((rate) => el("option", { value: rate }, `${rate}×`)),
  );
  const caption = el("div.controls", play, slider, clock, speed);
  video.onerror = () => fill(caption, "This browser cannot play the video. The frames of each call still show.");
  return [video, caption];
}

function askFor(episode, what) {
  return el("p.muted", `${what} For all of it, run `, el("code", `${RUN.command} --episode ${episode.option}`));
}

function sourceNotes(detail, film) {
  const { cameras, name } = RUN.method.planner;
  const seen = cameras.length
    ? `A call's frames are those of ${cameras.join(" and ")}, ${film?.quality}, before the planner's own resizing.`
    : `The planner ${name} reads no camera. Its frames are shown for reference.`;
  const notes = [
    ...detail.notes,
    film?.cameras.length > 1 && `The video shows ${film.cameras.join(", ")}.`,
    film && seen,
    film?.left_out > 0 && `${counted(film.left_out, "frame")} did not fit into this file.`,
    film && !film.video && "The video did not fit into this file.",
  ].filter(Boolean);
  return notes.length > 0 && el("ul.notes", notes.map((note) => el("li", note)));
}

function callRow(call, index, select, detail) {
  const rerun = detail.ablations.find((one) => one.call === index + 1);
  return el(
    `tr.${callKind(call)}`,
    el("td", el("button.link", { onclick: () => select(index), "aria-label": `Show call ${index + 1}` }, index + 1)),
    el("td.number", seconds(call.seconds)),
    el("td.number", `${call.recent[0]}–${call.recent.at(-1)}`),
    el("td.number", call.keyframes.length),
    el("td", call.subtask, FATES[call.fate] && el(`span.tag.${callKind(call)}`, FATES[call.fate])),
    detail.oracle && el("td.muted", call.agrees ? "the same" : call.expected),
    el("td.number", call.nominations.map(([frame]) => frame).join(", ")),
    detail.ablations.length > 0 && el("td", rerun && (restsOn(rerun) || "none found")),
  );
}

// The first rerun that rests on a note or a keyframe; failing that, on the bank as a whole.
function mostTelling(ablations) {
  const needsBank = (one) => one.without_bank !== one.again;
  return ablations.find((one) => one.notes.length) ?? ablations.find((one) => one.changes.length) ?? ablations.find(needsBank) ?? ablations[0];
}

function eventRow(event) {
  const over = event.kind.endsWith("_problem") && "works again";
  const what = event.text || over || (event.frame >= 0 && `frame ${event.frame}`);
  return el("tr", el("td.number", seconds(event.seconds)), el("td", event.kind), el("td", what));
}

function episodeView(index) {
  const episode = RUN.episodes[index];
  const detail = block(`episode-${index}`);
  const film = block(`film-${index}`);
  const fact = detail?.fact || episode.fact;
  const real = detail?.instruction === episode.task; // a robot's task is its instruction, and has no seed
  const header = el(
    "header",
    RUN.episodes.length > 1 && el("a.back", { href: "#" }, "← All episodes"),
    el("h1", episode.task, !real && el("small", ` seed ${episode.seed}`)),
    detail && !real && el("p.instruction", detail.instruction),
    fact && el("p.muted", "Hidden fact: ", el("b", fact)),
  );
  if (!detail) return [header, verdict(episode), askFor(episode, "This episode did not fit into the file."), footer()];

  const { calls } = detail;
  const range = { type: "range", min: 0, max: detail.seconds, step: PERIOD, "aria-label": "Time" };
  const slider = el("input", { ...range, oninput: () => seek(Number(slider.value)) });
  const clock = el("time.number");
  const [video, controls] = film?.video ? player(film, slider, clock) : [];
  const [title, body] = [el("h2"), el("div")];
  const step = (by, text, label) => el("button", { onclick: () => select(current + by), "aria-label": label }, text);
  const [previous, next] = [step(-1, "←", "Previous call"), step(1, "→", "Next call")];
  const finishes = detail.events.filter((event) => event.kind === "stage");
  const stages = detail.stages.map((stage, at) =>
    el("li", el("span", stage), finishes[at] && el("time", seconds(finishes[at].seconds))),
  );
  const [line, movePlayhead] = timeline(episode, detail, seek);
  const reveal = (at) => {
    select(at);
    line.scrollIntoView();
  };
  const rows = calls.map((call, at) => callRow(call, at, reveal, detail));
  let current = -1;
  let sought = null;

  function show(time, at = Math.max(0, calls.findLastIndex((call) => call.seconds <= time + 1e-3))) {
    movePlayhead(time);
    slider.value = time;
    fill(clock, seconds(time));
    // An operator's marks have no times.
    const finished = (number) => number < detail.finished && (finishes[number]?.seconds ?? 0) <= time + 1e-3;
    stages.forEach((item, number) => item.classList.toggle("finished", finished(number)));
    if (at === current || !calls.length) return;
    rows[current]?.classList.remove("current");
    rows[(current = at)].classList.add("current");
    fill(title, `Call ${at + 1}`, el("small", ` of ${calls.length}, at ${seconds(calls[at].seconds)}`));
    fill(body, callView(detail, film, at));
    [previous.disabled, next.disabled] = [at === 0, at === calls.length - 1];
  }

  function seek(time, at) {
    // The middle of the frame, since a browser may round a time on the border either way.
    if (video) video.currentTime = sought = (Math.floor(time / PERIOD + 1e-3) + 0.5) * PERIOD;
    show(time, at);
  }

  function select(at) {
    video?.pause();
    if (calls[at]) seek(calls[at].seconds, at);
  }

  const goTo = (finding) => (finding.call ? select(finding.call - 1) : seek(finding.seconds ?? 0));
  if (video) {
    video.ontimeupdate = () => {
      const ours = video.paused && Math.abs(video.currentTime - Math.min(sought ?? -1, video.duration)) < 1e-3;
      if (!ours) show(video.currentTime);
    };
  }
  document.onkeydown = (event) => {
    const by = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (by && !event.altKey && !event.metaKey && !event.target.closest("input, select, dialog")) select(current + by);
  };
  const rerun = mostTelling(detail.ablations);
  if (rerun) select(rerun.call - 1);
  else goTo(episode);

  const headings = ["Call", "Time", "Window", "Bank", "Answered", detail.oracle && "Oracle", "Nominated"];
  const events = detail.events.filter((event) => event.kind !== "move");
  const eventTable = table(["Time", "Kind", ""], events.map(eventRow));
  return [
    header,
    verdict(episode, detail, goTo),
    line,
    el(
      "div.columns",
      el(
        "section.card.watch",
        el("div", video, controls, !film && !detail.tried && askFor(episode, "This episode has no pictures here.")),
        stages.length > 0 && el("div", el("h3", "Stages"), el("ol.stages", stages)),
        el("div.sources", sourceNotes(detail, film)),
      ),
      el("section.card.call", calls.length ? [el("div.heading", title, previous, next), body] : "No call is known."),
    ),
    calls.length > 0 &&
      el(
        "details.card",
        el("summary", `All ${counted(calls.length, "call")}`),
        table([...headings, detail.ablations.length > 0 && "Rests on"].filter(Boolean), rows),
      ),
    el("details.card", el("summary", `All ${counted(events.length, "event")}`), eventTable),
    methodLine(),
    footer(),
  ];
}
