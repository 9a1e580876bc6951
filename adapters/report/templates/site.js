// The figures of a whole site, as Plotly takes them.

const PALETTE = ["ink", "after", "blue", "fit", "yellow-ink", "blind-ink", "amber-ink", "odd"]; // of the style sheet's colours
const BINS = 400, SATURATED = 3; // bands, at which the colour is full
const LONGEST_LABEL = 18;

/** The mean of its departures in each bin, in widths of its band. A sparse reading stands until the next. */
function inBins(channel, [from, to]) {
  const sums = new Float64Array(BINS), counts = new Float64Array(BINS), binOf = (time) => Math.floor((BINS * (time - from)) / (to - from));
  for (const row of rowsWithin(channel.time, [from, to])) {
    const value = channel.departure(row) / (BAND * channel.sigma(row)), [time, next] = [channel.time[row], channel.time[row + 1]];
    if (!Number.isFinite(value) || channel.flagOf(row) === "sensor") continue;
    const last = next - time <= channel.gap ? Math.max(binOf(next) - 1, binOf(time)) : binOf(time);
    for (let bin = Math.max(binOf(time), 0); bin <= Math.min(last, BINS - 1); bin++) {
      sums[bin] += Math.min(Math.max(value, -2 * SATURATED), 2 * SATURATED);
      counts[bin] += 1;
    }
  }
  return Array.from(sums, (sum, bin) => (counts[bin] ? sum / counts[bin] : null));
}

function overview(view, height) {
  const channels = [...CHANNELS.values()], step = (view[1] - view[0]) / BINS, every = Math.ceil((12 * channels.length) / height);
  const short = (name) => (name.length > LONGEST_LABEL ? `${name.slice(0, 7)}…${name.slice(8 - LONGEST_LABEL)}` : name);
  const labelled = [...channels.keys()].filter((row) => row % every === 0), layout = frame(view, height);
  layout.margin.l = Math.max(LEFT, 10 + 6.5 * Math.max(...channels.map((own) => short(own.name).length)));
  layout.yaxis = { ...valueAxis(), showgrid: false, autorange: "reversed", tickvals: labelled, ticktext: labelled.map((row) => asText(short(channels[row].name))) };
  Object.assign(layout, { plot_bgcolor: colour("unwatched"), xaxis: { ...layout.xaxis, showgrid: false } });
  const colorscale = [[0, "below"], [0.25, "under"], [0.42, "paper"], [0.58, "paper"], [0.75, "over"], [1, "above"]].map(([at, name]) => [at, colour(name)]);
  const x = Array.from({ length: BINS }, (_, bin) => view[0] + (bin + 0.5) * step), z = channels.map((own) => inBins(own, view));
  return { data: [{ type: "heatmap", x, z, zmin: -SATURATED, zmax: SATURATED, colorscale, showscale: false, ygap: every > 1 ? 0 : 1 }], layout };
}

/** Channels of one unit share a panel. */
function overlay(channels, quantity, view) {
  const units = [...new Set(channels.map((own) => own.unit))], each = units.length > 1 ? 150 : 260, inner = (each + TITLE + DATES) * units.length - DATES;
  const layout = frame(view, inner + BELOW + 4);
  const axes = units.map((unit, index) => {
    const top = inner - TITLE - index * (each + TITLE + DATES);
    layout.annotations.push(label(`<b>${asText(unit)}</b>`, { xref: "paper", x: 0, xshift: -LEFT, y: top / inner, font: { color: colour("ink") } }));
    return addPanel(layout, index, { domain: [(top - each) / inner, top / inner] });
  });
  const data = channels.map((own, index) => {
    const rows = rowsWithin(own.time, view).filter((row) => !own.isOdd(row)), place = units.indexOf(own.unit);
    return { ...line(own.number, own.time, rows, own[quantity], own.gap, colour(PALETTE[index % PALETTE.length]), 1.2), ...axes[place] };
  });
  return { data, layout };
}
