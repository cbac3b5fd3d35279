// Charts fetch their own data, and plotly is loaded for the first of them.
import { h, patch } from "./dom.js";
import { count, measure, stamp, unit } from "./format.js";
import { address, ask, empty, table } from "./parts.js";

const INK = "#263238",
  BAND = "rgba(84, 110, 122, 0.2)",
  WHISKER = "#90a4ae",
  LIMIT = "#b26a00",
  GRID = "#e6e9ec";
const LABORATORY = { symbol: "diamond-open", size: 9, color: INK, line: { width: 1.5 } };
const CONFIG = { displayModeBar: false, showTips: false, doubleClick: "reset" };
// On a touch screen, dragging must scroll the page.
const DRAG = matchMedia("(pointer: coarse)").matches ? false : "zoom";

let plotly = null;

function loadPlotly() {
  return (plotly ??= new Promise((resolve, reject) => {
    const script = Object.assign(document.createElement("script"), {
      src: "static/plotly.js",
      onload: resolve,
    });
    script.onerror = () => {
      plotly = null;
      reject(new Error("plotly's script did not load"));
    };
    document.head.append(script);
  }));
}

function chart(kind, parameters, draw) {
  async function live(element) {
    if (element.busy || document.hidden) return;
    element.busy = true;
    try {
      const [data] = await Promise.all([
        ask(address(`api/${kind}`, { ...parameters, known: element.version })),
        loadPlotly(),
      ]);
      if (data && element.isConnected) {
        element.version = data.version;
        patch(element, draw(data));
      }
    } catch (error) {
      element.version = "";
      patch(element, empty(`No chart: ${error.message}`));
    }
    element.busy = false;
  }
  return h(`.chart.${kind}-chart`, { key: address(kind, parameters), live });
}

// A panel's width changes with the window, and when another panel appears beside it.
const widths = new ResizeObserver((entries) => {
  for (const { target } of entries) {
    if (!target.isConnected) widths.unobserve(target);
    else Plotly.Plots.resize(target);
  }
});

function plot(data, layout) {
  function live(element) {
    Plotly.react(element, data, { ...layout, dragmode: DRAG }, CONFIG);
    widths.observe(element);
  }
  return h(".plot", { key: "plot", live });
}

const dates = (milliseconds) => milliseconds.map((time) => (time === null ? null : new Date(time)));
const titled = (label, name) => (name ? `${label} (${unit(name)})` : label);
// plotly draws some tags, so a plugin's words are escaped.
const literal = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;");
const axisTitle = (text) => ({ text: literal(text), standoff: 8, font: { size: 11 } });
const cutNote = ({ cut_at }) =>
  cut_at && h("small", null, `Too many rows to draw: those before ${stamp(cut_at)} are in the CSV.`);

function layoutFor(xaxis, yTitle) {
  const axis = { gridcolor: GRID, zeroline: false, linecolor: WHISKER, showline: true, automargin: true };
  return {
    font: { family: "system-ui, sans-serif", size: 11, color: INK },
    margin: { l: 48, r: 12, t: 24, b: 44 },
    xaxis: { ...axis, ...xaxis },
    yaxis: { ...axis, title: axisTitle(yTitle), exponentformat: "none" },
    showlegend: true,
    legend: { orientation: "h", x: 1, xanchor: "right", y: 1, yanchor: "bottom", traceorder: "normal" },
    hovermode: "closest",
    uirevision: "kept",
  };
}

function estimates(x, y, low, high) {
  const reach = (ends, sign) => ends.map((end, row) => (end === null ? null : sign * (end - y[row])));
  const whiskers = low &&
    high && { array: reach(high, 1), arrayminus: reach(low, -1), color: WHISKER, thickness: 1.5, width: 2 };
  const name = whiskers ? "Estimate, with 90 % interval" : "Value";
  return {
    x,
    y,
    name,
    mode: "markers",
    marker: { color: INK, size: 6 },
    error_y: whiskers || {},
    hoverinfo: "x+y",
  };
}

export function trendChart(parameters, output) {
  return chart("trend", parameters, (data) => {
    const along = ([times, y], look) => ({ x: dates(times), y, hoverinfo: "x+y", ...look });
    const traces = [
      data.band &&
        along(data.band, {
          name: "90 % interval",
          mode: "none",
          fill: "toself",
          fillcolor: BAND,
          hoverinfo: "skip",
        }),
      data.target &&
        along(data.target, { name: "Target", mode: "lines", line: { color: INK, width: 1, dash: "dash" } }),
      data.line &&
        along(data.line, {
          name: data.means ? "Means" : data.band ? "Estimate" : "Value",
          mode: "lines",
          line: { color: INK, width: 1.5 },
        }),
      data.dots && along(data.dots, { mode: "markers", marker: { color: INK, size: 4 }, showlegend: false }),
      data.samples && estimates(dates(data.samples[0]), ...data.samples.slice(1)),
      data.laboratory && along(data.laboratory, { name: "Laboratory", mode: "markers", marker: LABORATORY }),
    ].filter(Boolean);
    if (!traces.length) return empty(`${output.label} has no value in this period.`);
    const layout = layoutFor(timeAxis(traces), titled(output.label, output.unit));
    return [plot(traces, { ...layout, shapes: data.limits.map(limitLine) }), cutNote(data)];
  });
}

const limitLine = ({ label, value }) => ({
  type: "line",
  xref: "paper",
  x0: 0,
  x1: 1,
  y0: value,
  y1: value,
  line: { color: LIMIT, width: 1.5, dash: "dot" },
  name: literal(`${label} limit`),
  showlegend: true,
});

// Left to itself, plotly gives a single sample an axis of two milliseconds.
function timeAxis(traces) {
  const times = new Set(traces.flatMap(({ x }) => x.map(Number)));
  const [only] = times;
  return {
    type: "date",
    tickangle: 0,
    nticks: innerWidth < 600 ? 4 : 7,
    ...(times.size === 1 && { range: dates([only - 18e5, only + 18e5]) }),
  };
}

export function logChart(parameters, title) {
  return chart("log", parameters, (data) => {
    const { figure, intervals, columns } = data;
    const rows = (intervals.time ?? [])
      .map((_, row) => row)
      .sort((a, b) => intervals.top?.[a] - intervals.top?.[b] || 0);
    const cell = (name, unit) => (row) => {
      const [value, low, high] = ["", "_low", "_high"].map((end) => intervals[name + end]?.[row]);
      return [
        measure(value, unit),
        typeof low === "number" && h("small", null, `${measure(low, unit)} to ${measure(high, unit)}`),
      ];
    };
    const shown = columns.map(({ name, label, unit, text }) => [
      titled(label, unit),
      cell(name, unit),
      text ? "nowrap" : "number",
    ]);
    const part = data.count > rows.length ? `: the latest ${count(rows.length)} of ${count(data.count)}` : "";
    return [
      figure && h(".scroll", null, plot(figure.data, { ...figure.layout, height: null })),
      cutNote(data),
      columns.length > 0 && [
        h("h3", null, title, data.pass && `, pass ${data.pass}`, part),
        table([...shown, ["Quality", (row) => intervals.quality[row], "nowrap"]], rows),
      ],
    ];
  });
}

export function laboratoryChart(parameters, output) {
  return chart("laboratory", parameters, ({ labels }) => {
    if (labels.measured_class?.some(Boolean)) return agreement(labels);
    const { time, measured, predicted, low, high } = labels;
    if (!measured || !predicted) return empty("No result has been paired with an estimate yet.");
    const known = [...measured, ...predicted].filter((value) => value !== null);
    const ends = [Math.min(...known), Math.max(...known)];
    const times = dates(time.map((nanoseconds) => nanoseconds / 1e6));
    const series = [
      estimates(times, predicted, low, high),
      { x: times, y: measured, name: "Laboratory", mode: "markers", marker: LABORATORY },
    ];
    const equal = {
      x: ends,
      y: ends,
      name: "Agreement",
      mode: "lines",
      line: { color: WHISKER, width: 1, dash: "dash" },
      hoverinfo: "skip",
    };
    return [
      plot(series, layoutFor(timeAxis(series), titled(output.label, output.unit))),
      plot(
        [estimates(measured, predicted, low, high), equal],
        layoutFor({ title: axisTitle(titled("Laboratory", output.unit)) }, titled("Estimate", output.unit)),
      ),
    ];
  });
}

function agreement({ measured_class, predicted_class = [] }) {
  const classes = [...new Set([...measured_class, ...predicted_class])].filter(Boolean).sort();
  const tally = (predicted) => (measured) =>
    measured_class.filter((found, row) => found === measured && predicted_class[row] === predicted).length;
  return table(
    [["Observed", (name) => name], ...classes.map((name) => [`Predicted ${name}`, tally(name), "number"])],
    classes,
  );
}
