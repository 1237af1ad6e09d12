// What needs a person, one card an item. Keys: arrows or j and k, 1 to 9, t, d and o.

import { count, emptyState, h } from "../dom.js";
import { hrefOf } from "../route.js";
import { allDrafts, dropDraft, keepDraft, strandedDraft } from "./drafts.js";
import { form, inline, nameField } from "./forms.js";
import { refreshDocument } from "./live.js";
import { features, send } from "./server.js";

const STEPS = {
  ArrowDown: "nextElementSibling",
  j: "nextElementSibling",
  ArrowUp: "previousElementSibling",
  k: "previousElementSibling",
};
const KEYS = "↑ ↓ move · 1–9 choose · t type · d dismiss · o open";
const READ_ONLY = "To settle items here, start the server with --writable.";
const DRAFT = "queue ";

function decisions(item, decide) {
  const what = item.text === "note" ? "Or add a note" : "Describe it in your own words";
  const choice = ({ name, meaning }, position) =>
    h(
      "button.button",
      { name: "choice", value: name, "data-key": position + 1 },
      h("kbd", {}, `${position + 1}`),
      meaning,
    );
  const dismiss = h(
    "button.button",
    { name: "dismiss", value: "yes", "data-key": "d" },
    h("kbd", {}, "d"),
    "Dismiss",
  );
  const text = h("input", {
    name: "text",
    required: "",
    maxlength: 2000,
    placeholder: what,
    "aria-label": what,
    "data-key": "t",
  });
  const typing = form(
    "form.actions",
    (values) => decide(item, values),
    text,
    h("button.button", {}, "Settle"),
  );
  keepDraft(typing, "", DRAFT + item.id);
  return [
    form(
      "form.actions",
      ({ choice, dismiss }) => decide(item, { choice, dismiss: Boolean(dismiss) }),
      item.choices.map(choice),
      dismiss,
    ),
    typing,
  ];
}

function card(item, decide) {
  const side = ({ who, says }) => [h("dt", {}, who), h("dd", {}, inline(says))];
  return h(
    "li.item",
    { tabindex: 0, "data-id": item.id },
    h("span.badge.warning", {}, item.kind.replaceAll("-", " ")),
    h("a", { href: hrefOf(item.concept), "data-read": "", "data-key": "o" }, item.concept),
    inline(item.message),
    h("dl", {}, item.sides.map(side)),
    features.canWrite && decisions(item, decide),
  );
}

function onkeydown(event) {
  const item = event.target.closest(".item");
  if (!item || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.key === "Escape") return item.focus();
  if (event.target.matches("input")) return;
  const control = [...item.querySelectorAll("[data-key]")].find(({ dataset }) => dataset.key === event.key);
  if (event.key in STEPS) item[STEPS[event.key]]?.focus();
  else if (control?.matches("input")) control.focus();
  else if (control) control.click();
  else return;
  event.preventDefault();
}

export function queuePane() {
  const status = h("p", { role: "status" });
  const list = h("ul.queue", { onkeydown });
  const stranded = h("div");
  const signature = features.canWrite && nameField();

  async function load(position = 0) {
    try {
      const { items, total } = await send("queue");
      const shown = items.length < total ? `; the first ${items.length} are shown` : "";
      status.replaceChildren(
        total
          ? `${count(total, "item")}${shown}`
          : emptyState("Nothing needs a person", "New items come with the nightly run."),
      );
      // A card that stays keeps what was typed into it.
      const drawn = new Map([...list.children].map((each) => [each.dataset.id, each]));
      list.replaceChildren(...items.map((item) => drawn.get(item.id) ?? card(item, decide)));
      const open = new Set(items.map(({ id }) => DRAFT + id));
      const left = allDrafts().filter(({ key }) => key.startsWith(DRAFT) && !open.has(key));
      stranded.replaceChildren(...left.map((draft) => strandedDraft(draft, "An item has left the queue.")));
      (list.children[position] ?? list.lastElementChild)?.focus();
    } catch (error) {
      status.replaceChildren(error.message);
    }
  }

  async function decide(item, decision) {
    const name = signature.control;
    if (!name.reportValidity()) return;
    await send("settle", { item: item.id, name: name.value, ...decision });
    if (decision.text) dropDraft("", DRAFT + item.id);
    refreshDocument();
    await load([...list.children].findIndex((each) => each.dataset.id === item.id));
  }

  const hint = h("p.total.keys", {}, features.canWrite ? KEYS : READ_ONLY);
  return h("section.pane", { onshown: () => load() }, signature, hint, status, stranded, list);
}
