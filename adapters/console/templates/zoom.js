// A thinned channel gets every reading of the time that is in view from the console.

function followZoom(channel, address) {
  const whole = { ...channel }, { alarms, marks, sample, levels } = channel;
  let held = null, asked = null;
  const isHeld = () => held && held[0] <= view[0] && view[1] <= held[1];
  onShow.push(() => {
    if (!isHeld()) Object.assign(channel, whole);
    asked?.abort();
    if (isHeld() && !channel.thinned) return;
    const margin = (view[1] - view[0]) / 10, span = [view[0] - margin, view[1] + margin];
    const [from, until] = span.map((time) => new Date(time).toISOString().slice(0, -1));
    asked = new AbortController();
    fetch(`${address}&${new URLSearchParams({ from, until })}`, { signal: asked.signal, redirect: "error" })
      .then((answer) => answer.json())
      .then((data) => {
        Object.assign(channel, new Channel(data, channel.number), { alarms, marks, sample, levels });
        held = span;
        redrawAll();
      })
      .catch((error) => error.name === "AbortError" || (readout.textContent = "The full detail could not be fetched."));
  });
}

for (const script of document.querySelectorAll("script[data-detail]")) {
  const channel = CHANNELS.get(script.dataset.channel);
  if (channel.thinned) followZoom(channel, script.dataset.detail);
}
addPlots();
drawPlots();
document.body.dataset.ready = "";
