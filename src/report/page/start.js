// Sets the page going, and puts it back as it was when the reader returns to it.

const all = (selector) => [...document.querySelectorAll(selector)];
const tables = all(".table").map((box) => new Table(box));
const timelines = all(".timeline").map((box) => new Timeline(box));
const opButtons = all("[data-op]");

all(".chart").forEach(makeReadable);
all(".findings a").forEach((link) => link.addEventListener("click", () => markEvidence(link, tables)));
for (const button of opButtons) {
  button.setAttribute("aria-pressed", false);
  button.addEventListener("click", () => chooseOp(button.matches("[aria-pressed=true]") ? null : button, timelines));
}
for (const code of all(".command code")) {
  const button = Object.assign(document.createElement("button"), { textContent: "Copy" });
  button.addEventListener("click", () => {
    // Where the page may not use the clipboard, the command is at least selected.
    getSelection().selectAllChildren(code);
    navigator.clipboard?.writeText(code.textContent).catch(() => {});
  });
  code.before(button);
}

thinLabels();
addEventListener("resize", () => {
  thinLabels();
  timelines.forEach((timeline) => timeline.drawTicks());
  placeReadout();
});

// The controls have `autocomplete="off"`, so only this restores them, and always with their effects.
// A browser that refuses storage starts the page afresh.
const storageKey = `steplake ${location.pathname}`;
addEventListener("pagehide", () => {
  const state = {
    tables: tables.map((table) => table.state),
    timelines: timelines.map((timeline) => timeline.state),
    chosen: opButtons.findIndex((button) => button.matches("[aria-pressed=true]")),
  };
  try { sessionStorage.setItem(storageKey, JSON.stringify(state)); } catch { /* See above. */ }
});

function savedState() {
  const isReturn = performance.getEntriesByType("navigation")[0]?.type === "back_forward";
  try { return isReturn ? JSON.parse(sessionStorage.getItem(storageKey)) : null; } catch { return null; }
}

const saved = savedState();
if (saved) {
  chooseOp(opButtons[saved.chosen] ?? null, timelines);
  // The file may have been written anew, with other parts.
  tables.forEach((table, at) => { table.state = saved.tables[at] ?? {}; });
  timelines.forEach((timeline, at) => { timeline.state = saved.timelines[at] ?? timeline.state; });
}
