// A walkthrough's own controls: a view that pans, zooms and follows the steps, and boxes to select.
const svg = document.querySelector("main svg");
const boxes = Object.fromEntries(
  Object.keys(data.boxes).map((id) => [id, svg.querySelector(`[data-part="${id}"]`)]),
);
const LEGIBLE = 10 / 14; // pixels to a point, at which the picture's 14-point text can be read
const MARGIN = 12; // points

const whole = DOMRect.fromRect(svg.viewBox.baseVal);
const view = { x: 0, y: 0, scale: 1 }; // the centre, in the picture's points, and pixels to a point
let chosenScale = null; // the reader's zoom, or null to show the whole picture
let untouched = true;
let attention = null; // the box that the reader last went to, unless a step has come since

const scaleToFit = ({ width, height }) => Math.min(svg.clientWidth / width, svg.clientHeight / height);
const pointAt = (x, y) => new DOMPoint(x, y).matrixTransform(svg.getScreenCTM().inverse());
const between = (low, x, high) => Math.max(low, Math.min(high, x));

function look(x, y, scale) {
  if (!(scale > 0)) return; // a frame that is not on screen yet has no size
  Object.assign(view, { x: between(whole.left, x, whole.right), y: between(whole.top, y, whole.bottom), scale });
  const [width, height] = [svg.clientWidth / scale, svg.clientHeight / scale];
  svg.setAttribute("viewBox", `${view.x - width / 2} ${view.y - height / 2} ${width} ${height}`);
}

function fit() {
  chosenScale = null;
  look(whole.x + whole.width / 2, whole.y + whole.height / 2, scaleToFit(whole));
}

function zoom(factor, { x, y } = view) {
  const least = scaleToFit(whole);
  chosenScale = between(Math.min(least / 2, LEGIBLE), view.scale * factor, Math.max(4 * least, 8));
  const shrink = view.scale / chosenScale;
  look(x + (view.x - x) * shrink, y + (view.y - y) * shrink, chosenScale);
  untouched = false;
}

function around(parts) {
  const rectangles = parts.map((part) => part.getBoundingClientRect());
  const edge = (pick, side) => pick(...rectangles.map((rectangle) => rectangle[side]));
  const near = pointAt(edge(Math.min, "left"), edge(Math.min, "top"));
  const far = pointAt(edge(Math.max, "right"), edge(Math.max, "bottom"));
  return new DOMRect(near.x - MARGIN, near.y - MARGIN, far.x - near.x + 2 * MARGIN, far.y - near.y + 2 * MARGIN);
}

// Move as little as will bring an area into view, zooming out for now if it does not fit.
function reveal(area) {
  const scale = Math.min(chosenScale ?? view.scale, scaleToFit(area));
  const [across, down] = [svg.clientWidth / scale / 2, svg.clientHeight / scale / 2];
  const x = between(area.right - across, view.x, area.left + across);
  look(x, between(area.bottom - down, view.y, area.top + down), scale);
}

// Python ranks what a step is about: 1 its box, 2 its edge's number, 3 its edge, 4 the other end.
// Show as much of that as can be read.
function follow() {
  if (chosenScale === null) return;
  if (attention) return reveal(around([attention]));
  const active = [...svg.querySelectorAll("[data-active]")];
  if (!active.length) return;
  const areas = [4, 3, 2, 1].map((rank) => around(active.filter((part) => part.dataset.active <= rank)));
  reveal(areas.find((area) => scaleToFit(area) >= Math.min(chosenScale, 0.8 * LEGIBLE)) ?? areas[3]);
}

function refresh() {
  if (!svg.clientWidth || !svg.clientHeight) return;
  if (untouched || chosenScale === null) fit();
  if (untouched && view.scale < LEGIBLE) chosenScale = 1.2 * LEGIBLE;
  if (chosenScale !== null) look(view.x, view.y, chosenScale);
  follow();
}

// One finger or the mouse drags the picture, and two fingers also pinch it.
const pointers = new Map();
let travelled = 0;
function grip() {
  const [a, b = a] = pointers.values();
  return { x: (a.x + b.x) / 2, y: (a.y + b.y) / 2, spread: Math.hypot(a.x - b.x, a.y - b.y) };
}
svg.onpointerdown = (event) => {
  if (event.isPrimary) pointers.clear(), (travelled = 0);
  pointers.set(event.pointerId, { x: event.clientX, y: event.clientY });
};
onpointerup = onpointercancel = (event) => pointers.delete(event.pointerId);
onpointermove = (event) => {
  if (!event.buttons) pointers.delete(event.pointerId);
  if (!pointers.has(event.pointerId)) return;
  const before = grip();
  pointers.set(event.pointerId, { x: event.clientX, y: event.clientY });
  const now = grip();
  travelled += Math.hypot(now.x - before.x, now.y - before.y);
  if (travelled <= 4 && pointers.size === 1) return; // a tap is never quite still
  zoom(before.spread ? now.spread / before.spread : 1, pointAt(before.x, before.y));
  look(view.x + (before.x - now.x) / view.scale, view.y + (before.y - now.y) / view.scale, view.scale);
};
svg.onwheel = (event) => {
  // Inside a notebook, a plain scroll must go on scrolling the notebook. A pinch sets ctrlKey.
  if (window !== top && !event.ctrlKey && !event.metaKey) return;
  event.preventDefault();
  // A trackpad sends many small events and a wheel a few large ones, so go by distance.
  const distance = event.deltaY * (event.deltaMode ? 30 : 1) * (event.ctrlKey ? 5 : 1);
  zoom(Math.exp(-between(-200, distance, 200) / 1000), pointAt(event.clientX, event.clientY));
};

let selected = null;

function select(id) {
  selected = id;
  for (const [other, box] of Object.entries(boxes)) {
    box.classList.toggle("selected", other === id);
    box.ariaPressed = other === id;
  }
  const items = (data.boxes[id]?.contributions ?? []).map(([step]) => {
    const item = document.createElement("li");
    item.appendChild(document.createElement("button")).onclick = () => go(step);
    return item;
  });
  byId("contributions").replaceChildren(...items);
  if (id !== null) makeTabStop(id), (attention = boxes[id]);
  listContributions();
}

// The buttons are reworded and not made afresh, so that the one that was pressed keeps the focus.
function listContributions() {
  if (selected === null) return void (byId("total").textContent = "");
  const { name, contributions } = data.boxes[selected];
  const reading = boxes[selected].querySelector("[data-part$=gradient]").textContent;
  byId("total").textContent = `${name}: ${reading || data.unknown}`;
  contributions.forEach(([step, share], row) => {
    const button = byId("contributions").children[row].firstChild;
    button.textContent = step > current ? `${share} (to come, in step ${step + 1})` : share;
    button.classList.toggle("later", step > current);
  });
}

// The boxes together are one stop for Tab, and ↑ and ↓ move among them.
const ids = Object.keys(boxes);
function makeTabStop(id) {
  for (const other of ids) boxes[other].setAttribute("tabindex", other === id ? 0 : -1);
}
const toggle = (id) => select(id === selected ? null : id);
for (const [place, id] of ids.entries()) {
  const move = (by) => boxes[ids.at((place + by) % ids.length)].focus({ preventScroll: true });
  const actions = { Enter: () => toggle(id), " ": () => toggle(id), ArrowDown: () => move(1), ArrowUp: () => move(-1) };
  Object.assign(boxes[id], { role: "button", ariaLabel: data.boxes[id].name });
  boxes[id].onkeydown = (event) => {
    if (event.key in actions) event.preventDefault(), actions[event.key]();
  };
  boxes[id].onfocus = () => {
    makeTabStop(id);
    attention = boxes[id];
    if (!pointers.size) follow();
  };
  byId("names").append(new Option(data.boxes[id].name));
}
svg.onclick = (event) => travelled > 4 || toggle(event.target.closest(".node")?.dataset.part ?? null);

function search() {
  const typed = byId("search").value;
  const tests = [(name) => name === typed, (name) => name.toLowerCase().includes(typed.trim().toLowerCase())];
  const found = tests.flatMap((test) => ids.filter((id) => test(data.boxes[id].name)))[0];
  byId("search").setCustomValidity(found ? "" : "Nothing has this name");
  select(typed && found ? found : null);
  if (selected !== null && view.scale < LEGIBLE) zoom((1.2 * LEGIBLE) / view.scale);
  follow();
}

Object.assign(keys, {
  Escape: () => select(null),
  "/": () => byId("search").focus(),
  "+": () => (zoom(1.25), follow()),
  "-": () => zoom(0.8),
  0: () => ((untouched = false), fit()),
});
keys["="] = keys["+"];
byId("zoom-in").onclick = keys["+"];
byId("zoom-out").onclick = keys["-"];
byId("fit").onclick = keys[0];
byId("search").oninput = search;
byId("search").onkeydown = (event) => {
  if (event.key === "Enter" && selected !== null) boxes[selected].focus({ preventScroll: true });
};
byId("tools").hidden = false;
svg.classList.add("explored");
makeTabStop(ids[0]);
select(null);
fit();
afterShowing.push(listContributions, () => {
  // The view has moved on with the step, so a focus that it left behind moves on too.
  const [focused, box] = [document.activeElement, svg.querySelector('[data-active="1"]')?.closest(".node")];
  if (box && chosenScale !== null && svg.contains(focused)) box.focus({ preventScroll: true });
  attention = null;
  follow();
});
new ResizeObserver(refresh).observe(document.querySelector("main"));
