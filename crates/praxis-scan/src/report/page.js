const rows = [...document.querySelectorAll("tbody tr")];
const filters = document.getElementById("filters");

function applyFilters() {
  const { text, severity, category } = Object.fromEntries(new FormData(filters));
  for (const row of rows) {
    row.hidden = !(
      row.textContent.toLowerCase().includes(text.toLowerCase()) &&
      [row.dataset.severity, ""].includes(severity) &&
      [row.dataset.category, ""].includes(category)
    );
  }
  const shown = rows.filter((row) => !row.hidden).length;
  document.getElementById("shown").textContent = `${shown} of ${rows.length} shown`;
}

function sortBy(heading) {
  const direction = heading.ariaSort === "ascending" ? -1 : 1;
  const body = heading.closest("table").tBodies[0];
  const collator = new Intl.Collator("en", { numeric: true });
  const key = (row) => row.cells[heading.cellIndex].dataset.order ?? row.cells[heading.cellIndex].textContent.trim();
  const sorted = [...body.rows].map((row) => [key(row), row]).sort(([a], [b]) => direction * collator.compare(a, b));
  sorted.forEach(([, row]) => body.append(row));
  for (const other of heading.parentElement.cells) other.ariaSort = null;
  heading.ariaSort = direction === 1 ? "ascending" : "descending";
}

filters?.addEventListener("input", applyFilters);
filters?.addEventListener("submit", (event) => event.preventDefault());
for (const heading of document.querySelectorAll("th")) heading.addEventListener("click", () => sortBy(heading));
document.getElementById("print").addEventListener("click", () => print());
// Paper cannot be clicked, so it gets every finding's details.
addEventListener("beforeprint", () => document.querySelectorAll("details").forEach((details) => (details.open = true)));
