import { h } from "./dom.js";
import { bytes, count, stamp } from "./format.js";
import { download, empty, panel, table, when } from "./parts.js";

const FIGURES = [
  ["Messages", "messages", count],
  ["On no source's topic", "unmatched_messages", count],
  ["Rejected", "rejects", count],
  ["Results", "results", count],
  ["Plugin errors", "plugin_errors", count],
  ["Waiting to be processed", "journal_messages", count],
  ["Free disk", "disk_free_bytes", bytes],
];
const INFLUXDB_FIGURES = [
  ["Written to InfluxDB", "points_written", count],
  ["Waiting for InfluxDB", "outbox_points", count],
  ["Refused by InfluxDB", "points_refused", count],
];

export function sourcesView({ sources, rejects, measurements, status }, page, now) {
  const sourceColumns = [
    ["Source", (source) => h("b", null, source.name), "name plain"],
    ["Topic or folder", (source) => h("code", null, source.place)],
    ["Messages since start", (source) => count(source.messages), "number"],
    [
      "Rejected",
      (source) => (source.rejects ? h("span.flag.doubt", null, count(source.rejects)) : "0"),
      "number",
    ],
    [
      "Last message",
      (source) =>
        source.received ? when(source.received, now) : h("span.flag.stale", null, "none since start"),
      "nowrap",
    ],
  ];
  const rejectColumns = [
    ["Time", (reject) => stamp(reject.received), "nowrap"],
    ["Source", (reject) => reject.source, "topic"],
    ["Topic", (reject) => h("code", null, reject.topic), "topic"],
    ["Reason", (reject) => reject.reason],
    ["Payload", (reject) => h("code", null, reject.payload)],
  ];
  const tile = ([text, name, format]) =>
    h(".tile", null, h("span", null, text), h("span.value", null, format(status.figures[name])));
  return [
    panel("Sources", null, table(sourceColumns, sources, { stacked: true })),
    panel(
      "Latest rejects",
      null,
      rejects.length ? table(rejectColumns, rejects, { stacked: true }) : empty("None."),
    ),
    panel(
      "Agent",
      null,
      h(".tiles", null, [...FIGURES, ...(status.influxdb ? INFLUXDB_FIGURES : [])].map(tile)),
    ),
    panel(
      "Local history as CSV",
      null,
      h(
        ".downloads",
        null,
        measurements.map((name) => download(name, "", name)),
      ),
    ),
  ];
}
