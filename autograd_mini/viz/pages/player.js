// The controls that every page has. Each number and style comes from Python: none is computed here.
"use strict";
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const elements = document.querySelectorAll("main svg, main svg *");
const last = data.captions.length - 1;
const afterShowing = [];
let current = 0;
let timer = null;

// A track is one attribute of one element, with its changes as step, value, step, value ...
const tracks = data.tracks.map(([index, name, changes]) => {
  const element = elements[index];
  const first = name === "text" ? element.textContent : element.getAttribute(name);
  return { element, name, changes, first, now: first };
});

function show(step) {
  current = Math.max(0, Math.min(last, step));
  for (const track of tracks) {
    const { element, name, changes } = track;
    let value = track.first;
    for (let at = 0; changes[at] <= current; at += 2) value = data.values[changes[at + 1]];
    if (value === track.now) continue;
    track.now = value;
    if (name === "text") element.textContent = value;
    else if (value === null) element.removeAttribute(name);
    else element.setAttribute(name, value);
  }
  writeCaption(current);
  byId("slider").value = current + 1;
  byId("slider").ariaValueText = data.captions[current][0];
  byId("back").ariaDisabled = current === 0;
  byId("next").ariaDisabled = current === last;
  for (const action of afterShowing) action();
}

function writeCaption(step) {
  const paragraph = (textContent, className = "") =>
    Object.assign(document.createElement("p"), { textContent, className });
  byId("caption").replaceChildren(...data.captions[step].map((line) => paragraph(line)));
  if (step === 0 && data.hint) byId("caption").append(paragraph(data.hint, "hint"));
}

// Keep room for the tallest caption, so that the picture stays still from step to step.
function reserveCaption() {
  const caption = byId("caption");
  caption.style.minHeight = 0;
  const heights = data.captions.map((_, step) => (writeCaption(step), caption.offsetHeight));
  caption.style.minHeight = `${Math.min(Math.max(...heights) + 1, 0.45 * innerHeight)}px`;
  writeCaption(current);
}

// The address holds the step, so a reload or a link comes back to it. A notebook's frame has none.
let remembering = null;
function remember() {
  if (location.protocol === "about:") return;
  history.replaceState(null, "", `#step=${current + 1}`);
}
const stepInAddress = () => Number(/^#step=(\d+)$/.exec(location.hash)?.[1] ?? NaN) - 1;

function pause() {
  clearInterval(timer);
  timer = null;
  byId("play").textContent = "Play";
  byId("caption").ariaLive = "polite";
}

function togglePlay() {
  if (timer !== null) return pause();
  const advance = () => {
    show(current === last ? 0 : current + 1);
    if (current === last) pause();
  };
  byId("play").textContent = "Pause";
  if (data.interval < 1000) byId("caption").ariaLive = "off"; // too quick to be read aloud
  timer = setInterval(advance, data.interval);
  advance();
}

function go(step) {
  pause();
  show(step);
}

const keys = {
  ArrowRight: () => go(current + 1),
  ArrowLeft: () => go(current - 1),
  PageDown: () => go(current + 1), // what a presenter's remote sends
  PageUp: () => go(current - 1),
  Home: () => go(0),
  End: () => go(last),
  " ": togglePlay,
};
document.onkeydown = (event) => {
  const { key, target } = event;
  if (!keys[key] || event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey) return;
  if (target.type === "search" || (key === " " && target.tagName === "BUTTON")) return;
  event.preventDefault();
  keys[key]();
};
byId("back").onclick = keys.ArrowLeft;
byId("next").onclick = keys.ArrowRight;
byId("play").onclick = togglePlay;
byId("slider").max = last + 1;
byId("slider").oninput = (event) => go(event.target.valueAsNumber - 1);

function start() {
  onresize = reserveCaption;
  reserveCaption();
  const opening = data.opensAtEnd && window !== top ? last : 0;
  onhashchange = () => go(stepInAddress() >= 0 ? stepInAddress() : opening);
  onhashchange();
  // Browsers refuse more than a few changes of address a second, so a quick run of steps waits.
  let changes = 0;
  setInterval(() => (changes = 0), 10_000);
  afterShowing.push(() => {
    clearTimeout(remembering);
    if (++changes < 30) remember();
    else remembering = setTimeout(remember, 400);
  });
}
