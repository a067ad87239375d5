const element = id => document.getElementById(id);
const shown = {};

async function refresh() {
  try {
    const view = await (await fetch("view")).json();
    for (const [id, markup] of Object.entries(view.parts)) {
      // A part that has not changed is left alone, so that what the reader unfolded stays open.
      if (shown[id] !== markup) element(id).innerHTML = shown[id] = markup;
    }
    document.title = view.title;
    element("stop").hidden = !view.live;
    element("stop").textContent = view.stopping ? "Drop sent calls" : "Stop";
    element("lost").hidden = true;
  } catch {
    element("lost").hidden = false;
  }
  setTimeout(refresh, 700);
}

element("stop").onclick = () => {
  element("stop").disabled = true; // for a moment, so that a double click is one click
  setTimeout(() => (element("stop").disabled = false), 1000);
  fetch("stop", { method: "POST" });
};
refresh();
