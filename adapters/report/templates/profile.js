// A profile at chosen dates, as Plotly takes it. A summed one stands upright, as in its borehole.

const DATE_COLOURS = ["quiet", "fit", "blue", "after"]; // the earliest first

/** `rows` are those of the chosen dates, with null for none. */
function profileFigure(profile, rows, isIncremental) {
  const { places, table, limits, isSummed } = profile;
  const trace = (name, at, moved, style) => ({ name, ...(isSummed ? { x: moved, y: at } : { x: at, y: moved }), ...style });
  const data = rows.flatMap((row, index) => {
    if (row === null) return [];
    const color = colour(DATE_COLOURS[index]), style = { mode: "lines+markers", line: { color, width: 1.6 }, marker: { color, size: 4 } };
    if (!isIncremental) return [trace(profile.dates[row], places, table[row], style)];
    const read = [...places.keys()].filter((station) => table[row][station] !== null), pairs = read.slice(1).map((upper, lower) => [read[lower], upper]);
    const middles = pairs.map(([lower, upper]) => (places[lower] + places[upper]) / 2);
    return [trace(profile.dates[row], middles, pairs.map(([lower, upper]) => table[row][upper] - table[row][lower]), style)];
  });
  const moved = data.flatMap((own) => (isSummed ? own.x : own.y)).filter((value) => value !== null);
  const edges = isIncremental ? [] : limits, range = scale([0, ...moved], [], edges.map(([, edge]) => edge), false);
  for (const [level, edge] of edges) {
    data.push(trace(`${level} limit`, extent(places), [edge, edge], { mode: "lines", line: { color: colour(`${level}-ink`), width: 1.3, dash: "dash" } }));
  }
  const named = (text) => ({ text, standoff: 4, font: { size: 11 } });
  const movement = { ...valueAxis(), range, zeroline: true, zerolinecolor: colour("quiet"), title: named(isIncremental ? "Incremental: between stations (mm)" : "Cumulative: since the datum (mm)") };
  const along = { ...valueAxis(), title: named(isSummed ? "Elevation (m)" : "Along the profile (m)") };
  const axes = isSummed ? { xaxis: movement, yaxis: along } : { xaxis: along, yaxis: movement };
  return { data, layout: { ...frame([], isSummed ? 420 : 280), ...axes } };
}

function addProfile(section) {
  const script = section.querySelector("script");
  if (!script) return;
  const profile = JSON.parse(script.textContent), selects = [...section.querySelectorAll("select")], elements = [...section.querySelectorAll(".plot")];
  elements.forEach((element, index) => plots.set(element, () => {
    selects.forEach((select, place) => (select.style.color = colour(DATE_COLOURS[place])));
    return profileFigure(profile, selects.map((select) => (select.value ? +select.value : null)), index > 0);
  }));
  section.querySelector("form").onchange = () => redraw(...elements);
}

/** For the owner: the dates that were first chosen. */
function profileSketch(name) {
  const section = [...document.querySelectorAll(".profile")].find((own) => own.dataset.profile === name);
  const profile = JSON.parse(section.querySelector("script").textContent), { data, layout } = profileFigure(profile, profile.chosen, false);
  for (const own of data) own.showlegend = !own.name.endsWith("limit");
  return { data, layout: { ...layout, height: 260, showlegend: true, legend: { x: 1.02 }, margin: { ...layout.margin, r: 130 } } };
}
