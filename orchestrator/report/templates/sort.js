"use strict";
const natural = new Intl.Collator("en", { numeric: true });

// The words before a cell's first number, and that number. A name such as "mtp-st3" has none.
function sortKey(cell) {
  const text = cell.textContent.trim();
  const found = text.match(/^([a-z ]+ )?[≈~<>≤≥ ]*([-+−]?\d+(?:,\d{3})*(?:\.\d+)?)/i);
  return {
    text,
    unknown: text === "" || text.startsWith("–") || (!found && cell.classList.contains("number")),
    words: found ? found[1] || "" : text,
    number: found ? Number(found[2].replaceAll(",", "").replace("−", "-")) : 0,
  };
}

function compare(a, b) {
  return natural.compare(a.words, b.words) || a.number - b.number || natural.compare(a.text, b.text);
}

function sortBy(header) {
  const body = header.closest("table").tBodies[0];
  const sign = header.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  for (const other of header.parentElement.cells) other.removeAttribute("aria-sort");
  header.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  const keyed = [...body.rows].map((row) => ({ row, ...sortKey(row.cells[header.cellIndex]) }));
  keyed.sort((a, b) => a.unknown - b.unknown || sign * compare(a, b));
  body.append(...keyed.map((one) => one.row));
}

for (const header of document.querySelectorAll("th")) {
  if (header.closest("table").tBodies[0].rows.length < 2) continue;
  const button = document.createElement("button"); // which the keyboard can reach and press
  button.append(...header.childNodes);
  header.append(button);
  header.addEventListener("click", () => sortBy(header));
}
