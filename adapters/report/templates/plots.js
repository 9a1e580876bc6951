"use strict";
const DAY = 864e5, LEFT = 56, RIGHT = 8, TOP = 6, BOTTOM = 22;
const HEIGHTS = { observed: 230, departure: 190, innovation: 130, batches: 130 };
const MONTHS = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec".split(" ");

const unpack = (text, Kind) => new Kind(Uint8Array.from(atob(text), (char) => char.charCodeAt(0)).buffer);

function add(parent, tag, attributes, text) {
  const node = parent.appendChild(document.createElementNS("http://www.w3.org/2000/svg", tag));
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  if (text) node.textContent = text;
  return node;
}

/** The rows from the last before `from` to the first after `to`. */
function rowsWithin(times, from, to) {
  const start = Math.max(times.findIndex((time) => time >= from) - 1, 0), after = times.findIndex((time) => time > to);
  return Array.from({ length: (after < 0 ? times.length : after + 1) - start }, (_, offset) => start + offset);
}

function valueTicks(low, high, most) {
  const rough = (high - low) / most, power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
  const decimals = Math.min(Math.max(0, -Math.floor(Math.log10(step) + 1e-9)), 12), first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, i) => (first + i) * step)
    .map((value) => [value, value.toFixed(decimals)]);
}

function timeTicks(from, to, most) {
  const rough = (to - from) / most, ticks = [];
  const step = [1e3, 1e4, 6e4, 3e5, 9e5, 36e5, 108e5, 216e5, 432e5, DAY, 2 * DAY, 7 * DAY, 14 * DAY].find((own) => own >= rough);
  if (step) {
    for (let time = Math.ceil(from / step) * step; time <= to; time += step) {
      const date = new Date(time), day = `${date.getUTCDate()} ${MONTHS[date.getUTCMonth()]}`;
      const clock = date.toISOString().slice(11, step < 6e4 ? 19 : 16);
      ticks.push([time, time % DAY ? (ticks.length ? clock : `${day} ${clock}`) : day]);
    }
    return ticks;
  }
  const months = [1, 2, 3, 6, 12, 24, 60, 120, 240, 1200].find((own) => own * 30.4 * DAY >= rough) ?? 2400;
  for (let month = Math.floor(new Date(from).getUTCFullYear() * 12 / months) * months; Date.UTC(1800, month - 21600) <= to; month += months) {
    const time = Date.UTC(1800, month - 21600), year = Math.floor(month / 12);
    if (time >= from) ticks.push([time, months < 12 ? `${MONTHS[month % 12]} ${year}` : `${year}`]);
  }
  return ticks;
}

/** One plot's axes and marks. A value beyond the scale is drawn at its edge. */
class Plot {
  constructor(figure, [from, to], values, gap) {
    figure.querySelector("svg")?.remove();
    Object.assign(this, { from, to, gap, width: Math.max(figure.clientWidth, 200), height: HEIGHTS[figure.dataset.plot] });
    const finite = values.filter(Number.isFinite);
    const low = finite.reduce((a, b) => Math.min(a, b), finite[0] ?? 0), high = finite.reduce((a, b) => Math.max(a, b), low);
    const margin = (high - low) * 0.06 || Math.abs(high) * 0.01 || 1;
    [this.low, this.high] = [low - margin, high + margin];
    const label = figure.querySelector("b").textContent;
    this.svg = add(figure, "svg", { viewBox: `0 0 ${this.width} ${this.height}`, role: "img", "aria-label": label });
  }

  x(time) { return LEFT + (this.width - LEFT - RIGHT) * Math.min(Math.max((time - this.from) / (this.to - this.from), 0), 1); }
  y(value) { return TOP + (this.height - TOP - BOTTOM) * Math.min(Math.max((this.high - value) / (this.high - this.low), 0), 1); }
  point(time, value) { return `${this.x(time).toFixed(1)} ${this.y(value).toFixed(1)}`; }
  path(kind, d) { if (d) add(this.svg, "path", { class: kind, d }); }

  shade(kind, from, to) {
    return add(this.svg, "rect", { class: kind, x: this.x(from), width: this.x(to) - this.x(from), y: TOP, height: this.height - TOP - BOTTOM });
  }

  upright(kind, time) { if (time >= this.from && time <= this.to) this.path(kind, `M${this.x(time)} ${TOP}V${this.height - BOTTOM}`); }
  level(kind, value) { if (value > this.low && value < this.high) this.path(kind, `M${LEFT} ${this.y(value)}H${this.width - RIGHT}`); }

  axes() {
    for (const [value, label] of valueTicks(this.low, this.high, this.height / 34)) {
      this.level("grid", value);
      add(this.svg, "text", { x: LEFT - 5, y: this.y(value) + 4, "text-anchor": "end" }, label.length > 8 ? `…${label.slice(-7)}` : label);
    }
    for (const [time, label] of timeTicks(this.from, this.to, (this.width - LEFT) / 85)) {
      this.upright("grid", time);
      add(this.svg, "text", { x: Math.min(this.x(time), this.width - 3.3 * label.length), y: this.height - 6, "text-anchor": "middle" }, label);
    }
  }

  /** Unbroken runs of [time, low, high], with one entry for each pixel. */
  runs(times, rows, low, high) {
    const runs = [];
    let last = -Infinity, pixel;
    for (const row of rows) {
      const time = times[row], bottom = low(row), top = high(row), own = Math.round(this.x(time));
      if (!Number.isFinite(bottom) || time < this.from || time > this.to) continue;
      if (time - last > this.gap) runs.push([]);
      const run = runs.at(-1), entry = run.at(-1);
      if (entry && own === pixel) [entry[1], entry[2]] = [Math.min(entry[1], bottom), Math.max(entry[2], top)];
      else run.push([time, bottom, top]);
      [last, pixel] = [time, own];
    }
    return runs;
  }

  line(kind, times, rows, value) {
    const through = (run) => run.map(([time, low, high]) => `${this.point(time, low)}L${this.point(time, high)}`).join("L");
    this.path(kind, this.runs(times, rows, value, value).map((run) => `M${through(run)}`).join(""));
  }

  band(times, rows, low, high) {
    const edge = (run, side) => run.map((entry) => this.point(entry[0], entry[side])).join("L");
    this.path("band", this.runs(times, rows, low, high).map((run) => `M${edge(run, 1)}L${edge(run.reverse(), 2)}Z`).join(""));
  }

  dots(kind, times, rows, value) {
    const shown = rows.filter((row) => Number.isFinite(value(row)) && times[row] >= this.from && times[row] <= this.to);
    this.path(kind, [...new Set(shown.map((row) => `M${this.point(times[row], value(row))}h0`))].join(""));
  }
}

class Channel {
  constructor(section, data) {
    Object.assign(this, data, { section, readout: section.querySelector("output") });
    [this.time, this.batchTime] = [data.time, data.batchTime].map((text) => unpack(text, Float64Array));
    this.flag = Array.from(unpack(data.flag, Uint8Array), (code) => data.flagNames[code]);
    for (const [name, text] of Object.entries(data.figures)) this[name] = unpack(text, Float32Array);
    this.view = this.whole = [this.time[0], Math.max(this.time.at(-1), this.time[0] + 1e3)];
    this.visits = 0;
    for (const button of section.querySelectorAll("button")) button.onclick = () => this.show(this.asked(button.dataset.view));
  }

  asked(name) {
    const [from, to] = this.view, span = to - from;
    if (name === "alarm") {
      const { onset, raised } = this.alarms[this.visits++ % this.alarms.length], margin = Math.max(raised - onset, 30 * this.gap);
      return [onset - margin, raised + margin];
    }
    const [start, end] = { in: [0.25, -0.25], out: [-0.5, 0.5], earlier: [-0.5, -0.5], later: [0.5, 0.5], all: [-1e9, 1e9] }[name];
    return [from + start * span, to + end * span];
  }

  show([from, to]) {
    const span = Math.min(Math.max(to - from, 1e3), this.whole[1] - this.whole[0]);
    from = Math.min(Math.max(from, this.whole[0]), this.whole[1] - span);
    this.view = [from, from + span];
    const rows = rowsWithin(this.time, ...this.view), isOdd = (row) => ["outlier", "sensor"].includes(this.flag[row]);
    const sound = rows.filter((row) => !isOdd(row)), odd = rows.filter(isOdd);
    for (const figure of this.section.querySelectorAll("figure")) this[`${figure.dataset.plot}Plot`](figure, rows, sound, odd);
  }

  frame(figure, values, limits = {}) {
    const plot = new Plot(figure, this.view, values, this.gap);
    if (this.baseline) {
      plot.shade("learning", ...this.baseline);
      const [left, right] = this.baseline.map((time) => plot.x(time));
      if (right - left > 55) add(plot.svg, "text", { x: left + 4, y: TOP + 12 }, "baseline");
    }
    for (const alarm of this.alarms) plot.shade(`alarm ${alarm.level}`, alarm.raised, alarm.cleared ?? this.whole[1]);
    plot.axes();
    for (const alarm of this.alarms) plot.upright(`alarm ${alarm.level}`, alarm.raised);
    for (const [level, band] of Object.entries(limits)) for (const edge of band) plot.level(`limit ${level}`, edge);
    this.listen(plot);
    return plot;
  }

  /** The scale takes in a limit that is no further off than the values are wide. */
  withLimits(values, limits) {
    const finite = values.filter(Number.isFinite), low = finite.reduce((a, b) => Math.min(a, b), Infinity);
    const high = finite.reduce((a, b) => Math.max(a, b), -Infinity);
    return [low, high, ...Object.values(limits).flat().filter((edge) => edge > 2 * low - high && edge < 2 * high - low)];
  }

  observedPlot(figure, rows, sound, odd) {
    const observed = (row) => this.observed[row] + this.centre, predicted = (row) => observed(row) - this.departure[row];
    const unjudged = sound.filter((row) => Number.isNaN(this.departure[row])).map(observed).sort((a, b) => a - b);
    const spikes = this.baseline ? Math.floor(unjudged.length / 200) : 0;
    const values = [...unjudged.slice(spikes, unjudged.length - spikes), ...sound.flatMap((row) => [predicted(row), predicted(row) + this.departure[row]])];
    const plot = this.frame(figure, this.withLimits(sound.length ? values : rows.map(observed), this.limits.value), this.limits.value);
    plot.band(this.time, rows, (row) => predicted(row) - 1.96 * this.sigma[row], (row) => predicted(row) + 1.96 * this.sigma[row]);
    plot.line("observed", this.time, sound, observed);
    plot.line("predicted", this.time, rows, predicted);
    plot.dots("odd", this.time, odd, observed);
  }

  departurePlot(figure, rows, sound, odd) {
    const departure = (row) => this.departure[row], band = (row) => 1.96 * this.sigma[row];
    const values = sound.flatMap((row) => [departure(row), band(row), -band(row)]);
    const plot = this.frame(figure, this.withLimits(values, this.limits.departure), this.limits.departure);
    plot.band(this.time, rows, (row) => -band(row), band);
    plot.line("observed", this.time, sound, departure);
    plot.dots("odd", this.time, odd, departure);
  }

  innovationPlot(figure, rows, sound, odd) {
    const plot = this.frame(figure, [-5, 5]), innovation = (row) => this.innovation[row];
    plot.line("observed", this.time, sound, innovation);
    plot.dots("odd", this.time, odd, innovation);
  }

  batchesPlot(figure) {
    const rows = rowsWithin(this.batchTime, ...this.view), statistic = (row) => this.statistic[row];
    const plot = this.frame(figure, [0, 2, ...rows.flatMap((row) => [statistic(row), this.upper[row]].map((own) => Math.min(own, 6)))]);
    const passed = (row) => statistic(row) >= this.lower[row] && statistic(row) <= this.upper[row];
    plot.gap *= 25;
    plot.band(this.batchTime, rows, (row) => this.lower[row], (row) => this.upper[row]);
    plot.dots("dots", this.batchTime, rows.filter(passed), statistic);
    plot.dots("odd", this.batchTime, rows.filter((row) => !passed(row)), statistic);
  }

  listen(plot) {
    const timeAt = (event) => {
      const box = plot.svg.getBoundingClientRect(), x = (event.clientX - box.left) * plot.width / box.width;
      return plot.from + (plot.to - plot.from) * (x - LEFT) / (plot.width - LEFT - RIGHT);
    };
    let start, selection;
    const drop = () => { selection?.remove(); start = undefined; };
    plot.svg.onpointerdown = (event) => { start = timeAt(event); plot.svg.setPointerCapture(event.pointerId); this.tell(start); };
    plot.svg.onpointermove = (event) => {
      this.tell(timeAt(event));
      selection?.remove();
      if (start !== undefined) selection = plot.shade("selection", Math.min(start, timeAt(event)), Math.max(start, timeAt(event)));
    };
    plot.svg.onpointerup = (event) => {
      const ends = [start, timeAt(event)].sort((a, b) => a - b);
      drop();
      if (plot.x(ends[1]) - plot.x(ends[0]) > 8) this.show(ends);
    };
    plot.svg.onpointercancel = drop;
  }

  tell(time) {
    const [row] = rowsWithin(this.time, time, time).slice(-2).sort((a, b) => Math.abs(this.time[a] - time) - Math.abs(this.time[b] - time));
    const departure = Number.isNaN(this.departure[row]) ? "" : `, departure ${+this.departure[row].toPrecision(3)}`;
    const moment = new Date(this.time[row]).toISOString().slice(0, 16).replace("T", " ");
    const observed = +(this.centre + +this.observed[row].toPrecision(6)).toPrecision(12);
    this.readout.textContent = `${moment}: ${observed} ${this.unit}${departure} (${this.flag[row].replace("_", " ")})`;
  }
}

for (const script of document.querySelectorAll(".channel script")) {
  const channel = new Channel(script.parentNode, JSON.parse(script.textContent));
  let width;
  const fit = () => { if (width !== (width = channel.section.clientWidth)) channel.show(channel.view); };
  fit();
  addEventListener("resize", fit);
  matchMedia("print").addEventListener("change", fit);
}
addEventListener("beforeprint", () => document.querySelectorAll("details").forEach((details) => { details.open = true; }));
