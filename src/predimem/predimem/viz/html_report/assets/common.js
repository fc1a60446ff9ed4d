// What all views share. Strings only ever become text nodes or attribute values.

const CAUSES = {
  keyframe_missed: ["Keyframe missed", "A wrong answer, while the bank lacked a frame that the oracle keeps."],
  memory_misread: ["Memory misread", "A wrong answer, though the bank lacked none of the oracle's keyframes."],
  window_misread: ["Window misread", "A wrong answer, before there was anything to remember beyond the recent window."],
  switched_early: ["Switched early", "The planner left the due subtask for the next one before it was finished."],
  switched_late: ["Switched late", "The planner stayed with a subtask after the oracle had moved on."],
  planner_asked: ["Planner asked", "The planner doubted its instruction or what it saw, and the robot held."],
  policy_failed: ["Policy failed", "Told the right subtask, the policy dropped the item, stalled or broke a rule."],
  fault: ["Fault", "A node, a server or a setting failed, or the planner gave no usable answers."],
  unknown: ["Cannot be told", "There is nothing to compare the episode with."],
};

function block(id) {
  const element = document.getElementById(id);
  return element && JSON.parse(element.textContent);
}

const RUN = block("run");
const PERIOD = RUN.method.settings.spec.period;

/** `el("a.link", {href}, ...children)`. Attributes are optional, and a child that is false or null is left out. */
function el(name, ...children) {
  const [tag, ...classes] = name.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes.filter(Boolean));
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [key, value] of Object.entries(attributes)) {
    if (key === "style") Object.assign(element.style, value);
    else if (key.startsWith("on")) element[key] = value;
    else element.setAttribute(key, value);
  }
  return fill(element, ...children);
}

function fill(element, ...children) {
  const fragment = document.createDocumentFragment();
  for (const child of children.flat(Infinity)) if (child || child === 0) fragment.append(child);
  element.replaceChildren(fragment);
  return element;
}

const seconds = (value) => `${value.toFixed(1)} s`;
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);
const causeTag = (cause) => el(`span.tag.${cause}`, CAUSES[cause][0]);
const episodeName = (episode) => (RUN.tasks.length > 1 ? `${episode.task} · ` : "") + `seed ${episode.seed}`;

function table(headings, rows) {
  const head = el("thead", el("tr", headings.map((heading) => el("th", { scope: "col" }, heading))));
  return el("div.scroll", el("table", head, el("tbody", rows)));
}

function methodLine() {
  const { planner, policy, settings, clock, profile, perturb, slip, reword, early_done: earlyDone } = RUN.method;
  const model = (info) => {
    const note = info.reads_state ? "reads simulator state" : info.sha256.slice(0, 12);
    return note ? `${info.name} (${note})` : info.name;
  };
  const facts = [
    ["planner", model(planner)],
    ["policy", model(policy)],
    ["memory", settings.memory],
    ...(settings.memory === "recent" ? [] : [["bank's capacity", settings.spec.capacity]]),
    ["clock", clock],
    ["profile", profile],
    ...(perturb ? [["look", "perturbed"]] : []),
    ...(slip ? [["grasps", "one in five slips"]] : []),
    ...(reword ? [["instruction", "reworded"]] : []),
    ...(earlyDone ? [] : [["early done", "forbidden"]]),
    ...Object.entries(RUN.suite),
  ];
  return el("dl.facts", facts.map(([name, value]) => el("div", el("dt", name), el("dd", value))));
}

function footer() {
  const versions = Object.entries(RUN.versions).map((pair) => pair.join(" "));
  return el("footer", ["PrediMem report", RUN.folder, ...versions].join(" · "));
}
