// A button acts only on a press that was meant for it. Pages change under the hand, so the rest of a tap, or the second
// half of a double click, may land on a button that nobody has seen. `data-repeats` marks those made for quick presses.

const DOUBLE_CLICK = 500; // milliseconds
const SAME_SPOT = 32; // pixels

let down = null;
let again = false;

addEventListener("pointerdown", (event) => {
  const near = down && Math.hypot(event.clientX - down.clientX, event.clientY - down.clientY) < SAME_SPOT;
  again = near && event.timeStamp - down.timeStamp < DOUBLE_CLICK;
  down = event;
}, { capture: true });

addEventListener("click", (event) => {
  const button = event.target.closest?.("button:not([data-repeats])");
  if (!button || !event.detail) return; // with no detail, it came from a key or a screen reader
  if (!again && event.detail === 1 && (!down || button.contains(down.target))) return;
  event.preventDefault();
  event.stopPropagation();
}, { capture: true });

addEventListener("keydown", (event) => {
  if (event.repeat && event.key === "Enter" && event.target.matches?.("button:not([data-repeats])")) event.preventDefault();
});
