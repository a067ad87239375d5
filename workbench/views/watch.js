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
    element("stop").disabled = view.stopping;
    element("lost").hidden = true;
  } catch {
    element("lost").hidden = false;
  }
  setTimeout(refresh, 700);
}

element("stop").onclick = () => {
  element("stop").disabled = true;
  fetch("stop", { method: "POST" });
};
refresh();
