// Search by substring, which needs no word boundaries and so works for Chinese and Japanese too.

import { concepts, isDeprecated } from "./bundle.js";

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

function entryOf(concept) {
  return {
    concept,
    title: fold(concept.title),
    labels: fold([concept.id, concept.type, ...concept.tags].join("\n")),
    columns: fold(`\n${columnsOf(concept).join("\n")}\n`),
    description: fold(concept.description),
    body: fold(concept.body.replace(LINK_TARGET, "")),
  };
}

const entries = concepts.map(entryOf);

export const termsOf = (query) => [...new Set(fold(query).split(/\s+/).filter(Boolean))];

function scoreOf(entry, term) {
  if (entry.title.includes(term)) return entry.title.startsWith(term) ? 60 : 40;
  if (entry.labels.includes(term)) return 20;
  if (entry.columns.includes(term)) return entry.columns.includes(`\n${term}\n`) ? 25 : 12;
  if (entry.description.includes(term)) return 8;
  return entry.body.includes(term) ? 2 : 0;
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

/** Why a concept was found: the column that matches, or the words around a match. */
export function reasonFor(concept, terms) {
  const term = terms.find((candidate) => !fold(concept.title).includes(candidate));
  if (!term) return { text: concept.description };
  const columns = columnsOf(concept).filter((name) => fold(name).includes(term));
  if (columns.length) return { column: columns.find((name) => fold(name) === term) ?? columns[0] };
  const lines = [
    concept.description,
    concept.tags.join(", "),
    ...concept.body.replace(LINK_TARGET, "").split("\n"),
  ];
  const line = lines.find((text) => fold(text).includes(term)) ?? concept.id;
  const text = line.replace(/^\s*[-+>] (\[.\])?|\[\^[^\]]*\]|[[\]*`#|]/g, "").trim();
  const start = (matchesIn(text, [term])[0]?.[0] ?? 0) - 24;
  return { text: start > 0 ? `…${text.slice(start).replace(/^\S{0,12} /, "")}` : text };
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
