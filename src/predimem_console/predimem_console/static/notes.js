// The planner's notes, each beside the picture that it rests on.

import { $, make, write } from "./dom.js";
import { picture } from "./memory.js";

let send = null;

export function setNotes(memory) {
  $("go-on").hidden = !memory?.question;
  const help = memory?.editable ? "a change makes this episode assisted" : "";
  write($("notes-note"), [memory?.name && `the memory ${memory.name}`, help].filter(Boolean).join(" · "));
  // Rows stay for as long as their notes do, so that no button goes from under a finger.
  const rows = new Map([...$("notes").children].map((row) => [row.content, row]));
  const notes = [...(memory?.notes ?? [])].sort((one, other) => one.key.localeCompare(other.key));
  const wanted = notes.map((note) => rows.get(JSON.stringify(note)) ?? newRow(note, memory.episode));
  for (const row of rows.values()) if (!wanted.includes(row)) row.remove();
  wanted.forEach((row, place) => {
    if ($("notes").children[place] !== row) $("notes").insertBefore(row, $("notes").children[place] ?? null);
  });
}

function newRow(note, episode) {
  const text = `${note.key}: ${note.value}`;
  const image = note.picture === null ? make("img", { alt: "" }) : picture(JSON.stringify([episode, `note:${note.key}`, note.picture]));
  const when = note.written && new Date(note.written).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "medium" });
  const button = (label, onclick) => {
    const made = make("button", { type: "button", ariaLabel: `${label} ${note.key}`, onclick }, label);
    made.dataset.control = "note";
    return made;
  };
  const correct = () => {
    $("note-text").value = text;
    $("note-text").focus();
    $("note-text").setSelectionRange(note.key.length + 2, text.length);
  };
  const about = make("p", { className: "note" }, [note.by === "operator" ? "by you" : "", when].filter(Boolean).join(" · "));
  const words = make("div", {}, make("b", {}, text), about, button("Correct", correct), button("Remove", () => send(`${note.key}:`)));
  return make("div", { className: "written", content: JSON.stringify(note) }, image, words);
}

export function wireNotes(request) {
  send = (text) => request("note", { text });
  $("note-form").onsubmit = async (event) => {
    event.preventDefault();
    document.activeElement.blur(); // out of a text field, space stops
    if (await send($("note-text").value)) $("note-text").value = "";
  };
}
