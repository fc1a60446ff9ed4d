// A three-way merge of an episode's labels: those that were loaded, the page's, and the file's.

export const same = (a, b) => JSON.stringify(a) === JSON.stringify(b);

// Where edits collide, `winner`'s stand. So they collide exactly if swapping the two sides changes the result.
export function merge(base, winner, other) {
  const kept = (frame) => !base.keyframes.includes(frame) || (winner.keyframes.includes(frame) && other.keyframes.includes(frame));
  const keyframes = [...new Set([...winner.keyframes, ...other.keyframes])].filter(kept).sort((a, b) => a - b);
  return { subtasks: mergeSubtasks(base.subtasks, winner.subtasks, other.subtasks), keyframes };
}

// For each old subtask, what it has become: itself, moved, reworded, or nothing.
function successors(base, spans) {
  const found = base.map(() => null);
  for (const fields of [["start", "subtask"], ["subtask"], ["start"]]) {
    base.forEach((old, place) => {
      const alike = spans.filter((span) => !found.includes(span) && fields.every((field) => span[field] === old[field]));
      found[place] ??= alike.sort((a, b) => Math.abs(a.start - old.start) - Math.abs(b.start - old.start))[0] ?? null;
    });
  }
  return found;
}

function mergeSubtasks(base, winner, other) {
  if (same(winner, base)) return other;
  if (same(other, base) || same(other, winner)) return winner;
  const [won, lost] = [successors(base, winner), successors(base, other)];
  const becomes = new Map(); // for each side's subtasks that stay
  base.forEach((old, place) => {
    const [ours, theirs] = [won[place], lost[place]];
    if (!ours || (!theirs && same(ours, old))) return;
    const pick = (field) => (theirs && ours[field] === old[field] ? theirs : ours)[field];
    const span = { start: pick("start"), subtask: pick("subtask") };
    becomes.set(ours, span).set(theirs, span);
  });
  const added = winner.filter((span) => !won.includes(span));
  for (const span of added) becomes.set(span, span);
  for (const span of other.filter((each) => !lost.includes(each))) becomes.set(span, added.find((ours) => ours.start === span.start) ?? span);

  // Borders that would meet or pass each other leave nothing to merge.
  const merged = [...new Set(becomes.values())].sort((a, b) => a.start - b.start);
  const rising = (spans) => spans.every((span, place) => !place || span.start > spans[place - 1].start);
  const orders = [winner, other].map((side) => side.map((span) => becomes.get(span)).filter(Boolean));
  return merged[0]?.start === 0 && [merged, ...orders].every(rising) ? merged : winner;
}
