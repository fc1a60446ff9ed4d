// One planner call: what it was shown, and what it answered.

function still(film, frame, kind, ...captions) {
  const data = film?.stills[frame];
  const name = `frame ${frame}`;
  const picture = (type) => el(type, { src: `data:${film.still_type};base64,${data}`, alt: name });
  const enlarge = () => {
    const caption = `${name}, at ${seconds(frame * PERIOD)}; shown ${film.quality}`;
    const dialog = el("dialog", { onclick: () => dialog.close(), onclose: () => dialog.remove() });
    document.body.append(fill(dialog, picture("img"), el("p", caption)));
    dialog.showModal();
  };
  return el(
    `figure.${kind}`,
    data ? el("button", { onclick: enlarge, title: "Enlarge" }, picture("img")) : el("div.blank", name),
    el("figcaption", el("span", el("b", `#${frame}`), ` ${seconds(frame * PERIOD)}`), captions),
  );
}

function answerRows(call, instruction) {
  const row = (name, ...content) => [el("dt", name), el("dd", content)];
  const fate = {
    sent: call.agrees === false && el("span.tag.differs", "not as the oracle"),
    dropped: el("span.tag.dropped", "never reached the policy"),
    malformed: el("span.tag.broken", "malformed, and not passed on"),
    failed: el("span.tag.broken", "no answer"),
  }[call.fate];
  return el(
    "dl.answer",
    instruction && row("Told", instruction),
    row("Answered", call.subtask && el("strong", call.subtask), fate),
    call.held && row("Held", "until the operator answers a question"),
    call.status && call.status !== "under way" && row("Attempt", call.status),
    call.wrote?.length > 0 && row("Wrote", call.wrote.map((change) => el("code", change))),
    call.output && row("Its text", el("pre", call.output)),
    call.problem && row("Problem", call.problem),
    call.expected && row("Oracle", call.expected),
  );
}

const together = ({ without }) => `#${without[0]}` + (without.length > 1 ? ` to #${without.at(-1)}` : "");
const restsOn = (ablation) => [...ablation.notes.map((one) => `“${one.without}”`), ...ablation.changes.map(together)].join(", ");

function rerunNote(ablation) {
  const quoted = (text) => el("b", `“${text}”`);
  const width = ablation.changes[0]?.without.length ?? 0;
  return el(
    "div.rerun",
    ablation.again !== ablation.answered &&
      el("p", "Asked again with the same frames it answers ", quoted(ablation.again), ", so read this with care."),
    el(
      "p",
      width !== 1 && !ablation.notes.length && "No single keyframe changes this answer. ",
      (width === 1 || ablation.notes.length > 0) && ["This answer rests on ", el("b", restsOn(ablation)), ". "],
      width > 1 && ablation.changes.map((one) => [`Without ${together(one)}: `, quoted(one.answer), ". "]),
      ["With no bank: ", quoted(ablation.without_bank), ". "],
      ablation.with_missing && ["With the missing frames added: ", quoted(ablation.with_missing), "."],
    ),
  );
}

function noteView(film, ablation, [text, frame]) {
  const change = ablation?.notes.find((one) => one.without === text);
  const captions = [el("strong.written", text), change && el("em", `without it: ${change.answer}`)];
  if (frame >= 0) return still(film, frame, change ? "needed" : "", captions);
  const blank = el("div.blank", "from the operator, or from an earlier episode");
  return el(`figure.${change ? "needed" : ""}`, blank, el("figcaption", captions));
}

function callView(detail, film, index) {
  const call = detail.calls[index];
  const ablation = detail.ablations.find((one) => one.call === index + 1);
  const missing = call.missing ?? [];
  const nominated = new Map(call.nominations);
  const keyframe = (frame) => {
    if (missing.includes(frame)) return still(film, frame, "missed", el("em", "not shown"));
    const change = ablation?.changes.find((one) => one.without.includes(frame));
    if (!change) return still(film, frame, "");
    return still(film, frame, "needed", change.without.length === 1 && el("em", `without it: ${change.answer}`));
  };
  const recent = (frame) =>
    nominated.has(frame)
      ? still(film, frame, "nominated", el("em", `keep, ${nominated.get(frame).toFixed(2)}`))
      : still(film, frame, "");
  const bank = [...call.keyframes, ...missing].sort((a, b) => a - b);
  const stray = [...nominated.keys()].filter((frame) => !call.recent.includes(frame));
  const lacking = missing.length ? `; the oracle keeps ${missing.length} more, drawn dashed` : "";
  const full = call.keyframes.length >= RUN.method.settings.spec.capacity ? ", which is its capacity" : "";
  const strip = `div.strip.${RUN.method.planner.cameras.length > 1 ? "wide" : ""}`;
  return [
    answerRows(call, detail.events.findLast((event) => event.kind === "instruction" && event.seconds <= call.seconds)?.text),
    ablation && rerunNote(ablation),
    el("h3", "Recent window ", el("small", nominated.size ? `${nominated.size} nominated` : "none nominated")),
    el(strip, call.recent.map(recent)),
    stray.length > 0 && el("p.muted", `It also nominated frames outside the window: ${stray.join(", ")}.`),
    call.notes && el("h3", "Notes ", el("small", call.notes.length ? "each with the frame that it rests on" : "none")),
    call.notes?.length > 0 && el(strip, call.notes.map((note) => noteView(film, ablation, note))),
    el("h3", "Bank ", el("small", counted(call.keyframes.length, "keyframe") + full + lacking)),
    bank.length > 0 && el(`${strip}.${bank.length > 10 ? "dense" : ""}`, bank.map(keyframe)),
  ];
}
