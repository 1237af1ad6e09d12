// The entity diagram as SVG: a card for each table, a line with a label for each join.

import { cssValue, shorten, svg, textWidth } from "./dom.js";
import { layOut } from "./joins-layout.js";
import { hrefOf } from "./route.js";

const HEAD = 30;
const ROW = 18;
const LINE = 13;
const MOST_ROWS = 6;
const SHORT = { one: "1", many: "N" };

const widest = (texts, font) => Math.max(0, ...texts.map((text) => textWidth(text, font)));
const mono = (size) => `${size}px ${cssValue("--mono")}`;
const ends = (join) => /^(one|many)-to-(one|many)$/.exec(join.cardinality)?.slice(1) ?? [];

function cardOf(table) {
  const columns = [...table.columns].map((column) => shorten(column, 26));
  const rows =
    columns.length > MOST_ROWS
      ? [...columns.slice(0, MOST_ROWS - 1), `+${columns.length - MOST_ROWS + 1} more`]
      : columns;
  const title = shorten(table.name, 28);
  const w = Math.max(88, widest([title], `600 13px ${cssValue("--sans")}`), widest(rows, mono(11))) + 24;
  return { table, title, rows, w, h: HEAD + (rows.length && rows.length * ROW + 10) };
}

/** It reads as the line is drawn: from the child, or with `isReversed` from the parent. */
function labelOf(join, isReversed = false) {
  const inOrder = (pair) => (isReversed ? pair.toReversed() : pair);
  const [first, second] = inOrder([join.from.columns.join(", "), join.to.columns.join(", ")]);
  const names = first === second ? [first] : [first, `${isReversed ? "←" : "→"} ${second}`];
  const columns = names.filter(Boolean).map((text) => shorten(text, 26));
  const share = (join.match ?? 1) < 1 && join.matchText;
  const sizes = inOrder(ends(join)).map((end) => SHORT[end]);
  const facts = [sizes.join(":"), share].filter(Boolean).join(" · ");
  const lines = columns.length || facts ? [...columns, facts].filter(Boolean) : ["join"];
  return { lines, facts, w: widest(lines, mono(10.5)) + 10, h: lines.length * LINE + 6 };
}

/** Whether the parent stands to the left of its child, or straight above it. */
const runsBackwards = ({ a, b }) => (a.x === b.x ? b.y < a.y : b.x < a.x);

function drawCard({ table, title, rows, x, y, w, h }) {
  return svg(
    table.id ? "a.entity" : "g.entity.outside",
    {
      href: table.id && hrefOf(table.id),
      "data-key": table.key,
      transform: `translate(${x - w / 2} ${y - h / 2})`,
    },
    svg("title", {}, table.id ? table.name : `${table.name} is not in this bundle`),
    svg("rect.body", { width: w, height: h, rx: 7 }),
    svg("path.head", {
      d: rows.length ? `M0 ${HEAD}V7a7 7 0 0 1 7-7H${w - 7}a7 7 0 0 1 7 7V${HEAD}z` : null,
    }),
    svg("rect.frame", { width: w, height: h, rx: 7 }),
    svg("text.title", { x: 12, y: 19.5 }, title),
    rows.map((row, position) => svg("text", { x: 12, y: HEAD + 18 + position * ROW }, row)),
  );
}

function drawLine({ join, curve }) {
  const [start, ...rest] = curve.map(({ x, y }) => `${x} ${y}`);
  const [from, to] = ends(join).map((end) => `url(#${end})`);
  const attributes = { d: `M${start}C${rest.join(" ")}`, "marker-start": from, "marker-end": to };
  return svg(join.match === null ? "path.line.unmeasured" : "path.line", attributes);
}

/** A wider, unseen line that takes the clicks. The keyboard has the label. */
function drawTarget(join, line) {
  const attributes = { href: hrefOf(join.id), tabindex: -1, "aria-hidden": "true" };
  return svg("a.target", attributes, svg("path", { d: line.getAttribute("d") }));
}

function drawLabel({ join, label, box, isCrowded }) {
  const name = (end) => `${end.name}${end.columns.length ? ` (${end.columns.join(", ")})` : ""}`;
  const summary = [`${name(join.from)} to ${name(join.to)}`, join.cardinality, join.basis];
  const row = (text, position) =>
    svg(text === label.facts ? "text.facts" : "text", { x: box.w / 2, y: 13 + position * LINE }, text);
  return svg(
    isCrowded ? "a.join.crowded" : "a.join",
    { href: hrefOf(join.id), transform: `translate(${box.x} ${box.y})` },
    svg("title", {}, summary.filter(Boolean).join(", ")),
    svg("rect", { width: box.w, height: box.h, rx: 5 }),
    label.lines.map(row),
  );
}

function marker(id, d) {
  const frame = { viewBox: "0 0 14 14", refX: 14, refY: 7, markerWidth: 14, markerHeight: 14 };
  return svg(
    "marker",
    { id, ...frame, markerUnits: "userSpaceOnUse", orient: "auto-start-reverse" },
    svg("path.mark", { d }),
  );
}

/** The drawing and its size, with the elements of each table and each join. */
export function drawDiagram(tables, joins, aspect) {
  const cardByKey = new Map(tables.map((table) => [table.key, cardOf(table)]));
  const lines = joins.map((join) => ({
    join,
    a: cardByKey.get(join.from.key),
    b: cardByKey.get(join.to.key),
    label: { ...labelOf(join), w: Math.max(labelOf(join).w, labelOf(join, true).w) },
  }));
  const cards = [...cardByKey.values()];
  const { left, top, width, height } = layOut(cards, lines, aspect);
  for (const line of lines) line.label = labelOf(line.join, runsBackwards(line));
  const entities = cards.map((card) => ({ table: card.table, element: drawCard(card) }));
  const edges = lines.map((line) => ({ join: line.join, elements: [drawLine(line), drawLabel(line)] }));
  const drawing = svg(
    "svg",
    { viewBox: `${left} ${top} ${width} ${height}` },
    svg("defs", {}, marker("many", "M14 1.5 3 7l11 5.5"), marker("one", "M6 2v10")),
    edges.map(({ join, elements }) => [drawTarget(join, elements[0]), elements[0]]),
    entities.map(({ element }) => element),
    edges.map(({ elements }) => elements[1]),
  );
  return { drawing, width, height, entities, edges };
}
