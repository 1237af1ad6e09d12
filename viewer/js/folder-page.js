// The pages that are no concepts: the bundle's front page, a folder and a log.

import { byLinks, concepts, isOrphan, isStale, pageById, root, unreadable } from "./bundle.js";
import { count, emptyState, h, number, pagedList } from "./dom.js";
import { toggleFilter } from "./finder.js";
import { renderBody } from "./markdown.js";
import { breadcrumbs, cards, withoutTitle } from "./page-parts.js";
import { hrefOf } from "./route.js";

const LONGEST_INDEX = 60_000; // characters; beyond this, a paged list opens sooner
const HUBS = 6;

/** The folder's own index, then whatever that leaves out. */
function listing(folder) {
  const index = pageById.get(folder.id);
  const prose = index?.body.length <= LONGEST_INDEX ? withoutTitle(renderBody(index), folder.title) : null;
  const listed = new Set([...(prose?.querySelectorAll("a") ?? [])].map((link) => link.getAttribute("href")));
  const rest = [...folder.folders, ...folder.concepts].filter((item) => !listed.has(hrefOf(item.id)));
  return [prose, rest.length > 0 && cards(prose ? "Also here" : "Contents", rest)];
}

function figures() {
  const having = (test) => concepts.filter(test).length;
  const values = {
    Concepts: concepts.length,
    Links: concepts.reduce((sum, concept) => sum + concept.links.length, 0),
    "Human-reviewed": having((concept) => concept.trust === "human-reviewed"),
    Stale: having(isStale),
    Orphans: having(isOrphan),
  };
  const figure = ([label, value]) => h("div", {}, h("dt", {}, label), h("dd", {}, number(value)));
  const gaps = concepts.reduce((sum, concept) => sum + (concept.undescribed ?? 0), 0);
  const onclick = () => toggleFilter("trust", "undescribed");
  const label = h("button.link", { onclick, title: "List the tables that have any" }, "Undescribed columns");
  return h("dl.figures", {}, Object.entries(values).map(figure), gaps > 0 && figure([label, gaps]));
}

function problems() {
  return h(
    "section.notice",
    {},
    h("strong", {}, `Left out ${count(unreadable.length, "file")} that cannot be read`),
    pagedList(unreadable, ({ path, line, cause }) => [h("code", {}, `${path}:${line}`), ` ${cause}`]),
  );
}

function frontPage() {
  const hubs = concepts
    .filter((concept) => concept.neighbours.length && !concept.isJoin)
    .sort(byLinks)
    .slice(0, HUBS);
  const description = pageById.get(root.id)?.description;
  const advice =
    "A concept is a markdown file with a type in its frontmatter. Add some, then run visualize again.";
  return [
    h("p.crumbs", {}, "Knowledge bundle"),
    h("h1", {}, root.title),
    description && h("p.lead", {}, description),
    concepts.length ? figures() : emptyState("This bundle has no concepts", advice),
    unreadable.length > 0 && problems(),
    listing(root),
    hubs.length > 0 && cards("Most linked", hubs, { counted: false }),
  ];
}

export function folderPage(folder) {
  if (folder === root) return frontPage();
  const logId = folder.id.replace(/index$/, "log");
  const log = pageById.has(logId) && [" · ", h("a", { href: hrefOf(logId) }, "Log")];
  return [
    breadcrumbs(folder),
    h("h1", {}, folder.title),
    h("p.lead", {}, count(folder.total, "concept"), log),
    listing(folder),
  ];
}

/** A log, or the index of a folder that holds no concept. Its first heading is its title. */
export function plainPage(page) {
  const prose = renderBody(page);
  const title = prose.querySelector(":scope > h2:first-child")?.textContent.trim() ?? page.id;
  return [breadcrumbs({ id: page.id, parent: root }), h("h1", {}, title), withoutTitle(prose, title)];
}

export function missingPage(id) {
  const home = h("a.button", { href: hrefOf(root.id) }, "Go to the front page");
  return id === "log"
    ? emptyState("This bundle has no log", "A log.md at its root would be shown here.", home)
    : emptyState(
        "No such concept",
        `This bundle has nothing at “${id}”. It may have been renamed: try the search.`,
        home,
      );
}
