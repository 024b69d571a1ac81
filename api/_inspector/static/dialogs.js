// Every answer is confirmed in a dialog. That is outside the live view, so no update can touch an
// edit, and a list that shifts under the pointer cannot make a click answer the wrong request.

import { postAction } from "./api.js";

// What was typed and not sent, by dialog and request. Escape loses nothing.
const drafts = new Map();

const draftKey = (dialog) => `${dialog.id} ${dialog.dataset.id}`;

export function handleDialogs({ onDone }) {
  document.addEventListener("click", ({ target }) => {
    const opener = target.closest("[data-dialog]");
    if (opener) open(opener);
    if (target.matches("[data-closes]")) target.closest("dialog").close();
  });

  for (const dialog of document.querySelectorAll("dialog[data-action]")) {
    const form = dialog.querySelector("form");
    form.addEventListener("input", ({ target }) => drafts.set(draftKey(dialog), target.value));
    form.addEventListener("keydown", (event) => {
      if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
    });
    // The held key or the double click that opened the dialog must not also confirm it.
    const confirm = form.querySelector("[type=submit]");
    confirm.addEventListener("keydown", (event) => {
      if (event.repeat && event.key === "Enter") event.preventDefault();
    });
    confirm.addEventListener("click", (event) => {
      if (event.detail > 1) event.preventDefault();
    });
    form.addEventListener("submit", (event) => {
      event.preventDefault();
      if (!form.ariaBusy) send(dialog, form, onDone);
    });
  }
}

function open(opener) {
  const { dialog: name, id, subject } = opener.dataset;
  const dialog = document.getElementById(name);
  const shown = opener.closest(".request")?.querySelector(".arguments").textContent;
  dialog.dataset.id = id;
  dialog.querySelector("form").ariaBusy = null;
  dialog.querySelector(".subject").textContent = subject;
  dialog.querySelector(".failure").replaceChildren();
  dialog.querySelector(".arguments")?.replaceChildren(shown);
  const box = dialog.querySelector("textarea");
  if (box) box.value = drafts.get(draftKey(dialog)) ?? (name === "edit" ? shown : "");
  dialog.showModal();
}

async function send(dialog, form, onDone) {
  const { action, id } = dialog.dataset;
  const key = draftKey(dialog);
  const fields = { id, ...Object.fromEntries(new FormData(form)) };
  form.ariaBusy = "true";
  const answer = await postAction(action, fields).catch((refusal) => refusal);
  const isRefusal = answer instanceof Error;
  const doubt = answer.status === 0 ? " It may have been stored, and sending it again is safe." : "";
  // The reader may have left it meanwhile, even for another request.
  const isStillOpen = dialog.open && dialog.dataset.id === id;
  if (isStillOpen) form.ariaBusy = null;
  if (isRefusal && isStillOpen) {
    dialog.querySelector(".failure").textContent = answer.message + doubt;
    return;
  }
  if (!isRefusal) drafts.delete(key);
  if (isStillOpen) dialog.close();
  onDone(answer.message + doubt);
}
