// The memory as two film strips, and the frame that the operator has picked from them.

import { $, count, make, seconds, write } from "./dom.js";
import { address } from "./jpeg.js";

const MAX_WANTED = 24;
const MAX_KEPT = 700; // pictures
const PATIENCE = 1500; // milliseconds for which the old window stays while the new one's pictures come

const addresses = new Map(); // by key; empty for a frame that the memory no longer has
const onScreen = new IntersectionObserver((entries) => {
  for (const entry of entries) entry.target.seen = entry.isIntersecting;
}, { rootMargin: "200px" });
let memory = null;
let camera = "";
let coming = null; // the next window, and since when
let chosen = null;
let shut = { pin: "", drop: "" };

const keyOf = (still, view = camera) => JSON.stringify([memory.episode, view, still.number]);
const percent = (still) => (still.confidence === null ? "" : `${Math.round(100 * still.confidence)} %`);
const inBank = (still) => memory.bank.find((kept) => kept.number === still.number);

export function setMemory(next) {
  if (next?.episode !== memory?.episode) {
    [coming, chosen] = [null, null];
    onScreen.disconnect();
    for (const strip of ["recent", "bank"]) $(strip).replaceChildren();
  }
  const cameras = next?.cameras ?? [];
  const same = cameras.join("\n") === (memory?.cameras ?? []).join("\n");
  memory = next;
  if (!same) setAngle(cameras.includes(camera) ? camera : (cameras[0] ?? ""));
  const kept = memory?.bank.filter((still) => still.edit !== "dropped").length;
  const behind = memory?.editable && memory.backlog > 2 * memory.recent.length ? `, ${memory.backlog} frames behind` : "";
  write($("recent-note"), memory ? `what the planner read last${behind}` : "");
  write($("bank-note"), !memory ? "" : memory.capacity ? `${count(kept, "keyframe")}; pick any frame to pin or drop it` : "this memory has none");
  if (memory) fill($("bank"), memory.bank);
  showChosen();
}

export function setEditing(reasons) {
  shut = reasons;
  showChosen();
}

function setAngle(name) {
  [camera, coming] = [name, null];
  const tab = (view) => make("button", { ariaPressed: String(view === name), onclick: () => setAngle(view) }, view);
  $("angles").replaceChildren(...(memory?.cameras ?? []).map(tab));
  if (memory) fill($("bank"), memory.bank);
}

// Tiles stay for as long as their frames do, so that the strip neither flickers nor loses its place.
function fill(strip, stills) {
  const atEnd = strip.id === "bank" && stills.length > strip.children.length && strip.scrollLeft + strip.clientWidth > strip.scrollWidth - 20;
  const keys = stills.map((still) => keyOf(still));
  const tiles = new Map([...strip.children].map((tile) => [tile.key, tile]));
  for (const [key, tile] of tiles) {
    if (keys.includes(key)) continue;
    onScreen.unobserve(tile);
    tile.remove();
  }
  stills.forEach((still, place) => {
    const tile = tiles.get(keys[place]) ?? newTile(keys[place]);
    if (strip.children[place] !== tile) strip.insertBefore(tile, strip.children[place] ?? null);
    const kept = inBank(still);
    tile.still = still;
    tile.className = `still ${kept ? kept.edit || "key" : ""} ${chosen?.number === still.number ? "chosen" : ""}`;
    tile.ariaLabel = `the frame at ${seconds(still.seconds)}`;
    write(tile.time, seconds(still.seconds));
    write(tile.mark, kept?.edit || percent(still));
  });
  if (atEnd) strip.scrollLeft = strip.scrollWidth;
}

export function picture(key, alt = "") {
  const image = make("img", { key, alt, draggable: false });
  if (addresses.get(key)) image.src = addresses.get(key);
  return image;
}

function newTile(key) {
  const [time, mark] = [make("span"), make("b")];
  const tile = make("button", { key, time, mark }, picture(key), make("span", {}, time, mark));
  const choose = () => {
    chosen = tile.still;
    $("frame-views").replaceChildren(...memory.cameras.map((view) => picture(keyOf(chosen, view), view)));
    setMemory(memory);
  };
  tile.onclick = choose;
  // The window moves on within a click.
  tile.addEventListener("pointerdown", () => tile.parentElement === $("recent") && choose());
  onScreen.observe(tile);
  return tile;
}

function showChosen() {
  $("inspector").hidden = !chosen;
  if (!chosen) return;
  const kept = inBank(chosen);
  const place = kept?.edit ? `${kept.edit} by you` : kept ? "in the bank" : "not in the bank";
  const confidence = percent(kept ?? chosen);
  write($("frame-title"), `Frame at ${seconds(chosen.seconds)}`);
  write($("frame-note"), [`number ${chosen.number}`, confidence && `confidence ${confidence}`, place].filter(Boolean).join(" · "));
  $("pin").disabled = Boolean(shut.pin) || kept?.edit === "pinned";
  $("drop").disabled = Boolean(shut.drop) || !kept || kept.edit === "dropped";
  write($("edit-note"), shut.pin ? `The bank cannot be changed: ${shut.pin}.` : "The planner sees a change at its next call. The episode is then assisted, and scored as a failure.");
}

export function wantedStills() {
  if (!memory) return [];
  const notes = [...$("notes").querySelectorAll("img")].filter((image) => image.key);
  const tiles = [...$("bank").children].filter((tile) => tile.seen);
  const shown = [...(chosen ? $("frame-views").children : []), ...notes, ...tiles, ...$("recent").children].map((each) => each.key);
  const keys = new Set([...(coming?.stills ?? []).map((still) => keyOf(still)), ...shown]);
  return [...keys].filter((key) => !addresses.has(key)).slice(0, MAX_WANTED).map((key) => JSON.parse(key));
}

export function keepStills(stills) {
  if (!stills.length) return;
  for (const { still, bytes } of stills) {
    addresses.set(JSON.stringify(still), bytes.length ? address(bytes) : "");
  }
  const images = [...document.querySelectorAll("#memory img, #frame-views img")];
  for (const image of images) {
    if (!image.src && addresses.get(image.key)) image.src = addresses.get(image.key);
  }
  const inUse = new Set(images.map((image) => image.key));
  for (const key of addresses.keys()) {
    if (addresses.size <= MAX_KEPT) break;
    if (!inUse.has(key)) addresses.delete(key);
  }
}

export function advanceWindow() {
  if (!memory || !camera) return;
  const whole = (stills) => stills.every((still) => addresses.has(keyOf(still)));
  if (coming && (whole(coming.stills) || performance.now() - coming.since > PATIENCE)) {
    fill($("recent"), coming.stills);
    coming = null;
  }
  if (coming) return;
  if (whole(memory.recent)) fill($("recent"), memory.recent);
  else coming = { stills: memory.recent, since: performance.now() };
}

export function wireMemory(request) {
  for (const edit of ["pin", "drop"]) $(edit).onclick = () => request(edit, { episode: memory.episode, frame: chosen.number });
  $("close").onclick = () => {
    chosen = null;
    setMemory(memory);
  };
}
