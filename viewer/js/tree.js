// The sidebar's folder tree. A folder's rows are built when it opens.

import { ancestors, conceptById, concepts, isDeprecated, root } from "./bundle.js";
import { dot } from "./colours.js";
import { byId, count, emptyState, h, number, pagedList, tally } from "./dom.js";
import { current, hrefOf } from "./route.js";

const OPEN_UP_TO = 40; // concepts other than joins; a tree this small starts unfolded

const tree = byId("tree");
let shown, totals, unfolders, isSmall;

const childrenOf = (folder) => [
  ...folder.folders.filter((child) => totals.has(child)),
  ...folder.concepts.filter((concept) => shown.has(concept)),
];

/** A concept's title, and below it a table's name in SQL where that is another. */
export function namesOf({ tableName, title }, shownTitle = title) {
  const name = h("span.name", {}, shownTitle);
  const isTheSame = !tableName || `.${tableName}`.toLowerCase().endsWith(`.${title}`.toLowerCase());
  return isTheSame ? name : h("span.names", {}, name, h("code.real-name", {}, tableName));
}

function conceptRow(concept) {
  const selector = isDeprecated(concept) ? "a.row.deprecated" : "a.row";
  const attributes = { href: hrefOf(concept.id), "data-id": concept.id, title: concept.title };
  const title = concept.undescribed && `${count(concept.undescribed, "column")} without a description`;
  const gaps = title && h("span.total.gaps", { title }, number(concept.undescribed));
  return h(selector, attributes, dot(concept.type), namesOf(concept), gaps);
}

export function redrawRow(concept) {
  tree
    .querySelector(`[data-id="${CSS.escape(concept.id)}"]`)
    ?.replaceChildren(...conceptRow(concept).children);
}

function folderRow(folder) {
  const total = h("span.total", {}, number(totals.get(folder)));
  const summary = h("summary.row", { onclick: () => unfold() }, h("span.name", {}, folder.title), total);
  const details = h("details", {}, summary);
  const unfold = fillerOf(folder, details);
  if (isSmall && !folder.concepts[0]?.isJoin) {
    unfold();
    details.open = true;
  }
  return details;
}

/** A function that fills `holder` with the folder's rows, so that `wanted` is among them. */
function fillerOf(folder, holder) {
  let list;
  const drawn = new Set();
  const draw = (item) => {
    drawn.add(item);
    return item.folders ? folderRow(item) : conceptRow(item);
  };
  const fill = (wanted) => {
    if (wanted) holder.open = true;
    if (list && (!wanted || drawn.has(wanted))) return;
    const children = childrenOf(folder);
    list?.remove();
    drawn.clear();
    list = holder.appendChild(pagedList(children, draw, Math.max(0, children.indexOf(wanted))));
  };
  unfolders.set(folder, fill);
  return fill;
}

export function showTree(accepted) {
  shown = new Set(accepted);
  totals = new Map(tally(accepted.flatMap(ancestors)));
  unfolders = new Map();
  isSmall = accepted.filter((concept) => !concept.isJoin).length <= OPEN_UP_TO;
  tree.replaceChildren();
  fillerOf(root, tree)();
  if (!concepts.length) tree.append(emptyState("No concepts", "They will be listed here."));
}

/** Unfold the way to the open concept, and mark it in the tree and among the results. */
export function markCurrent() {
  const { id } = current();
  const concept = conceptById.get(id);
  if (shown.has(concept)) {
    const path = [...ancestors(concept), concept];
    path.slice(0, -1).forEach((folder, depth) => unfolders.get(folder)(path[depth + 1]));
  }
  for (const row of byId("sidebar").querySelectorAll("[aria-current]")) row.removeAttribute("aria-current");
  for (const row of byId("sidebar").querySelectorAll(`[data-id="${CSS.escape(id)}"]`)) {
    row.setAttribute("aria-current", "page");
    if (tree.contains(row)) row.scrollIntoView({ block: "nearest" });
  }
}
