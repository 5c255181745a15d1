// Keeps the labels of charts apart, at any width.

const LABEL_GAP_PX = 6;

function overlap(a, b) {
  return a.left < b.right + LABEL_GAP_PX && b.left < a.right + LABEL_GAP_PX && a.top < b.bottom && b.top < a.bottom;
}

/** Of labels at even distances, every second or third stays, so that they are still even. */
function crowdedTicks(ticks, bounds) {
  const boxes = ticks.map((tick) => tick.getBoundingClientRect());
  const fits = (stride) => boxes.every((box, at) => at % stride || at === 0 || !overlap(boxes[at - stride], box));
  let stride = 1;
  while (!fits(stride)) stride += 1;
  return ticks.filter((_, at) => at % stride || boxes[at].left < bounds.left || boxes[at].right > bounds.right);
}

/** A label that gives way is still in its dot's readout. */
function crowdedDotLabels(labels) {
  const kept = [];
  return labels.filter((label) => {
    const box = label.getBoundingClientRect();
    const isCrowded = kept.some((other) => overlap(other, box));
    if (!isCrowded) kept.push(box);
    return isCrowded;
  });
}

function thinLabels() {
  document.querySelectorAll("figure .crowded").forEach((label) => label.classList.remove("crowded"));
  // All are measured before any is hidden, so that the page is laid out once.
  const crowded = [...document.querySelectorAll("figure")].flatMap((figure) => [
    ...crowdedTicks([...figure.querySelectorAll(".x-axis span")], figure.closest(".card").getBoundingClientRect()),
    ...crowdedDotLabels([...figure.querySelectorAll(".dot span")]),
  ]);
  crowded.forEach((label) => label.classList.add("crowded"));
}
