// The page: one span of time for all plots, each drawn once it is in sight.

const CONFIG = { displayModeBar: false, showTips: false, doubleClick: false, showAxisDragHandles: false };
const KEYS = { ArrowLeft: -1, ArrowRight: 1, PageUp: -20, PageDown: 20, Home: -Infinity, End: Infinity }; // in readings
const LEAST_DRAG = 0.05; // of a plot's width
const MOST_ROWS = 500; // of a table of readings
const readout = document.querySelector("output");
const ends = [...CHANNELS.values()].flatMap((own) => [own.time[0], own.time.at(-1), own.heading?.time[1], own.forecast?.made ? NaN : own.forecast?.failure ?? NaN]);
const [first, last] = extent(ends), WHOLE = [first, last + Math.max((last - first) / 100, 1e3)];
const plots = new Map(), tables = [], onShow = [], inSight = new Set(), stale = new Set();
let view = WHOLE;

/** Plotly gives an end of the range as we gave it, or as a date once it was dragged. */
const timeOf = (end) => (typeof end === "number" ? end : Date.parse(end.length > 10 ? `${end.replace(" ", "T")}Z` : end));

function show([from, to]) {
  const span = Math.min(Math.max(to - from, 1e3), WHOLE[1] - WHOLE[0]), start = Math.min(Math.max(from, WHOLE[0]), WHOLE[1] - span);
  view = [start, start + span];
  for (const listener of onShow) listener();
  redrawAll();
}

function redrawAll() {
  redraw(...[...plots.keys()].filter((element) => !element.matches(".fixed")));
  for (const fill of tables) fill();
}

function redraw(...elements) {
  for (const element of elements) stale.add(element);
  for (const element of [...stale].filter((own) => inSight.has(own) && own.clientWidth)) {
    const isNew = !element.data, { data, layout } = plots.get(element)();
    stale.delete(element);
    element.style.height = `${layout.height}px`;
    Plotly.react(element, data, { ...layout, width: element.clientWidth }, CONFIG);
    if (isNew && !element.matches(".fixed")) element.on("plotly_relayout", () => show(element.layout.xaxis.range.map(timeOf)));
  }
}

/** The time pointed at, and how far down the plot that is, from 0 to 1; or null outside the axes. */
function placeOf(element, event) {
  if (!element.layout) return null;
  const box = element.getBoundingClientRect(), { l, r, t, b } = element.layout.margin;
  const across = (event.clientX - box.left - l) / (box.width - l - r), down = (event.clientY - box.top - t) / (box.height - t - b);
  return across < 0 || across > 1 || down < 0 || down >= 1 ? null : { time: view[0] + across * (view[1] - view[0]), down };
}

function markTime(element, time) {
  const { l, r } = element.layout.margin;
  element.style.setProperty("--at", `${l + ((time - view[0]) / (view[1] - view[0])) * (element.clientWidth - l - r)}px`);
}

/** `tell` is given that place. Plotly's own drag would keep a finger from scrolling, so this zooms for one. */
function readable(element, tell) {
  let touched = null;
  const point = (event) => {
    const place = placeOf(element, event);
    if (!place) return;
    markTime(element, place.time);
    readout.textContent = tell(place.time, place.down);
  };
  for (const kind of ["pointermove", "pointerdown"]) element.addEventListener(kind, point);
  element.addEventListener("pointerdown", (event) => (touched = event.pointerType === "touch" ? placeOf(element, event) : null));
  element.addEventListener("pointerup", (event) => {
    const times = [touched?.time, placeOf(element, event)?.time].sort((a, b) => a - b);
    if (times[1] - times[0] > LEAST_DRAG * (view[1] - view[0])) show(times);
  });
}

/** The keys go through the readings that are in view, from the latest. */
function readableByKeys(element, channel) {
  let row = Infinity;
  Object.assign(element, { tabIndex: 0, role: "group", ariaLabel: `${channel.name}: the arrow keys read its readings` });
  element.addEventListener("keydown", (event) => {
    if (!(event.key in KEYS) || !element.layout || !channel.time.length) return;
    event.preventDefault();
    const [first, last] = view.map((time) => channel.nearest(time));
    row = Math.min(Math.max(Math.min(row, last + 1) + KEYS[event.key], first), last);
    markTime(element, channel.time[row]);
    readout.textContent = channel.read(row);
  });
}

/** The latest of the readings in view, the latest first. */
function tabulate(details, channel) {
  if (!details.open) return;
  const rows = rowsWithin(channel.time, view).filter((row) => channel.time[row] >= view[0] && channel.time[row] <= view[1]);
  const body = details.querySelector("tbody");
  body.replaceChildren();
  for (const row of rows.slice(-MOST_ROWS).reverse()) {
    const line = body.insertRow();
    for (const text of Object.values(channel.cells(row))) line.insertCell().textContent = text;
  }
  details.querySelector("p").textContent = rows.length > MOST_ROWS ? `The latest ${MOST_ROWS} of ${rows.length}. Zoom in for earlier ones.` : "";
}

const readingOf = (channel, time) => (channel.time.length ? channel.read(channel.nearest(time)) : `${channel.name}: no readings`);

function addChannel(section) {
  const channel = CHANNELS.get(section.dataset.channel), element = section.querySelector(".timeline"), note = section.querySelector(".beyond");
  if (!element) return;
  const widen = note.querySelector("input");
  plots.set(element, () => {
    const figure = timeline(channel, view, widen.checked, section.matches(".brief"));
    note.hidden = !figure.beyond && !widen.checked;
    note.firstChild.textContent = figure.beyond ? `Beyond the axes, and not drawn: ${figure.beyond} of the readings.` : "";
    return figure;
  });
  widen.onchange = () => redraw(element);
  readable(element, (time) => readingOf(channel, time));
  readableByKeys(element, channel);
  const table = section.querySelector(".readings");
  tables.push((table.ontoggle = () => tabulate(table, channel)));
  section.querySelectorAll(".scatter").forEach((own, index) => {
    plots.set(own, () => scatter(channel, index, +(own.closest(".drivers").dataset.onset ?? Infinity), own.dataset.label));
  });
  let visits = 0;
  section.querySelector("[data-view=alarm]")?.addEventListener("click", () => {
    const [onset, raised] = channel.alarms[visits++ % channel.alarms.length], margin = Math.max(raised - onset, 10 * channel.gap);
    show([onset - margin, raised + margin]);
  });
}

function addSite() {
  const [picture, together, form] = ["overview", "overlay", "chosen"].map((name) => document.getElementById(name));
  if (!picture) return;
  const all = [...CHANNELS.values()], height = picture.clientHeight, boxes = [...form.querySelectorAll("input")];
  const chosen = () => boxes.filter((box) => box.checked).map((box) => CHANNELS.get(box.value));
  plots.set(picture, () => overview(view, height));
  readable(picture, (time, down) => readingOf(all[Math.floor(down * all.length)], time));
  plots.set(together, () => {
    for (const box of boxes) box.style.accentColor = box.parentNode.style.color = colour(PALETTE[chosen().indexOf(CHANNELS.get(box.value)) % PALETTE.length]);
    return overlay(chosen(), form.firstElementChild.value, view);
  });
  readable(together, (time) => chosen().filter((own) => own.time.length).map((own) => {
    const value = own[form.firstElementChild.value](own.nearest(time));
    return `${own.name} ${Number.isFinite(value) ? `${+value.toPrecision(5)} ${own.unit}` : "not judged"}`;
  }).join("; "));
  form.onchange = () => redraw(together);
}

function addControls() {
  const moves = { in: [0.25, -0.25], out: [-0.5, 0.5], earlier: [-0.5, -0.5], later: [0.5, 0.5] }, days = { all: Infinity, year: 366, month: 31 };
  for (const button of document.querySelectorAll(".controls button")) {
    const name = button.dataset.view;
    button.onclick = () => show(name in days ? [WHOLE[1] - days[name] * DAY, WHOLE[1]] : view.map((time, end) => time + moves[name][end] * (view[1] - view[0])));
  }
}

function addPlots() {
  document.querySelectorAll(".channel").forEach(addChannel);
  document.querySelectorAll(".profile").forEach(addProfile);
  addSite();
  addControls();
}

/** Once Plotly has been loaded. */
function drawPlots() {
  const watcher = new IntersectionObserver((changes) => {
    for (const { target, isIntersecting } of changes) inSight[isIntersecting ? "add" : "delete"](target);
    redraw();
  }, { rootMargin: "900px" });
  for (const element of plots.keys()) watcher.observe(element);
  redraw(...plots.keys());
  let width = innerWidth;
  addEventListener("resize", () => width !== (width = innerWidth) && redraw(...plots.keys()));
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => redraw(...plots.keys()));
}
