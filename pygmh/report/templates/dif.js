const MOST_ITEMS_FOUND = 12, SIDESTEP = 2;

// `packed` is the number of one of the section's frames, and then what `Frame.pack` wrote.
function itemPlot(within, item, packed) {
  const [frame, bytes = ""] = packed.split(" ");
  const numbers = Array.from(atob(bytes), (byte) => byte.charCodeAt(0)), bands = numbers.length / 7;
  if (!bands) return element("p", {}, "Too few matched people to plot.");
  const series = (number) => numbers.slice(bands * number, bands * (number + 1));
  const section = within.closest("[data-section]").dataset.section;
  const plot = document.getElementById(`${section}-frame-${frame}`).content.firstElementChild.cloneNode(true);
  plot.setAttribute("aria-label", item + plot.getAttribute("aria-label"));
  const x = series(0).map((half) => 2 * half);
  plot.querySelectorAll("polyline").forEach((line, group) => {
    const low = series(3 + 2 * group), high = series(4 + 2 * group), side = group ? SIDESTEP : -SIDESTEP;
    line.setAttribute("points", series(1 + group).map((y, band) => `${x[band]},${y}`).join(" "));
    const strokes = x.map((place, band) => `M${place + side} ${low[band]}V${high[band]}`);
    line.previousElementSibling.setAttribute("d", strokes.join(""));
  });
  return plot;
}

// See `Table.packed`.
function unpackRow(line, row) {
  const [plot, ...cells] = line.split("\t");
  for (const fields of cells) {
    const [text, style, link, value] = fields.split("\f"), cell = row.insertCell();
    if (style) cell.className = style;
    if (value) cell.dataset.value = value;
    if (link) cell.append(element("a", { href: `#${link}` }, text));
    else cell.textContent = text;
  }
  if (!plot) return;
  row.dataset.plot = plot;
  row.cells[0].append(element("button", {}, ...row.cells[0].childNodes));
}

function unpackTable(packed) {
  const body = element("tbody", {});
  for (const line of packed.content.textContent.split("\n")) {
    unpackRow(line, body.appendChild(document.createElement("tr")));
  }
  packed.parentNode.replaceWith(body);
}

// The further statistics are most of a long page's cells, so they wait until they are opened.
for (const packed of document.querySelectorAll("template.rows")) {
  const further = packed.closest(".further");
  if (further) further.addEventListener("toggle", () => unpackTable(packed), { once: true });
  else unpackTable(packed);
}

for (const place of document.querySelectorAll("div[data-plot]")) {
  const { item, plot } = place.dataset;
  place.replaceWith(itemPlot(place, item, plot));
}

document.addEventListener("click", ({ target }) => {
  const row = target.closest("tr[data-plot]"), button = row?.querySelector("button");
  if (!row || target.closest("a") || (target !== button && !getSelection().isCollapsed)) return;
  const wasOpen = button.getAttribute("aria-expanded") === "true";
  button.setAttribute("aria-expanded", !wasOpen);
  if (wasOpen) return row.nextElementSibling.remove();
  const plot = itemPlot(row, button.textContent, row.dataset.plot);
  const cell = element("td", { colSpan: row.cells.length }, plot);
  row.after(element("tr", { className: "opened" }, cell));
  plot.scrollIntoView({ block: "nearest" });
});

function openAround(target) {
  for (let part = target?.closest("details"); part; part = part.parentNode.closest("details")) {
    part.open = true;
  }
}

const linkedTo = (link) => link && document.getElementById(link.hash.slice(1));
document.addEventListener("click", ({ target }) => openAround(linkedTo(target.closest("a"))));
openAround(linkedTo(location));

document.addEventListener("mouseover", ({ target }) => {
  const link = target.closest?.('a[href^="#note-"]');
  if (link) link.title = linkedTo(link).textContent;
});

const openAll = () => document.querySelectorAll(".appendix").forEach(openAround);
document.querySelector("#appendices > .back").append(element("button", { onclick: openAll }, "Open all"));

// The item's card if it has one, and otherwise its row, with its plot.
function goToItem(row) {
  const section = row.closest("[data-section]").dataset.section, button = row.querySelector("button");
  const card = document.getElementById(`${section.replace("comparison", "item")}-${itemRows.get(row)}`);
  if (card) return location.assign(`#${card.id}`);
  openAround(row);
  showAllRows(row.closest("table"));
  if (button.getAttribute("aria-expanded") !== "true") button.click();
  row.scrollIntoView({ block: "center" });
  button.focus({ preventScroll: true });
}

// Each item's row, with its position before any sorting.
const itemRows = new Map();
for (const body of document.querySelectorAll("tbody:has(> tr[data-plot])")) {
  [...body.rows].forEach((row, position) => itemRows.set(row, position));
}

// Whole names come first, then names that begin with the text, and then those that hold it.
function findItems(typed) {
  const wanted = typed.trim().toLowerCase(), ranks = [[], [], []];
  for (const row of wanted ? itemRows.keys() : []) {
    const name = row.cells[0].textContent.toLowerCase(), place = name.indexOf(wanted);
    if (place >= 0) ranks[name === wanted ? 0 : place ? 2 : 1].push(row);
  }
  const all = ranks.flat();
  return [all.slice(0, Math.max(ranks[0].length, MOST_ITEMS_FOUND)), all.length];
}

function describeRow(row) {
  const headings = [...row.closest("table").tHead.lastElementChild.cells];
  const verdict = row.cells[headings.findIndex((cell) => cell.textContent === "Class")].textContent;
  return `${row.cells[0].textContent} (${verdict}), ${row.closest(".comparison").querySelector("h3").textContent}`;
}

{
  const search = element("input", { type: "search", placeholder: "Find an item", ariaLabel: "Find an item" });
  const found = element("ul", { className: "found", ariaLive: "polite" });
  search.oninput = () => {
    const [rows, count] = findItems(search.value);
    const buttons = rows.map((row) => element("button", { onclick: () => goToItem(row) }, describeRow(row)));
    found.replaceChildren(...buttons.map((button) => element("li", {}, button)));
    if (count > rows.length) found.append(element("li", {}, `and ${count - rows.length} more`));
    if (!count && search.value.trim()) found.append(element("li", {}, "No item has such a name."));
  };
  search.onkeydown = (event) => {
    if (event.key !== "Enter") return;
    event.preventDefault(); // The key would go on to press the item's button, and close its plot.
    found.querySelector("button")?.click();
  };
  document.getElementById("contents").prepend(search, found);
}
