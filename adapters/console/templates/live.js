// Keeps #live current, and says so plainly when it cannot.
(() => {
  const EVERY = 10e3, SOON = 2e3, STALE = 25e3, PATIENCE = 8e3; // milliseconds
  const live = document.getElementById("live"), lost = document.getElementById("lost");
  let heard = Date.now(), shown = live?.innerHTML, timer;

  function mark(isLost) {
    lost.hidden = !isLost;
    lost.querySelector("span").textContent = new Date(heard).toLocaleString();
    document.body.classList.toggle("lost", isLost);
  }

  function replaceWith(html) {
    if (html === shown) return;
    const focused = live.contains(document.activeElement) && document.activeElement.href;
    live.innerHTML = shown = html;
    [...live.querySelectorAll("a")].find((link) => link.href === focused)?.focus();
  }

  async function refresh() {
    clearTimeout(timer);
    if (Date.now() - heard > STALE) mark(true); // as when a phone wakes
    try {
      const answer = await fetch(live.dataset.from, { redirect: "error", signal: AbortSignal.timeout(PATIENCE) });
      const fresh = new DOMParser().parseFromString(await answer.text(), "text/html").getElementById("live");
      const wasWaiting = live.querySelector(".waiting");
      replaceWith(fresh.innerHTML);
      heard = Date.now();
      mark(false);
      if (wasWaiting && live.querySelector(".outcome") && !live.querySelector(".waiting")) location.reload();
    } catch {
      mark(true);
    }
    clearTimeout(timer);
    timer = setTimeout(refresh, live.querySelector(".waiting") || !lost.hidden ? SOON : EVERY);
  }

  if (!live) return;
  timer = setTimeout(refresh, live.querySelector(".waiting") ? SOON : EVERY);
  document.addEventListener("visibilitychange", () => document.hidden || refresh());
  for (const kind of ["online", "offline"]) addEventListener(kind, refresh);
  addEventListener("pageshow", (event) => event.persisted && location.reload());
})();
