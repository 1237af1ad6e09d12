// The bundle that `visualization/content.py` put into the page, with its links and folders worked out.

import { byId } from "./dom.js";

const content = JSON.parse(byId("content").textContent);
byId("content").remove();
const orphanIds = new Set(content.orphans);

export const name = document.documentElement.dataset.name;
export const version = content.version;
export const concepts = content.concepts;
export const joins = content.joins;
export const tables = content.tables;
export const unreadable = content.unreadable;
export const conceptById = new Map(concepts.map((concept) => [concept.id, concept]));
/** The indexes and logs, by their path without `.md`. No concept can have such an id. */
export const pageById = new Map(content.pages.map((page) => [page.id, page]));
/** By the id of the folder's index, whether or not that file exists. */
export const folderById = new Map();

export const compareText = new Intl.Collator("en", { numeric: true }).compare;
export const byTitle = (a, b) => compareText(a.title, b.title);
export const byLinks = (a, b) => b.neighbours.length - a.neighbours.length;
export const isStale = (concept) => concept.staleAt <= Date.now();
export const isDeprecated = (concept) => concept.fields.status === "deprecated";
export const isOrphan = (concept) => orphanIds.has(concept.id);
export const exists = (id) => conceptById.has(id) || folderById.has(id) || pageById.has(id);

let byComposedId;
/** An id as the bundle spells it, with accents composed or apart; undefined if it has none like it. */
export function spelled(id) {
  if (exists(id)) return id;
  const ids = () => [...conceptById.keys(), ...folderById.keys(), ...pageById.keys()];
  byComposedId ??= new Map(ids().map((each) => [each.normalize(), each]));
  return byComposedId.get(id.normalize());
}

/** The folders around a concept or folder, from the root inwards. */
export function ancestors(item) {
  return item.parent ? [...ancestors(item.parent), item.parent] : [];
}

function folderAt(segments) {
  const id = [...segments, "index"].join("/");
  if (!folderById.has(id)) {
    const parent = segments.length ? folderAt(segments.slice(0, -1)) : null;
    folderById.set(id, { id, title: segments.at(-1) ?? name, parent, folders: [], concepts: [], total: 0 });
    parent?.folders.push(folderById.get(id));
  }
  return folderById.get(id);
}

export const root = folderAt([]);

const joinIds = new Set(joins.map((join) => join.id));
const tableNames = new Map(tables.map((table) => [table.id, table.name]));
function file(concept) {
  concept.links = concept.links.map((position) => concepts[position]);
  concept.citedBy = [];
  concept.tableName = tableNames.get(concept.id);
  concept.isTable = tableNames.has(concept.id);
  concept.isJoin = joinIds.has(concept.id) && !concept.isTable;
  concept.parent = folderAt(concept.id.split("/").slice(0, -1));
  concept.parent.concepts.push(concept);
  for (const folder of ancestors(concept)) folder.total += 1;
}
concepts.forEach(file);
for (const concept of concepts) for (const target of concept.links) target.citedBy.push(concept);
for (const concept of concepts) concept.neighbours = [...new Set([...concept.links, ...concept.citedBy])];
for (const folder of folderById.values()) {
  folder.folders.sort(byTitle);
  folder.concepts.sort(byTitle);
}

const watchers = [];
/** `watcher` gets each concept that the web app adds or changes, and whether it is new. */
export const watchConcepts = (watcher) => watchers.push(watcher);

export function putConcept(fresh) {
  const known = conceptById.get(fresh.id);
  const concept = Object.assign(known ?? { links: [], neighbours: [] }, fresh);
  if (!known) {
    concepts.push(concept);
    conceptById.set(concept.id, concept);
    file(concept);
    concept.parent.concepts.sort(byTitle);
  }
  for (const watcher of watchers) watcher(concept, !known);
}
