// What several views share.
import { h } from "./dom.js";
import { age, count, stamp, unit } from "./format.js";

const PATIENCE = 15_000;
const PRIORITY_MARKS = { high: "▲", medium: "◆", low: "●" };

export function address(path, parameters = {}) {
  const query = new URLSearchParams(Object.entries(parameters).filter(([, value]) => value)).toString();
  return query ? `${path}?${query}` : path;
}

export async function ask(url, options) {
  const response = await fetch(url, { signal: AbortSignal.timeout(PATIENCE), ...options });
  if (response.status === 401) location.reload(); // which leads to the login
  if (!response.ok) throw new Error(await response.text());
  return response.status === 204 ? null : response.json();
}

export const assetLink = (asset) => h("a", { href: address("#asset", { asset }) }, asset);
export const empty = (text) => h("p.empty", null, text);
export const when = (time, now) => h("time", { title: stamp(time) }, age(time, now));
export const unitOf = (name) => name && h("span.unit", null, ` ${unit(name)}`);

export const download = (measurement, asset, text = "CSV") =>
  h("a.button", { href: address("history.csv", { measurement, asset }), download: "" }, text);

// Shape and words carry the priority too, for those who cannot tell the colours apart.
export const badge = ({ priority, state }, text) =>
  h(
    `span.badge.${priority}.${state}`,
    { title: `${priority} priority, ${state}` },
    `${PRIORITY_MARKS[priority]} ${text}`,
  );

export function doubts({ stale, quality, revision }) {
  return [
    stale && h("span.flag.stale", null, "stale"),
    quality === "extrapolated" &&
      h("span.flag.doubt", { title: "The inputs are unusual, or outside what the model was fitted on" }, quality),
    revision && h("span.flag", { title: "Recomputed after late or corrected data" }, "revised"),
  ];
}

export const reasonOf = ({ quality }) => (["good", "extrapolated"].includes(quality) ? "" : quality);

export const panel = (title, extras, ...content) =>
  h("section.panel", null, h("header", null, h("h2", null, title), extras), content);

// A column is [heading, cell, class]. On a phone a `stacked` table becomes a list, with headings as labels.
export function table(columns, rows, { stacked = false, row = () => null } = {}) {
  const head = columns.map(([heading, , kind]) => h("th", { class: kind }, heading));
  const cells = (item) =>
    columns.map(([heading, cell, kind]) => h("td", { class: kind, "data-label": heading }, cell(item)));
  const body = rows.map((item) => h("tr", row(item), cells(item)));
  return h(
    ".scroll",
    null,
    h(
      "table",
      { class: stacked && "stacked" },
      h("thead", null, h("tr", null, head)),
      h("tbody", null, body),
    ),
  );
}

export function finder(page, { page: at, pages, count: found }, things) {
  const turn = (text, to) =>
    h("button", { disabled: to < 1 || to > pages, onclick: () => page.set({ page: to }) }, text);
  return h(
    ".tools",
    null,
    h("input", {
      type: "search",
      placeholder: "Find",
      "aria-label": `Find ${things}`,
      value: page.parameters.find ?? "",
      oninput: (event) => page.set({ find: event.target.value, page: "" }),
    }),
    h("span.quiet", null, `${count(found)} ${found === 1 ? things.slice(0, -1) : things}`),
    pages > 1 && [turn("Previous", at - 1), h("span", null, `${at} of ${pages}`), turn("Next", at + 1)],
  );
}
