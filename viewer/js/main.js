// Connects the parts of the page.

import { concepts, unreadable } from "./bundle.js";
import { byId, count } from "./dom.js";
import { startFinder } from "./finder.js";
import { Graph } from "./graph.js";
import { Joins } from "./joins.js";
import { startKeys } from "./keys.js";
import { drawLegend, markLegend } from "./legend.js";
import { showDocument, showPeek } from "./panel.js";
import { current, setView, watch } from "./route.js";
import { startTheme } from "./theme.js";
import { markCurrent } from "./tree.js";

// Under the global `modules`, so that browser tests can render every concept without navigating to it.
export * as bundle from "./bundle.js";
export * as "concept-page" from "./concept-page.js";
export * as dom from "./dom.js";
export * as "join-paths" from "./join-paths.js";
export * as markdown from "./markdown.js";

const graph = new Graph();
const joins = new Joins();
const viewButtons = [...byId("views").children];

startTheme(() => graph.restyle());
startKeys(() => (current().view === "joins" ? joins : graph));
drawLegend();
const followFilters = startFinder({
  onFilter(accepted, type) {
    graph.filter(accepted);
    markLegend(type);
  },
  onSearch(found, isSearch) {
    graph.light(isSearch ? found : null);
    joins.filter(found.length < concepts.length ? found : null);
  },
  onEnter() {
    const panes = { joins: "join-details", graph: "graph" };
    byId(panes[current().view] ?? "document").focus({ preventScroll: true });
  },
});

byId("problems").hidden = unreadable.length === 0;
byId("problems").textContent = `${count(unreadable.length, "file")} left out`;
for (const button of viewButtons) button.addEventListener("click", () => setView(button.dataset.view));

watch((route) => {
  document.body.dataset.view = route.view;
  for (const button of viewButtons) button.ariaPressed = button.dataset.view === route.view;
  followFilters(route.filters);
  markCurrent();
  showDocument(route);
  showPeek(route);
  graph.select(route.id);
  if (route.view === "joins") joins.show(route.id, route.to);
});
