// Views describe their elements, and the page is changed to match, so focus and scrolling survive a refresh.
// Text only ever becomes a text node: no name or payload can become markup.

const parsed = {};

export function h(selector, properties, ...children) {
  const [tag, classes] = (parsed[selector] ??= parse(selector));
  const className = properties?.class ? `${classes} ${properties.class}`.trim() : classes;
  return { tag, properties: { ...properties, class: className || null }, children: listed(children) };
}

function parse(selector) {
  const [tag, ...classes] = selector.split(".");
  return [tag || "div", classes.join(" ")];
}

// An element with `live` fills itself; a change of `key` replaces it.
export function patch(parent, ...described) {
  patchChildren(parent, listed(described));
}

// What is left out still holds its place, so that its siblings are not rebuilt when it appears.
function listed(children, list = []) {
  for (const child of children) {
    if (Array.isArray(child)) listed(child, list);
    else list.push(child === false ? "" : (child ?? ""));
  }
  return list;
}

function patchChildren(parent, children) {
  let node = parent.firstChild;
  for (const child of children) {
    const isText = typeof child !== "object";
    const fits = isText
      ? node?.nodeType === Node.TEXT_NODE
      : node?.localName === child.tag && node.described?.key === child.properties.key;
    if (!fits) {
      const fresh = isText ? document.createTextNode(child) : document.createElement(child.tag);
      parent.insertBefore(fresh, node);
      if (node) discard(node);
      node = fresh;
    }
    if (!isText) patchElement(node, child);
    else if (node.data !== String(child)) node.data = child;
    node = node.nextSibling;
  }
  while (node) {
    const next = node.nextSibling;
    discard(node);
    node = next;
  }
}

function patchElement(element, { properties, children }) {
  const before = element.described ?? {};
  for (const name in before) if (!(name in properties)) properties[name] = null;
  for (const name in properties) {
    const value = properties[name] ?? null;
    if (value === (before[name] ?? null) || name === "key" || name === "live") continue;
    if (name.startsWith("on") || name === "value") element[name] = value;
    else if (value === null || value === false) element.removeAttribute(name);
    else element.setAttribute(name, value);
  }
  element.described = properties;
  if (properties.live) properties.live(element);
  else patchChildren(element, children);
}

function discard(node) {
  for (const plot of node.querySelectorAll?.(".js-plotly-plot") ?? []) Plotly.purge(plot);
  node.remove();
}
