// The shortcuts. Tab and Enter reach everything without them.

const SHORTCUTS = {
  s: () => location.assign("#/sessions"),
  i: () => location.assign("#/approvals"),
  "/": () => document.getElementById("search")?.select(),
  j: () => step(+1),
  k: () => step(-1),
  a: () => answer("approve"),
  e: () => answer("edit"),
  d: () => answer("deny"),
  c: () => answer("cancel"),
  "?": () => document.getElementById("keys").showModal(),
};

export function handleKeys() {
  document.getElementById("show-keys").addEventListener("click", SHORTCUTS["?"]);
  document.addEventListener("keydown", (event) => {
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    const shortcut = shortcutFor(event);
    if (!shortcut) return;
    event.preventDefault();
    shortcut();
  });
}

function shortcutFor({ key, target }) {
  if (target.id === "search" && (key === "Enter" || key === "ArrowDown")) return SHORTCUTS.j;
  return target.closest("input, dialog[open]") ? null : SHORTCUTS[key];
}

function step(direction) {
  const stops = [...document.querySelectorAll("main [data-stop]")];
  const here = stops.indexOf(document.activeElement.closest("[data-stop]"));
  stops[here < 0 ? 0 : here + direction]?.focus();
}

function answer(dialog) {
  document.activeElement.closest(".request")?.querySelector(`[data-dialog=${dialog}]`)?.click();
}
