// Tables: sorting, filtering, and marking the row that a finding names.

/** A cell's own words in full, without its small print or a run's letter. */
function nameIn(cell) {
  const holder = cell.querySelector("details") ?? cell.querySelector("button, .key") ?? cell;
  return [...holder.childNodes].filter((node) => node.nodeType === Node.TEXT_NODE).map((node) => node.data).join("");
}

class Table {
  constructor(box) {
    this.box = box;
    this.body = box.querySelector("tbody");
    this.headers = [...box.querySelectorAll("th")];
    this.rows = [...this.body.rows];
    this.input = box.querySelector("input");
    this.order = null;
    this.headers.forEach((header, column) => header.addEventListener("click", () => {
      const isDescending = this.order?.column === column ? !this.order.isDescending : header.matches(".n");
      this.sort({ column, isDescending });
    }));
    this.input?.addEventListener("input", () => this.filter());
    this.body.addEventListener("keydown", (event) => this.moveAmongOps(event));
    this.filter();
  }

  get state() {
    return { order: this.order, words: this.input?.value };
  }

  set state({ order, words }) {
    if (this.input) this.input.value = words ?? "";
    if (this.headers[order?.column]) this.sort(order);
    this.filter();
  }

  sort(order) {
    this.order = order;
    const header = this.headers[order.column];
    this.headers.forEach((other) => other.removeAttribute("aria-sort"));
    header.setAttribute("aria-sort", order.isDescending ? "descending" : "ascending");
    const isNumeric = header.matches(".n");
    const compare = isNumeric ? (a, b) => a - b : new Intl.Collator("en", { numeric: true }).compare;
    const keyOf = (cell) => (isNumeric ? cell.dataset.n : nameIn(cell));
    const keyed = this.rows.map((row) => ({ row, key: keyOf(row.cells[order.column]) }));
    keyed.sort(({ key: a }, { key: b }) => {
      // Cells with no value go last in either direction.
      if (!a || !b) return !a - !b;
      return order.isDescending ? compare(b, a) : compare(a, b);
    });
    this.body.append(...keyed.map(({ row }) => row));
    this.makeTabStop(this.visibleOps()[0]);
  }

  filter() {
    if (this.input) {
      const words = this.input.value.toLowerCase().split(/\s+/);
      for (const row of this.rows) {
        const text = [...row.querySelectorAll("td:not(.n)")].map((cell) => cell.textContent).join(" ").toLowerCase();
        row.hidden = !words.every((word) => text.includes(word));
      }
      const count = this.rows.filter((row) => !row.hidden).length;
      this.box.querySelector("output").value = `${count} of ${this.rows.length} rows`;
    }
    this.makeTabStop(this.visibleOps()[0]);
  }

  visibleOps() {
    return [...this.body.querySelectorAll("tr:not([hidden]) [data-op]")];
  }

  /** A thousand ops are one stop for the Tab key. The arrow keys move among them. */
  makeTabStop(button) {
    this.body.querySelectorAll("[data-op]").forEach((other) => { other.tabIndex = other === button ? 0 : -1; });
  }

  moveAmongOps(event) {
    const step = { ArrowUp: -1, ArrowDown: 1 }[event.key];
    if (!step || !event.target.matches("[data-op]")) return;
    event.preventDefault();
    const ops = this.visibleOps();
    const next = ops[ops.indexOf(event.target) + step] ?? event.target;
    this.makeTabStop(next);
    next.focus();
  }
}

/** Marks the first row or bar of the link's target that has the name of the finding's subject. */
function markEvidence(link, tables) {
  document.querySelectorAll(".marked").forEach((element) => element.classList.remove("marked"));
  const subject = link.dataset.subject;
  // A subject can add a line or a phase to the name, or say what kind of name it is.
  const isNamed = (name) => name
    && ([name, `ops of type ${name}`].includes(subject) || [" (", ", "].some((next) => subject.startsWith(name + next)));
  const target = document.querySelector(link.hash);
  target.closest("details")?.setAttribute("open", "");
  const cell = [...target.querySelectorAll("td:first-child, .bars .name")].find((it) => isNamed(nameIn(it)));
  if (!cell) return;
  const row = cell.closest("tr");
  (row ?? cell).classList.add("marked");
  if (row?.hidden) tables.find((table) => table.box.contains(row)).state = {};
  if (row?.closest(".long")) row.closest(".scroll").scrollTop = row.offsetTop - row.closest("table").tHead.offsetHeight;
}
