// Tables on a grid, shuffled by simulated annealing until joins are short and neither cross nor pass a table.

const WORK = 12e6; // segment tests; about a tenth of a second
const COST = { crossing: 5, passing: 9 };

const side = (a, b, point) => (b.x - a.x) * (point.y - a.y) - (b.y - a.y) * (point.x - a.x);
const cross = (a, b, c, d) => side(a, b, c) * side(a, b, d) < 0 && side(c, d, a) * side(c, d, b) < 0;

/** Whether the line from a to b runs through the middle part of the cell. */
export function passes(a, b, cell) {
  const [dx, dy] = [b.x - a.x, b.y - a.y];
  const along = (cell.x - a.x) * dx + (cell.y - a.y) * dy;
  const isBetween = along > 0 && along < dx * dx + dy * dy;
  return isBetween && Math.abs(side(a, b, cell)) < 0.32 * (Math.abs(dx) + Math.abs(dy));
}

function costOf(pair, pairs, cells) {
  const [a, b] = pair;
  let cost = ((a.x - b.x) ** 2 + (a.y - b.y) ** 2) ** 0.7;
  for (const other of pairs) if (cross(a, b, other[0], other[1])) cost += COST.crossing;
  for (const cell of cells) if (passes(a, b, cell)) cost += COST.passing;
  return cost;
}

function seededRandom() {
  let state = 1;
  return () => (state = (state * 48271) % 2147483647) / 2147483647;
}

/** A cell `{x, y}` for each of `count` tables. `links` are pairs of their positions. */
export function placeOnGrid(count, links, aspect) {
  const room = count < 5 ? count : count * 1.25;
  const columns = Math.max(2, Math.round(Math.sqrt(room * aspect * 0.8)));
  const slots = Array.from({ length: columns * Math.ceil(room / columns) }, (_, position) => ({
    x: position % columns,
    y: Math.floor(position / columns),
    pairs: [],
    isTable: position < count,
  }));
  const cells = slots.slice(0, count);
  const pairs = links.map(([a, b]) => [cells[a], cells[b]]);
  for (const pair of pairs) for (const cell of pair) cell.pairs.push(pair);

  // The part of the whole cost that changes when this slot moves.
  const costAt = (slot) => {
    let cost = 0;
    for (const pair of slot.pairs) cost += costOf(pair, pairs, cells);
    if (slot.isTable) for (const pair of pairs) if (passes(pair[0], pair[1], slot)) cost += COST.passing;
    return cost;
  };
  const swap = (a, b) => ([a.x, a.y, b.x, b.y] = [b.x, b.y, a.x, a.y]);
  const random = seededRandom();
  const pick = (list) => list[Math.floor(random() * list.length)];
  const workPerMove = 4 * (1 + (2 * pairs.length) / count) * (pairs.length + count);
  const moves = Math.min(1500 * count, WORK / workPerMove);
  for (let move = 0; move < moves; move++) {
    const temperature = 6 * 0.04 ** (move / moves);
    const [a, b] = [pick(cells), pick(slots)];
    const before = costAt(a) + costAt(b);
    swap(a, b);
    if (costAt(a) + costAt(b) - before > -temperature * Math.log(random())) swap(a, b);
  }
  return cells;
}
