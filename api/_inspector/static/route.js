// Where the reader is. It is all in the address, as in #/session?id=ticket-7.

const VIEWS = ["sessions", "session", "approvals"];

export function currentRoute() {
  const [, view, query = ""] = location.hash.match(/^#\/(\w+)(?:\?(.*))?$/) ?? [];
  return { view: VIEWS.includes(view) ? view : VIEWS[0], query: new URLSearchParams(query) };
}

// Leaves no entry in the history, so that Back does not retrace each letter.
export function searchFor(text) {
  const { view, query } = currentRoute();
  if (view !== "sessions") return;
  query.delete("before");
  query.set("text", text.trim());
  location.replace(`#/sessions?${query}`);
}
