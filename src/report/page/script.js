"use strict";

for (const table of document.querySelectorAll("table")) {
  const headers = [...table.tHead.rows[0].cells];
  headers.forEach((header, column) => header.addEventListener("click", () => {
    const isNumeric = header.classList.contains("n");
    const isDescending = header.ariaSort ? header.ariaSort === "ascending" : isNumeric;
    headers.forEach((other) => other.removeAttribute("aria-sort"));
    header.ariaSort = isDescending ? "descending" : "ascending";
    const compare = (a, b) => isNumeric
      ? a.dataset.n - b.dataset.n
      : a.textContent.localeCompare(b.textContent, "en", { numeric: true });
    const rows = [...table.tBodies[0].rows].sort((first, second) => {
      const [a, b] = [first.cells[column], second.cells[column]];
      // Empty cells go last in either direction.
      if (!a.textContent || !b.textContent) return !a.textContent - !b.textContent;
      return isDescending ? compare(b, a) : compare(a, b);
    });
    table.tBodies[0].append(...rows);
  }));
}

for (const box of document.querySelectorAll(".table.long")) {
  const [input, rows] = [box.querySelector("input"), [...box.querySelector("tbody").rows]];
  const texts = rows.map((row) => [...row.querySelectorAll("td:not(.n)")].map((cell) => cell.textContent).join(" ").toLowerCase());
  const filter = () => {
    const words = input.value.toLowerCase().split(/\s+/);
    rows.forEach((row, index) => { row.hidden = !words.every((word) => texts[index].includes(word)); });
    box.querySelector("output").value = `${rows.filter((row) => !row.hidden).length} of ${rows.length} rows`;
  };
  input.addEventListener("input", filter);
  filter();
}

for (const timeline of document.querySelectorAll(".timeline")) {
  const [zoom, view] = [timeline.querySelector("input"), timeline.querySelector(".scroll")];
  zoom.addEventListener("input", () => {
    const middle = (view.scrollLeft + view.clientWidth / 2) / view.scrollWidth;
    view.firstElementChild.style.width = `${100 * 2 ** zoom.value}%`;
    view.scrollLeft = middle * view.scrollWidth - view.clientWidth / 2;
  });
}
