// This file and those of the maps are joined into one script.
// Names reach the page only through textContent and fillText.

const theme = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`).trim();
const counted = (count, one, several = `${one}s`) => `${count.toLocaleString("en")} ${count === 1 ? one : several}`;

function element(tag, text = "") {
  return Object.assign(document.createElement(tag), { textContent: text });
}

// A narrow screen has no room for columns, so there each cell carries the title of its own.
for (const table of document.querySelectorAll(".scrolls table")) {
  const [first, ...rows] = table.rows;
  table.classList.add("stacks");
  if (first.querySelector("td")) continue;
  first.classList.add("titles");
  for (const cell of rows.flatMap((row) => [...row.querySelectorAll(".number")])) {
    cell.dataset.title = first.cells[cell.cellIndex].textContent;
  }
}
