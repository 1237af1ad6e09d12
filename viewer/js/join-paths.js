// The search of `catalog/routes.py`, and the stringing of `sql/route_sql.py`. All judgement comes as data,
// in each table's `moves`, less their empty fields. A test keeps the two languages alike.

import { tables } from "./bundle.js";

const MAY_FIND_NOTHING = "Few rows take part in some of these joins, so together they may return no rows.";

/** Lists of moves between two concepts: the best, then those that mean something else. */
export function routesBetween(start, goal) {
  const byId = new Map(tables.map((table) => [table.id, table]));
  const { depth, detour, mostRoutes } = byId.get(start);
  const level = Math.min(depth, byId.get(goal).depth);
  const waiting = [[[]]]; // routes, by their cost
  const [found, visits] = [[], new Map()];
  for (let cost = 0, most = Infinity; cost < waiting.length && cost <= most; cost++) {
    for (const route of waiting[cost] ?? []) {
      const last = route.at(-1);
      const here = last?.to ?? start;
      if (here === goal) {
        if (found.push(route) === mostRoutes) return likelyFirst(found);
        most = Math.min(most, cost + detour);
        continue;
      }
      const place = `${last?.arrives} ${here}`;
      visits.set(place, (visits.get(place) ?? 0) + 1);
      if (visits.get(place) > mostRoutes) continue;
      const { moves, turns } = byId.get(here);
      const passed = new Set([start, ...route.map((move) => move.to)]);
      for (const [at, move] of moves.entries()) {
        const turn = last ? turns[last.arrives][move.leaves] : 0;
        if (turn !== null && !passed.has(move.to) && !last?.notNext.includes(at))
          (waiting[cost + turn + move.costs[level]] ??= []).push([...route, move]);
      }
    }
  }
  return likelyFirst(found);
}

function likelyFirst(routes) {
  return routes.sort((one, other) => mayFindNothing(one) - mayFindNothing(other));
}

function mayFindNothing(route) {
  let reached = 1;
  for (const [needed, most, gain] of route.map((move) => move.overlap)) {
    if (reached <= needed && reached < 1) return true;
    reached = Math.min(most, reached * gain);
  }
  return false;
}

export function sqlOf(route) {
  let sql = `SELECT *\n${route[0].start}`;
  for (const { unnests = "", join } of route) sql += `${sql.includes(unnests) ? "" : unnests}\n${join}`;
  const waived = route.flatMap((move) => move.waived ?? []);
  const all = route.flatMap((move) => move.filters ?? []);
  const filters = new Set(all.filter((each) => !waived.includes(each)));
  const where = filters.size && `WHERE ${[...filters].join("\n  AND ")}`;
  return [sql, where, route.find((move) => move.ending)?.ending].filter(Boolean).join("\n");
}

export function wordsOf(route) {
  const through = route.slice(0, -1).map((move) => move.table);
  const by = route.map((move) => move.columns).join(", then ");
  return through.length ? `Through ${through.join(", ")}: by ${by}` : `Directly: by ${by}`;
}

export function warningsOf(route) {
  const shared = route.map((move, at) => route[at - 1]?.is_up && move.after_parent);
  const thin = mayFindNothing(route) && MAY_FIND_NOTHING;
  return [...new Set([thin, ...shared, ...route.flatMap((move) => move.warnings)].filter(Boolean))];
}
