"use strict";
const all = (selector, within = document) => [...within.querySelectorAll(selector)];

function button(parent, text, onClick) {
  const made = Object.assign(document.createElement("button"), { type: "button", textContent: text });
  made.addEventListener("click", onClick);
  parent.append(made);
}

// A cell must have every word, and none that begins with a minus. "key=value" must match whole.
function filter(form) {
  const cells = all("data").map((it) => [it.value, ` ${it.textContent} `]);
  const marked = all("[data-cells]").map((it) => [it, it.dataset.cells.split(" ")]);
  const has = (text, word) => text.includes(/=./.test(word) ? ` ${word} ` : word);
  const apply = () => {
    const words = form.querySelector("input").value.toLowerCase().split(/\s+/).filter((it) => it !== "-");
    const fits = (text) => words.every((it) => (it.startsWith("-") ? !has(text, it.slice(1)) : has(text, it)));
    const shown = new Set(cells.filter(([, text]) => fits(text)).map(([id]) => id));
    for (const [element, ids] of marked) element.hidden = !ids.some((id) => shown.has(id));
    form.querySelector("output").value = `${shown.size} of ${cells.length} cells`;
    form.classList.toggle("active", shown.size < cells.length);
  };
  form.addEventListener("input", apply);
  form.addEventListener("submit", (event) => event.preventDefault());
  form.hidden = false;
  apply();
}

// Up, down, then as it was. Rows without the figure stay last.
function sortable(table) {
  const rows = [...table.tBodies[0].rows];
  const headings = all("th", table);
  headings.forEach((heading, column) => {
    const text = heading.textContent;
    heading.textContent = "";
    button(heading, text, () => {
      const order = { null: "ascending", ascending: "descending" }[heading.ariaSort] ?? null;
      headings.forEach((it) => (it.ariaSort = it === heading ? order : null));
      const sign = order === "descending" ? -1 : 1;
      const compare = (one, other) => {
        const [a, b] = [one.cells[column], other.cells[column]];
        const [x, y] = [a.dataset.rank, b.dataset.rank];
        if (x && y) return sign * (x - y);
        return x || y ? (x ? -1 : 1) : sign * a.textContent.localeCompare(b.textContent, "en", { numeric: true });
      };
      table.tBodies[0].append(...(order ? [...rows].sort(compare) : rows));
    });
  });
}

function saveable(figure, number) {
  const svg = figure.querySelector("svg");
  button(figure, "Save as SVG", () => {
    const file = new Blob([new XMLSerializer().serializeToString(svg)], { type: "image/svg+xml" });
    const name = svg.querySelector("text").textContent.trim().toLowerCase().replace(/[^a-z0-9]+/g, "-");
    const link = Object.assign(document.createElement("a"), { download: `${number + 1}-${name}.svg` });
    link.href = URL.createObjectURL(file);
    link.click();
  });
}

let folded = [];
addEventListener("beforeprint", () => (folded = all(".part:not([open])")).forEach((it) => (it.open = true)));
addEventListener("afterprint", () => folded.forEach((it) => (it.open = false)));
all("#filter").forEach(filter);
all("table.grid").forEach(sortable);
all("figure").forEach(saveable);
