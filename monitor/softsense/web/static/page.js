// Chooses the view from the address, and keeps it and the bar above it up to date.
import { alarmsView } from "./alarms.js";
import { assetView } from "./asset.js";
import { h, patch } from "./dom.js";
import { count, duration, stamp } from "./format.js";
import { modelsView } from "./models.js";
import { overviewView } from "./overview.js";
import { address, ask, badge } from "./parts.js";
import { sourcesView } from "./sources.js";

const REFRESH = 2000;
const SILENCE = 8000;
const VIEWS = {
  overview: overviewView,
  asset: assetView,
  alarms: alarmsView,
  models: modelsView,
  sources: sourcesView,
};
const TABS = { overview: "Overview", alarms: "Alarms", models: "Model health", sources: "Sources" };

let status = null;
let heard = performance.now();
let asked = 0;
let timer;

const page = {
  get name() {
    const name = location.hash.slice(1).split("?")[0];
    return Object.hasOwn(VIEWS, name) ? name : "overview";
  },
  get parameters() {
    return Object.fromEntries(new URLSearchParams(location.hash.split("?")[1]));
  },
  set(changes) {
    history.replaceState(null, "", address(`#${this.name}`, { ...this.parameters, ...changes }));
    refresh();
  },
  refresh,
};

async function refresh() {
  clearTimeout(timer);
  const turn = ++asked;
  const { name, parameters } = page;
  const data = await ask(address(`api/${name}`, parameters)).catch(() => null);
  if (turn !== asked) return;
  timer = setTimeout(refresh, REFRESH);
  if (data) {
    status = data.status;
    patch(document.getElementById("view"), h(`.${name}`, { key: name }, VIEWS[name](data, page, status.now)));
    heard = performance.now();
  }
  drawBar(!data);
}

function drawBar(lost) {
  const { problems = {}, alarms = {}, figures = {} } = status ?? {};
  const unseen = alarms.unacknowledged ?? 0;
  const standing = unseen + (alarms.acknowledged ?? 0) + (alarms.normal ?? 0);
  const lamp = (part, text, detail = "ok") =>
    h(
      "span.lamp",
      { class: !lost && problems[part] && "bad" },
      `${text} `,
      h("b", null, lost ? "?" : problems[part] ? "fault" : detail),
    );
  const tab = ([name, text]) =>
    h(
      "a",
      { href: `#${name}`, "aria-current": name === page.name && "page" },
      text,
      name === "alarms" && standing > 0 && badge(status.most_urgent, count(standing)),
    );
  patch(
    document.getElementById("bar"),
    h(
      "strong",
      null,
      "softsense",
      status && status.name !== "softsense" && h("span", null, ` ${status.name}`),
    ),
    h("nav", null, Object.entries(TABS).map(tab)),
    status &&
      h(
        ".lamps",
        null,
        lamp("broker", "Broker"),
        status.influxdb && lamp("influxdb", "InfluxDB"),
        lamp("backlog", "Backlog", count(figures.journal_messages + figures.outbox_points)),
        h("time", { title: "The agent's clock, in this browser's time zone" }, stamp(status.now)),
      ),
  );
  const silence = duration((performance.now() - heard) * 1e6);
  patch(
    document.getElementById("notices"),
    lost
      ? h(
          "p.bad",
          null,
          h("b", null, `No answer from the agent for ${silence}.`),
          " What is shown is out of date.",
        )
      : Object.entries(problems).map(([part, text]) =>
          h("p", { class: status.status === "failing" && "bad" }, h("b", null, `${part}: `), text),
        ),
  );
  document.body.classList.toggle("lost", lost);
  document.title = `${lost ? "No answer · " : unseen ? `(${unseen}) ` : ""}${status?.name ?? "softsense"}`;
}

addEventListener("hashchange", () => refresh().then(() => scrollTo(0, 0)));
// A browser slows the timers of a hidden tab.
document.addEventListener("visibilitychange", () => document.hidden || refresh());
// A request that hangs must not leave old values looking live.
setInterval(() => !document.hidden && performance.now() - heard > SILENCE && drawBar(true), 1000);
refresh();
