"use strict";

const theme = getComputedStyle(document.body);
const colour = (name) => theme.getPropertyValue(`--${name}`);
const nights = JSON.parse(document.body.dataset.nights);

const axis = (title, more) => ({
  title: { text: title, standoff: 6 }, gridcolor: colour("line"), zeroline: false,
  fixedrange: true, automargin: true, ...more,
});
const percentAxis = (title, more) => axis(title, { tickformat: ".1~%", ...more });
const keyOnly = (name, symbol) => ({
  name, x: [null], y: [null], mode: "markers", marker: { symbol, size: 10, color: colour("quiet") },
});

function reliability({ current, fitted, proposed }) {
  const curves = [
    [current, "Current", colour("current")],
    [fitted, proposed ? "Proposed" : "Fitted, not proposed", colour(proposed ? "proposed" : "quiet")],
  ].filter(([bins]) => bins.n);
  const start = Math.min(0.5, ...curves.map(([bins]) => bins.lo[0]));
  const traces = curves.flatMap(([bins, name, color], place) => {
    const width = bins.n.map((_, i) => (0.84 * (bins.hi[i] - bins.lo[i])) / curves.length);
    return [{
      name, x: bins.confidence, y: bins.accuracy, customdata: bins.n, mode: "lines+markers",
      legendgroup: name, line: { color, width: 2 }, marker: { size: 6 },
      error_y: {
        array: bins.accuracy.map((a, i) => bins.accuracy_hi[i] - a),
        arrayminus: bins.accuracy.map((a, i) => a - bins.accuracy_lo[i]),
        color, thickness: 1, width: 0,
      },
      hovertemplate: "claimed %{x:.1%}, right %{y:.1%}<br>%{customdata:,} outcomes<extra></extra>",
    }, {
      type: "bar", yaxis: "y2", y: bins.n, width, legendgroup: name, showlegend: false,
      x: width.map((w, i) => (bins.lo[i] + bins.hi[i]) / 2 + (place - (curves.length - 1) / 2) * w),
      marker: { color, opacity: 0.6 }, hovertemplate: "%{y:,} outcomes<extra></extra>",
    }];
  });
  const perfect = {
    name: "Perfect", x: [0, 1], y: [0, 1], mode: "lines", hoverinfo: "skip", legendrank: 2000,
    line: { color: colour("quiet"), width: 1, dash: "dot" },
  };
  return [[perfect, ...traces], {
    barmode: "overlay",
    xaxis: percentAxis("Confidence claimed", { range: [start - 0.02, 1.02], anchor: "y2" }),
    yaxis: percentAxis("Right", { range: [-0.02, 1.03], domain: [0.24, 1] }),
    yaxis2: axis("Count", { domain: [0, 0.18], nticks: 3, tickformat: "~s" }),
  }];
}

function risk(scales) {
  const marks = {
    abstain: ["Abstain", "circle"], certified: ["Certified", "diamond"], cheapest: ["Cheapest", "square-open"],
  };
  const labels = ({ threshold, target_error: targets }, mark) =>
    mark === "abstain" ? threshold : targets?.map((error) => `≤${+(error * 100).toFixed(4)}%`);
  const hover = "threshold %{customdata}<br>coverage %{x:.1%}, error %{y:.2%}";
  const at = (points) => ({ x: points.coverage, y: points.error, customdata: points.threshold });
  const traces = Object.entries(scales).flatMap(([scale, sets]) => [
    {
      ...at(sets.curve), name: scale === "current" ? "Current" : "Proposed", mode: "lines",
      line: { color: colour(scale), width: 2, dash: scale === "current" ? "solid" : "dash" },
      hovertemplate: `${hover}<extra></extra>`,
    },
    ...Object.entries(marks).map(([mark, [, symbol]]) => ({
      ...at(sets[mark]), mode: "markers+text", showlegend: false, cliponaxis: false,
      marker: { symbol, size: mark === "cheapest" ? 15 : 11, color: colour(scale) },
      text: labels(sets[mark], mark), textfont: { color: colour(scale) },
      textposition: scale === "current" ? "top left" : "bottom right", hovertemplate: `${hover}<extra></extra>`,
    })),
  ]);
  const key = Object.entries(marks)
    .filter(([mark]) => Object.values(scales).some((sets) => sets[mark].threshold))
    .map(([, [name, symbol]]) => keyOnly(name, symbol));
  return [[...traces, ...key], {
    xaxis: percentAxis("Coverage: answers acted on", { range: [-0.02, 1.02], dtick: 0.25 }),
    yaxis: percentAxis("Error among them", { rangemode: "tozero" }),
  }];
}

function eceHistory({ ece, ece_noise_floor: floor }) {
  const day = 864e5;
  const [first, last] = [Date.parse(nights[0]), Date.parse(nights.at(-1))];
  const line = (name, y, style) => ({
    name, y, x: nights, mode: nights.length > 31 ? "lines" : "lines+markers", line: style, marker: { size: 5 },
    hovertemplate: `%{x|%Y-%m-%d}<br>${name} %{y:.3f}<extra></extra>`,
  });
  const highest = Math.max(...ece, ...floor);
  return [[
    line("ECE", ece, { color: colour("current"), width: 2 }),
    line("Noise floor", floor, { color: colour("quiet"), width: 1, dash: "dot" }),
  ], {
    xaxis: axis("Night", {
      type: "date", range: [first - day / 2, last + day / 2], tickformat: "%b %-d",
      tick0: nights.at(-1), dtick: day * Math.max(1, Math.ceil((last - first) / day / 4)),
    }),
    yaxis: axis("ECE", { tickformat: ".2f", range: [0, Math.max(0.05, highest * 1.15)] }),
  }];
}

const CHARTS = { reliability, risk, history: eceHistory };

function draw(element) {
  const [traces, layout] = CHARTS[element.dataset.chart](JSON.parse(element.dataset.numbers));
  return Plotly.newPlot(element, traces, {
    font: { family: theme.fontFamily, size: 11, color: colour("quiet") },
    margin: { l: 48, r: 14, t: 46, b: 42 }, hovermode: "closest", dragmode: false, showlegend: true,
    legend: { orientation: "h", x: 0, xref: "container", y: 1, yref: "container", yanchor: "top", tracegroupgap: 0 },
    ...layout,
  }, { displayModeBar: false, responsive: true });
}

function unpack(base64) {
  const bytes = Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"))).text();
}

// Only versions on show are drawn, with a pause after each chart so that the page keeps responding.
async function drawShown() {
  const chosen = document.querySelector("[data-packed]:target");
  if (chosen && !chosen.firstChild) {
    chosen.innerHTML = await unpack(chosen.dataset.packed);
    chosen.scrollIntoView();
  }
  for (const element of (chosen ?? document).querySelectorAll("[data-chart]")) {
    if (!element.offsetParent) return;
    await draw(element);
    await new Promise((resume) => setTimeout(resume));
  }
}

addEventListener("load", drawShown);
addEventListener("hashchange", drawShown);

document.getElementById("filter")?.addEventListener("input", ({ target }) => {
  const words = target.value.toLowerCase().split(/\s+/);
  for (const version of document.querySelectorAll("#overview tbody")) {
    const text = version.textContent.toLowerCase();
    version.hidden = !words.every((word) => text.includes(word));
  }
});
