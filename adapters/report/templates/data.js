// A channel's data, unpacked from the page. Times are milliseconds on the site's clock.

const DAY = 864e5, BAND = 1.96, DAYS_A_YEAR = 365.25;
const PAGE = JSON.parse(document.getElementById("page").textContent);

function bytesOf(text) {
  const binary = atob(text), bytes = new Uint8Array(binary.length);
  for (let index = 0; index < bytes.length; index++) bytes[index] = binary.charCodeAt(index);
  return bytes;
}

const singles = (text) => new Float32Array(bytesOf(text).buffer);
const doubles = (text) => new Float64Array(bytesOf(text).buffer);

/** Plotly reads tags and entities in any text that it is given. */
const asText = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

function firstFrom(times, time) {
  let [low, high] = [0, times.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (times[middle] < time) low = middle + 1; else high = middle;
  }
  return low;
}

/** The rows from the last before that span to the first after it. */
function rowsWithin(times, [from, to]) {
  const start = Math.max(firstFrom(times, from) - 1, 0), end = Math.min(firstFrom(times, to) + 1, times.length);
  return Array.from({ length: end - start }, (_, offset) => start + offset);
}

/** Runs of rows that have a value, with no gap within. */
function runsOf(times, rows, value, gap) {
  const runs = [];
  let last = -Infinity;
  for (const row of rows.filter((own) => Number.isFinite(value(own)))) {
    if (times[row] - last > gap) runs.push([]);
    runs.at(-1).push(row);
    last = times[row];
  }
  return runs;
}

function extent(values) {
  let [low, high] = [Infinity, -Infinity];
  for (const value of values) {
    if (value < low) low = value;
    if (value > high) high = value;
  }
  return [low, high];
}

class Channel {
  constructor(data, number) {
    Object.assign(this, data, { number, time: doubles(data.time), flag: bytesOf(data.flag) });
    const own = {};
    for (const [name, text] of Object.entries(data.figures)) {
      const unpack = () => Object.defineProperty(own, name, { value: singles(text) })[name];
      Object.defineProperty(own, name, { get: unpack, configurable: true });
    }
    for (const name of ["departure", "sigma", "irreversible", "velocity", "velocityError"]) this[name] = (row) => own[name][row];
    if ("movement" in own) this.movement = (row) => own.movement[row];
    this.observed = (row) => +(this.centre + own.observed[row]).toFixed(this.decimals);
    this.reversible = (row) => this.centre + own.reversible[row];
    this.partsOf = this.parts.map((_, index) => (row) => own[`part${index}`][row]);
    this.corrected = (row) => this.partsOf.reduce((left, part) => left - part(row), this.observed(row));
    this.predicted = (row) => this.observed(row) - own.departure[row];
  }

  flagOf(row) { return PAGE.flags[this.flag[row]]; }
  isOdd(row) { return ["outlier", "sensor", "excluded"].includes(this.flagOf(row)); }

  nearest(time) {
    const after = Math.min(firstFrom(this.time, time), this.time.length - 1), before = Math.max(after - 1, 0);
    return time - this.time[before] < this.time[after] - time ? before : after;
  }

  /** One reading's figures as text, each empty where it is not known. */
  cells(row) {
    const decimals = Math.min(Math.max(1 - Math.floor(Math.log10(this.sigma(row) || 1)), 0), 12), flag = this.flagOf(row);
    const fixed = (value, sign = "") => (Number.isFinite(value) ? (value > 0 ? sign : "") + value.toFixed(decimals) : "");
    return {
      time: new Date(this.time[row]).toISOString().slice(0, 16).replace("T", " "),
      observed: `${+this.observed(row).toPrecision(12)}`,
      predicted: fixed(this.predicted(row)),
      band: fixed(BAND * this.sigma(row), "± "),
      departure: fixed(this.departure(row), "+"),
      irreversible: fixed(this.irreversible(row), "+"),
      flag: flag === "ok" ? "" : flag.replaceAll("_", " "),
    };
  }

  /** The same in words. */
  read(row) {
    const { time, observed, predicted, band, departure, irreversible, flag } = this.cells(row), parts = [`observed ${observed} ${this.unit}`];
    if (predicted) parts.push(`predicted ${predicted} ${band}`, `departure ${departure}`);
    if (Number.isFinite(this.movement?.(row))) parts.push(`movement ${+this.movement(row).toPrecision(3)}`);
    if (predicted) parts.push(...this.parts.map((name, index) => `from ${name} ${+this.partsOf[index](row).toPrecision(3)}`));
    if (irreversible) parts.push(`irreversible ${irreversible}`);
    if (Number.isFinite(this.velocity(row))) parts.push(`velocity ${+this.velocity(row).toPrecision(2)} a year`);
    return `${this.name}, ${time}: ${parts.join(", ")}${flag && ` (${flag})`}`;
  }
}

const CHANNELS = new Map([...document.querySelectorAll("script[data-channel]")].map((own) => [own.dataset.channel, new Channel(JSON.parse(own.textContent), own.dataset.channel)]));
