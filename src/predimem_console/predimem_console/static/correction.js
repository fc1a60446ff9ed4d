// The field in which the operator corrects the subtask. Its list is no <datalist>, whose popup would swallow Esc.

import { $, make, sentence, write } from "./dom.js";

let known = [];

function showRefusal(text, doubted = false) {
  $("anyway").hidden = !doubted;
  write($("refusal"), sentence(text));
  $("correction").ariaInvalid = String(Boolean(text));
}

function showKnown() {
  const words = $("correction").value.toLowerCase().split(/\s+/);
  const found = known.filter((subtask) => words.every((word) => subtask.toLowerCase().includes(word)));
  const choice = (subtask) => make("button", { type: "button", onclick: () => fillIn(subtask) }, subtask);
  $("known").replaceChildren(...(found.length ? found : known).map(choice));
}

function fillIn(text) {
  $("correction").value = text;
  showRefusal("");
  showKnown();
}

export function setKnown({ subtasks }) {
  known = subtasks;
  showKnown();
}

export function wireCorrection(request) {
  const correct = (text, anyway = false) => {
    showRefusal("");
    return request("correct", { text, anyway }, showRefusal);
  };
  const send = async (anyway) => {
    document.activeElement.blur(); // out of a text field, space stops
    const reply = await correct($("correction").value, anyway);
    if (reply.doubt) showRefusal(reply.doubt, true);
    else if (reply) fillIn("");
  };
  $("correct-form").onsubmit = (event) => {
    event.preventDefault();
    send(false);
  };
  $("anyway").onclick = () => send(true);
  $("correction").oninput = () => {
    showRefusal("");
    showKnown();
  };
  $("known").onmousedown = (event) => event.preventDefault(); // the list shows only while the field has the focus
  $("wait").onclick = () => correct("watch");
  $("release").onclick = () => correct("");
}
