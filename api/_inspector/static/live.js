// Asks for the current view over and over, for as long as someone can see it.

import { getView } from "./api.js";
import { currentRoute } from "./route.js";

const PAUSE_MS = 1000;
const LONGEST_PAUSE_MS = 15_000;
// A view that is dear to make is asked for less often, to leave the store to the agents.
const REST_PER_WORK = 5;

// Gives a function that asks at once. `onRefusal` says whether to keep asking.
export function follow({ onPage, onRefusal }) {
  let seen = { hash: null, stamp: "" };
  let timer = null;
  let inFlight = null;

  async function refresh() {
    clearTimeout(timer);
    inFlight?.abort();
    const { signal } = (inFlight = new AbortController());
    const { view, query } = currentRoute();
    const { hash } = location;
    if (hash === seen.hash) query.set("seen", seen.stamp);

    const began = performance.now();
    const answer = await getView(view, query, signal).catch((refusal) => refusal);
    if (signal.aborted) return;
    const isRefusal = answer instanceof Error;
    seen = { hash, stamp: isRefusal ? "" : answer.stamp };
    if (!isRefusal) onPage(answer);
    else if (!onRefusal(answer)) return;

    const rest = Math.max(PAUSE_MS, REST_PER_WORK * (performance.now() - began));
    timer = setTimeout(refreshIfVisible, Math.min(rest, LONGEST_PAUSE_MS));
  }

  function refreshIfVisible() {
    if (!document.hidden) refresh();
  }

  addEventListener("hashchange", refresh);
  document.addEventListener("visibilitychange", refreshIfVisible);
  refresh();
  return refresh;
}
