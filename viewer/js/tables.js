// Tables that read well in a panel, above all a schema of a hundred nested columns.

import { count, h, number } from "./dom.js";
import { fold } from "./search.js";

const FILTER_FROM_ROWS = 20;

/** `a.b.c` with its parents dimmed, and free to break after a dot. */
function dottedPath(code) {
  const parts = code.textContent.split(".");
  const parents = parts.slice(0, -1).map((part) => [`${part}.`, h("wbr")]);
  code.replaceChildren(h("span.parents", {}, parents), parts.at(-1));
}

function asSchema(table, titles, rows) {
  table.classList.add("schema");
  titles.forEach((title, position) => {
    const cells = rows.map((row) => row.cells[position]).filter(Boolean);
    const isBlank = cells.every((cell) => !cell.hasChildNodes());
    const name = title.textContent.trim().toLowerCase();
    for (const cell of [title, ...cells]) {
      cell.dataset.title = name;
      cell.hidden = isBlank;
    }
  });
  const shown = titles.filter((title) => !title.hidden).map((title) => title.dataset.title);
  table.classList.toggle("full", shown.includes("description") && shown.includes("values"));
  for (const code of table.querySelectorAll("td:first-child > code")) dottedPath(code);
}

function rowFilter(rows) {
  const status = h("span", { role: "status" }, count(rows.length, "column"));
  const oninput = ({ target }) => {
    const wanted = fold(target.value.trim());
    for (const row of rows) row.hidden = !fold(row.textContent).includes(wanted);
    const left = rows.filter((row) => !row.hidden).length;
    status.textContent = `${wanted && `${number(left)} of `}${count(rows.length, "column")}`;
  };
  const input = h("input", {
    type: "search",
    placeholder: "Filter columns",
    "aria-label": "Filter columns",
    oninput,
  });
  return h("div.row-filter", {}, input, status);
}

export function dataTable(table) {
  const titles = [...(table.tHead?.rows[0]?.cells ?? [])];
  const rows = [...(table.tBodies[0]?.rows ?? [])];
  const isSchema = rows.length > 0 && /^\s*(column|field)\b/i.test(titles[0]?.textContent ?? "");
  const frame = h("div.table");
  table.replaceWith(frame);
  frame.append(table);
  if (isSchema) asSchema(table, titles, rows);
  if (isSchema && rows.length >= FILTER_FROM_ROWS) frame.before(rowFilter(rows));
}
