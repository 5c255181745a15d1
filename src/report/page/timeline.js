// The typical step: zooming, the ticks of what is in view, and the op that a table has chosen.

/** The longest label, such as `123.4567 ms`, fits in this. */
const MIN_TICK_SPACING_PX = 80;
const TIME_UNITS = [[1e9, "s"], [1e6, "ms"], [1e3, "µs"], [1, "ns"]];

function timeLabel(timeNs) {
  const unit = TIME_UNITS.find(([sizeNs]) => timeNs >= sizeNs);
  return unit ? `${timeNs / unit[0]} ${unit[1]}` : "0";
}

/** The smallest of 1, 2 or 5 times a power of ten that is at least `least`, and a whole number. */
function roundSpacing(least) {
  const power = 10 ** Math.floor(Math.log10(Math.max(least, 1)));
  return [1, 2, 5, 10].map((factor) => factor * power).find((spacing) => spacing >= least);
}

class Timeline {
  constructor(box) {
    this.box = box;
    this.durationNs = Number(box.dataset.ns);
    this.zoom = box.querySelector("input");
    this.view = box.querySelector(".scroll");
    this.tracks = box.querySelector(".tracks");
    // Places are fractions of the step.
    this.blocks = [...box.querySelectorAll(".track b")].map((element) => {
      const start = parseFloat(element.style.left) / 100;
      return { element, start, end: start + parseFloat(element.style.width) / 100 };
    });
    this.chosen = [];
    this.zoom.addEventListener("input", () => this.zoomTowardsWork());
    this.view.addEventListener("scroll", () => this.drawTicks());
    this.drawTicks();
  }

  get middle() {
    return (this.view.scrollLeft + this.view.clientWidth / 2) / this.tracks.offsetWidth;
  }

  get state() {
    return { zoom: this.zoom.value, middle: this.middle };
  }

  set state({ zoom, middle }) {
    this.zoom.value = zoom;
    const factor = 2 ** this.zoom.value;
    const words = `${Number(factor.toFixed(1))}×`;
    this.box.querySelector("output").value = words;
    this.zoom.setAttribute("aria-valuetext", words);
    this.tracks.style.width = `${100 * factor}%`;
    this.view.scrollLeft = middle * this.tracks.offsetWidth - this.view.clientWidth / 2;
    this.drawTicks();
  }

  /** It keeps its middle, unless that would leave the chosen op, or every op, out of view. */
  zoomTowardsWork() {
    const work = this.blocks.filter(({ element }) => !element.matches(".waiting"));
    this.show(this.chosen.length ? this.chosen : work);
  }

  /** Scrolls to the nearest of `blocks`, unless one is well in view. */
  show(blocks) {
    let middle = this.middle;
    const distance = ({ start, end }) => Math.max(start - middle, 0, middle - end);
    const nearest = blocks.reduce((best, block) => (distance(block) < distance(best) ? block : best), blocks[0]);
    const shownFraction = 2 ** -this.zoom.value;
    if (nearest && distance(nearest) > 0.4 * shownFraction) {
      middle = Math.min(Math.max(middle, nearest.start), nearest.end);
    }
    this.state = { zoom: this.zoom.value, middle };
  }

  drawTicks() {
    const nsPerPx = this.durationNs / this.tracks.offsetWidth;
    if (!(nsPerPx > 0)) return;
    const spacingNs = roundSpacing(MIN_TICK_SPACING_PX * nsPerPx);
    const firstNs = Math.ceil(this.view.scrollLeft * nsPerPx / spacingNs) * spacingNs;
    // A label stands to the right of its tick, and needs room there.
    const lastNs = (this.view.scrollLeft + this.view.clientWidth - MIN_TICK_SPACING_PX / 2) * nsPerPx;
    for (const axis of this.tracks.querySelectorAll(".x-axis")) {
      axis.replaceChildren();
      for (let timeNs = firstNs; timeNs <= lastNs; timeNs += spacingNs) {
        const tick = axis.appendChild(document.createElement("span"));
        tick.textContent = timeLabel(timeNs);
        tick.style.left = `${100 * timeNs / this.durationNs}%`;
      }
    }
  }

  /** Highlights the blocks that hold the op. `button` is its cell's, or `null` to choose none. */
  choose(button) {
    this.chosen.forEach(({ element }) => element.classList.remove("chosen"));
    this.chosen = this.blocks.filter(({ element }) => element.dataset.ops?.split(" ").includes(button?.dataset.op));
    this.chosen.forEach(({ element }) => element.classList.add("chosen"));
    this.box.classList.toggle("has-choice", this.chosen.length > 0);
    const remark = this.chosen.length ? "is highlighted." : "is not among the ops drawn here.";
    this.box.querySelector(".choice").textContent = button ? `${button.textContent} ${remark}` : "";
    this.show(this.chosen);
  }
}

/** Chooses the op of a table's button in every timeline, and says under the table where it is. */
function chooseOp(button, timelines) {
  for (const other of document.querySelectorAll("[data-op]")) {
    other.setAttribute("aria-pressed", other === button);
  }
  document.querySelectorAll(".table > .choice").forEach((line) => line.replaceChildren());
  timelines.forEach((timeline) => timeline.choose(button));
  if (!button) return;

  const line = button.closest(".table").querySelector(".choice");
  const holding = timelines.filter((timeline) => timeline.chosen.length > 0);
  const card = (holding.find(({ box }) => box.closest(".card").contains(button)) ?? holding[0])?.box.closest(".card");
  if (card) {
    const link = Object.assign(document.createElement("a"), { href: `#${card.id}`, textContent: "the typical step" });
    line.append(`${button.textContent} is highlighted in `, link, ".");
  } else {
    line.append(`${button.textContent} is not drawn in the typical step.`);
  }
}
