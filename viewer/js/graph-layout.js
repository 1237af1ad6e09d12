// Where the graph's nodes stand.

const GOLDEN_ANGLE = 2.39996;
const MARGIN = { x: 52, y: 44 };
const ROUND = ["circle", "concentric"];

const spiral = (step, spacing) => ({
  x: spacing * Math.sqrt(step) * Math.cos(step * GOLDEN_ANGLE),
  y: spacing * Math.sqrt(step) * Math.sin(step * GOLDEN_ANGLE),
});
const byDegree = (a, b) => b.data("degree") - a.data("degree");
const byColour = (a, b) => a.data("colour").localeCompare(b.data("colour")) || byDegree(a, b);
const clamp = (value, low, high) => Math.max(low, Math.min(high, value));

const OPTIONS = {
  cose: (cy) => ({
    randomize: false,
    // A step costs the square of the nodes, so a large graph cools in fewer of them.
    ...coolingIn(clamp(Math.round(2e6 / cy.nodes().length ** 2), 80, 400)),
    nodeRepulsion: () => 400_000,
    idealEdgeLength: () => 70,
    // The links of a hub pull less, or they would draw everything into one knot.
    edgeElasticity: (edge) => 40 * Math.sqrt(edge.source().data("degree") * edge.target().data("degree")),
    gravity: 20,
  }),
  concentric(cy) {
    const ranks = new Map(
      cy
        .nodes()
        .sort(byDegree)
        .map((node, rank) => [node.id(), rank]),
    );
    return { concentric: (node) => -Math.ceil(Math.sqrt(ranks.get(node.id()) / 5)), levelWidth: () => 1 };
  },
  breadthfirst: (cy) => ({
    roots: cy
      .elements()
      .components()
      .map((part) => part.nodes().sort(byDegree)[0].id()),
    direction: cy.height() > cy.width() ? "rightward" : "downward",
  }),
  circle: () => ({ sort: byColour }),
  grid: () => ({ sort: byColour }),
};

function coolingIn(steps) {
  return { numIter: steps, initialTemp: 300, minTemp: 1, coolingFactor: (1 / 300) ** (1 / steps) };
}

export function arrange(cy, name) {
  if (cy.nodes().empty()) return;
  cy.batch(() => cy.nodes().forEach((node) => void node.data("degree", node.degree()))); // slow to ask often
  // The same start gives the same picture on every opening.
  cy.nodes()
    .sort(byColour)
    .positions((node, step) => spiral(step, 40));
  cy.layout({ name, animate: false, fit: false, ...OPTIONS[name](cy) }).run();
  if (name === "cose") cy.nodes(".join").positions(betweenItsTables);
  fillPane(cy, name);
}

/** A join document reads best as a knot in the line between its tables. */
function betweenItsTables(join) {
  const tables = join.neighborhood("node").not(".folder");
  if (tables.empty()) return join.position();
  const [a, b] = [tables[0].position(), tables[1]?.position() ?? join.position()];
  return { x: (a.x + b.x) / 2, y: (a.y + b.y) / 2 };
}

/** Stretch the layout over the pane, so that nodes keep their size whatever its shape. */
export function fillPane(cy, name) {
  const nodes = cy.nodes();
  if (ROUND.includes(name)) return fit(cy);
  const points = nodes.map((node) => ({
    ...node.position(),
    radius: node.data("size") / 2,
    isJoin: node.hasClass("join"),
  }));
  // A few nodes look lost in the corners of a large pane.
  const extent = (length, margin) => clamp(length - 2 * margin, 100, 190 * Math.sqrt(points.length - 1));
  const size = { x: extent(cy.width(), MARGIN.x), y: extent(cy.height(), MARGIN.y) };
  for (const axis of ["x", "y"]) {
    const values = points.map((point) => point[axis]);
    const [low, high] = [Math.min(...values), Math.max(...values)];
    for (const point of points)
      point[axis] = size[axis] * (high - low < 1 ? 0.5 : (point[axis] - low) / (high - low));
  }
  const room = Math.sqrt((size.x * size.y) / points.length);
  if (name !== "grid") separate(points, size, name === "cose" ? Math.min(room * 0.42, 60) : 2);
  nodes.positions((node, position) => ({ x: points[position].x, y: points[position].y }));
  cy.viewport({ zoom: 1, pan: { x: (cy.width() - size.x) / 2, y: (cy.height() - size.y) / 2 } });
}

export function fit(cy) {
  cy.fit(cy.nodes(), MARGIN.x);
  if (cy.zoom() > 1) cy.zoom(1).center(cy.nodes());
}

/** Push nodes apart until there is `gap` between them. */
function separate(points, size, gap) {
  for (let round = 0; round < 40; round++) {
    for (const [position, a] of points.entries()) {
      for (let other = position + 1; other < points.length; other++) {
        const b = points[other];
        // The slight offset lets nodes in one line step out of it.
        const dx = b.x - a.x + (other % 2 ? 0.1 : -0.1);
        const dy = b.y - a.y + (other % 3 ? 0.1 : -0.1);
        const distance = Math.sqrt(dx * dx + dy * dy) || 1;
        const push = (a.radius + b.radius + (a.isJoin || b.isJoin ? gap / 3 : gap) - distance) / distance / 2;
        if (push <= 0) continue;
        a.x -= dx * push;
        a.y -= dy * push;
        b.x += dx * push;
        b.y += dy * push;
      }
      a.x = clamp(a.x, 0, size.x);
      a.y = clamp(a.y, 0, size.y);
    }
  }
}

/** The free place nearest to `centre`, within `box` while that has room. Nothing else has to move. */
export function freePlace(centre, taken, box) {
  for (let step = 0; ; step++) {
    const offset = spiral(step, 14);
    const [x, y] = [centre.x + offset.x, centre.y + offset.y];
    const isInside = x > box.x1 + 30 && x < box.x2 - 30 && y > box.y1 + 30 && y < box.y2 - 30;
    const isFree = () => taken.every((point) => (point.x - x) ** 2 + (point.y - y) ** 2 > 36 ** 2);
    if ((isInside || step > 1500) && isFree()) return { x, y };
  }
}
