// The picture is complete without this script, which adds the details and the keyboard.
"use strict";

const details = document.getElementById("details");
const next = document.getElementById("next");

const MARGIN = 8;
const ROOM_TO_READ = 240;

const bodyOf = (item) => item.querySelector(".body");
const leftOf = (item) => bodyOf(item).x.baseVal.value;
const inOrder = (items) => [...items].sort((a, b) => leftOf(a) - leftOf(b));

// Looked up each time, since a page may change its chart.
const all = (selector) => [...document.querySelectorAll(`.chart ${selector}`)];
const boxOf = (selector) => document.querySelector(selector).getBoundingClientRect();
const lanes = () => all(".lane").map((lane) => inOrder(lane.children));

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
  const left = Math.max(box.left, boxOf(".names").right + MARGIN, MARGIN);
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
  const chart = item.closest(".chart");
  const box = bodyOf(item).getBoundingClientRect();
  const view = chart.getBoundingClientRect();
  const left = Math.max(boxOf(".names").right, view.left);
  const top = boxOf(".clock").bottom;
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
  const occupied = lanes().filter((items) => items.length);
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

function offerTabStop() {
  if (!current?.isConnected) makeCurrent(lanes().flat()[0]);
}

const itemOf = (event) => event.target.closest?.(".chart .item") ?? null;

document.addEventListener("focusin", (event) => {
  if (!itemOf(event)) return;
  makeCurrent(event.target);
  pin(event.target);
});

document.addEventListener("keydown", (event) => {
  if (event.key === "Escape" || event.key === "Tab") pin(null);
  if (!event.target.closest(".chart") || event.altKey || event.ctrlKey || event.metaKey) return;
  const item = destination(event.key);
  if (!item) return;
  event.preventDefault();
  goTo(item);
});

document.addEventListener("pointerover", (event) => {
  if (!details.contains(event.target)) show(itemOf(event) ?? pinned);
});
document.documentElement.addEventListener("pointerleave", () => show(pinned));
document.addEventListener("pointerdown", (event) => {
  if (!details.contains(event.target)) pin(itemOf(event));
});
document.addEventListener("scroll", placeDetails, { capture: true, passive: true });

document.addEventListener("click", (event) => {
  const row = all(".name").indexOf(event.target.closest(".name"));
  if (row >= 0) goTo(lanes()[row][0]);
});

// A page that changes its chart says so with this event.
document.addEventListener("redrawn", () => {
  if (!pinned?.isConnected) pinned = null;
  show(shown?.isConnected ? shown : pinned);
  offerTabStop();
});

if (next) {
  const incidents = inOrder(all(".mark:is(.fault, .cancel, .crash)"));
  next.hidden = !incidents.length;
  next.addEventListener("click", () => {
    goTo(incidents[0]);
    incidents.push(incidents.shift());
  });
}

offerTabStop();
