const FEWEST_ROWS_TO_FILTER = 10, MOST_ROWS_AT_FIRST = 100, FIRST_ROWS = 20;

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// A row of details, such as a plot, would be parted from the row that it belongs to.
function closeDetails(table) {
  for (const button of table.querySelectorAll('[aria-expanded="true"]')) button.click();
}

function sortBy(heading) {
  const table = heading.closest("table"), body = table.tBodies[0];
  const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  closeDetails(table);
  if (table.classList.contains("first-rows")) showAllRows(table);
  for (const other of heading.parentNode.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  const isNumber = heading.classList.contains("n");
  const key = (row) => {
    const cell = row.cells[heading.cellIndex], value = cell.dataset.value ?? cell.textContent;
    if (isNumber) return parseFloat(value.replaceAll(",", "").replace("inf", "Infinity"));
    return value === "none" ? "" : value;
  };
  const alphabet = new Intl.Collator(undefined, { numeric: true });
  // Undefined numbers go last in either direction.
  const order = (a, b) => isNumber
    ? isNaN(a) - isNaN(b) || sign * ((a > b) - (a < b))
    : sign * alphabet.compare(a, b);
  const keyed = [...body.rows].map((row) => [key(row), row]);
  body.replaceChildren();
  for (const [, row] of keyed.sort(([a], [b]) => order(a, b))) body.append(row);
}

// A table that hides rows has a box to tick above it, and says how many it shows.
function addFilter(table, label, isKept, isOn) {
  const rows = [...table.tBodies[0].rows], kept = new Set(rows.filter(isKept));
  if (!kept.size || kept.size === rows.length) return;
  const box = element("input", { type: "checkbox", checked: isOn }), status = element("output", {});
  const filter = () => {
    closeDetails(table);
    for (const row of rows) row.hidden = box.checked && !kept.has(row);
    status.value = box.checked ? `Showing ${kept.size} of ${rows.length} rows.` : "";
  };
  const controls = element("p", { className: "filter", oninput: filter });
  controls.append(element("label", {}, box, ` ${label}`), status);
  table.parentNode.before(controls);
  if (isOn) filter();
}

function showAllRows(table) {
  table.parentNode.previousElementSibling?.querySelector("input:checked")?.click();
}

for (const table of document.querySelectorAll("table.sortable")) {
  for (const heading of table.tHead.lastElementChild.cells) {
    const onclick = () => sortBy(heading);
    heading.append(element("button", { type: "button", onclick }, ...heading.childNodes));
  }
  const count = table.tBodies[0].rows.length;
  if (table.classList.contains("first-rows")) {
    const isFirst = (row, position) => position < FIRST_ROWS;
    if (count > 2 * FIRST_ROWS) addFilter(table, `The first ${FIRST_ROWS} only`, isFirst, true);
  } else if (count >= FEWEST_ROWS_TO_FILTER) {
    const isOn = table.classList.contains("flags-first") && count > MOST_ROWS_AT_FIRST;
    addFilter(table, "With DIF only", (row) => row.querySelector(".B, .C, .P"), isOn);
  }
}

// Headings can stick to the window only if their table does not scroll in a box of its own.
const widths = new ResizeObserver((changes) => {
  const boxes = changes.map(({ target }) => target.closest(".wide"));
  const fit = boxes.map((box) => box.firstElementChild.offsetWidth <= box.offsetWidth);
  requestAnimationFrame(() => boxes.forEach((box, n) => box.classList.toggle("fits", fit[n])));
});
for (const box of document.querySelectorAll(".wide, .wide > table")) widths.observe(box);
