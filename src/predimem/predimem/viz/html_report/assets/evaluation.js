// An evaluation: its scores, and its failures by first cause.

const PAGE = 8; // failures of one cause that show at first
const MOST_SQUARES = 200; // episodes of one task

const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0, roundingMode: "halfEven" }).format; // as Python
const interval = (bounds) => bounds.map(whole).join("–");

function scoreCells(score, key) {
  if (!score.trials || score[key] === null) return [el("td.number.muted", "not scored"), el("td.plot")];
  const [low, high] = score[`${key}_interval`];
  const whisker = el("i", { style: { left: `${low}%`, width: `${high - low}%` } });
  return [
    el("td.number", el("b", whole(score[key])), el("small", ` ${interval([low, high])}`)),
    el("td.plot", el("div", whisker, el("b", { style: { left: `${score[key]}%` } }))),
  ];
}

function square(episode) {
  const what = episode.cause ? CAUSES[episode.cause][0] : episode.outcome;
  const kind = episode.cause ?? (episode.outcome === "success" ? "success" : "unjudged");
  const title = `${episode.task}, seed ${episode.seed}: ${what.toLowerCase()}`;
  return el(`a.${kind}`, { href: `#episode-${episode.index}`, title, "aria-label": title });
}

function scoreTable(episodes) {
  const ofTask = new Map(RUN.tasks.map((task) => [task.name, []]));
  for (const episode of episodes) ofTask.get(episode.task)?.push(episode);
  const recall = RUN.score.asked + RUN.score.unasked > 0;
  const row = (kind, name, score, last) =>
    el(
      `tr.${kind}`,
      el("th", { scope: "row" }, name),
      el("td.number", score.trials, score.errors > 0 && el("small", ` +${score.errors} unscored`)),
      scoreCells(score, "tsr"),
      scoreCells(score, "csr"),
      recall && scoreCells(score, "recall"),
      el("td", last),
    );
  const taskRow = (task) => {
    const own = ofTask.get(task.name);
    const more = own.length > MOST_SQUARES && el("small", `and ${own.length - MOST_SQUARES} more`);
    const name = [task.name, task.note && el("small.note", task.note)];
    return row("task", name, task, el("div.squares", own.slice(0, MOST_SQUARES).map(square), more));
  };
  const rows = RUN.categories.map((category) => [
    RUN.categories.some((one) => one.name) && row("category", category.name || "other", category),
    RUN.tasks.filter((task) => task.category === category.name).map(taskRow),
  ]);
  return table(["Task", "Trials", "TSR, %", "", "CSR, %", "", ...(recall ? ["Recall, %", ""] : []), "Episodes"], rows);
}

function failureList(cause, failures) {
  const list = el("ul.failures");
  const more = el("button", { onclick: () => extend(10 * PAGE) });
  const filmed = (episode) => document.getElementById(`film-${episode.index}`) !== null;
  const ordered = [...failures.filter(filmed), ...failures.filter((episode) => !filmed(episode))];
  function extend(count) {
    for (const episode of ordered.slice(list.children.length, list.children.length + count)) {
      const link = el("a", { href: `#episode-${episode.index}` }, episodeName(episode));
      const badge = filmed(episode) && el("span.tag", "video");
      list.append(el("li", el("div", link, badge), el("span", episode.explanation)));
    }
    more.hidden = list.children.length === ordered.length;
    fill(more, `Show more (${ordered.length - list.children.length} left)`);
  }
  extend(PAGE);
  const [name, rule] = CAUSES[cause];
  const heading = el("h2", name, el("small", ` ${failures.length}`));
  return el(`section.card.group.${cause}`, heading, el("p.muted", rule), list, more);
}

function evaluationView() {
  const episodes = RUN.episodes.map((episode, index) => ({ ...episode, index }));
  const { score } = RUN;
  const groups = Object.keys(CAUSES)
    .map((cause) => ({ cause, failures: episodes.filter((episode) => episode.cause === cause) }))
    .filter((group) => group.failures.length)
    .sort((a, b) => b.failures.length - a.failures.length);
  const lists = groups.map((group) => failureList(group.cause, group.failures));
  const total = groups.reduce((sum, group) => sum + group.failures.length, 0);
  const tile = (name, key) =>
    el(
      "section.card.tile",
      el("h3", name),
      el("strong", score.trials ? `${whole(score[key])} %` : "–"),
      el("p.muted", score.trials ? `95 % interval: ${interval(score[`${key}_interval`])}` : "no episode was scored"),
    );
  const bar = ({ cause, failures }, at) =>
    el(
      `button.bar.${cause}`,
      { onclick: () => lists[at].scrollIntoView() },
      el("span", CAUSES[cause][0]),
      el("div", el("i", { style: { width: `${(100 * failures.length) / groups[0].failures.length}%` } })),
      el("b", failures.length),
    );
  const causes = total ? `First causes of ${counted(total, "failure")}` : "No episode failed";
  const seeds = episodes.map((episode) => episode.seed).sort((a, b) => a - b);
  const extent = `${counted(episodes.length, "episode")} of ${counted(RUN.tasks.length, "task")}`;
  return [
    el(
      "header",
      el("h1", RUN.folder, el("small", ` ${extent}, seeds ${seeds[0]} to ${seeds.at(-1)}`)),
      methodLine(),
      RUN.unfinished && el("p.tag.differs", "This evaluation has not ended. These are its episodes so far."),
      RUN.goal !== "" && el("p.tag.differs", `${RUN.goal}.`),
    ),
    el(
      "div.tiles",
      tile("Task success (TSR)", "tsr"),
      tile("Stages finished (CSR)", "csr"),
      el("section.card", el("h3", causes), groups.map(bar)),
    ),
    el(
      "section.card.scores",
      el("h2", "Scores", el("small", " with 95 % intervals")),
      scoreTable(episodes),
      RUN.recall !== "" && el("p.muted", `${RUN.recall}.`),
    ),
    lists,
    footer(),
  ];
}
