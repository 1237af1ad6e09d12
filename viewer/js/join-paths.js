// The way between two tables, as `retrieval/join_paths.py` finds it. A test keeps the two alike.

import { joins, tables } from "./bundle.js";

const VIA_SHARED_PARENT = 2.5; // two children of one parent share that parent and nothing else
const UNMEASURED = 0.5;
const A_LAYER_DOWN = 0.75; // for each layer between the higher end and a table that a step reaches

/** A join, taken from its child or from its parent. */
export function stepOf(join, isForward) {
  const words = (join.cardinality ?? "").split("-");
  const [from, to] = isForward ? [join.from, join.to] : [join.to, join.from];
  return { join, from, to, cardinality: (isForward ? words : words.reverse()).join("-") };
}

/** The steps from one table to another, by their concepts' ids; null if no joins lead there. */
export function shortestPath(start, goal) {
  const steps = joins.filter((join) => join.on).flatMap((join) => [stepOf(join, true), stepOf(join, false)]);
  const place = (end) => end.id ?? `/${end.name}`;
  const leaving = Map.groupBy(steps, (step) => place(step.from));
  const depths = new Map(tables.map((table) => [table.id, table.depth]));
  const level = Math.min(depths.get(start) ?? 0, depths.get(goal) ?? 0);
  const waiting = [{ cost: 0, path: [] }];
  const reached = new Set();
  while (waiting.length) {
    const cheapest = waiting.reduce((best, each, at) => (each.cost < waiting[best].cost ? at : best), 0);
    const [{ cost, path }] = waiting.splice(cheapest, 1);
    const here = path.length ? place(path.at(-1).to) : start;
    if (here === goal) return path;
    const isAtParent = path.at(-1)?.cardinality === "many-to-one";
    if (reached.has(`${isAtParent} ${here}`)) continue;
    reached.add(`${isAtParent} ${here}`);
    const visited = new Set([here, ...path.map((step) => place(step.from))]);
    for (const step of leaving.get(here) ?? []) {
      if (visited.has(place(step.to))) continue;
      let extra = 1 + (step.join.match === null ? UNMEASURED : (1 - step.join.match) / 2);
      if (isAtParent && step.cardinality === "one-to-many") extra += VIA_SHARED_PARENT;
      extra += A_LAYER_DOWN * Math.max((depths.get(step.to.id) ?? 0) - level, 0);
      waiting.push({ cost: cost + extra, path: [...path, step] });
    }
  }
  return null;
}

/** `visualization/joins.py` wrote the clauses, so that no dialect is known here. */
export function sqlOf(path) {
  let sql = `SELECT *\n${path[0].from.from}`;
  for (const { from } of path) sql += `${sql.includes(from.unnests) ? "" : from.unnests}\n${from.join}`;
  const filters = new Set(path.flatMap(({ from, to }) => [from.filter, to.filter]).filter(Boolean));
  return filters.size ? `${sql}\nWHERE ${[...filters].join("\n  AND ")}` : sql;
}

export function warningsOf(path) {
  const warnings = path.map(({ join }) => join.warning).filter(Boolean);
  for (const { join } of path.filter((step) => step.join.match === null))
    warnings.push(`The join of ${join.from.name} to ${join.to.name} has not been measured.`);
  if (path.some((step) => step.cardinality.endsWith("many")))
    warnings.push(`A step to many rows repeats the rows of ${path[0].from.name}: take care with sums.`);
  return warnings;
}
