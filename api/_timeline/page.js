// The picture is complete without this script, which adds the details and the keyboard.
"use strict";

const chart = document.querySelector(".chart");
const plot = document.querySelector(".plot");
const names = document.querySelector(".names");
const clock = document.querySelector(".clock");
const details = document.getElementById("details");
const next = document.getElementById("next");

const MARGIN = 8;
const ROOM_TO_READ = 240;

const bodyOf = (item) => item.querySelector(".body");
const leftOf = (item) => bodyOf(item).x.baseVal.value;
const inOrder = (items) => [...items].sort((a, b) => leftOf(a) - leftOf(b));

const lanes = [...plot.querySelectorAll(".lane")].map((lane) => inOrder(lane.children));
const incidents = inOrder(plot.querySelectorAll(".mark:is(.fault, .cancel, .crash)"));

let current = null; // The chart's one stop for the Tab key.
let pinned = null;
let shown = null;

function element(tag, text = "") {
  return Object.assign(document.createElement(tag), { textContent: text });
}

function show(item) {
  shown?.removeAttribute("aria-describedby");
  shown = item;
  details.hidden = !item;
  if (!item) return;
  const list = element("dl");
  for (const [name, value] of JSON.parse(item.dataset.details)) {
    list.append(element("dt", name), element("dd", value));
  }
  details.replaceChildren(element("strong", item.dataset.heading), list);
  details.classList.toggle("pinned", item === pinned);
  item.setAttribute("aria-describedby", details.id);
  placeDetails();
}

function placeDetails() {
  if (!shown) return;
  const box = bodyOf(shown).getBoundingClientRect();
  const { clientWidth, clientHeight } = document.documentElement;
  const left = Math.max(box.left, names.getBoundingClientRect().right + MARGIN);
  const fitsBelow = box.bottom + details.offsetHeight + 2 * MARGIN <= clientHeight;
  const top = fitsBelow ? box.bottom + MARGIN : box.top - details.offsetHeight - MARGIN;
  details.style.left = `${Math.min(left, clientWidth - details.offsetWidth - MARGIN)}px`;
  details.style.top = `${Math.max(top, MARGIN)}px`;
}

function pin(item) {
  pinned = item;
  show(item);
}

// The browser's own scrolling would show the middle of a long bar, or hide it under the names.
function reveal(item) {
  const box = bodyOf(item).getBoundingClientRect();
  const view = chart.getBoundingClientRect();
  const left = names.getBoundingClientRect().right;
  const top = clock.getBoundingClientRect().bottom;
  if (box.left < left || box.left + Math.min(box.width, ROOM_TO_READ) > view.right) {
    chart.scrollLeft += box.left - left - (view.right - left) / 3;
  }
  if (box.top < top || box.bottom + 2 * MARGIN > view.bottom) {
    chart.scrollTop += box.top - top - (view.bottom - top) / 3;
  }
}

function goTo(item) {
  if (!item) return;
  reveal(item);
  item.focus({ preventScroll: true });
  pin(item);
}

function makeCurrent(item) {
  current?.setAttribute("tabindex", "-1");
  current = item;
  current?.setAttribute("tabindex", "0");
}

function nearest(items = []) {
  const distance = (item) => Math.abs(leftOf(item) - leftOf(current));
  return items.reduce((best, item) => (distance(item) < distance(best) ? item : best), items[0]);
}

function destination(key) {
  const occupied = lanes.filter((items) => items.length);
  const row = occupied.findIndex((items) => items.includes(current));
  const items = occupied[row];
  switch (key) {
    case "ArrowLeft": return items[items.indexOf(current) - 1] ?? current;
    case "ArrowRight": return items[items.indexOf(current) + 1] ?? current;
    case "ArrowUp": return nearest(occupied[row - 1]) ?? current;
    case "ArrowDown": return nearest(occupied[row + 1]) ?? current;
    case "Home": return items[0];
    case "End": return items.at(-1);
    default: return null;
  }
}

for (const item of lanes.flat()) {
  item.addEventListener("focus", () => {
    makeCurrent(item);
    pin(item);
  });
}

chart.addEventListener("keydown", (event) => {
  const item = event.altKey || event.ctrlKey || event.metaKey ? null : destination(event.key);
  if (!item) return;
  event.preventDefault();
  goTo(item);
});
chart.addEventListener("pointerover", (event) => show(event.target.closest(".item") ?? pinned));
chart.addEventListener("pointerleave", () => show(pinned));
document.addEventListener("scroll", placeDetails, { capture: true, passive: true });

document.addEventListener("keydown", (event) => {
  if (event.key === "Escape" || event.key === "Tab") pin(null);
});
document.addEventListener("pointerdown", (event) => {
  if (!details.contains(event.target)) pin(event.target.closest(".item"));
});

names.querySelectorAll(".name").forEach((name, row) => {
  name.addEventListener("click", () => goTo(lanes[row][0]));
});

next.hidden = !incidents.length;
next.addEventListener("click", () => {
  goTo(incidents[0]);
  incidents.push(incidents.shift());
});

makeCurrent(lanes.flat()[0]);
