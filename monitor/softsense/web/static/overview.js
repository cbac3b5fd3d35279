import { alarmTable } from "./alarms.js";
import { h } from "./dom.js";
import { count, interval, measure, words } from "./format.js";
import { assetLink, badge, doubts, empty, finder, panel, reasonOf, unitOf, when } from "./parts.js";

export function overviewView({ assets, paging, alarms, standing }, page, now) {
  const all = h("a", { href: "#alarms" }, standing > alarms.length ? `All ${count(standing)}` : "History");
  return [
    panel("Alarms", all, alarms.length ? alarmTable(alarms, page, now, { brief: true }) : empty("None needs attention.")),
    finder(page, paging, "assets"),
    assets.length
      ? h(".cards", null, assets.map((asset) => card(asset, now)))
      : h("p.empty", null, page.parameters.find ? "No asset has such a name." : ["No results yet. ", h("a", { href: "#sources" }, "Sources"), " shows what is arriving."]),
  ];
}

function card({ name, alarms, models }, now) {
  return h(
    "section.card",
    null,
    h("header", null, h("h2", null, assetLink(name)), alarms.map((alarm) => badge(alarm, words(alarm.alarm)))),
    models.map((model) => reading(model, alarms.find((alarm) => alarm.model === model.name), now)),
  );
}

function reading(model, alarm, now) {
  const [main, second] = model.values;
  const aside = second?.value ?? null;
  return h(
    ".reading",
    { class: [model.stale && "old", alarm && `alarmed ${alarm.priority}`].filter(Boolean).join(" ") },
    h("span", null, main.label, model.depth !== undefined && ` at ${measure(model.depth, "m")} m`),
    main.value === null && reasonOf(model)
      ? h("span.reason", null, reasonOf(model))
      : h("span.value", null, second?.text && aside && h("span.class", null, aside), measure(main.value, main.unit), unitOf(main.unit)),
    h("small", null, `${model.label} · `, when(model.time, now), doubts(model)),
    main.text
      ? h("small", null, aside !== null && `${second.label} ${measure(aside, second.unit)}`)
      : h("small", { title: "90 % interval" }, interval(main)),
  );
}
