// What was typed and not sent. The browser keeps it, so that no key, link or closed tab loses it.

import { name } from "../bundle.js";
import { h } from "../dom.js";
import { button } from "./forms.js";

const PREFIX = `reference-agent draft ${JSON.stringify([location.pathname, name])} `;
const storageKey = (place, key) => PREFIX + JSON.stringify([place, key]);

/** Each has the `place` and `key` of its form, and the `values` of its fields. */
export const allDrafts = () =>
  Object.entries(localStorage)
    .filter(([stored]) => stored.startsWith(PREFIX))
    .map(([, draft]) => JSON.parse(draft));

export const findDraft = (place, key) => JSON.parse(localStorage.getItem(storageKey(place, key)));

export const dropDraft = (place, key) => localStorage.removeItem(storageKey(place, key));

/**
 * Fill a form from its draft, and store each change with what `more` gives.
 * The function that is returned stores the form as it is now, and tells whether it has a draft.
 */
export function keepDraft(form, place, key, more = () => ({})) {
  const fields = [...form.querySelectorAll("input, select, textarea")].filter((each) => each.name !== "name");
  const blank = new Map(fields.map((field) => [field, field.value]));
  const earlier = findDraft(place, key)?.values ?? {};
  for (const field of fields.filter((each) => each.name in earlier)) {
    field.value = earlier[field.name];
    field.dispatchEvent(new Event("change"));
  }
  function store() {
    const changed = fields.filter((field) => field.value !== blank.get(field));
    const values = Object.fromEntries(changed.map((field) => [field.name, field.value]));
    const draft = JSON.stringify({ place, key, values, ...more() });
    if (changed.length) localStorage.setItem(storageKey(place, key), draft);
    else dropDraft(place, key);
    return changed.length > 0;
  }
  form.addEventListener("input", store);
  return store;
}

/** A draft whose form is gone, for its author to copy. */
export function strandedDraft({ place, key, values }, why) {
  const discard = () => {
    dropDraft(place, key);
    element.remove();
  };
  const texts = Object.values(values).map((text) => h("blockquote", {}, text));
  const element = h("div.notice.draft", {}, `${why} Your unsaved draft:`, texts, button("Discard", discard));
  return element;
}
