// What the tests measure in a page. It goes by what is drawn, and uses nothing of the page's own script.

const box = (element) => element.getBoundingClientRect();
const meet = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;

window.shown = (selector, root = document) => [...root.querySelectorAll(selector)].filter((it) => it.checkVisibility());

/** Those that are, at least in part, between the sides of the box that scrolls them. */
window.inView = (selector) => shown(selector).filter((element) => {
  const [own, view] = [box(element), box(element.closest(".scroll"))];
  return own.right > view.left && own.left < view.right;
});

/** The pairs of labels, legends and controls that cover each other. */
window.overprinted = () => shown(".card").flatMap((card) => {
  const labels = shown(".x-axis span, .y-tick span, .dot span, figcaption, .legend .key, .controls > *", card);
  const boxes = labels.map(box);
  return labels.flatMap((label, at) => labels
    .filter((_, other) => other > at && meet(boxes[at], boxes[other]))
    .map((other) => `${label.textContent} | ${other.textContent}`));
});

window.outsideTheirCards = () => shown("figure span, .legend .key, .controls > *")
  .filter((it) => box(it).left < box(it.closest(".card")).left || box(it).right > box(it.closest(".card")).right)
  .map((it) => it.textContent);

/** The sections that have a table with columns out of view. */
window.sectionsThatScroll = () => shown(".table .scroll")
  .filter((view) => view.scrollWidth > view.clientWidth).map((view) => view.closest("section").id);

/** Scrolls each table to its right end. Gives the sections where the first row's name or last cell is then hidden. */
window.namesPartedFromFigures = () => shown(".table .scroll").filter((view) => {
  view.scrollLeft = view.scrollWidth;
  const cells = view.querySelector("tbody tr").cells;
  const [name, last] = [box(cells[0]), box(cells[cells.length - 1])];
  return name.left < box(view).left - 1 || (cells.length > 1 && last.left < name.right - 1);
}).map((view) => view.closest("section").id);

const colourOf = (element) => {
  const style = getComputedStyle(element);
  if (element.matches("path")) return style.stroke;
  return element.matches(".dot") ? style.borderTopColor : style.backgroundColor;
};

/** The colours of marks that the legend right above their chart does not have. */
window.unexplainedColours = () => shown(".chart").flatMap((chart) => {
  const legend = (chart.closest("figure, .timeline") ?? chart).previousElementSibling;
  const explained = legend.matches(".legend") ? shown(".key i", legend).map(colourOf) : [];
  // A trend's line only joins its dots.
  const marks = shown(chart.closest("#trend") ? ".dot" : "b, .dot, path", chart);
  const unexplained = [...new Set(marks.map(colourOf))].filter((colour) => !explained.includes(colour));
  return unexplained.map((colour) => `${chart.closest("section").id}: ${colour}`);
});

/** Each plain swatch of a legend, as its colour and its words. */
window.meanings = () => shown(".legend .key i:not(.hollow, .dashed, .striped)")
  .map((swatch) => [colourOf(swatch), swatch.parentElement.lastChild.data]);

/** The colour that the style sheet gives each class. */
window.coloursOfClasses = (names) => names.map((name) => {
  const sample = document.body.appendChild(Object.assign(document.createElement("b"), { className: name }));
  const colour = colourOf(sample);
  sample.remove();
  return colour;
});

/** Each tick of the timeline that is in view: its label, and its place as a fraction of the step. */
window.ticksInView = () => {
  const whole = box(document.querySelector("#timeline .strip"));
  const ticks = inView("#timeline .x-axis:first-child span");
  return ticks.map((tick) => [tick.textContent, (box(tick).left - whole.left) / whole.width]);
};

window.middleOf = (selector) => {
  const element = document.querySelector(selector);
  element.scrollIntoView({ block: "center", inline: "center" });
  const { left, right, top, bottom } = box(element);
  return [Math.round((left + right) / 2), Math.round((top + bottom) / 2)];
};

window.isOnScreen = (selector) => {
  const { left, right, top, bottom } = box(document.querySelector(selector));
  return left >= 0 && right <= innerWidth && top >= 0 && bottom <= innerHeight;
};
