// The stop. It is a request of its own, which needs no socket, and is repeated until the graph confirms it.

import { post } from "./api.js";
import { $, isTyping, sentence } from "./dom.js";

const ATTEMPT = 1500; // milliseconds
const KEEP_TRYING = 10000;

let pressed = 0;
let working = false;
let fading;

function tell(text, bad = false) {
  clearTimeout(fading);
  Object.assign($("stop-note"), { textContent: text, hidden: false }).classList.toggle("bad", bad);
}

function confirm(text) {
  tell(text);
  fading = setTimeout(() => ($("stop-note").hidden = true), 3000);
}

async function stop() {
  pressed = performance.now();
  dispatchEvent(new Event("stop")); // the socket is a second way, if it is up
  if (working) return;
  working = true;
  tell("Stopping…");
  for (;;) {
    const began = performance.now();
    try {
      const { message } = await post("stop", {}, ATTEMPT);
      if (pressed > began) continue;
      confirm(message);
      break;
    } catch (error) {
      const remedy = error.message.includes("hardware stop") ? "" : " If a robot moves, use its hardware stop.";
      tell(`STOP NOT CONFIRMED. ${sentence(error.message)}.${remedy}`, true);
      if (performance.now() - pressed > KEEP_TRYING) break;
      await new Promise((resolve) => setTimeout(resolve, 200));
    }
  }
  working = false;
}

const stops = (event) => event.key === "Escape" || (event.key === " " && !isTyping(event.target));

$("stop").addEventListener("pointerdown", stop);
$("stop").addEventListener("click", (event) => event.detail === 0 && stop()); // by Enter, or a screen reader
$("stop-note").addEventListener("click", () => ($("stop-note").hidden = !working));
// The stop may land after the page has given up asking.
addEventListener("stopped", () => !working && $("stop-note").matches(".bad:not([hidden])") && confirm("Stopped."));
// Both, or space would also press the button that has the focus, which may be Arm.
for (const kind of ["keydown", "keyup"]) {
  addEventListener(kind, (event) => {
    if (!stops(event)) return;
    event.preventDefault();
    if (kind === "keydown" && !event.repeat) stop();
  }, { capture: true });
}
