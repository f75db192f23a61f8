"use strict";
const all = (selector, within = document) => [...within.querySelectorAll(selector)];

function button(text, onClick, className = "action") {
  const made = Object.assign(document.createElement("button"), { type: "button", textContent: text, className });
  made.addEventListener("click", onClick);
  return made;
}

function save(title, extension, content) {
  const name = title.trim().toLowerCase().replace(/[^a-z0-9]+/g, "-");
  const link = Object.assign(document.createElement("a"), { download: `${name}.${extension}` });
  link.href = URL.createObjectURL(new Blob([content]));
  link.click();
}

// A variant must have every word, and none that begins with a minus. "key=value" must match whole.
function filter(form) {
  const cells = all("data").map((cell) => [cell.value, ` ${cell.textContent} `]);
  const marked = all("[data-cells]").map((element) => [element, element.dataset.cells.split(" ")]);
  const has = (text, word) => text.includes(/=./.test(word) ? ` ${word} ` : word);
  const apply = () => {
    const words = form.querySelector("input").value.toLowerCase().split(/\s+/).filter((word) => word !== "-");
    const fits = (text) => words.every((word) => (word.startsWith("-") ? !has(text, word.slice(1)) : has(text, word)));
    const shown = new Set(cells.filter(([, text]) => fits(text)).map(([id]) => id));
    for (const [element, ids] of marked) element.hidden = !ids.some((id) => shown.has(id));
    form.querySelector("output").value = `${shown.size} of ${cells.length} variants`;
    form.classList.toggle("active", shown.size < cells.length);
  };
  form.addEventListener("input", () => {
    apply();
    all(".test[data-cells]").forEach((test) => (test.open = true));
  });
  form.addEventListener("submit", (event) => event.preventDefault());
  form.hidden = false;
  apply();
}

// Up, down, then as it was. Rows without the figure stay last.
function sortable(table) {
  const rows = [...table.tBodies[0].rows];
  const headings = all("th", table);
  headings.forEach((heading, column) => {
    const sort = () => {
      const order = { null: "ascending", ascending: "descending" }[heading.ariaSort] ?? null;
      headings.forEach((other) => (other.ariaSort = other === heading ? order : null));
      const sign = order === "descending" ? -1 : 1;
      const compare = (one, other) => {
        const [a, b] = [one.cells[column], other.cells[column]];
        const [x, y] = [a.dataset.rank, b.dataset.rank];
        if (x && y) return sign * (x - y);
        return x || y ? (x ? -1 : 1) : sign * a.textContent.localeCompare(b.textContent, "en", { numeric: true });
      };
      table.tBodies[0].append(...(order ? [...rows].sort(compare) : rows));
    };
    heading.replaceChildren(button(heading.textContent, sort, ""));
  });
}

// The rows that are shown, as they are shown. A spreadsheet must not take any text for a formula.
function saveableTable(table, number) {
  const field = (cell) => {
    const text = cell.textContent.replace(/\s+/g, " ").trim();
    return `"${(/^[=+\-@]./.test(text) ? "'" : "") + text.replaceAll('"', '""')}"`;
  };
  const lines = () => [...table.rows].filter((row) => !row.hidden).map((row) => [...row.cells].map(field).join(","));
  const title = table.closest("details")?.querySelector("summary").textContent ?? "table";
  table.parentElement.after(button("Save as CSV", () => save(`${number + 1} ${title}`, "csv", `\ufeff${lines().join("\r\n")}\r\n`)));
}

function saveableFigure(figure, number) {
  const svg = figure.querySelector("svg");
  const title = `${number + 1} ${svg.querySelector("text").textContent.trim()}`;
  figure.append(button("Save as SVG", () => save(title, "svg", new XMLSerializer().serializeToString(svg))));
}

// A link to a test unfolds it, and one button unfolds everything.
all("a[href^='#']").forEach((link) => link.addEventListener("click", () => (document.querySelector(link.hash).open = true)));
document.querySelector("main > h2")?.after(
  button("Unfold or fold everything. Only what is unfolded is printed.", () => {
    const parts = all(".test, .part");
    const open = parts.some((part) => !part.open);
    parts.forEach((part) => (part.open = open));
  }),
);
all("#filter").forEach(filter);
all("table.grid").forEach(saveableTable);
all("table.grid:not(.cases)").forEach(sortable);
all("figure").forEach(saveableFigure);
