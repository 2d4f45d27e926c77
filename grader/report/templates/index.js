"use strict";
const table = document.getElementById("students");
const search = document.getElementById("search");
const more = document.getElementById("more");
const headers = [...table.tHead.rows[0].cells];
const words = new Intl.Collator(undefined, { numeric: true, sensitivity: "base" });
const folded = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();
const entries = [...table.tBodies[0].rows].map((row) => ({ row, text: null }));
let limit = Number(table.dataset.limit);

function show() {
  const wanted = folded(search.value).split(/\s+/).filter(Boolean);
  let count = 0;
  for (const entry of entries) {
    if (wanted.length) entry.text ??= folded([...entry.row.cells].map((cell) => cell.textContent).join(" "));
    const matches = wanted.every((word) => entry.text.includes(word));
    entry.row.hidden = !matches;
    entry.row.classList.toggle("later", matches && ++count > limit);
  }
  document.getElementById("count").textContent = `${count} of ${entries.length}`;
  more.textContent = `Show all ${count}`;
  more.hidden = count <= limit;
}

function sort(header) {
  const numeric = header.classList.contains("num");
  const sign = header.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  for (const other of headers) other.removeAttribute("aria-sort");
  header.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  for (const entry of entries) {
    const text = entry.row.cells[header.cellIndex].textContent.trim();
    entry.key = numeric ? parseFloat(text.replaceAll(",", "")) : text;
    entry.blank = numeric ? Number.isNaN(entry.key) : !text;
  }
  const compare = numeric ? (a, b) => a - b : words.compare;
  entries.sort((a, b) => (a.blank || b.blank ? a.blank - b.blank : sign * compare(a.key, b.key)));
  table.tBodies[0].replaceChildren(...entries.map((entry) => entry.row));
  show();
}

for (const header of headers) header.addEventListener("click", () => sort(header));
search.addEventListener("input", show);
more.addEventListener("click", () => {
  limit = Infinity;
  show();
});
show();
