// Shows the figures of a chart's marks: under the pointer, at a touch, or by the keys.

const readout = document.getElementById("readout");
let currentMark = null;

/** `null` ends the reading. */
function readMark(mark) {
  if (mark === currentMark) return;
  currentMark?.classList.remove("current");
  currentMark = mark;
  mark?.classList.add("current");
  readout.textContent = mark?.dataset.tip ?? "";
  placeReadout();
}

function placeReadout() {
  if (!currentMark) return;
  const margin = 8;
  const mark = currentMark.getBoundingClientRect();
  const chart = currentMark.closest(".chart").getBoundingClientRect();
  // Only part of a long op may be in view.
  const middle = (Math.max(mark.left, chart.left) + Math.min(mark.right, chart.right)) / 2;
  const mostLeft = document.documentElement.clientWidth - readout.offsetWidth - margin;
  const above = mark.top - readout.offsetHeight - margin;
  readout.style.left = `${Math.max(margin, Math.min(middle - readout.offsetWidth / 2, mostLeft))}px`;
  readout.style.top = `${above >= 0 ? above : mark.bottom + margin}px`;
}

/** A finger is far wider than most marks, so it need only come near. */
function nearestMark(marks, x, y) {
  let nearest = null;
  let least = Infinity;
  for (const mark of marks) {
    const box = mark.getBoundingClientRect();
    const distance = Math.hypot(Math.max(box.left - x, 0, x - box.right), Math.max(box.top - y, 0, y - box.bottom));
    if (distance < least) [nearest, least] = [mark, distance];
  }
  return nearest;
}

/** The mark that a key leads to. Up and down change the lane, where a chart has lanes. */
function markAfterKey(chart, marks, key) {
  const position = marks.indexOf(currentMark);
  const step = { ArrowLeft: -1, ArrowUp: -1, ArrowRight: 1, ArrowDown: 1 }[key];
  if (key === "End") return marks.at(-1);
  if (key === "Home" || (step && position < 0)) return marks[0];
  if (!step) return null;
  const lane = currentMark.closest(".strip");
  if (lane && (key === "ArrowUp" || key === "ArrowDown")) {
    const lanes = [...chart.querySelectorAll(".strip")].filter((it) => it.firstElementChild);
    const { left, top } = currentMark.getBoundingClientRect();
    return nearestMark((lanes[lanes.indexOf(lane) + step] ?? lane).children, left, top);
  }
  return marks[position + step] ?? currentMark;
}

function makeReadable(chart) {
  const marks = [...chart.querySelectorAll("[title]")];
  // The browser's own tooltip, which serves where there is no script, would repeat the readout.
  for (const mark of marks) {
    mark.dataset.tip = mark.title;
    mark.removeAttribute("title");
  }
  chart.addEventListener("click", (event) => {
    readMark(event.target.closest("[data-tip]") ?? nearestMark(marks, event.clientX, event.clientY));
  });
  chart.addEventListener("pointermove", (event) => {
    if (event.pointerType !== "mouse") return;
    const isOfDots = chart.matches(".plot") && marks[0]?.matches(".dot");
    readMark(isOfDots ? nearestMark(marks, event.clientX, event.clientY) : event.target.closest("[data-tip]"));
  });
  chart.addEventListener("pointerleave", (event) => event.pointerType === "mouse" && readMark(null));
  chart.addEventListener("blur", () => readMark(null));
  chart.addEventListener("keydown", (event) => {
    // With Alt, the arrow keys are the browser's Back and Forward.
    const mark = event.altKey || event.metaKey ? null : markAfterKey(chart, marks, event.key);
    if (!mark) return;
    event.preventDefault();
    mark.scrollIntoView({ block: "nearest", inline: "nearest" });
    readMark(mark);
  });
}

addEventListener("scroll", placeReadout, { capture: true, passive: true });
addEventListener("keydown", (event) => event.key === "Escape" && readMark(null));
addEventListener("click", (event) => event.target.closest(".chart") || readMark(null));
