// The socket on which the state and the pictures come. The console sends a message only when the last one is drawn.

import { get, openSocket } from "./api.js";

const LOST = 2000; // milliseconds of silence
const GIVE_UP = 6000;
const RETRY = 1000;

export class Stream {
  #socket = null;
  #heard = -Infinity;
  #tried = -Infinity;
  #refusal = "";

  // `page` has show(header, pictures), wish(), and lost(text, or null while all is well).
  constructor(page) {
    this.page = page;
    addEventListener("stop", () => this.#send(this.#socket, { stop: true }));
    addEventListener("token", () => this.#close());
    document.addEventListener("visibilitychange", () => this.#tend());
    setInterval(() => this.#tend(), 250);
    this.#tend();
  }

  #tend() {
    const now = performance.now();
    // A hidden page costs the robot's computer nothing.
    if (document.hidden || now - Math.max(this.#heard, this.#tried) > GIVE_UP) this.#close();
    if (!this.#socket && !document.hidden && now - this.#tried > RETRY) this.#open(now);
    if (this.#socket?.readyState === WebSocket.OPEN && now - this.#heard < LOST) return;
    const age = Math.round((now - this.#heard) / 1000);
    const text = `CONNECTION LOST. What you see is ${age} s old, and the robot may still be moving.`;
    this.page.lost(this.#refusal || (Number.isFinite(age) ? text : now > LOST ? "The console does not answer." : ""));
  }

  #open(now) {
    const socket = (this.#socket = openSocket());
    this.#tried = now;
    socket.onopen = () => this.#send(socket, this.page.wish());
    socket.onmessage = (event) => this.#take(socket, event.data);
    socket.onclose = (event) => {
      if (this.#socket !== socket) return;
      this.#socket = null;
      this.#refusal = event.reason && `Not connected: ${event.reason}.`;
      get("delays").catch(() => {}); // a socket does not say whether it lacked the token, and this does
    };
  }

  #close() {
    this.#socket?.close();
    this.#socket = null;
  }

  #send(socket, message) {
    if (socket?.readyState === WebSocket.OPEN) socket.send(JSON.stringify(message));
  }

  async #take(socket, data) {
    let at = 4 + new DataView(data).getUint32(0, true);
    const header = JSON.parse(new TextDecoder().decode(new Uint8Array(data, 4, at - 4)));
    const pictures = header.pictures.map((about) => ({ ...about, bytes: new Uint8Array(data, (at += about.size) - about.size, about.size) }));
    await this.page.show(header, pictures);
    // Only now, so that a page which fails to draw looks lost.
    [this.#heard, this.#refusal] = [performance.now(), ""];
    this.page.lost(null);
    requestAnimationFrame(() => this.#send(socket, this.page.wish()));
  }
}
