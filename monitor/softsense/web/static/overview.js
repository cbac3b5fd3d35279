import { alarmTable } from "./alarms.js";
import { h, patch } from "./dom.js";
import { age, count, interval, measure, words } from "./format.js";
import { assetLink, badge, doubts, empty, finder, panel, reasonOf, unitOf } from "./parts.js";

// Of a thousand cards, only those near the screen have their readings drawn.
const FIRST_SCREEN = 40;
const nearScreen = new IntersectionObserver(
  (entries) => {
    for (const { target, isIntersecting } of entries.filter(
      (entry) => entry.isIntersecting !== entry.target.near,
    )) {
      target.near = isIntersecting;
      target.described.live(target);
    }
  },
  { rootMargin: "200% 0px" },
);

export function overviewView({ assets, paging, alarms, standing }, page, now) {
  const all = h("a", { href: "#alarms" }, standing > alarms.length ? `All ${count(standing)}` : "History");
  return [
    panel(
      "Alarms",
      all,
      alarms.length ? alarmTable(alarms, page, now, { brief: true }) : empty("None needs attention."),
    ),
    finder(page, paging, "assets"),
    assets.length
      ? h(
          ".cards",
          null,
          assets.map((asset, place) => card(asset, place, now)),
        )
      : h(
          "p.empty",
          null,
          page.parameters.find
            ? "No asset has such a name."
            : ["No results yet. ", h("a", { href: "#sources" }, "Sources"), " shows what is arriving."],
        ),
  ];
}

function card({ name, alarms, models }, place, now) {
  function live(element) {
    if (element.near === undefined) nearScreen.observe(element);
    element.near ??= place < FIRST_SCREEN;
    patch(
      element,
      h(
        "header",
        null,
        h("h2", null, assetLink(name)),
        alarms.map((alarm) => badge(alarm, words(alarm.alarm))),
      ),
      element.near &&
        models.map((model) =>
          reading(
            model,
            alarms.find((alarm) => alarm.model === model.name),
            now,
          ),
        ),
    );
  }
  return h("section.card", { live });
}

function reading(model, alarm, now) {
  const [main, second] = model.values;
  const aside = second?.value ?? null;
  return h(
    ".reading",
    { class: [model.stale && "old", alarm && `alarmed ${alarm.priority}`].filter(Boolean).join(" ") },
    h(
      "span",
      null,
      model.depth === undefined ? main.label : `${main.label} at ${measure(model.depth, "m")} m`,
    ),
    main.value === null && reasonOf(model)
      ? h("span.reason", null, reasonOf(model))
      : h(
          "span.value",
          null,
          second?.text && aside && h("span.class", null, aside),
          measure(main.value, main.unit),
          unitOf(main.unit),
        ),
    h("small", null, `${model.label} · ${age(model.time, now)}`, doubts(model).filter(Boolean)),
    main.text
      ? h("small", null, aside !== null && `${second.label} ${measure(aside, second.unit)}`)
      : h("small", { title: "90 % interval" }, interval(main)),
  );
}
