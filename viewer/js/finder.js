// The search box, the filters and the list of results.

import { compareText, concepts, isStale, watchConcepts } from "./bundle.js";
import { dot, types } from "./colours.js";
import { byId, count, emptyState, h, number, pagedList, shorten, tally } from "./dom.js";
import { current, hrefOf, keepFilters } from "./route.js";
import { matchesIn, reasonFor, search, termsOf } from "./search.js";
import { markCurrent, namesOf, showTree } from "./tree.js";
import { TRUST } from "./trust.js";

const STATES = {
  stale: { label: "Stale", test: isStale },
  undescribed: { label: "With undescribed columns", test: (concept) => concept.undescribed > 0 },
};

const box = byId("search");
const results = byId("results");
const [status, clearButton] = byId("tally").children;
const filters = Object.fromEntries([...byId("filters").children].map((select) => [select.name, select]));

function highlighted(text, terms) {
  const parts = [];
  let done = 0;
  for (const [start, end] of matchesIn(text, terms)) {
    if (start < done) continue;
    parts.push(text.slice(done, start), h("mark", {}, text.slice(start, end)));
    done = end;
  }
  return [...parts, text.slice(done)];
}

function resultRow(concept, terms) {
  const { column, text, word } = reasonFor(concept, terms);
  return h(
    "a.row.result",
    { href: hrefOf(concept.id, { at: column ?? word }), "data-id": concept.id, title: concept.id },
    dot(concept.type),
    namesOf(concept, highlighted(concept.title, terms)),
    column
      ? h(
          "small",
          {},
          "Column ",
          h(
            "code",
            {},
            highlighted(
              column,
              terms.flatMap((term) => term.split(".")),
            ),
          ),
        )
      : null,
    text ? h("small", {}, highlighted(shorten(text, 100), terms)) : null,
  );
}

function fillFilters() {
  const tags = tally(concepts.flatMap((concept) => concept.tags)).sort(([a], [b]) => compareText(a, b));
  const levels = new Map(tally(concepts.map((concept) => concept.trust)));
  const trust = Object.entries(TRUST).map(([level, { label }]) => [level, levels.get(level) ?? 0, label]);
  for (const [value, { label, test }] of Object.entries(STATES))
    trust.push([value, concepts.filter(test).length, label]);
  for (const [name, choices] of Object.entries({ type: types, tag: tags, trust })) {
    for (const [value, total, label = value] of choices) {
      filters[name].append(h("option", { value }, `${shorten(label, 60)} (${number(total)})`));
    }
    filters[name].disabled = choices.length === 0;
  }
}

function acceptance() {
  const [type, tag, trust] = [filters.type.value, filters.tag.value, filters.trust.value];
  return (concept) =>
    (!type || concept.type === type) &&
    (!tag || concept.tags.includes(tag)) &&
    (!trust || (trust in STATES ? STATES[trust].test(concept) : concept.trust === trust));
}

/** Set a filter, or lift it if it has this value already. */
export function toggleFilter(name, value) {
  filters[name].value = filters[name].value === value ? "" : value;
  filters[name].dispatchEvent(new Event("change", { bubbles: true }));
}

const chosen = () => Object.fromEntries(Object.entries(filters).map(([name, { value }]) => [name, value]));

/**
 * `onFilter` gets the concepts that pass the filters; `onSearch` those that match the query too.
 * `onEnter` follows when Enter has opened a result. Gives a function that takes the filters of an address.
 */
export function startFinder({ onFilter, onSearch, onEnter }) {
  let accepted = concepts;

  function find() {
    const terms = termsOf(box.value);
    const found = terms.length ? search(terms, acceptance()) : accepted;
    const isFiltered = Object.values(filters).some((select) => select.value);
    const isNarrowed = isFiltered || terms.length > 0;
    status.textContent = `${isNarrowed ? `${number(found.length)} of ` : ""}${count(concepts.length, "concept")}`;
    clearButton.hidden = !isNarrowed;
    results.hidden = !(terms.length || (isFiltered && !found.length));
    byId("tree").hidden = !results.hidden;
    if (!results.hidden) {
      const advice = isFiltered
        ? "Filters are on. Clear them to look at every concept."
        : "Try fewer or shorter words.";
      results.replaceChildren(
        found.length
          ? pagedList(found, (concept) => resultRow(concept, terms))
          : emptyState("Nothing matches", advice),
      );
      results.scrollTop = 0;
    }
    markCurrent();
    onSearch(found, terms.length > 0);
  }

  function filter() {
    accepted = concepts.filter(acceptance());
    for (const select of Object.values(filters)) select.classList.toggle("set", Boolean(select.value));
    showTree(accepted);
    onFilter(accepted, filters.type.value);
    find();
  }

  box.addEventListener("input", find);
  box.addEventListener("keydown", ({ key, isComposing }) => {
    if (key === "Enter" && !isComposing && !results.hidden) results.querySelector("a")?.click();
  });
  // A click with no count comes from the keyboard. The window's own listener must first open the page.
  results.addEventListener("click", ({ target, detail }) => {
    if (detail === 0 && target.closest("a")) setTimeout(onEnter);
  });
  byId("filters").addEventListener("change", () => {
    keepFilters(chosen());
    filter();
  });
  clearButton.addEventListener("click", () => {
    for (const control of [box, ...Object.values(filters)]) control.value = "";
    keepFilters(chosen());
    filter();
    box.focus();
  });

  function take(wanted) {
    const before = JSON.stringify(chosen());
    for (const [name, select] of Object.entries(filters)) {
      select.value = wanted[name];
      if (select.selectedIndex < 0) select.value = ""; // the bundle no longer has it
    }
    return JSON.stringify(chosen()) !== before;
  }

  watchConcepts((_, isNew) => (isNew ? filter() : find()));
  fillFilters();
  take(current().filters);
  filter();
  return (wanted) => take(wanted) && filter();
}
