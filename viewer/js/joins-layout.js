// The entity diagram's geometry. A card or a label is `w` by `h`; a line joins the cards `a` and `b`.

import { overlaps } from "./dom.js";
import { passes, placeOnGrid } from "./joins-grid.js";

const MARGIN = 28;

/** Turn grid cells into centres. A gap grows to hold the labels that lie across it. Returns the length. */
function spreadOut(cards, lines, axis, extent, least) {
  const other = axis === "x" ? "y" : "x";
  const used = [...new Set(cards.map((card) => card.cell[axis]))].sort((a, b) => a - b);
  let start = 0;
  for (const [position, track] of used.entries()) {
    const members = cards.filter((card) => card.cell[axis] === track);
    const size = Math.max(...members.map((card) => card[extent]));
    for (const card of members) card[axis] = start + size / 2;
    const across = lines.filter(({ a, b }) => {
      const tracks = [a.cell[axis], b.cell[axis]];
      return tracks.includes(track) && tracks.includes(used[position + 1]);
    });
    const needs = ({ a, b, label }) => label[extent] + (a.cell[other] === b.cell[other] ? 44 : 76);
    start += size + Math.max(least, ...across.map(needs));
  }
  return start - least;
}

/** Tables without joins follow like the words of a paragraph. */
function lineUpBelow(cards, { w, h }) {
  let [x, y] = [0, h + 64];
  for (const card of cards) {
    if (x + card.w > Math.max(w, 560)) [x, y] = [0, y + card.h + 12];
    Object.assign(card, { x: x + card.w / 2, y });
    x += card.w + 12;
  }
}

/** Where the way from a card's centre to `toward` leaves the card. */
function exitOf(card, toward) {
  const [dx, dy] = [toward.x - card.x, toward.y - card.y];
  const share = Math.min(card.w / 2 / Math.abs(dx), card.h / 2 / Math.abs(dy));
  return { x: card.x + dx * share, y: card.y + dy * share };
}

/** The four points of a Bézier curve. Joins of one pair fan out, and a join bends around a table in its way. */
function curveOf({ a, b, rank, siblings }, cards) {
  if (a === b) {
    const [x, y, reach] = [a.x + a.w / 2, a.y - a.h / 2, 52 + 40 * rank];
    return [
      { x: x - 26, y },
      { x: x - 26, y: y - reach },
      { x: x + reach, y: y + 15 },
      { x, y: y + 15 },
    ];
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

/** Slide each label along or beside its line to a free place. One that finds none shows only while its join is lit. */
function placeLabels(lines, cards) {
  const taken = cards.map((card) => boxAround(card, card));
  const traces = lines.flatMap((line) =>
    Array.from({ length: 20 }, (_, step) => ({ ...pointOn(line.curve, step / 20), w: 0, h: 0, line })),
  );
  for (const line of lines) {
    const along = [0.5, 0.42, 0.58, 0.34, 0.66, 0.26, 0.74, 0.2, 0.8].map((t) =>
      boxAround(pointOn(line.curve, t), line.label),
    );
    const aside = (share) => along.map((box) => ({ ...box, x: box.x + share * box.w }));
    const besideLoop = { ...along[0], x: along[0].x + line.label.w / 2 + 12, y: along[0].y - 8 };
    const places = [...(line.a === line.b ? [besideLoop] : []), ...along, ...aside(0.4), ...aside(-0.4)];
    const open = places.filter((place) => !taken.some((box) => overlaps(place, box)));
    // On a crossing, a label could belong to either line.
    const others = traces.filter((point) => point.line !== line);
    const free = open.find((place) => !others.some((point) => overlaps(place, point))) ?? open[0];
    line.box = free ?? places[0];
    line.isCrowded = !free;
    if (free) taken.push(free);
  }
}

/** Give each card its centre, and each line its `curve` and its label's `box`. Returns the bounds. */
export function layOut(cards, lines, aspect) {
  const joined = [...new Set(lines.flatMap(({ a, b }) => [a, b]))];
  const pairs = Map.groupBy(lines, ({ a, b }) => [joined.indexOf(a), joined.indexOf(b)].sort().join());
  for (const group of pairs.values())
    group.forEach((line, rank) => Object.assign(line, { rank, siblings: group.length }));

  const links = [...pairs.keys()].map((key) => key.split(",").map(Number)).filter(([a, b]) => a !== b);
  placeOnGrid(joined.length, links, aspect).forEach((cell, position) => (joined[position].cell = cell));
  const size = { w: spreadOut(joined, lines, "x", "w", 120), h: spreadOut(joined, lines, "y", "h", 60) };
  lineUpBelow(
    cards.filter((card) => !card.cell),
    size,
  );
  for (const line of lines) line.curve = curveOf(line, joined);
  placeLabels(lines, cards);

  const boxes = [...cards.map((card) => boxAround(card, card)), ...lines.map((line) => line.box)];
  const [left, top] = ["x", "y"].map((axis) => Math.min(...boxes.map((box) => box[axis])) - MARGIN);
  const width = Math.max(...boxes.map((box) => box.x + box.w)) + MARGIN - left;
  const height = Math.max(...boxes.map((box) => box.y + box.h)) + MARGIN - top;
  return { left, top, width, height };
}
