// The parts of the page that are words. Each is drawn again only when its part of the state has changed.

import { $, make, seconds, sentence, write } from "./dom.js";

const WORLDS = { simulation: "Simulation", emulated: "Emulated arms", robot: "Real robot" };
const OUTCOMES = { unjudged: "Done", assisted: "Done with help", incomplete: "Done too soon", timeout: "Out of time" };
const EVENTS = {
  subtask: (event) => event.text,
  stage: (event) => `✓ ${event.text}`,
  hold: (event) => `held: ${event.text}`,
  pause: (event) => `paused: ${event.text}`,
  planner_problem: (event) => event.text || "the planner works again",
  policy_problem: (event) => event.text || "the policy works again",
  resume: () => "resumed",
  correction: (event) => `you: ${event.text}`,
  release: () => "back to the planner",
  pin: (event, memory) => `you pinned ${frameName(event.frame, memory)}`,
  drop: (event, memory) => `you dropped ${frameName(event.frame, memory)}`,
  takeover: () => "you took the arms over",
  handback: () => "you handed the arms back",
  instruction: (event) => `new instruction: ${event.text}`,
  note: (event) => (event.text.endsWith(":") ? `removed the note ${event.text.slice(0, -1)}` : `noted ${event.text}`),
  note_edit: (event) => `you ${EVENTS.note(event)}`,
  failed: (event) => `failed: ${event.text}`,
  question: (event) => event.text,
  answer: () => "you let it go on",
};

const joined = (...parts) => parts.filter(Boolean).join(" · ");
const paragraphs = (lines) => lines.map((line) => make("p", {}, line));

// As its tile names it, if it has one.
function frameName(number, memory) {
  const still = memory?.bank.find((kept) => kept.number === number);
  return still ? `the frame at ${seconds(still.seconds)}` : `frame ${number}`;
}

export function showHeadline({ level, title, detail }) {
  $("headline").dataset.level = level;
  write($("title"), title);
  write($("detail"), sentence(detail));
}

export function showSetup({ setup }) {
  const models = setup?.teleoperate ? ["teleoperation"] : [`planner ${setup?.planner}`, `policy ${setup?.policy}`];
  $("setup").title = $("setup").textContent = setup ? joined(WORLDS[setup.world], setup.playback && `playing ${setup.playback}`, ...models, setup.clock === "lockstep" && "lockstep") : "";
}

export function showOffer({ offer }) {
  const [tasks, before] = [Object.entries(offer.tasks), $("task").value];
  $("task").replaceChildren(...tasks.map(([name, summary]) => make("option", { value: name }, joined(name, summary))));
  if (Object.hasOwn(offer.tasks, before)) $("task").value = before;
  $("task-field").hidden = $("seed-field").hidden = !tasks.length;
  $("goal-field").hidden = Boolean(tasks.length);
  $("seed").defaultValue = offer.seed;
}

let filledFor = "";

// Once for each episode, whoever started it, so that the operator can prepare the next meanwhile.
export function showGoal({ episode, offer }) {
  if (!episode || episode.episode === filledFor) return;
  filledFor = episode.episode;
  $("limit").value = episode.time_limit ?? "";
  if (Object.hasOwn(offer.tasks, episode.task)) [$("task").value, $("seed").value] = [episode.task, episode.seed];
  else $("goal-text").value = episode.instruction;
}

// In a trial the operator is the referee, and in a rehearsal the arena's has no say.
function ending({ outcome, reason, assisted }, trial) {
  if (trial && ["success", "incomplete"].includes(outcome)) return { outcome: "unjudged", reason: "" };
  return { outcome: assisted && outcome === "success" ? "assisted" : outcome, reason };
}

export function showEpisode({ episode, offer, setup, controls, trial }) {
  const { outcome = "", reason } = episode ? ending(episode, trial) : {};
  const ended = episode?.phase === "ended";
  const corrected = Boolean(episode?.correction) && !ended;
  let [subtask, standing] = ["No episode yet", ""];
  if (!episode && "start" in controls) {
    standing = setup.world === "simulation" ? "Choose a task, and press Start." : "Arm the robot, and press Start.";
  } else if (episode) {
    const name = Object.keys(offer.tasks).length && `${episode.task}, seed ${episode.seed}`;
    const aside = ended ? reason : corrected && `your correction; the planner says “${episode.planned}”`;
    subtask = ended ? (OUTCOMES[outcome] ?? sentence(outcome)) : episode.correction || episode.planned || "…";
    const help = episode.assisted && (["cancelled", "fault"].includes(outcome) ? "assisted" : "assisted, so scored as a failure");
    standing = joined(seconds(episode.seconds), episode.phase === "paused" && "paused", name, help, aside);
  }
  write($("instruction"), episode?.instruction ?? "");
  write($("subtask"), subtask);
  write($("standing"), standing);
  $("subtask").classList.toggle("corrected", corrected);
  $("subtask").dataset.outcome = outcome;
}

let drawnStages = "";

// In a trial the operator is the referee, and marks them while the robot works.
export function showStages({ episode, trial }, answer) {
  const { stages = [], finished = 0 } = trial ?? episode ?? {};
  const marking = Boolean(trial && !trial.question);
  const content = JSON.stringify([stages, finished, marking && trial.turn]);
  if (content === drawnStages) return;
  drawnStages = content;
  $("progress").hidden = !stages.length;
  write($("stages-note"), joined(`${finished} of ${stages.length}`, marking && "press each as it is finished"));
  $("stages").replaceChildren(...stages.map((stage, place) => {
    const mark = () => answer({ turn: trial.turn, finished: place < finished ? place : place + 1 });
    const label = marking ? make("button", { onclick: mark, disabled: place > finished }, stage) : make("span", {}, stage);
    return make("li", { className: place < finished ? "done" : place === finished ? "next" : "" }, label);
  }));
}

let drawnHistory = "";

export function showHistory({ history, memory, trial }) {
  const events = history.filter((event) => !(trial && event.kind === "stage")); // there the operator is the referee
  const rows = events.map((event) => [seconds(event.seconds), event.kind, EVENTS[event.kind]?.(event, memory) ?? event.kind]);
  const content = JSON.stringify(rows);
  if (content === drawnHistory) return;
  drawnHistory = content;
  const row = ([time, className, words]) => make("li", {}, make("time", {}, time), make("span", { className }, words));
  $("history").replaceChildren(...rows.reverse().map(row));
}

export function showNodes({ nodes }) {
  $("nodes").replaceChildren(...nodes.map(({ name, level, message, rate, unit, latency_ms: latency, troubles }) => {
    const pace = rate === null ? "" : `${rate.toFixed(rate < 10 ? 1 : 0)} ${unit}/s`;
    const lines = [pace, latency === null ? "" : `latency ${latency} ms`, troubles].filter(Boolean);
    const words = level === "ok" ? (lines.length ? [] : paragraphs(["ok"])) : [make("p", { className: "message" }, message)];
    return make("div", { className: `node ${level}` }, make("b", { title: name }, name), ...words, ...paragraphs(lines));
  }));
}

export function showRecorder({ recorder }) {
  $("recorder").hidden = !recorder;
  $("recorder").classList.toggle("on", Boolean(recorder?.recording));
  $("recorder").classList.toggle("dead", Boolean(recorder?.silent));
  $("recorder-lines").replaceChildren(...paragraphs(recorder ? [sentence(recorder.lines[0]), ...recorder.briefing, ...recorder.lines.slice(1)] : []));
}

export function showScores({ trial }) {
  document.body.classList.toggle("over", Boolean(trial?.over));
  $("scores").hidden = !trial?.over;
  if (!trial?.over) return;
  const row = (cells, place) => make("tr", {}, ...cells.map((cell) => make(place ? "td" : "th", {}, cell)));
  $("score-table").replaceChildren(...trial.scores.map(row));
  $("score-notes").replaceChildren(...paragraphs(trial.lines));
}

let askedTurn = null;

export function showTrial({ trial }, answer) {
  $("trial").hidden = !trial;
  if (!trial) return;
  $("rehearsal").hidden = !trial.rehearsal;
  $("trial-lines").replaceChildren(...paragraphs(trial.lines));
  // During the rollout the table has been laid, and the stages need the room.
  const parts = Object.entries(trial.briefing).filter(([heading]) => trial.question || ["During", "Forbidden"].includes(heading));
  $("briefing").replaceChildren(...parts.flatMap(([heading, lines]) => [make("dt", {}, heading), ...lines.map((line) => make("dd", {}, line))]));
  if (askedTurn === trial.turn) return;
  const { turn, question } = trial;
  askedTurn = turn;
  const words = make("input", { type: "text", maxLength: 500, required: true, ariaLabel: question?.text });
  const choice = (text) => make("button", { type: "button", onclick: () => answer({ turn, text }) }, text);
  const fields = question?.choices.length ? question.choices.map(choice) : [words, make("button", {}, "Send")];
  $("question").replaceChildren(...(question ? [make("p", {}, question.text), make("div", { className: "row" }, ...fields)] : []));
  $("question").onsubmit = (event) => {
    event.preventDefault();
    answer({ turn, text: words.value });
  };
}
