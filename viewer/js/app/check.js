// Paste SQL, and see what the bundle knows against it.

import { count, h } from "../dom.js";
import { sentence } from "../page-parts.js";
import { keepDraft } from "./drafts.js";
import { form, submit } from "./forms.js";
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

  function selectLine(line) {
    const lines = box.value.split("\n");
    const start = lines.slice(0, line - 1).reduce((sum, text) => sum + text.length + 1, 0);
    box.focus();
    box.setSelectionRange(start, start + (lines[line - 1] ?? "").length);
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

  async function check({ sql }) {
    result.replaceChildren();
    const { findings } = await send("check", { sql });
    const summary = findings.length ? count(findings.length, "finding") : "No findings";
    const note = h("span.total", {}, " The query was checked against the bundle, and not run.");
    result.append(h("p", {}, h("strong", {}, `${summary}.`), note), ...findings.map(finding));
  }

  const actions = h("div.actions", {}, submit("Check the query"));
  const element = form("form", check, box, actions);
  keepDraft(element, "", "check");
  return h("section.pane", { onshown: () => box.focus() }, element, result);
}
