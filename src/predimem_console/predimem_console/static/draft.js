// One episode's labels as they are being edited. Each change makes new lists, and keeps the old for undoing.

export class Draft {
  #past = [];

  constructor(episode) {
    this.adopt(episode);
  }

  // What was there stays within reach of `undo`.
  adopt(episode) {
    const { subtasks, keyframes } = (this.episode = episode);
    if (this.labels) this.#change({ subtasks, keyframes });
    else this.labels = { subtasks, keyframes };
  }

  get unsaved() {
    const { subtasks, keyframes } = this.episode;
    return JSON.stringify(this.labels) !== JSON.stringify({ subtasks, keyframes });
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
    if (JSON.stringify(next) === JSON.stringify(this.labels)) return;
    this.#past.push(this.labels);
    this.labels = next;
  }
}
