// One channel's figures, as Plotly takes them.

/** The style sheet's colours, as they are at that element. */
function coloursAt(element) {
  const style = getComputedStyle(element);
  return (name) => style.getPropertyValue(`--${name}`).trim();
}

let colour = coloursAt(document.body);
const DIGITS = Math.max(0, ...[...CHANNELS.values()].map((own) => own.centre.toFixed(2).length)); // of the longest tick
const LEFT = Math.max(58, 7.5 * DIGITS), RIGHT = 10, BELOW = 42, TITLE = 26, DATES = 32; // pixels
const PART_COLOURS = ["blue", "after", "fit", "yellow-ink", "blind-ink", "amber-ink"];
const FAR = 2; // times the range of the sound readings, beyond which an odd one is left off the axis

const valueAxis = () => ({ gridcolor: colour("grid"), zeroline: false, fixedrange: true, exponentformat: "none", separatethousands: false });

function frame(view, height, top = 4) {
  return {
    height, margin: { l: LEFT, r: RIGHT, t: top, b: BELOW, autoexpand: false }, showlegend: false, hovermode: false,
    paper_bgcolor: colour("paper"), plot_bgcolor: colour("paper"),
    font: { family: "system-ui, sans-serif", size: 11, color: colour("quiet") }, separators: ". ", shapes: [], annotations: [],
    dragmode: matchMedia("(pointer: coarse)").matches ? false : "zoom",
    xaxis: { type: "date", range: [...view], gridcolor: colour("grid"), tickangle: 0 },
  };
}

/** Each panel has its own dates beneath it. Returns the axes' names, for its traces. */
function addPanel(layout, index, yaxis) {
  const number = index ? index + 1 : "";
  layout[`yaxis${number}`] = { ...valueAxis(), ...yaxis, anchor: `x${number}` };
  layout[`xaxis${number}`] = { ...layout.xaxis, range: [...layout.xaxis.range], anchor: `y${number}`, ...(index && { matches: "x" }) };
  return { xaxis: `x${number}`, yaxis: `y${number}` };
}

function line(name, times, rows, value, gap, color, width = 1) {
  const runs = runsOf(times, rows, value, gap), isSparse = rows.length < 150;
  const path = (of) => runs.flatMap((run) => [...run.map(of), null]);
  const size = runs.flatMap((run) => [...run.map(() => (isSparse || run.length === 1 ? 3 : 0)), 0]);
  const hasDots = size.some(Boolean) && (isSparse || rows.length < 3000);
  return {
    name, x: path((row) => times[row]), y: path(value), mode: hasDots ? "lines+markers" : "lines",
    line: { color, width }, marker: { color, size: hasDots ? size : 0, opacity: 1, line: { width: 0 } },
  };
}

function band(name, times, rows, middle, half, gap, fillcolor) {
  const runs = runsOf(times, rows, (row) => middle(row) + half(row), gap);
  const around = (up, down) => runs.flatMap((run) => [...run.map(up), ...[...run].reverse().map(down), null]);
  const time = (row) => times[row], edge = (sign) => (row) => middle(row) + sign * half(row);
  return { name, x: around(time, time), y: around(edge(1), edge(-1)), mode: "lines", fill: "toself", fillcolor, line: { width: 0 } };
}

function dots(name, times, rows, value, color) {
  return { name, x: rows.map((row) => times[row]), y: rows.map(value), mode: "markers", marker: { color, size: 4 } };
}

/** The range of the `sound` values, with those `odd` ones and limits that lie near it. */
function scale(sound, odd, limits, isWide) {
  let [low, high] = extent(sound);
  if (low > high) [low, high] = odd.some(Number.isFinite) ? extent(odd) : [-1, 1];
  const within = (values, times) => values.filter((own) => own >= low - times * (high - low) && own <= high + times * (high - low));
  [low, high] = extent([low, high, ...(isWide ? odd : within(odd, FAR)), ...within(limits, 1)]);
  const margin = (high - low) * 0.06 || Math.abs(high) * 0.01 || 1;
  return [low - margin, high + margin];
}

/** Those in force in each phase. A limit on the reading moves with the sensor's zero. */
function limitLines(channel, name) {
  const { time } = channel, zeros = name === "observed" ? channel.zeros : [[0, 0]];
  return channel.phases.flatMap(({ from, to: end, limits }) => (limits[name] ?? []).map(([level, edge]) => {
    const to = name === "departure" && end >= time.at(-1) ? channel.heading?.time[1] ?? end : end;
    const first = zeros.findLast(([row]) => time[row] <= from) ?? zeros[0], later = zeros.filter(([row]) => time[row] > from && time[row] <= to);
    return {
      name: `${level} limit`, mode: "lines", line: { color: colour(`${level}-ink`), width: 1.3, dash: "dash", shape: "hv" },
      x: [from, ...later.map(([row]) => time[row]), to], y: [first, ...later, later.at(-1) ?? first].map(([, zero]) => edge + zero),
    };
  }));
}

/** Over what the design allows in each stage. */
function movementPanel(channel, sound, odd) {
  const { time, gap, unit } = channel, designed = channel.phases.filter((own) => own.envelope);
  const boxes = designed.map(({ from, to, envelope: [low, high] }) => ({
    name: "design", x: [from, to, to, from, from], y: [low, low, high, high, low], mode: "lines", fill: "toself",
    fillcolor: colour("band"), line: { color: colour("blue"), width: 1 },
  }));
  return {
    name: "movement", title: `Movement since the datum${boxes.length ? ", and the design's" : ""} (${unit})`, height: 170,
    sound: [0, ...sound.map(channel.movement), ...designed.flatMap((own) => own.envelope)], odd: odd.map(channel.movement),
    traces: [...boxes, line("movement", time, sound, channel.movement, gap, colour("ink")), dots("odd", time, odd, channel.movement, colour("odd"))],
  };
}

function fitOf(channel, view) {
  if (!channel.sample) return { times: [], rows: [] };
  const { fitTime, fit, misfit } = channel.sample, times = doubles(fitTime), [fitted, left] = [fit, misfit].map(singles);
  const steps = times.slice(1).map((time, row) => time - times[row]).sort();
  const gap = Math.max(channel.gap, (view[1] - view[0]) / 100, 2 * (steps[steps.length >> 1] ?? 0));
  return { times, gap, rows: rowsWithin(times, view), fit: (row) => channel.centre + fitted[row], misfit: (row) => left[row], half: () => channel.sample.band };
}

/** Each has a title, a height, its traces, and the values that its axis must hold and may hold. */
function panelsOf(channel, view) {
  const { time, gap, unit } = channel, rows = rowsWithin(time, view), fit = fitOf(channel, view), zero = () => 0;
  const sound = rows.filter((row) => !channel.isOdd(row)), odd = rows.filter((row) => channel.isOdd(row));
  const half = (row) => BAND * channel.sigma(row), doubt = (row) => 2 * channel.velocityError(row);
  const isJudged = (row) => channel.flagOf(row) !== "learning", learned = sound.filter((row) => !isJudged(row));
  const levels = learned.map(channel.observed).sort((a, b) => a - b), spikes = channel.baseline ? Math.floor(levels.length / 200) : 0;
  const panels = [{
    name: "observed", title: `Observed and predicted (${unit})`, height: 220,
    sound: [...sound.filter(isJudged).map(channel.observed), ...levels.slice(spikes, levels.length - spikes), ...sound.map(channel.predicted)],
    odd: [...odd, ...learned].map(channel.observed),
    traces: [
      band("band", time, rows, channel.predicted, half, gap, colour("band")),
      band("fit band", fit.times, fit.rows, fit.fit, fit.half, fit.gap, colour("fit-band")),
      line("observed", time, sound, channel.observed, gap, colour("ink")),
      line("predicted", time, rows, channel.predicted, gap, colour("blue")),
      line("fit", fit.times, fit.rows, fit.fit, fit.gap, colour("fit")),
      dots("odd", time, odd, channel.observed, colour("odd")),
    ],
  }];
  if (channel.movement) panels.push(movementPanel(channel, sound, odd));
  if (!channel.baseline) return panels;
  const heading = headingOf(channel, view);
  const typicalDoubt = rows.map(doubt).filter(Number.isFinite).sort((a, b) => a - b), usual = typicalDoubt[typicalDoubt.length >> 1];
  panels.push({
    name: "departure", title: `Departure: observed less predicted (${unit})`, height: 150,
    sound: sound.flatMap((row) => (channel.flagOf(row) === "driver_in_doubt" ? [] : [channel.departure(row), half(row), -half(row)])).concat(heading.flatMap((own) => own.y)),
    odd: [...rows.map(channel.departure), ...fit.rows.map(fit.misfit ?? zero)],
    traces: [
      band("band", time, rows, zero, half, gap, colour("band")),
      band("fit band", fit.times, fit.rows, zero, fit.half, fit.gap, colour("fit-band")),
      line("departure", time, sound, channel.departure, gap, colour("ink")),
      line("misfit", fit.times, fit.rows, fit.misfit, fit.gap, colour("fit")),
      dots("odd", time, odd, channel.departure, colour("odd")),
      ...heading,
    ],
  }, {
    title: `Reversible part: drivers and season (${unit})`, height: 80, sound: rows.map(channel.reversible),
    traces: [line("reversible", time, rows, channel.reversible, gap, colour("blue"))],
  }, ...partPanels(channel, rows, sound), {
    title: `Irreversible part (${unit})`, height: 100, sound: [0, ...rows.map(channel.irreversible)],
    traces: [line("irreversible", time, rows, channel.irreversible, gap, colour("ink"), 1.8)],
  }, {
    name: "velocity", title: `Its velocity, with two errors (${unit} a year)`, height: 90, sound: [usual, -usual, ...rows.map(channel.velocity)],
    traces: [band("doubt", time, rows, channel.velocity, doubt, gap, colour("band")), line("velocity", time, rows, channel.velocity, gap, colour("ink"), 1.3)],
  });
  return channel.forecast ? [...panels, inversePanel(channel, rows)] : panels;
}

function partPanels(channel, rows, sound) {
  const { time, gap, unit, partsOf } = channel, colourOf = (index) => colour(PART_COLOURS[index % PART_COLOURS.length]);
  if (!partsOf.length) return [];
  return [{
    title: `Each driver's part of that (${unit})`, height: 130, sound: partsOf.flatMap((part) => rows.map(part)),
    traces: partsOf.map((part, index) => line(`part ${index}`, time, rows, part, gap, colourOf(index))),
  }, {
    title: `Corrected to reference conditions (${unit})`, height: 110, sound: sound.map(channel.corrected),
    traces: [line("corrected", time, sound, channel.corrected, gap, colour("ink"))],
  }];
}

/** Where a standing departure goes at its present rate, with two errors. */
function headingOf({ heading }, view) {
  if (!heading || heading.time[0] > view[1]) return [];
  const { time, size, error } = heading, ends = [0, 1], color = colour("after");
  return [
    band("heading band", time, ends, (end) => size[end], (end) => 2 * error[end], Number.MAX_VALUE, colour("band")),
    { name: "heading", x: time, y: size, mode: "lines", line: { color, dash: "dot", width: 1.6 } },
  ].map((trace) => ({ ...trace, y: trace.y.filter(Number.isFinite), x: trace.x.filter(Number.isFinite) }));
}

function inversePanel(channel, rows) {
  const { time, forecast } = channel, inverse = (row) => DAYS_A_YEAR / Math.abs(channel.velocity(row));
  const isSure = (row) => time[row] >= forecast.from && forecast.sign * channel.velocity(row) > 2 * channel.velocityError(row);
  const sure = rows.filter(isSure), last = rowsWithin(time, [forecast.from, forecast.made ?? time.at(-1)]).findLast(isSure);
  const traces = [dots("inverse velocity", time, sure, inverse, colour("ink"))];
  if (forecast.failure && last !== undefined) {
    const color = colour("red-ink");
    traces.push({ name: "forecast", x: [time[last], forecast.failure], y: [inverse(last), 0], line: { color, dash: "dash" }, marker: { color, size: [0, 8] } });
  }
  const said = forecast.failure ? `${forecast.made ? "once forecast" : "failure forecast"} for ${new Date(forecast.failure).toISOString().slice(0, 10)}` : "";
  return { title: `Inverse velocity (days per ${channel.unit})`, said, height: 120, sound: [0, ...sure.map(inverse)], traces };
}

function shades(channel) {
  const shade = (x0, x1, fillcolor) => ({ type: "rect", x0, x1, y0: 0, y1: 1, yref: "paper", fillcolor, layer: "below", line: { width: 0 } });
  const end = channel.time.at(-1) + (channel.time.at(-1) - channel.time[0]) / 100; // so that a level reached just now shows
  return [
    ...channel.levels.map((own) => ({ ...shade(own.from, own.to ?? end, colour(own.level)), name: own.level, line: { width: 1, color: colour(own.level) } })),
    ...channel.unwatched.map(([from, to, isExcluded]) => shade(from, to, isExcluded ? colour("excluded") : colour("unwatched"))),
  ];
}

function label(text, place) {
  return { text, showarrow: false, xanchor: "left", yanchor: "bottom", yref: "paper", ...place };
}

/** All of its panels over one time axis, and how many readings lie beyond theirs. */
function timeline(channel, view, isWide, isBrief) {
  const panels = panelsOf(channel, view).filter((panel) => !isBrief || ["observed", "movement", "departure"].includes(panel.name)), inner = panels.reduce((sum, panel) => sum + panel.height + TITLE + DATES, -DATES);
  const layout = { ...frame(view, inner + BELOW + 18, 18), shapes: shades(channel) }, data = [];
  let top = inner, beyond = 0;
  panels.forEach((panel, index) => {
    const limits = limitLines(channel, panel.name);
    const range = scale(panel.sound, panel.odd ?? [], limits.flatMap((own) => own.y), isWide);
    top -= TITLE;
    const axes = addPanel(layout, index, { range, domain: [(top - panel.height) / inner, top / inner] });
    layout.shapes.push({ type: "rect", xref: "paper", yref: "paper", x0: 0, x1: 1, y0: top / inner, y1: Math.min((top + TITLE + DATES) / inner, 1), fillcolor: colour("paper"), layer: "below", line: { width: 0 } });
    layout.annotations.push(label(`<b>${asText(panel.title)}</b>`, { xref: "paper", x: 0, xshift: -LEFT, y: top / inner, font: { size: 12, color: colour("ink") } }));
    if (panel.said) layout.annotations.push(label(panel.said, { xref: "paper", x: 1, xanchor: "right", y: top / inner, yanchor: "top", font: { color: colour("red-ink") } }));
    data.push(...[...panel.traces, ...limits].map((trace) => ({ ...trace, ...axes })));
    beyond = Math.max(beyond, (panel.odd ?? []).filter((value) => value < range[0] || value > range[1]).length);
    top -= panel.height + DATES;
  });
  const isShown = (time) => time >= view[0] && time <= view[1], edge = (x) => ({ type: "line", x0: x, x1: x, y0: 0, y1: 1, yref: "paper", layer: "below" });
  if (channel.baseline && isShown(channel.baseline[1])) {
    layout.shapes.push({ ...edge(channel.baseline[1]), line: { color: colour("fit"), width: 1 } });
    layout.annotations.push(label("baseline ends", { x: channel.baseline[1], y: 1, xanchor: "center", font: { color: colour("fit") } }));
  }
  for (const [onset] of channel.alarms.filter(([own]) => isShown(own))) {
    layout.shapes.push({ ...edge(onset), name: "onset", line: { color: colour("after"), width: 1, dash: "dash" }, layer: "above" });
  }
  channel.marks.forEach(([from, to], index) => {
    if (to) layout.shapes.push({ ...edge(from), x1: to, y0: 1, line: { color: colour("ink"), width: 3 }, layer: "above" });
    if (!isShown(from)) return;
    layout.shapes.push({ ...edge(from), line: { color: colour("ink"), width: 1, dash: "dot" } });
    layout.annotations.push(label(`${index + 1}`, { x: from, y: 1, xanchor: "center", bgcolor: colour("ink"), font: { color: colour("paper") } }));
  });
  return { data, layout, beyond };
}

/** Its readings against one driver, before and after an onset. */
function scatter(channel, index, onset, title) {
  const { time, values, drivers } = channel.sample, times = doubles(time), [y, x] = [values, drivers[index]].map(singles);
  const rows = [...times.keys()], sorted = y.slice().sort(), spikes = Math.floor(rows.length / 300);
  const group = (name, own, color) => ({ ...dots(name, x, own, (row) => channel.centre + y[row], color), opacity: 0.6 });
  const data = [group("before", rows.filter((row) => times[row] < onset), colour("quiet")), group("after", rows.filter((row) => times[row] >= onset), colour("after"))];
  const range = scale([sorted[spikes], sorted.at(-1 - spikes)], [...y], [], false).map((own) => own + channel.centre);
  const named = (text) => ({ text: asText(text), standoff: 4, font: { size: 11 } });
  return { data, layout: { ...frame([], 220), xaxis: { ...valueAxis(), title: named(title) }, yaxis: { ...valueAxis(), range, title: named(channel.unit) } } };
}

/** For the owner: the period and the one before. */
function sketch(channel) {
  const [before, start, end] = PAGE.period, view = [Math.max(before, channel.time[0]), end], [panel] = panelsOf(channel, view);
  const limits = limitLines(channel, "observed"), layout = { ...frame(view, 170), shapes: shades(channel) };
  layout.shapes.push({ type: "line", x0: start, x1: start, y0: 0, y1: 1, yref: "paper", line: { color: colour("ink"), width: 1, dash: "dot" } });
  layout.yaxis = { ...valueAxis(), range: scale(panel.sound, panel.odd, limits.flatMap((own) => own.y), false) };
  return { data: [...panel.traces.filter((trace) => !trace.name.startsWith("fit")), ...limits], layout };
}
