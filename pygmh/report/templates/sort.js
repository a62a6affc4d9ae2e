for (const heading of document.querySelectorAll("table.sortable thead th")) {
  heading.addEventListener("click", () => {
    const body = heading.closest("table").tBodies[0];
    const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    for (const other of heading.parentNode.cells) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    const key = (row) => {
      const cell = row.cells[heading.cellIndex], value = cell.dataset.value;
      return value === undefined ? cell.textContent : Number(value.replace("inf", "Infinity"));
    };
    // Undefined numbers go last in either direction.
    const order = (a, b) => typeof a === "string"
      ? sign * a.localeCompare(b, undefined, { numeric: true })
      : isNaN(a) - isNaN(b) || sign * ((a > b) - (a < b));
    body.append(...[...body.rows].sort((a, b) => order(key(a), key(b))));
  });
}
