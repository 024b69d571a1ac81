// Brings the page in line with a tree of [tag, attributes, text, children] from the server.
//
// It changes only what differs from the server's last tree. So the focus, a selection, a scroll
// position and an unfolded call all outlast an update. Text only ever becomes a text node.

const SVG = "http://www.w3.org/2000/svg";
const BLANK = ["", {}, "", []];
const lastTrees = new WeakMap();

export function patchChildren(parent, trees) {
  const old = new Map(withKeys([...parent.children], (child) => lastTrees.get(child)));
  const wanted = withKeys(trees, (tree) => tree);
  const keys = new Set(wanted.map(([key]) => key));
  // Removed first, so that those that stay need not move. A move would drop the focus.
  for (const [key, child] of old) {
    if (!keys.has(key)) child.remove();
  }
  let next = parent.firstElementChild;
  for (const [key, tree] of wanted) {
    const child = old.get(key) ?? create(parent, tree[0]);
    patch(child, tree);
    if (child === next) next = next.nextElementSibling;
    else parent.insertBefore(child, next);
  }
}

// An item is known by its tag, its key or else its class, and its place among those like it.
function withKeys(items, treeOf) {
  const counts = new Map();
  return items.map((item) => {
    const [tag, attributes] = treeOf(item);
    const kind = `${tag} ${attributes["data-key"] ?? attributes.class ?? ""}`;
    counts.set(kind, (counts.get(kind) ?? 0) + 1);
    return [`${counts.get(kind)} ${kind}`, item];
  });
}

function create(parent, tag) {
  const isDrawing = tag === "svg" || parent.namespaceURI === SVG;
  return isDrawing ? document.createElementNS(SVG, tag) : document.createElement(tag);
}

function patch(element, tree) {
  const [, attributes, text, children] = tree;
  const [, oldAttributes, oldText] = lastTrees.get(element) ?? BLANK;
  lastTrees.set(element, tree);
  for (const name of Object.keys(oldAttributes)) {
    if (!(name in attributes)) element.removeAttribute(name);
  }
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== oldAttributes[name]) element.setAttribute(name, value);
  }
  if (text !== oldText) {
    if (oldText) element.firstChild.remove();
    if (text) element.prepend(text);
  }
  patchChildren(element, children);
}
