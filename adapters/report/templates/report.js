// The report as one file: Plotly is unpacked from it, and the owner's pages get their pictures.

const PAPER_WAITS = 1000; // milliseconds in which a large site's page draws only what is on the screen

async function loadPlotly() {
  const packed = new Response(bytesOf(document.getElementById("plotly").textContent)).body;
  const script = document.createElement("script");
  script.src = URL.createObjectURL(await new Response(packed.pipeThrough(new DecompressionStream("gzip"))).blob());
  await new Promise((resume) => document.head.append(Object.assign(script, { onload: resume })));
}

/** As a picture, which fits any paper, and in the paper's colours. */
async function addSketch(figure) {
  const onScreen = colour;
  colour = coloursAt(figure);
  const drawn = figure.dataset.profile ? profileSketch(figure.dataset.profile) : sketch(CHANNELS.get(figure.dataset.channel));
  colour = onScreen;
  const src = await Plotly.toImage(drawn, { format: "svg", width: 440, height: drawn.layout.height });
  figure.append(Object.assign(new Image(), { alt: figure.textContent, src }));
}

function addLinks() {
  const open = () => document.getElementById(location.hash.slice(1))?.setAttribute("open", "");
  addEventListener("hashchange", open);
  open();
  document.getElementById("print").onclick = () => print();
  const heading = [...document.querySelectorAll("#owner > h1, #owner > .lead")].map((own) => own.textContent).join(", ");
  document.documentElement.style.setProperty("--heading", `"${CSS.escape(heading)}"`);
}

async function start() {
  addPlots();
  addLinks();
  await loadPlotly();
  drawPlots();
  if (document.body.matches(".crowded")) await new Promise((resume) => setTimeout(resume, PAPER_WAITS));
  for (const figure of document.querySelectorAll(".sketches figure")) await addSketch(figure);
  document.body.dataset.ready = "";
}

start();
