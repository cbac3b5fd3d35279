// How each model's estimates compare with the laboratory's results for the same samples.
import { laboratoryChart } from "./charts.js";
import { h } from "./dom.js";
import { count, number, words } from "./format.js";
import { assetLink, download, empty, finder, panel, table, unitOf, when } from "./parts.js";

const DOUBTFUL = ["held", "impossible"];

export function modelsView({ rows, paging }, page, now) {
  const { asset, model, output, find } = page.parameters;
  const chosen =
    rows.find((row) => row.asset === asset && row.model === model && row.output === output) ?? rows[0];
  const choose = ({ asset, model, output }) => page.set({ asset, model, output });
  const figure = (name) => (row) => [number(row[name]), typeof row[name] === "number" && unitOf(row.unit)];
  const latest = (name) => (row) => row[`${name}_class`] ?? figure(name)(row);
  const columns = [
    ["Asset", (row) => assetLink(row.asset), "name lead"],
    ["Model", (row) => words(row.model), "lead"],
    ["Output", (row) => h("button.link", { onclick: () => choose(row) }, row.label), "lead"],
    ["Results", (row) => (row.labels ? count(row.labels) : "–"), "number"],
    ["Mean error", figure("mae"), "number"],
    ["If uncorrected", figure("shipped_mae"), "number"],
    ["Bias", figure("bias"), "number"],
    [
      "In 90 % interval",
      (row) => (typeof row.coverage === "number" ? `${Math.round(100 * row.coverage)} %` : "–"),
      "number",
    ],
    [
      "Answering",
      (row) => [row.answering ?? "–", row.drifting === 1 && h("span.flag.doubt", null, "drifting")],
    ],
    ["Predicted", latest("predicted"), "number"],
    ["Laboratory", latest("measured"), "number"],
    [
      "Latest",
      (row) => [
        when(row.time, now),
        h("span.flag", { class: DOUBTFUL.includes(row.status) && "doubt" }, row.status),
      ],
      "nowrap",
    ],
  ];
  const row = (item) => ({ class: item === chosen && "chosen" });
  const none = find
    ? "Nothing has such a name."
    : "No laboratory result has come yet. Send a measured output, such as carbon, with the sample's id or time.";
  return [
    finder(page, paging, "outputs"),
    chosen
      ? [
          panel(
            `${chosen.asset} · ${words(chosen.model)} · ${chosen.label}`,
            download("model_health", chosen.asset),
            laboratoryChart({ asset: chosen.asset, model: chosen.model, output: chosen.output }, chosen),
          ),
          panel("Estimates against the laboratory", null, table(columns, rows, { stacked: true, row })),
        ]
      : empty(none),
  ];
}
