// One episode's labels as they are being edited. Each change makes new lists, and keeps the old for undoing.

import { merge, same } from "./merge.js";

const labelsOf = ({ subtasks, keyframes }) => ({ subtasks, keyframes });

export class Draft {
  #past = [];
  #newer = null; // the episode as the file has it now, while that collides with the edits here

  constructor(episode) {
    this.episode = episode;
    this.labels = labelsOf(episode);
  }

  get unsaved() {
    return Boolean(this.#newer) || !same(this.labels, labelsOf(this.episode));
  }

  // The subtasks as they would be if the page's edits won, and if the file's did; or null if none collide.
  get collision() {
    if (!this.#newer) return null;
    const [base, newer] = [labelsOf(this.episode), labelsOf(this.#newer)];
    const [page, file] = [merge(base, this.labels, newer).subtasks, merge(base, newer, this.labels).subtasks];
    return same(page, file) ? null : { page, file };
  }

  // Takes in what was changed in the file, once nothing collides.
  refresh(episode = this.#newer) {
    this.#newer = episode;
    if (episode && !this.collision) this.resolve("page");
  }

  resolve(side) {
    const [base, mine, newer] = [labelsOf(this.episode), this.labels, labelsOf(this.#newer)];
    this.#rebase(base, this.#newer);
    if (side === "file") this.#change(this.#fitted(merge(base, newer, mine)));
  }

  // It may have been edited further since `sent` was.
  saved(sent, episode) {
    this.#rebase(sent, episode);
  }

  // The history gets the file's edits too, so that no Undo takes them away.
  #rebase(base, episode) {
    [this.episode, this.#newer] = [episode, null];
    const past = this.#past.map((labels) => this.#fitted(merge(base, labelsOf(episode), labels)));
    this.labels = this.#fitted(merge(base, this.labels, labelsOf(episode)));
    this.#past = past.filter((labels, place) => !same(labels, past[place + 1] ?? this.labels));
  }

  // An episode that was imported again may be shorter.
  #fitted({ subtasks, keyframes }) {
    const { length } = this.episode.times;
    return { subtasks: subtasks.filter((span) => span.start < length), keyframes: keyframes.filter((frame) => frame < length) };
  }

  get canUndo() {
    return this.#past.length > 0;
  }

  undo() {
    this.labels = this.#past.pop() ?? this.labels;
  }

  // The place of the subtask that is due at the frame, or -1.
  due(frame) {
    return this.labels.subtasks.findLastIndex((span) => span.start <= frame);
  }

  toggleKeyframe(frame) {
    const { keyframes } = this.labels;
    this.#change({ keyframes: keyframes.includes(frame) ? keyframes.filter((kept) => kept !== frame) : [...keyframes, frame].sort((a, b) => a - b) });
  }

  // The nearest frame to which this border can move without passing a neighbour.
  within(place, frame) {
    const { subtasks } = this.labels;
    return Math.min(Math.max(frame, subtasks[place - 1].start + 1), (subtasks[place + 1]?.start ?? this.episode.times.length) - 1);
  }

  moveBorder(place, frame) {
    this.#amend(place, { start: this.within(place, frame) });
  }

  rename(place, subtask) {
    this.#amend(place, { subtask });
  }

  // Returns the new subtask's place. It has no words yet.
  split(frame) {
    const subtasks = this.labels.subtasks.length || !frame ? [...this.labels.subtasks] : [{ start: 0, subtask: "watch" }];
    const place = subtasks.findLastIndex((span) => span.start < frame) + 1;
    if (subtasks[place]?.start !== frame) subtasks.splice(place, 0, { start: frame, subtask: "" });
    this.#change({ subtasks });
    return place;
  }

  remove(place) {
    const rest = this.labels.subtasks.filter((_, other) => other !== place);
    this.#change({ subtasks: rest.map((span, other) => (other ? span : { ...span, start: 0 })) });
  }

  #amend(place, change) {
    this.#change({ subtasks: this.labels.subtasks.map((span, other) => (other === place ? { ...span, ...change } : span)) });
  }

  #change(change) {
    const next = { ...this.labels, ...change };
    if (same(next, this.labels)) return;
    this.#past.push(this.labels);
    this.labels = next;
  }
}
