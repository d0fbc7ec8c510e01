
// The server makes the page. This script asks it for changes, and writes the user's choices into the address.
const POLL_MILLISECONDS = 600;
const RETRY_MILLISECONDS = 1500;
const TYPING_MILLISECONDS = 250;
// A figure out of sight is left as it is for this many times as long as it took to draw.
const HIDDEN_LAG_FACTOR = 15;
const MAX_HIDDEN_MILLISECONDS = 5000;
const root = document.getElementById("page");
const trouble = document.getElementById("trouble");
const tab = Math.random().toString(36).slice(2);
let state = {};
let serial = "";
// The timer of each box whose text is not in the address yet.
const typing = new WeakMap();
let timer, dragged;
let isBusy = false;

const choices = () => new URLSearchParams(location.hash.slice(1));

// The forms of a patch are listed in patches.py. What has not changed stays the same object.
function patched(old, patch) {
  if ("value" in patch) return patch.value;
  if (patch.splices) {
    return patch.splices.reduce((list, [start, end, items]) => list.slice(0, start).concat(items, list.slice(end)), old);
  }
  const copy = Array.isArray(old) ? [...old] : { ...old };
  for (const key of patch.drop ?? []) delete copy[key];
  for (const [key, own] of Object.entries(patch.keys)) copy[key] = patched(old[key], own);
  return copy;
}

// Makes a node like another, and so keeps the focus, the scroll positions and the figures.
function morph(node, model) {
  if (node.nodeType === Node.TEXT_NODE) {
    if (node.data !== model.data) node.data = model.data;
    return;
  }
  if (node.classList.contains("plot")) return;
  if (!node.isEqualNode(model)) {
    for (const { name } of [...node.attributes]) if (!model.hasAttribute(name)) node.removeAttribute(name);
    for (const { name, value } of model.attributes) if (node.getAttribute(name) !== value) node.setAttribute(name, value);
    morphChildren(node, model);
  }
}

function morphChildren(parent, model) {
  let next = parent.firstChild;
  for (const wanted of [...model.childNodes]) {
    const match = wanted.id ? [...parent.children].find(({ id }) => id === wanted.id) : !next?.id && next;
    if (match && match.nodeName === wanted.nodeName) {
      while (next !== match) next = discard(next);
      morph(match, wanted);
      next = match.nextSibling;
    } else {
      parent.insertBefore(wanted, next);
    }
  }
  while (next) next = discard(next);
}

function discard(node) {
  const next = node.nextSibling;
  if (node.querySelectorAll) [node, ...node.querySelectorAll(".plot")].filter((own) => own.data).forEach(Plotly.purge);
  node.remove();
  return next;
}

function showHtml(html) {
  const log = document.getElementById("log");
  const isFollowing = !log || log.scrollTop + log.clientHeight >= log.scrollHeight - 4;
  morphChildren(root, Object.assign(document.createElement("template"), { innerHTML: html }).content);
  if (isFollowing) document.getElementById("log")?.scrollTo(0, Number.MAX_SAFE_INTEGER);
}

// A control that has been used no longer follows its attributes.
function resetControls() {
  for (const control of root.querySelectorAll("input, select")) {
    const hasCursor = control === document.activeElement && control.matches("input:not([type=range])");
    const isTypedIn = hasCursor || typing.has(control);
    const value = control.matches("select") ? control.querySelector("[selected]")?.value : control.defaultValue;
    if (control !== dragged && !isTypedIn && control.value !== value) control.value = value;
  }
}

async function showFigures() {
  for (const { figures, hovers } of Object.values(state.drawings ?? {})) {
    for (const [id, figure] of Object.entries(figures)) {
      const plot = document.getElementById(id);
      const { top, bottom } = plot.getBoundingClientRect();
      const began = performance.now();
      const mayWait = (bottom < 0 || top > innerHeight) && began < plot.due;
      if (mayWait || (plot.figure === figure && plot.hovers === hovers)) continue;
      const { data, layout } = structuredClone(figure);
      keepZoom(plot, layout);
      const isNew = !plot.figure;
      Object.assign(plot, { figure, hovers });
      await drawFigure(plot, data, layout, hovers);
      plot.due = began + Math.min(HIDDEN_LAG_FACTOR * (performance.now() - began), MAX_HIDDEN_MILLISECONDS);
      if (isNew) listenTo(plot);
      await new Promise((resolve) => setTimeout(resolve));
    }
  }
}

// Plotly drops the user's zoom whenever new trials move the range that the server suggests.
function keepZoom(plot, layout) {
  layout.uirevision = `${document.getElementById("main").dataset.study} ${layout.uirevision}`;
  if (layout.uirevision !== plot.layout?.uirevision) plot.zoomed = new Set();
  for (const axis of plot.zoomed) {
    const { range, autorange, type } = plot.layout[axis] ?? {};
    if (range && layout[axis]?.type === type) Object.assign(layout[axis], { range, autorange });
  }
}

function listenTo(plot) {
  plot.on("plotly_click", ({ points }) => points[0].customdata !== undefined && open(points[0].customdata));
  plot.on("plotly_doubleclick", () => setTimeout(() => plot.zoomed.clear()));
  plot.on("plotly_relayout", (changes) => {
    for (const key of Object.keys(changes)) if (/^[xy]axis/.test(key)) plot.zoomed.add(key.split(".")[0]);
  });
}

async function update() {
  const address = location.hash;
  const response = await fetch(`update?${new URLSearchParams({ tab, serial, address: address.slice(1) })}`);
  if (response.status === 503) throw new Error(`Cannot read the store: ${(await response.json()).error}.`);
  if (!response.ok) throw new Error("The dashboard has met an error; see its terminal.");
  const answer = await response.json();
  const before = state;
  state = patched(state, answer.patch);
  serial = answer.serial;
  document.title = `${state.title} · paretune`;
  if (state.html !== before.html) showHtml(state.html.join(""));
  if (address === location.hash) resetControls();
  await showFigures();
}

// One request at a time, and none while the page is hidden.
async function poll() {
  if (isBusy) return;
  clearTimeout(timer);
  isBusy = true;
  const address = location.hash;
  try {
    if (!document.hidden || !state.html) await update();
    trouble.hidden = true;
  } catch (error) {
    const reason = error instanceof TypeError ? "The dashboard does not answer." : error.message;
    Object.assign(trouble, { hidden: false, textContent: `${reason} Trying again…` });
    serial = "";
  }
  isBusy = false;
  const pause = trouble.hidden ? POLL_MILLISECONDS : RETRY_MILLISECONDS;
  timer = setTimeout(poll, address === location.hash ? pause : 0);
}

function go(address, isNewPage) {
  // The address names its study, so that the page stays on it when the store gains another.
  if (!address.has("study")) address.set("study", document.getElementById("main").dataset.study);
  if (isNewPage) {
    history.pushState(null, "", `#${address}`);
    scrollTo(0, 0);
  } else {
    history.replaceState(null, "", `#${address}`);
  }
  poll();
}

function open(trial) {
  const address = choices();
  address.set("trial", trial);
  go(address, true);
}

// The loose end of a slider is no limit, and the tight end is exact, so that one trial is left.
function limitAt({ value, max, className, dataset }) {
  const share = value / max;
  const [low, high] = [Number(dataset.low), Number(dataset.high)];
  if (share === Number(className === "at_most")) return "none";
  if (share === 0 || share === 1) return share ? high : low;
  const exact = "log" in dataset ? low * (high / low) ** share : low * (1 - share) + high * share;
  const digits = Math.ceil(Math.log10(Math.max(Math.abs(low), Math.abs(high)) / (high - low))) + 3;
  return Math.min(Math.max(Number(exact.toPrecision(Math.min(Math.max(digits, 3), 17))), low), high);
}

function choose(control) {
  typing.delete(control);
  const { name, value, type } = control;
  const address = choices();
  if (name === "study") return go(new URLSearchParams({ study: value, view: address.get("view") ?? "overview" }), true);
  if (name === "+") address.set(value, "none");
  else if (type === "range") address.set(name, limitAt(control));
  else if (value || type === "number") address.set(name, value || "none");
  else address.delete(name);
  if (name === "x" || name === "y") address.delete(`${name}scale`);
  if (name === "filter") address.delete("from");
  go(address, false);
}

root.addEventListener("input", ({ target }) => {
  clearTimeout(typing.get(target));
  if (target.matches("select, [type=range]")) choose(target);
  else typing.set(target, setTimeout(() => choose(target), TYPING_MILLISECONDS));
});
root.addEventListener("click", (event) => {
  const link = event.target.closest("a");
  if (link?.getAttribute("href")?.startsWith("#") && !(event.ctrlKey || event.metaKey || event.shiftKey)) {
    event.preventDefault();
    const [from, to] = [choices(), new URLSearchParams(link.hash.slice(1))];
    go(to, ["view", "trial"].some((name) => from.get(name) !== to.get(name)));
  } else if (!link && getSelection().isCollapsed) {
    const trial = event.target.closest("[data-trial]")?.dataset.trial;
    if (trial) open(trial);
  }
});
root.addEventListener("pointerdown", ({ target }) => (dragged = target.type === "range" && target));
for (const type of ["pointerup", "pointercancel"]) addEventListener(type, () => (dragged = null));
addEventListener("popstate", poll);
addEventListener("resize", () => root.querySelectorAll(".plot").forEach((plot) => (plot.hovers = null)));
document.addEventListener("visibilitychange", poll);
poll();
