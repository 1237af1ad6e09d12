// Paste SQL, and see what the bundle knows against it.

import { codeBlock } from "../code.js";
import { count, h } from "../dom.js";
import { sentence } from "../page-parts.js";
import { keepDraft } from "./drafts.js";
import { button, form, submit } from "./forms.js";
import { send } from "./server.js";

export function checkPane() {
  const box = h("textarea.sql", {
    name: "sql",
    rows: 10,
    required: "",
    spellcheck: "false",
    "aria-label": "SQL",
    placeholder: "Paste a query",
  });
  const result = h("div", { role: "status" });

  const lines = () => box.value.split("\n");
  const startOf = (line) => lines().reduce((sum, text, at) => (at < line - 1 ? sum + text.length + 1 : sum), 0);

  function selectLine(line) {
    const start = startOf(line);
    box.focus();
    box.setSelectionRange(start, start + (lines()[line - 1] ?? "").length);
  }

  const finding = ({ line, rule, message, remedy }) =>
    h(
      "div.item.prose",
      {},
      h("button.link", { onclick: () => selectLine(line) }, `Line ${line}`),
      h("span.total", {}, ` · ${rule}`),
      h("p", {}, sentence(message)),
      h("p.remedy", {}, sentence(remedy)),
    );

  /** Only that statement changes. An earlier one may have the same words. */
  function use({ line, old, new: repaired }) {
    const start = box.value.indexOf(old, startOf(line));
    if (start >= 0) {
      box.focus();
      box.setSelectionRange(start, start + old.length);
      // Unlike a new value, this can be undone.
      if (!document.execCommand("insertText", false, repaired)) box.setRangeText(repaired);
      box.dispatchEvent(new Event("input", { bubbles: true }));
    }
    element.requestSubmit();
  }

  const repair = (each) =>
    h(
      "div.item.prose.repair",
      {},
      h("p", {}, each.heading),
      codeBlock(each.new, "sql"),
      button("Use this repair", () => use(each)),
    );

  async function check({ sql }) {
    result.replaceChildren();
    const { findings, repairs } = await send("check", { sql });
    const summary = findings.length ? count(findings.length, "finding") : "No findings";
    const note = h("span.total", {}, " The query was checked against the bundle, and not run.");
    result.append(h("p", {}, h("strong", {}, `${summary}.`), note), ...findings.map(finding));
    result.append(...repairs.map(repair));
  }

  const actions = h("div.actions", {}, submit("Check the query"));
  const element = form("form", check, box, actions);
  keepDraft(element, "", "check");
  return h("section.pane", { onshown: () => box.focus() }, element, result);
}
