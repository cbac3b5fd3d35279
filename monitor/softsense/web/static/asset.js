// A panel for each model, laid out from what its plugin declares.
import { alarmTable } from "./alarms.js";
import { logChart, trendChart } from "./charts.js";
import { h } from "./dom.js";
import { capital, interval, measure, stamp, words } from "./format.js";
import { doubts, download, empty, panel, reasonOf, unitOf, when } from "./parts.js";

const SPANS = { Recent: 0, "8 h": 28800, "24 h": 86400, "7 d": 604800, "30 d": 2592000, "1 y": 31536000 };
const LOSS = "loss_";
const isLong = ({ value }) => value.length > 20;

export function assetView({ models, alarms }, page, now) {
  const { asset = "", seconds = 0 } = page.parameters;
  const span = ([text, length]) =>
    h(
      "button",
      { "aria-pressed": String(length === Number(seconds)), onclick: () => page.set({ seconds: length }) },
      text,
    );
  const timed = models.some(({ kind }) => kind === "tag" || kind === "sample");
  return [
    h(".tools", null, h("h1", null, asset), timed && h(".choices", null, Object.entries(SPANS).map(span))),
    alarms.length > 0 && panel("Alarms", null, alarmTable(alarms, page, now, { brief: true })),
    h(
      ".panels",
      null,
      models.map((model) => modelPanel(model, alarms, page, now)),
    ),
    !models.length && empty("No model has a result for this asset."),
  ];
}

function modelPanel(model, alarms, page, now) {
  const { asset, seconds } = page.parameters;
  const isLog = model.kind === "log" || model.kind === "layers";
  const numbers = model.values.filter(({ text }) => !text);
  const analysis = isLog ? [] : model.inputs.filter(({ value }) => value !== null);
  const main =
    model.kind === "layers"
      ? []
      : model.values.filter((value) => "low" in value || model.headline.includes(value.name));
  const losses = numbers.filter(
    (value) => value.name.startsWith(LOSS) && !main.includes(value) && value.value !== null,
  );
  const rest = model.values.filter(
    (value) => !main.includes(value) && !losses.includes(value) && value.value !== null,
  );
  const intervals =
    model.kind === "log" ? capital(words(model.intervals.slice(model.name.length + 1))) : "Layers";
  const choice = `trend.${model.name}`;
  const trended = isLog
    ? null
    : ([...numbers, ...analysis].find(({ name }) => name === page.parameters[choice]) ??
      main.find(({ text }) => !text));

  // A number is a button that puts it on the chart.
  function item(kind, value, ...content) {
    const alarm = alarms.find(
      (a) => a.active && a.state !== "shelved" && a.model === model.name && a.signal === value.name,
    );
    const look = { class: alarm && `alarmed ${alarm.priority}`, title: model.about[value.name] || null };
    const choose = {
      "aria-pressed": String(value === trended),
      onclick: () => page.set({ [choice]: value.name }),
    };
    return trended && !value.text
      ? h(`button.${kind}`, { ...look, ...choose }, content)
      : h(`.${kind}`, look, content);
  }
  const shown = (value) =>
    h("span.value", null, measure(value.value, value.unit), value.value !== null && unitOf(value.unit));
  const tile = (value) =>
    item(
      "tile",
      value,
      h("span", null, value.label),
      shown(value),
      h("small", null, interval(value) && `90 %: ${interval(value)}`),
    );
  const line = (value) =>
    item(isLong(value) ? "line.long" : "line", value, h("span", null, value.label), shown(value));
  const largest = Math.max(...losses.map(({ value }) => value));
  const bar = (value) =>
    item(
      "line.loss",
      value,
      h("span", null, capital(value.label.slice(LOSS.length))),
      h("span.bar", null, h("i", { style: `width: ${Math.max((100 * value.value) / largest, 0) || 0}%` })),
      h("span.value", null, value.value.toFixed(2), unitOf(value.unit)),
    );

  const where = [
    model.sample && `sample ${model.sample}`,
    model.depth !== undefined && `${measure(model.depth, "m")} m`,
    stamp(model.time),
  ];
  return h(
    "section.panel",
    {
      key: model.name,
      class: [model.kind, model.stale && "old", losses.length && "wide"].filter(Boolean).join(" "),
    },
    h(
      "header",
      null,
      h("h2", null, model.label),
      h("span.quiet", null, `${where.filter(Boolean).join(" · ")} · `, when(model.time, now), doubts(model)),
      download(model.name, asset),
      model.kind === "log" && model.intervals && download(model.intervals, asset, `${intervals} CSV`),
    ),
    reasonOf(model) && !isLog && h("p.reason", null, `No value: ${reasonOf(model)}`),
    h(
      ".body",
      null,
      h(
        ".main",
        null,
        h(".tiles", null, main.map(tile)),
        trended && trendChart({ asset, model: model.name, output: trended.name, seconds }, trended),
      ),
      losses.length > 0 && h(".losses", null, h("h3", null, "Losses"), losses.map(bar)),
      model.kind !== "layers" &&
        rest.length > 0 &&
        h(".lines", null, rest.sort((a, b) => isLong(a) - isLong(b)).map(line)),
    ),
    analysis.length > 0 && h(".analysis", null, h("h3", null, "Analysis"), analysis.map(line)),
    isLog && logChart({ asset, model: model.name }, intervals),
  );
}
