// Search by substring, which needs no word boundaries and so works for Chinese and Japanese too.

import { concepts, isDeprecated, watchConcepts } from "./bundle.js";

// A name that opens a table row, or that opens a list item in backticks.
const COLUMN = /^[ \t]*(?:\|[ *]*|[*+-] +\**)`([^`\n]+)`|^\| *([\w.]+) *\|/gm;
const LINK_TARGET = /\]\([^)\s]*\)/g;

/** The same for any case, accent or character width. */
export function fold(text) {
  return text
    .normalize("NFKD")
    .replace(/[\u0300-\u036f]/g, "")
    .toLowerCase()
    .replaceAll("ß", "ss");
}

const columnsOf = (concept) => Array.from(concept.body.matchAll(COLUMN), (match) => match[1] ?? match[2]);

/** The texts of the frontmatter, each as a line with its key. */
function linesOf(value, key = "") {
  if (typeof value === "string") return [`${key}: ${value}`];
  if (Array.isArray(value)) return value.flatMap((item) => linesOf(item, key));
  return Object.entries(value).flatMap(([inner, item]) => linesOf(item, inner));
}

/** For `rental.customer_id`, with or without the dataset in front: what follows this table's name. */
function afterTable({ tableName }, term) {
  const name = tableName && `${fold(tableName).split(".").at(-1)}.`;
  const start = name ? `.${term}`.indexOf(`.${name}`) : -1;
  return start < 0 ? "" : term.slice(start + name.length);
}

function entryOf(concept) {
  return {
    concept,
    title: fold(concept.title),
    labels: fold([concept.id, concept.type, ...concept.tags].join("\n")),
    columns: fold(`\n${columnsOf(concept).join("\n")}\n`),
    description: fold(concept.description),
    body: fold(concept.body.replace(LINK_TARGET, "")),
    fields: fold(linesOf(concept.fields).join("\n")),
  };
}

const entries = concepts.map(entryOf);
watchConcepts((concept) => (entries[concepts.indexOf(concept)] = entryOf(concept)));

export const termsOf = (query) => [...new Set(fold(query).split(/\s+/).filter(Boolean))];

function scoreOf(entry, term) {
  const column = term.includes(".") && afterTable(entry.concept, term);
  if (column && entry.columns.includes(`\n${column}`)) return 80;
  if (entry.title.includes(term)) return entry.title.startsWith(term) ? 60 : 40;
  if (entry.labels.includes(term)) return 20;
  if (entry.columns.includes(term)) return entry.columns.includes(`\n${term}\n`) ? 25 : 12;
  if (entry.description.includes(term)) return 8;
  if (entry.body.includes(term)) return 2;
  return entry.fields.includes(term) ? 1 : 0;
}

/** The accepted concepts that hold every term, the best first. */
export function search(terms, accepts) {
  const phrase = terms.join(" ");
  const hits = [];
  for (const entry of entries) {
    const { concept } = entry;
    let score = entry.title === phrase ? 100 : 0;
    const holds = (term) => {
      const points = scoreOf(entry, term);
      score += points;
      return points > 0;
    };
    if (!accepts(concept) || !terms.every(holds)) continue;
    hits.push({ concept, score: concept.isJoin || isDeprecated(concept) ? score / 4 : score });
  }
  hits.sort((a, b) => b.score - a.score || b.concept.neighbours.length - a.concept.neighbours.length);
  return hits.map((hit) => hit.concept);
}

/** Why a concept was found: the column that matches, or a word and the text around it. */
export function reasonFor(concept, terms) {
  const names = columnsOf(concept);
  const wanted = terms.flatMap((term) => [term, afterTable(concept, term)]);
  const column = names.find((name) => wanted.includes(fold(name)));
  if (column) return { column };
  const term = terms.find((candidate) => !fold(concept.title).includes(candidate));
  if (!term) return { text: concept.description };
  const partly = names.find((name) => fold(name).includes(afterTable(concept, term) || term));
  if (partly) return { column: partly };
  const lines = [
    concept.description,
    concept.tags.join(", "),
    ...concept.body.replace(LINK_TARGET, "").split("\n"),
    ...linesOf(concept.fields),
  ];
  const line = lines.find((text) => fold(text).includes(term)) ?? concept.id;
  const text = line.replace(/^\s*[-+>] (\[.\])?|\[\^[^\]]*\]|[[\]*`#|]/g, "").trim();
  const start = (matchesIn(text, [term])[0]?.[0] ?? 0) - 24;
  return { word: term, text: start > 0 ? `…${text.slice(start).replace(/^\S{0,12} /, "")}` : text };
}

/** Where the terms stand in `text`, as ordered pairs of start and end. */
export function matchesIn(text, terms) {
  // Folding changes lengths, so each folded character remembers where it came from.
  const origins = [];
  let folded = "";
  let index = 0;
  for (const letter of text) {
    folded += letter < "\x80" ? letter.toLowerCase() : fold(letter);
    while (origins.length < folded.length) origins.push(index);
    index += letter.length;
  }
  const found = terms.map((term) => [folded.indexOf(term), term.length]).filter(([start]) => start >= 0);
  return found
    .map(([start, length]) => [origins[start], origins[start + length] ?? text.length])
    .sort((a, b) => a[0] - b[0]);
}
