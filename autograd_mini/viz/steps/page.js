// The walkthrough's controls. Every number and style comes from Python: nothing is computed here.
"use strict";
const byId = (id) => document.getElementById(id);
const { steps, nodes } = JSON.parse(byId("data").textContent);
const svg = document.querySelector("svg");
const parts = Object.fromEntries(
  [...svg.querySelectorAll("[data-part]")].map((part) => [part.dataset.part, part]),
);
const last = steps.length - 1;
const PLAY_INTERVAL = 1400; // milliseconds
let current = 0;
let selected = null;
let timer = null;

function show(step) {
  current = Math.max(0, Math.min(last, step));
  const look = Object.assign({}, ...steps.slice(0, current + 1).map((each) => each.changes));
  for (const [name, attributes] of Object.entries(look)) {
    for (const [attribute, value] of Object.entries(attributes)) {
      if (attribute === "text") parts[name].textContent = value;
      else parts[name].setAttribute(attribute, value);
    }
  }
  steps[current].caption.forEach((line, row) => (byId("caption").children[row].textContent = line));
  byId("slider").value = current;
  byId("back").ariaDisabled = current === 0;
  byId("next").ariaDisabled = current === last;
  listContributions();
  follow(Object.keys(look).find((name) => look[name]["stroke-width"] === "3.5"));
}

// When the view is zoomed in, bring the box that a step is about back into it.
function follow(name) {
  if (!name) return;
  const box = parts[name].getBoundingClientRect();
  const frame = svg.getBoundingClientRect();
  const sides = [box.left - frame.left, frame.right - box.right, box.top - frame.top, frame.bottom - box.bottom];
  if (Math.min(...sides) >= 0) return;
  const centre = pointAt({ clientX: box.x + box.width / 2, clientY: box.y + box.height / 2 });
  view.x = centre.x - view.width / 2;
  view.y = centre.y - view.height / 2;
}

function listContributions() {
  for (const name in nodes) parts[name].classList.toggle("selected", name === selected);
  byId("hint").hidden = selected !== null;
  byId("total").textContent = "";
  byId("contributions").replaceChildren();
  if (selected === null) return;
  const { name, contributions } = nodes[selected];
  byId("total").textContent = `${name}: ${parts[`${selected}-gradient`].textContent || "grad ?"}`;
  for (const { step, text } of contributions) {
    const button = document.createElement("button");
    button.textContent = step > current ? `${text} (to come, in step ${step + 1})` : text;
    button.classList.toggle("later", step > current);
    button.onclick = () => go(step);
    byId("contributions").appendChild(document.createElement("li")).append(button);
  }
}

function select(name) {
  selected = name === selected ? null : name;
  listContributions();
}

function pause() {
  clearInterval(timer);
  timer = null;
  byId("play").textContent = "Play";
}

function go(step) {
  pause();
  show(step);
}

function togglePlay() {
  if (timer !== null) return pause();
  const advance = () => {
    show(current === last ? 0 : current + 1);
    if (current === last) pause();
  };
  byId("play").textContent = "Pause";
  timer = setInterval(advance, PLAY_INTERVAL);
  advance();
}

// Panning and zooming move the viewBox, in the picture's own coordinates.
const view = svg.viewBox.baseVal;
const whole = { x: view.x, y: view.y, width: view.width, height: view.height };
const fit = () => Object.assign(view, whole);
const pointAt = (event) =>
  new DOMPoint(event.clientX, event.clientY).matrixTransform(svg.getScreenCTM().inverse());

function zoom(factor, centre = { x: view.x + view.width / 2, y: view.y + view.height / 2 }) {
  const width = Math.max(100, Math.min(whole.width * 4, view.width / factor));
  const scale = width / view.width;
  view.x = centre.x + (view.x - centre.x) * scale;
  view.y = centre.y + (view.y - centre.y) * scale;
  view.width = width;
  view.height *= scale;
}

let grabbed = null;
let dragged = false;
svg.onpointerdown = (event) => {
  grabbed = { point: pointAt(event), x: event.clientX, y: event.clientY };
  dragged = false;
};
svg.onpointermove = (event) => {
  if (!event.buttons) grabbed = null;
  if (!grabbed) return;
  dragged ||= Math.hypot(event.clientX - grabbed.x, event.clientY - grabbed.y) > 4;
  if (!dragged) return;
  const point = pointAt(event);
  view.x += grabbed.point.x - point.x;
  view.y += grabbed.point.y - point.y;
};
svg.onclick = (event) => dragged || select(event.target.closest(".node")?.dataset.part ?? null);
svg.onwheel = (event) => {
  // Inside a notebook, a plain scroll must go on scrolling the notebook. A pinch sets ctrlKey.
  if (window !== top && !event.ctrlKey && !event.metaKey) return;
  event.preventDefault();
  zoom(1.1 ** -Math.sign(event.deltaY), pointAt(event));
};

for (const name in nodes) {
  parts[name].setAttribute("tabindex", 0);
  parts[name].setAttribute("role", "button");
  parts[name].onkeydown = (event) => void (event.key === "Enter" && select(name));
}

const keys = {
  ArrowRight: () => go(current + 1),
  ArrowLeft: () => go(current - 1),
  PageDown: () => go(current + 1), // what a presenter's remote sends
  PageUp: () => go(current - 1),
  Home: () => go(0),
  End: () => go(last),
  Escape: () => select(null),
  " ": togglePlay,
  "+": () => zoom(1.25),
  "-": () => zoom(0.8),
  0: fit,
};
document.onkeydown = (event) => {
  const pressesButton = event.key === " " && event.target.tagName === "BUTTON";
  if (!keys[event.key] || pressesButton || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  keys[event.key]();
};
byId("back").onclick = keys.ArrowLeft;
byId("next").onclick = keys.ArrowRight;
byId("play").onclick = togglePlay;
byId("zoom-in").onclick = keys["+"];
byId("zoom-out").onclick = keys["-"];
byId("fit").onclick = fit;
byId("slider").max = last;
byId("slider").oninput = (event) => go(event.target.valueAsNumber);
show(0);
