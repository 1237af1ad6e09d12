// The pane below the joins view: a table's joins, a join's SQL, or the whole way between two tables.

import { compareText, joins, tables } from "./bundle.js";
import { codeBlock } from "./code.js";
import { byId, h } from "./dom.js";
import { shortestPath, sqlOf, stepOf, warningsOf } from "./join-paths.js";
import { go, hrefOf } from "./route.js";

const pane = byId("join-details");
const nameOf = (id) => tables.find((table) => table.id === id)?.name;

function evidence({ join, from, to, cardinality }) {
  const match = join.matchText && `${join.matchText} of ${join.from.name} rows match`;
  const facts = [cardinality, match, join.basis].filter(Boolean).join(", ");
  return [h("a", { href: hrefOf(join.id) }, `${from.name} to ${to.name}`), h("span.quiet", {}, ` ${facts}`)];
}

const warnings = (path) => warningsOf(path).map((text) => h("p.notice", {}, text));
const list = (steps) =>
  h(
    "ul",
    {},
    steps.map((step) => h("li", {}, evidence(step))),
  );

function joinDetails(join) {
  const step = stepOf(join, true);
  return [h("p", {}, evidence(step)), join.on && codeBlock(`ON ${join.on}`, "sql"), warnings([step])];
}

function destinations(id, to) {
  const others = tables.filter((table) => table.id !== id).sort((a, b) => compareText(a.name, b.name));
  const onchange = ({ target }) => {
    go(id, { to: target.value });
    pane.querySelector("select").focus();
  };
  const select = h(
    "select",
    { onchange },
    h("option", { value: "" }, "Choose a table"),
    others.map((table) => h("option", { value: table.id, selected: table.id === to }, table.name)),
  );
  return h("label", {}, `From ${nameOf(id)} to `, select);
}

/** Gives the joins to light. */
function tableDetails(id, to) {
  const own = joins.filter((join) => join.from.id === id || join.to.id === id);
  if (!nameOf(to) || to === id) return [own, list(own.map((join) => stepOf(join, join.from.id === id)))];
  const path = shortestPath(id, to);
  if (!path) return [[], h("p.quiet", {}, "No recorded joins lead there.")];
  return [path.map((step) => step.join), [codeBlock(sqlOf(path), "sql"), warnings(path), list(path)]];
}

/** Fill the pane for the selection, and give the joins that it is about. */
export function showJoinDetails(id, to) {
  const hadFocus = pane.contains(document.activeElement);
  const stated = joins.filter((join) => join.id === id);
  const [lit, details] = nameOf(id) ? tableDetails(id, to) : [stated, stated.map(joinDetails)];
  pane.replaceChildren(h("div", {}, nameOf(id) && destinations(id, to), details));
  pane.hidden = !nameOf(id) && !stated.length;
  if (hadFocus) pane.focus();
  return lit;
}
