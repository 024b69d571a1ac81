import { setToken } from "./api.js";
import { handleDialogs } from "./dialogs.js";
import { handleKeys } from "./keys.js";
import { follow } from "./live.js";
import { searchFor } from "./route.js";
import { showLoading, showPage, showRefusal, toast } from "./screen.js";

const TYPING_MS = 200;

const refresh = follow({ onPage: showPage, onRefusal: showRefusal });

addEventListener("hashchange", showLoading);
handleKeys();
handleDialogs({
  onDone(message) {
    toast(message);
    refresh();
  },
});

let typing = null;
document.addEventListener("input", ({ target }) => {
  if (target.id !== "search") return;
  clearTimeout(typing);
  typing = setTimeout(() => searchFor(target.value), TYPING_MS);
});

document.getElementById("sign-in").addEventListener("submit", (event) => {
  event.preventDefault();
  setToken(document.getElementById("token").value.trim());
  event.target.reset();
  refresh();
});
