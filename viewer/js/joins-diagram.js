// The entity diagram as SVG: a card for each table, a line with a label for each join.

import { cssValue, shorten, svg, textWidth } from "./dom.js";
import { overlaps } from "./graph-labels.js";
import { passes, placeOnGrid } from "./joins-layout.js";
import { hrefOf } from "./route.js";

const HEAD = 30;
const ROW = 18;
const LINE = 13;
const MOST_ROWS = 6;
const MARGIN = 28;
const SHORT = { one: "1", many: "N" };

const widest = (texts, font) => Math.max(0, ...texts.map((text) => textWidth(text, font)));
const mono = (size) => `${size}px ${cssValue("--mono")}`;
const ends = (join) => /^(one|many)-to-(one|many)$/.exec(join.cardinality)?.slice(1) ?? [];

function cardOf(table) {
  const columns = [...table.columns].map((column) => shorten(column, 26));
  const rows = columns.length > MOST_ROWS ? [...columns.slice(0, MOST_ROWS - 1), `+${columns.length - MOST_ROWS + 1} more`] : columns;
  const title = shorten(table.name, 28);
  const w = Math.max(88, widest([title], `600 13px ${cssValue("--sans")}`), widest(rows, mono(11))) + 24;
  return { table, title, rows, w, h: HEAD + (rows.length && rows.length * ROW + 10) };
}

function labelOf(join) {
  const [from, to] = [join.from.columns.join(", "), join.to.columns.join(", ")];
  const columns = (from === to ? [from] : [from, `→ ${to}`]).filter(Boolean).map((text) => shorten(text, 26));
  const share = join.match < 1 && join.match !== null && `${Math.floor(join.match * 1000) / 10}%`;
  const facts = [ends(join).map((end) => SHORT[end]).join(":"), share].filter(Boolean).join(" · ");
  const lines = columns.length || facts ? [...columns, facts].filter(Boolean) : ["join"];
  return { lines, facts, w: widest(lines, mono(10.5)) + 10, h: lines.length * LINE + 6 };
}

/** Turn grid cells into centres. A gap grows to hold the labels that lie across it. */
function spreadOut(cards, lines, axis, extent, least) {
  const other = axis === "x" ? "y" : "x";
  const used = [...new Set(cards.map((card) => card.cell[axis]))].sort((a, b) => a - b);
  let start = MARGIN;
  for (const [position, track] of used.entries()) {
    const members = cards.filter((card) => card.cell[axis] === track);
    const size = Math.max(...members.map((card) => card[extent]));
    for (const card of members) card[axis] = start + size / 2;
    const across = lines.filter(({ a, b }) => {
      const tracks = [a.cell[axis], b.cell[axis]];
      return a.cell[other] === b.cell[other] && tracks.includes(track) && tracks.includes(used[position + 1]);
    });
    start += size + Math.max(least, ...across.map(({ label }) => label[extent] + 44));
  }
}

/** Where the way from a card's centre to `toward` leaves the card. */
function exitOf(card, toward, shift = { x: 0, y: 0 }) {
  const from = { x: card.x + shift.x, y: card.y + shift.y };
  const [dx, dy] = [toward.x - from.x, toward.y - from.y];
  const reach = (half, offset, delta) => (delta ? (Math.sign(delta) * half - offset) / delta : Infinity);
  const share = Math.min(reach(card.w / 2, shift.x, dx), reach(card.h / 2, shift.y, dy));
  return { x: from.x + dx * share, y: from.y + dy * share };
}

/** The four points of a Bézier curve. Joins of one pair fan out, and a join bends around a table in its way. */
function curveOf({ a, b, rank, siblings }, cards) {
  if (a === b) {
    const [x, y, reach] = [a.x + a.w / 2, a.y - a.h / 2, 52 + 40 * rank];
    return [{ x: x - 26, y }, { x: x - 26, y: y - reach }, { x: x + reach, y: y + 15 }, { x, y: y + 15 }];
  }
  const sign = cards.indexOf(a) < cards.indexOf(b) ? 1 : -1;
  const length = Math.hypot(b.x - a.x, b.y - a.y);
  const normal = { x: (sign * (a.y - b.y)) / length, y: (sign * (b.x - a.x)) / length };
  const isBlocked = cards.some((card) => passes(a.cell, b.cell, card.cell));
  const lane = rank - (siblings - 1) / 2;
  const bend = lane * (60 + 70 * Math.abs(normal.x)) + (isBlocked ? 110 + 40 * Math.abs(normal.x) : 0);
  const control = (share) => ({
    x: a.x + (b.x - a.x) * share + normal.x * bend,
    y: a.y + (b.y - a.y) * share + normal.y * bend,
  });
  const [start, end] = [exitOf(a, control(0.5)), exitOf(b, control(0.5))];
  const middle = bend ? control(0.5) : { x: (start.x + end.x) / 2, y: (start.y + end.y) / 2 };
  const toward = (point) => ({ x: (point.x + 2 * middle.x) / 3, y: (point.y + 2 * middle.y) / 3 });
  return [start, toward(start), toward(end), end];
}

function pointOn(curve, t) {
  const weights = [(1 - t) ** 3, 3 * (1 - t) ** 2 * t, 3 * (1 - t) * t ** 2, t ** 3];
  const along = (axis) => curve.reduce((sum, point, position) => sum + point[axis] * weights[position], 0);
  return { x: along("x"), y: along("y") };
}

const boxAround = ({ x, y }, { w, h }) => ({ x: x - w / 2, y: y - h / 2, w, h });

/** Slide each label along its line to a free place. One that finds none shows only while its join is lit. */
function placeLabels(lines, cards) {
  const taken = cards.map((card) => boxAround(card, card));
  for (const line of lines) {
    const places = [0.5, 0.42, 0.58, 0.34, 0.66, 0.26, 0.74].map((t) => boxAround(pointOn(line.curve, t), line.label));
    if (line.a === line.b) places.unshift({ ...places[0], x: places[0].x + line.label.w / 2 - 8, y: places[0].y - line.label.h / 2 });
    const free = places.find((place) => !taken.some((box) => overlaps(place, box)));
    line.box = free ?? places[0];
    line.isCrowded = !free;
    if (free) taken.push(free);
  }
}

function drawCard({ table, title, rows, x, y, w, h }) {
  return svg(
    table.id ? "a.entity" : "g.entity.outside",
    { href: table.id && hrefOf(table.id), "data-key": table.key, transform: `translate(${x - w / 2} ${y - h / 2})` },
    svg("title", {}, table.id ? table.name : `${table.name} is not in this bundle`),
    svg("rect.body", { width: w, height: h, rx: 7 }),
    svg("path.head", { d: rows.length ? `M0 ${HEAD}V7a7 7 0 0 1 7-7H${w - 7}a7 7 0 0 1 7 7V${HEAD}z` : null }),
    svg("rect.frame", { width: w, height: h, rx: 7 }),
    svg("text.title", { x: 12, y: 19.5 }, title),
    rows.map((row, position) => svg("text", { x: 12, y: HEAD + 18 + position * ROW }, row)),
  );
}

function drawLine({ join, curve }) {
  const [start, ...rest] = curve.map(({ x, y }) => `${x} ${y}`);
  const [from, to] = ends(join).map((end) => `url(#${end})`);
  const attributes = { d: `M${start}C${rest.join(" ")}`, "marker-start": from, "marker-end": to };
  return svg(join.cardinality ? "path.line" : "path.line.unmeasured", attributes);
}

function drawLabel({ join, label, box, isCrowded }) {
  const name = (end) => `${end.name}${end.columns.length ? ` (${end.columns.join(", ")})` : ""}`;
  const summary = [`${name(join.from)} to ${name(join.to)}`, join.cardinality || "not measured", join.basis];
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
  return svg("marker", { id, ...frame, markerUnits: "userSpaceOnUse", orient: "auto-start-reverse" }, svg("path", { d }));
}

/** The drawing and its size, with the elements of each table and each join. */
export function drawDiagram(tables, joins, aspect) {
  const cardByKey = new Map(tables.map((table) => [table.key, cardOf(table)]));
  const lines = joins.map((join) => ({ join, a: cardByKey.get(join.from.key), b: cardByKey.get(join.to.key), label: labelOf(join) }));
  const joined = [...new Set(lines.flatMap(({ a, b }) => [a, b]))];
  const pairs = Map.groupBy(lines, ({ a, b }) => [joined.indexOf(a), joined.indexOf(b)].sort().join());
  for (const group of pairs.values()) group.forEach((line, rank) => Object.assign(line, { rank, siblings: group.length }));

  const links = [...pairs.keys()].map((key) => key.split(",").map(Number)).filter(([a, b]) => a !== b);
  const { cells, columns } = placeOnGrid(joined.length, links, aspect);
  joined.forEach((card, position) => (card.cell = cells[position]));
  const below = 1 + Math.max(-1, ...cells.map((cell) => cell.y));
  const alone = [...cardByKey.values()].filter((card) => !card.cell);
  const perRow = Math.max(columns, Math.ceil(Math.sqrt(alone.length)));
  alone.forEach((card, position) => (card.cell = { x: position % perRow, y: below + Math.floor(position / perRow) }));

  const cards = [...joined, ...alone];
  spreadOut(cards, lines, "x", "w", 84);
  spreadOut(cards, lines, "y", "h", 44);
  for (const line of lines) line.curve = curveOf(line, cards);
  placeLabels(lines, cards);

  const boxes = [...cards.map((card) => boxAround(card, card)), ...lines.map((line) => line.box)];
  const [left, top] = ["x", "y"].map((axis) => Math.min(...boxes.map((box) => box[axis])) - MARGIN);
  const width = Math.max(...boxes.map((box) => box.x + box.w)) + MARGIN - left;
  const height = Math.max(...boxes.map((box) => box.y + box.h)) + MARGIN - top;
  const entities = cards.map((card) => ({ table: card.table, element: drawCard(card) }));
  const edges = lines.map((line) => ({ join: line.join, elements: [drawLine(line), drawLabel(line)] }));
  const drawing = svg(
    "svg",
    { viewBox: `${left} ${top} ${width} ${height}` },
    svg("defs", {}, marker("many", "M14 1.5 3 7l11 5.5"), marker("one", "M6 2v10")),
    edges.map(({ elements }) => elements[0]),
    entities.map(({ element }) => element),
    edges.map(({ elements }) => elements[1]),
  );
  return { drawing, width, height, entities, edges };
}
