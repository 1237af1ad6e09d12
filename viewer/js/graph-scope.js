// Which concepts and folders the graph shows. A large bundle starts with its folders and hubs.

import { ancestors, byLinks, root } from "./bundle.js";
import { tally } from "./dom.js";

const ALL_UP_TO = 250;
const HUBS = 30;
const FOLDERS = 16; // at first, and on each expansion
const CONCEPTS = 24; // on each expansion, and around the selection

export class Scope {
  constructor(accepted) {
    this.accepted = new Set(accepted);
    this.isPartial = accepted.length > ALL_UP_TO;
    this.ranked = accepted.toSorted((a, b) => a.isJoin - b.isJoin || byLinks(a, b));
    this.concepts = new Set(this.isPartial ? this.ranked.slice(0, HUBS) : accepted);
    this.folders = new Set();
    if (!this.isPartial) return;
    this.totals = new Map(tally(accepted.flatMap(ancestors)));
    this.folders.add(root);
    for (const folder of this.folders) this.#addSubfolders(folder, FOLDERS + 1 - this.folders.size);
  }

  #addSubfolders(folder, limit) {
    const waiting = folder.folders.filter((child) => this.totals.has(child) && !this.folders.has(child));
    waiting.sort((a, b) => this.totals.get(b) - this.totals.get(a));
    for (const child of waiting.slice(0, limit)) this.folders.add(child);
  }

  /** The innermost of the shown folders around an item. */
  holderOf(item) {
    let folder = item.parent;
    while (folder && !this.folders.has(folder)) folder = folder.parent;
    return folder;
  }

  expand(folder) {
    const waiting = this.ranked.filter(
      (concept) => !this.concepts.has(concept) && this.holderOf(concept) === folder,
    );
    for (const concept of waiting.slice(0, CONCEPTS)) this.concepts.add(concept);
    this.#addSubfolders(folder, FOLDERS);
  }

  /** The concepts to draw. The selection, its neighbours and the best matches are guests that leave again. */
  shown(selected, matches) {
    const around = selected ? [selected, ...selected.neighbours.toSorted(byLinks)] : [];
    const best = (list) => list.filter((concept) => this.accepted.has(concept)).slice(0, CONCEPTS);
    return new Set([...this.concepts, ...best(around), ...best(matches ?? [])]);
  }

  /** For each shown folder, the number of concepts that it stands for. */
  hiddenBy(shown) {
    const hidden = this.isPartial ? this.ranked.filter((concept) => !shown.has(concept)) : [];
    return new Map(tally(hidden.map((concept) => this.holderOf(concept))));
  }
}
