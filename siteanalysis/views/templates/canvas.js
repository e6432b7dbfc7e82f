// Draws `nodes` and `edges` with the vis.js that is in `packed`, in the colours of the page around the frame.
const bytes = Uint8Array.from(atob(packed), (character) => character.charCodeAt(0));
const library = document.createElement("script");
library.text = await new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).text();
document.head.append(library);

const box = document.getElementById("graph");
// The arrows of many neighbours need room, so the middle of a neighbourhood is a pale disc around its true size.
for (const node of nodes.filter((node) => node.halo)) {
  Object.assign(node, { core: { size: node.size, color: node.color }, size: 30, color: `${node.color}33` });
}
const items = new vis.DataSet(nodes.map((node) => ({ ...node, label: undefined })));
const network = new vis.Network(box, { nodes: items, edges }, {
  physics: false,
  layout: { improvedLayout: false },
  interaction: { hover: true, tooltipDelay: 80 },
  nodes: { borderWidth: 0, borderWidthSelected: 2 },
  edges: {
    smooth: false,
    arrows: { to: { scaleFactor: nodes.length > 12 ? 0.45 : 0.9 } },
    color: { color: "#8a93a0", opacity: nodes.length > 30 ? 0.45 : 0.8, hover: "#e8590c", highlight: "#e8590c" },
  },
});
window.network = network;

// Positions come as shares of the frame, so that dots and labels keep their size at any width.
function place() {
  const { clientWidth: width, clientHeight: height } = box;
  if (!width) return;
  const largest = Math.max(0, ...nodes.map((node) => node.size));
  const across = Math.min(width - 2 * largest - 90, nodes.length * 110), down = height - 2 * largest - 44;
  items.update(nodes.map(({ id, x, y }) => ({ id, x: (x - 0.5) * across, y: (y - 0.5) * down - 6 })));
  network.setSize(`${width}px`, `${height}px`);
  network.moveTo({ position: { x: 0, y: 0 }, scale: 1 });
  document.body.dataset.drawn = nodes.length;
}
new ResizeObserver(place).observe(box);

const host = window.frameElement ?? document.body;
function theme() {
  const { color, backgroundColor, colorScheme, fontFamily } = getComputedStyle(host);
  document.documentElement.style.colorScheme = colorScheme;
  return { color, backgroundColor, fontFamily };
}
new MutationObserver(() => network.redraw()).observe(host.ownerDocument.body, { attributes: true });
matchMedia("(prefers-color-scheme: dark)").onchange = () => network.redraw();

// vis.js would print labels over each other. Here the largest nodes get theirs first, and zooming in makes room for more.
const bySize = [...nodes].sort((a, b) => b.leads - a.leads || b.size - a.size);
network.on("afterDrawing", (pen) => {
  const { color, backgroundColor, fontFamily } = theme();
  const scale = network.getScale(), positions = network.getPositions();
  const dots = bySize.map((node) => ({ ...node, ...network.canvasToDOM(positions[node.id]), r: node.size * scale }));
  const discs = dots.map(({ x, y, r }) => [x - r, y - r, x + r, y + r]), printed = [];
  const size = nodes.length > 12 ? 13 : 16;
  pen.save();
  pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  for (const { core, x, y } of dots.filter((dot) => dot.core)) {
    pen.fillStyle = core.color;
    pen.beginPath();
    pen.arc(x, y, core.size * scale, 0, 2 * Math.PI);
    pen.fill();
  }
  Object.assign(pen, { font: `${size}px ${fontFamily}`, fillStyle: color, strokeStyle: backgroundColor });
  Object.assign(pen, { lineWidth: 4, lineJoin: "round", textBaseline: "top" });
  const most = (nodes.length > 45 ? 26 : 45) * scale * scale;
  for (const [rank, { label, side, x, y, r }] of dots.entries()) {
    if (printed.length >= most) break;
    const width = pen.measureText(label).width;
    const spots = {
      below: [x - width / 2, y + r + 4], right: [x + r + 5, y - size / 2],
      left: [x - r - 5 - width, y - size / 2], above: [x - width / 2, y - r - size - 4],
    };
    const freeOf = (taken, places = [spots[side], ...Object.values(spots)]) => places.find(([left, top]) =>
      left > 2 && top > 2 && left + width < box.clientWidth - 2 && top + size < box.clientHeight - 2 &&
      taken.every(([a, b, c, d]) => left > c || left + width < a || top > d || top + size < b));
    // A leading node is named even if its label must cover smaller dots, or its own.
    const spot = freeOf([...printed, ...discs]) ?? (rank < 10 &&
      (freeOf([...printed, ...discs.slice(0, 10)]) ?? freeOf(printed, [[x - width / 2, y - size / 2]])));
    if (!spot) continue;
    printed.push([spot[0] - 6, spot[1] - 3, spot[0] + width + 6, spot[1] + size + 3]);
    pen.strokeText(label, ...spot);
    pen.fillText(label, ...spot);
  }
  pen.restore();
});

// The wheel alone scrolls the notebook.
addEventListener("wheel", (event) => event.ctrlKey || event.metaKey || event.stopPropagation(), true);

// In the explorer, the panel around the frame acts on this click.
network.on("doubleClick", ({ nodes: [id] }) => {
  if (id === undefined) return;
  host.dataset.action = JSON.stringify(nodes[id].action);
  host.click();
});
