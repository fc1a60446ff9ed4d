// The page on which recorded episodes are stepped through and labelled.

import { get, post, Refusal } from "./api.js";
import { $, count, isTyping, make, seconds, sentence, toast, write } from "./dom.js";
import { Draft } from "./draft.js";
import { same } from "./merge.js";
import { Player } from "./player.js";

const MAX_LISTED = 500;

const drafts = new Map(); // by name; an unsaved one stays while another episode is open
const player = new Player(complain);
let names = [];
let opening = "";
let draft = null;
let frame = 0;
let playing = null;
let saving = Promise.resolve();

const times = () => draft.episode.times;
const unsaved = () => [...drafts.values()].filter((each) => each.unsaved);
const fetchEpisode = async (name) => (await get("episode", { name })).json();
const share = (at) => `${(100 * at) / times().length}%`;

function complain(error) {
  $("problem").hidden = !error || !$("login").hidden;
  write($("problem"), error ? sentence(error.message) : "");
}

async function attempt(work) {
  try {
    complain(null);
    await work();
  } catch (error) {
    complain(error);
  }
}

async function list() {
  const listing = await (await get("episodes")).json();
  names = listing.names;
  write($("folder"), listing.folder);
  showNames();
  await open(names[0]);
}

async function open(name, again = false) {
  opening = name;
  pause();
  await saving;
  const stored = await fetchEpisode(name);
  if (opening !== name) return;
  if (drafts.get(name)?.unsaved) drafts.get(name).refresh(stored);
  else drafts.set(name, new Draft(stored));
  [draft, frame] = [drafts.get(name), again ? frame : 0];
  const { episode } = draft;
  player.open(episode);
  $("editor").hidden = $("reload").disabled = false;
  write($("instruction"), episode.instruction || "No instruction");
  $("known").replaceChildren(...[...new Set([...episode.known, ...episode.subtasks.map((span) => span.subtask)])].map((value) => make("option", { value })));
  showLabels();
}

function showNames() {
  const found = names.filter((name) => name.toLowerCase().includes($("filter").value.trim().toLowerCase()));
  write($("listed"), found.length > MAX_LISTED ? `the first ${MAX_LISTED} of ${found.length}` : String(found.length));
  $("names").replaceChildren(...found.slice(0, MAX_LISTED).map((name) => make("button", { name, onclick: () => attempt(() => open(name)) }, name.replace(/\.episode$/, ""))));
  showStanding();
}

function showStanding() {
  for (const button of $("names").children) {
    button.ariaCurrent = String(button.name === draft?.episode.name);
    button.classList.toggle("unsaved", Boolean(drafts.get(button.name)?.unsaved));
  }
  const others = unsaved().filter((each) => each !== draft).length;
  $("save").disabled = !unsaved().length;
  $("undo").disabled = !draft?.canUndo;
  write($("saved"), others ? `${count(unsaved().length, "episode")} not saved yet` : draft?.unsaved ? "Not saved yet" : "");
  showCollision();
}

function showCollision() {
  const collision = draft?.collision;
  $("collision").hidden = !collision;
  for (const [side, other] of collision ? [["page", "file"], ["file", "page"]] : []) {
    const own = collision[side].filter((span) => !collision[other].some((theirs) => same(span, theirs)));
    $(`${side}-side`).replaceChildren(...own.map(({ start, subtask }) => make("li", {}, `${seconds(times()[start] ?? times().at(-1))} · ${subtask}`)));
  }
}

function placed(element, start, end) {
  element.style.left = share(start);
  if (end !== undefined) element.style.width = share(end - start);
  return element;
}

function showTimeline(subtasks = draft.labels.subtasks) {
  const spans = subtasks.map(({ start, subtask }, place) => placed(make("span", { title: subtask }, subtask), start, subtasks[place + 1]?.start ?? times().length));
  const borders = subtasks.slice(1).map(({ start }, place) => placed(make("div", { className: "border", place: place + 1 }), start));
  $("spans").replaceChildren(...spans, ...borders);
  const stretches = draft.episode.stretches.map(({ kind, start, end }) => placed(make("u", { title: kind }), start, end));
  $("marks").replaceChildren(...stretches, ...draft.labels.keyframes.map((at) => placed(make("i"), at + 0.5)));
}

function subtaskRow({ start, subtask }, place) {
  const words = make("input", { type: "text", value: subtask, maxLength: 200, placeholder: "What is due from here", ariaLabel: `Subtask ${place + 1}` });
  words.setAttribute("list", "known");
  words.oninput = () => ($("save").disabled = false);
  // The rows are not made anew, or the click that ended the typing would be lost.
  words.onchange = () => {
    draft.rename(place, words.value.trim());
    showTimeline();
    showStanding();
    seek(frame);
  };
  words.addEventListener("keydown", (event) => event.key === "Enter" && words.blur());
  return make("li", {},
    make("button", { onclick: () => seek(start) }, seconds(times()[start])),
    words,
    make("button", { disabled: !place, title: "Start it at this frame", onclick: () => edit(() => draft.moveBorder(place, frame)) }, "Here"),
    make("button", { title: "Remove", ariaLabel: "Remove", onclick: () => edit(() => draft.remove(place)) }, "×"));
}

function showLabels() {
  const { episode, labels } = draft;
  const facts = [episode.name, episode.task, episode.seed !== null && `seed ${episode.seed}`, episode.labelled_by && `labelled by ${episode.labelled_by}`];
  write($("about"), facts.filter(Boolean).join(" · "));
  write($("keyframe-count"), count(labels.keyframes.length, "keyframe"));
  $("subtasks").replaceChildren(...labels.subtasks.map(subtaskRow));
  $("keyframes").replaceChildren(...labels.keyframes.map((at) => player.tile(at, () => seek(at))));
  showTimeline();
  showStanding();
  seek(frame);
}

function edit(change) {
  change();
  draft.refresh(); // the edit may have ended a collision
  showLabels();
}

function seek(to) {
  frame = Math.min(Math.max(to, 0), times().length - 1);
  const due = draft.due(frame);
  placed($("playhead"), frame + 0.5);
  write($("position"), `${seconds(times()[frame])} · frame ${frame}`);
  write($("due"), draft.labels.subtasks[due]?.subtask ?? "");
  write($("toggle"), draft.labels.keyframes.includes(frame) ? "Remove keyframe" : "Make keyframe");
  [...$("subtasks").children].forEach((row, place) => row.classList.toggle("due", place === due));
  for (const tile of $("keyframes").children) tile.classList.toggle("chosen", tile.frame === frame);
  player.show(frame);
}

function pause() {
  clearTimeout(playing);
  playing = null;
  write($("play"), "Play");
}

function play() {
  if (playing) return pause();
  if (frame === times().length - 1) seek(0);
  const step = () => {
    if (frame >= times().length - 1) return pause();
    playing = setTimeout(() => {
      seek(frame + 1);
      step();
    }, Math.min(1000, 1000 * (times()[frame + 1] - times()[frame])));
  };
  write($("play"), "Pause");
  step();
}

function jump(forward) {
  const labelled = [...draft.labels.keyframes, ...draft.labels.subtasks.map((span) => span.start)];
  seek(forward ? Math.min(times().length, ...labelled.filter((at) => at > frame)) : Math.max(0, ...labelled.filter((at) => at < frame)));
}

function pullBorder() {
  const distances = draft.labels.subtasks.map((span, place) => (place ? Math.abs(span.start - frame) : Infinity));
  if (distances.length > 1) edit(() => draft.moveBorder(distances.indexOf(Math.min(...distances)), frame));
}

// Returns the name of the file's old layout, if a copy was kept.
async function store(each) {
  each.refresh(await fetchEpisode(each.episode.name));
  if (each.collision) throw new Refusal("labels.csv was changed in the same place; choose which edit stays");
  if (!each.unsaved) return null;
  const { labels, episode: { name, revision } } = each;
  if (labels.subtasks.some((span) => !span.subtask)) throw new Refusal("a subtask has no words; write them, or remove it");
  const { copy, ...saved } = await post("labels", { name, revision, ...labels });
  each.saved(labels, saved);
  return copy;
}

async function storeAll() {
  const [due, copies, problems] = [unsaved(), [], []];
  if (!due.length) return;
  $("toast").hidden = true;
  for (const each of due) await store(each).then((copy) => copy && copies.push(copy), (error) => problems.push(`${each.episode.name}: ${error.message}`));
  if (isTyping(document.activeElement)) document.activeElement.blur(); // or the new rows would drop what was typed meanwhile
  showLabels();
  const layout = copies.length ? `. The old layout of labels.csv is kept as ${copies.join(", ")}` : "";
  if (problems.length) throw new Error(`not saved: ${problems.join(". ")}${layout}`);
  toast(`saved ${count(due.length, "episode")} in labels.csv${layout}`);
}

// One after another, so that a double click does not race with itself.
function save() {
  document.activeElement.blur(); // which ends any typing
  saving = saving.then(() => attempt(storeAll));
}

$("timeline").onpointerdown = (down) => {
  const [line, { place }] = [$("timeline"), down.target];
  const { left, width } = line.getBoundingClientRect();
  const grip = place ? down.clientX - (left + (width * draft.labels.subtasks[place].start) / times().length) : 0;
  const follow = (event) => {
    const at = ((event.clientX - grip - left) / width) * times().length;
    if (!place) return seek(Math.floor(at));
    seek(draft.within(place, Math.round(at)));
    showTimeline(draft.labels.subtasks.map((span, other) => (other === place ? { ...span, start: frame } : span)));
  };
  pause();
  line.setPointerCapture(down.pointerId);
  line.onpointermove = follow;
  line.onpointerup = line.onpointercancel = (event) => {
    line.onpointermove = line.onpointerup = line.onpointercancel = null;
    if (place) edit(() => event.type === "pointerup" && draft.moveBorder(place, frame));
  };
  follow(down);
};

const KEYS = {
  ArrowLeft: (event) => seek(frame - (event.shiftKey ? 10 : 1)),
  ArrowRight: (event) => seek(frame + (event.shiftKey ? 10 : 1)),
  "[": () => jump(false),
  "]": () => jump(true),
  " ": play,
  k: () => $("toggle").click(),
  b: pullBorder,
  "command z": () => $("undo").click(),
  "command s": save,
};

addEventListener("keydown", (event) => {
  const key = ((event.ctrlKey || event.metaKey) && !event.altKey ? "command " : "") + (event.key?.length === 1 ? event.key.toLowerCase() : event.key);
  if (!draft || !Object.hasOwn(KEYS, key) || (isTyping(event.target) && key !== "command s")) return;
  event.preventDefault();
  KEYS[key](event);
});
addEventListener("beforeunload", (event) => {
  if (!$("save").disabled || unsaved().length) event.preventDefault();
});
addEventListener("token", () => attempt(list));
$("filter").oninput = showNames;
$("back").onclick = () => seek(frame - 1);
$("forward").onclick = () => seek(frame + 1);
$("play").onclick = play;
$("toggle").onclick = () => edit(() => draft.toggleKeyframe(frame));
$("split").onclick = () => {
  pause();
  const place = draft.split(frame);
  showLabels();
  $("subtasks").children[place].querySelector("input").focus();
};
$("undo").onclick = () => edit(() => draft.undo());
$("reload").onclick = () => attempt(() => open(draft.episode.name, true));
$("save").onclick = save;
for (const side of ["page", "file"]) $(`keep-${side}`).onclick = () => attempt(() => edit(() => draft.resolve(side)));
attempt(list);
