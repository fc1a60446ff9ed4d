// The live page. The console decides what is allowed, and this only shows it and sends the operator's requests.

import { post } from "./api.js";
import { drawCamera, judgeCameras, setCameras, setResting, showDelay, wantedCameras } from "./cameras.js";
import { setKnown, wireCorrection } from "./correction.js";
import { $, sentence, toast, write } from "./dom.js";
import { advanceWindow, keepStills, setEditing, setMemory, wantedStills, wireMemory } from "./memory.js";
import { setNotes, wireNotes } from "./notes.js";
import * as panels from "./panels.js";
import { Stream } from "./stream.js";

const CONFIRM_WITHIN = 4000; // milliseconds
const DOUBLE_CLICK = 300;
const MAX_PENDING = 2; // a browser has six connections to a server, and one must be free for the stop

const state = { controls: {} };
let ticket = 0;
let delay = null;
let connected = false;
let pending = 0;

// Gives the console's reply, or false.
async function request(what, fields = {}, refuse = (why) => toast(`cannot ${what.replace("record_", "").replace("_", " ")}: ${why}`, true)) {
  if (!connected || pending >= MAX_PENDING) {
    refuse(connected ? "the last request has not been answered yet" : "there is no connection");
    return false;
  }
  pending += 1;
  try {
    const reply = await post("request", { do: what, ticket, ...fields }, 5000);
    $("toast").hidden = true;
    return reply;
  } catch (error) {
    refuse(error.message);
    return false;
  } finally {
    pending -= 1;
  }
}

const answer = (given) => request("answer", { answer: given });

function showControls() {
  const { controls } = state;
  const reason = (name) => (connected ? (controls[name] ?? "this graph has no such control") : "there is no connection");
  for (const part of document.querySelectorAll("[data-needs]")) part.hidden = !(part.dataset.needs in controls);
  for (const button of document.querySelectorAll("[data-control]")) {
    button.title = sentence(reason(button.dataset.control));
    button.disabled = Boolean(button.title);
  }
  write($("blocker"), controls.arm && !controls.home ? `Not ready to arm: ${controls.arm}.` : "");
  setEditing({ pin: reason("pin"), drop: reason("drop") });
}

// Each with the parts of the state that it shows.
const VIEWS = [
  [["setup"], () => setCameras(Object.keys(state.setup?.cameras ?? {}))],
  [["setup"], panels.showSetup],
  [["setup"], () => ($("memory").hidden = Boolean(state.setup?.teleoperate))],
  [["offer"], panels.showOffer],
  [["offer", "episode"], panels.showGoal],
  [["episode", "controls", "trial"], panels.showEpisode],
  [["subtasks"], setKnown],
  [["episode", "trial"], () => panels.showStages(state, answer)],
  [["history", "memory", "trial"], panels.showHistory],
  [["memory"], () => setMemory(state.memory)],
  [["memory"], () => setNotes(state.memory)],
  [["nodes"], panels.showNodes],
  [["nodes"], () => showDelay(delay)], // once a second is enough
  [["recorder"], panels.showRecorder],
  [["trial"], () => panels.showTrial(state, answer)],
  [["trial"], panels.showScores],
  [["controls", "memory"], showControls],
  [["waiting"], () => write($("waiting"), sentence(state.waiting))],
  [["limits"], () => {
    write($("limits"), state.limits.map((limit) => `${sentence(limit)}.`).join(" "));
    $("limits").classList.toggle("bad", state.limits.some((limit) => limit.includes("fails")));
  }],
  [["notice"], () => write($("notice"), sentence(state.notice))],
  [["silent"], () => {
    for (const id of ["now", "past"]) $(id).classList.toggle("silent", state.silent.episode);
    $("memory").classList.toggle("silent", state.silent.memory);
  }],
];

const page = {
  async show(header, pictures) {
    Object.assign(state, header.state);
    [ticket, delay] = [header.ticket, header.delay];
    for (const [parts, view] of VIEWS) {
      if (parts.some((part) => part in header.state)) view(state);
    }
    if (state.stopped) dispatchEvent(new Event("stopped"));
    const running = state.episode && state.episode.phase !== "ended";
    const between = state.trial && state.silent.episode ? "The next trial has not begun" : "";
    setResting(between || (state.setup?.world === "simulation" && !running ? "The simulator rests between episodes" : ""));
    keepStills(pictures.filter((picture) => picture.still));
    advanceWindow();
    await Promise.all(pictures.filter((picture) => "camera" in picture).map(drawCamera));
  },

  wish: () => ({ cameras: wantedCameras(), stills: wantedStills() }),

  lost(text) {
    if (connected !== (text === null)) {
      connected = text === null;
      document.body.classList.toggle("lost", !connected);
      showControls();
    }
    if (connected) $("login").hidden = true;
    const over = state.trial?.over; // and the console ends with them
    $("lost").hidden = !text || over || !$("login").hidden;
    write($("lost"), text ?? "");
    if (over) panels.showHeadline({ level: "idle", title: "Trials ended", detail: "you can close this page" });
    else if (connected) panels.showHeadline(state.headline);
    else if (text) panels.showHeadline({ level: "bad", title: "No connection", detail: "the robot's state is unknown" });
    judgeCameras();
  },
};

// It takes two presses, so that a slip of one finger cannot power the arms.
function confirmed(button, act) {
  const label = button.textContent;
  let [asked, timer] = [0, 0];
  const withdraw = () => {
    clearTimeout(timer);
    asked = 0;
    button.classList.remove("asking");
    write(button, label);
  };
  addEventListener("stop", withdraw);
  button.onclick = () => {
    if (!asked) {
      [asked, timer] = [performance.now(), setTimeout(withdraw, CONFIRM_WITHIN)];
      button.classList.add("asking");
      write(button, "Press again");
    } else if (performance.now() - asked > DOUBLE_CLICK) {
      withdraw();
      act();
    }
  };
}

confirmed($("arm"), () => request("arm"));
confirmed($("home"), () => request("home"));
for (const button of document.querySelectorAll("#clear, #cancel, #go-on, #recorder button")) {
  button.onclick = () => request(button.dataset.control);
}
$("start-form").onsubmit = (event) => {
  event.preventDefault();
  document.activeElement.blur(); // out of a text field, space stops
  const simulated = !$("task-field").hidden;
  const goal = simulated ? { text: $("task").value, seed: Number($("seed").value) } : { text: $("goal-text").value };
  request("start", { ...goal, time_limit: Number($("limit").value) });
};
for (const kind of ["focusin", "focusout"]) {
  addEventListener(kind, (event) => {
    const typing = kind === "focusin" && event.target.matches?.("textarea, input[type=text]");
    write($("stop").lastChild, typing ? "Esc, while you type" : "Space or Esc");
  });
}
wireCorrection(request);
wireMemory(request);
wireNotes(request);
showControls();
setInterval(judgeCameras, 500);
new Stream(page);
