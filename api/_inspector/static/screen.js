// Shows what the server last said: a page, a refusal, or that it wants a token.

import { hasToken } from "./api.js";
import { patchChildren } from "./patch.js";
import { currentRoute } from "./route.js";
import { wordTimes } from "./times.js";

const TOAST_MS = 6000;

const byId = (id) => document.getElementById(id);
const main = document.querySelector("main");

let shownHash = null;
let toastTimer = null;

export function showPage({ tree, waiting, viewer }) {
  showFrame({ pulse: ["live", "good"] });
  setText(byId("waiting"), waiting);
  setText(byId("viewer"), viewer);
  if (tree) draw([tree]);
  wordTimes(main);
  const count = waiting && `(${waiting}) `;
  document.title = `${count}${main.firstElementChild.dataset.title} · Greenroom`;
}

// Gives whether it is worth asking again.
export function showRefusal({ status, message }) {
  if (status === 401) {
    showSignIn();
    return false;
  }
  const mayPass = status === 0 || status === 429 || status >= 500;
  // What was last read stays through an outage, but never under the address of something else.
  if (!mayPass || location.hash !== shownHash) draw([]);
  const heading = mayPass ? "Not up to date. Trying again…" : "This cannot be shown";
  const pulse = mayPass ? ["offline", "bad"] : ["live", "good"];
  showFrame({ pulse, trouble: [heading, message] });
  return true;
}

// Until the answer for a new address comes, the old view is dimmed.
export function showLoading() {
  main.ariaBusy = "true";
}

export function toast(message) {
  byId("toast").textContent = message;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => byId("toast").replaceChildren(), TOAST_MS);
}

function showSignIn() {
  draw([]);
  showFrame({ pulse: ["signed out", "quiet"], signIn: true });
  byId("waiting").replaceChildren();
  byId("viewer").replaceChildren();
  document.querySelector("#sign-in .failure").textContent = hasToken() ? "That token was refused." : "";
  byId("token").focus();
}

function showFrame({ pulse: [words, tone], trouble = null, signIn = false }) {
  main.ariaBusy = null;
  setText(byId("pulse"), words);
  byId("pulse").className = `badge ${tone}`;
  if (!signIn && byId("sign-in").matches(":focus-within")) main.focus({ preventScroll: true });
  byId("sign-in").hidden = !signIn;
  byId("trouble").hidden = !trouble;
  trouble?.forEach((text, place) => setText(byId("trouble").children[place], text));
  for (const link of byId("sections").children) {
    const isCurrent = link.dataset.views.split(" ").includes(currentRoute().view);
    link.setAttribute("aria-current", isCurrent ? "page" : "false");
  }
}

function draw(trees) {
  const focused = document.activeElement;
  const chart = main.querySelector(".chart:not(:focus-within)");
  const followsChart = chart && chart.scrollLeft + chart.clientWidth >= chart.scrollWidth - 1;
  patchChildren(main, trees);
  if (followsChart) chart.scrollLeft = chart.scrollWidth;
  if (!focused.isConnected) main.focus({ preventScroll: true });
  if (location.hash !== shownHash) arrive();
  document.dispatchEvent(new Event("redrawn"));
}

// The reader has gone somewhere. What they used to get there stays in sight if it is still there.
function arrive() {
  shownHash = location.hash;
  const focused = document.activeElement;
  if (!focused.closest(".tabs, .tree")) scrollTo(0, 0);
  const search = byId("search");
  if (search && search !== focused) search.value = search.defaultValue;
}

// A screen reader would announce the same text again.
function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}
