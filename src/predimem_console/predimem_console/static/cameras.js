// The live cameras. A picture that is not renewed says so, whatever the reason.

import { $, make, write } from "./dom.js";
import { decode } from "./jpeg.js";

const STALE = 1500; // milliseconds
const SOFTEST = 0.75; // of a tile's width: a picture may be so small, if that spares the robot's computer work

const tiles = new Map();
const onScreen = new IntersectionObserver((entries) => {
  for (const entry of entries) entry.target.seen = entry.isIntersecting;
});
const sized = new ResizeObserver((entries) => {
  for (const entry of entries) entry.target.span = entry.contentRect.width;
});
let resting = ""; // why no pictures are due, if none are

export function setCameras(names) {
  if (names.join("\n") === [...tiles.keys()].join("\n")) return;
  tiles.clear();
  onScreen.disconnect();
  sized.disconnect();
  $("cameras").replaceChildren(...names.slice(0, 16).map(tile));
}

function tile(name) {
  const [canvas, notice] = [make("canvas", { width: 4, height: 3 }), make("p")];
  const figure = make("figure", { className: "camera" }, canvas, notice, make("figcaption", {}, name, make("span")));
  figure.onclick = () => {
    for (const other of tiles.values()) other.figure.classList.toggle("large", other.figure === figure ? undefined : false);
  };
  tiles.set(name, { figure, canvas, notice, pen: canvas.getContext("2d", { alpha: false }), taken: -Infinity, problem: "" });
  onScreen.observe(figure);
  sized.observe(figure);
  return figure;
}

export function setResting(text) {
  resting = text;
}

export function showDelay(delay) {
  const [first] = tiles.values();
  if (first) write(first.figure.lastChild.lastChild, delay === null ? "" : ` · ${delay} ms`);
}

export function wantedCameras() {
  const seen = [...tiles].filter(([, { figure }]) => figure.seen && figure.span);
  return Object.fromEntries(seen.map(([name, { figure }]) => [name, Math.max(64, Math.round(SOFTEST * figure.span))]));
}

export async function drawCamera({ camera, bytes, age, problem }) {
  const tile = tiles.get(camera);
  if (!tile) return;
  tile.problem = problem;
  if (problem) return;
  const taken = performance.now() - 1000 * age;
  const picture = await decode(bytes);
  const [width, height] = [picture.displayWidth ?? picture.width, picture.displayHeight ?? picture.height];
  if (tile.canvas.width !== width || tile.canvas.height !== height) Object.assign(tile.canvas, { width, height });
  tile.pen.drawImage(picture, 0, 0);
  picture.close();
  tile.taken = taken;
}

export function judgeCameras() {
  for (const { figure, notice, taken, problem } of tiles.values()) {
    const age = performance.now() - taken;
    const old = age > STALE || Boolean(problem);
    const why = Number.isFinite(age) ? `No picture for ${Math.floor(age / 1000)} s` : "No picture";
    figure.classList.toggle("idle", old && Boolean(resting));
    figure.classList.toggle("stale", old && !resting);
    write(notice, old ? resting || problem || why : "");
  }
}
