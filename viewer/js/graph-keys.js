// Moving through the graph without a mouse.

import { byId } from "./dom.js";

const DIRECTIONS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

/** The nearest node that way; a sideways step counts double. */
function nextNode(cy, from, [dx, dy]) {
  const distance = (node) => {
    const [x, y] = [node.position("x") - from.position("x"), node.position("y") - from.position("y")];
    const ahead = x * dx + y * dy;
    return ahead > 0.5 ? ahead + 2 * Math.abs(x * dy - y * dx) : Infinity;
  };
  return cy.nodes().min(distance).ele ?? from;
}

export function steerByKeys(cy, { point, open }) {
  cy.container().addEventListener("blur", () => point());
  cy.container().addEventListener("keydown", (event) => {
    const from = cy.nodes(".pointed")[0] ?? cy.nodes(".selected")[0];
    if (event.key === "Enter" && from) open(from);
    if (!(event.key in DIRECTIONS) || event.altKey || event.metaKey || cy.nodes().empty()) return;
    event.preventDefault();
    const node = from
      ? nextNode(cy, from, DIRECTIONS[event.key])
      : cy.nodes().max((other) => other.degree()).ele;
    const { x, y } = node.renderedPosition();
    if (x < 0 || y < 0 || x > cy.width() || y > cy.height()) cy.center(node);
    point(node);
    byId("cursor").textContent = node.data("label");
  });
}
