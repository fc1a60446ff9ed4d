// A recorded episode's pictures. One frame is fetched at a time, and then the newest that is wanted.

import { get } from "./api.js";
import { $, make, seconds } from "./dom.js";

const SLOW = 300; // milliseconds, after which pictures that are not the chosen frame's are dimmed

const fetchPicture = async (name, camera, frame) => (await get("picture", { name, camera, frame })).blob();

export class Player {
  #wanted = null;
  #busy = false;
  #tiles = new Map();
  #onScreen = new IntersectionObserver((entries) => {
    for (const { target, isIntersecting } of entries) if (isIntersecting) this.#load(target);
  });

  constructor(failed) {
    this.failed = failed;
  }

  open(episode) {
    this.episode = episode;
    const camera = (name) => make("figure", { className: "camera" }, make("canvas"), make("figcaption", {}, name));
    $("cameras").replaceChildren(...episode.cameras.map(camera));
    for (const tile of this.#tiles.values()) URL.revokeObjectURL(tile.firstChild.src);
    this.#tiles.clear();
    this.#onScreen.disconnect();
  }

  async show(frame) {
    this.#wanted = frame;
    if (this.#busy) return;
    this.#busy = true;
    while (this.#wanted !== null) {
      const [episode, wanted, figures] = [this.episode, this.#wanted, [...$("cameras").children]];
      const dim = (on) => figures.forEach((figure) => figure.classList.toggle("behind", on));
      const timer = setTimeout(dim, SLOW, true);
      this.#wanted = null;
      try {
        const load = async (camera) => createImageBitmap(await fetchPicture(episode.name, camera, wanted));
        (await Promise.all(episode.cameras.map(load))).forEach((bitmap, place) => {
          const canvas = Object.assign(figures[place].firstChild, { width: bitmap.width, height: bitmap.height });
          canvas.getContext("bitmaprenderer").transferFromImageBitmap(bitmap);
          canvas.dataset.frame = wanted;
        });
        dim(false);
      } catch (error) {
        dim(true);
        this.failed(error);
      }
      clearTimeout(timer);
    }
    this.#busy = false;
  }

  tile(frame, onclick) {
    if (!this.#tiles.has(frame)) {
      const caption = make("span", {}, make("span", {}, seconds(this.episode.times[frame])), make("b", {}, String(frame)));
      const tile = make("button", { frame, onclick, className: "still key", ariaLabel: `frame ${frame}` }, make("img", { alt: "" }), caption);
      this.#tiles.set(frame, tile);
      this.#onScreen.observe(tile);
    }
    return this.#tiles.get(frame);
  }

  async #load(tile) {
    this.#onScreen.unobserve(tile);
    try {
      tile.firstChild.src = URL.createObjectURL(await fetchPicture(this.episode.name, this.episode.cameras[0], tile.frame));
    } catch (error) {
      this.failed(error);
    }
  }
}
