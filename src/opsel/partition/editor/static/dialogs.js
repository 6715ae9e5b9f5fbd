// Questions, and the message for a step that failed.

import { byId, element } from "./dom.js";

const TOAST_MILLISECONDS = 8000;
let toastTimer;

export function complain(error) {
  const toast = byId("toast");
  toast.textContent = error.message;
  toast.hidden = false;
  toast.onclick = () => (toast.hidden = true);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(toast.onclick, TOAST_MILLISECONDS);
}

/** Resolves to the key of the chosen answer, or to "" for Cancel and Esc. */
export function ask(title, text, answers) {
  const dialog = byId("question");
  byId("question-title").textContent = title;
  byId("question-text").textContent = text;
  const buttons = Object.entries({ "": "Cancel", ...answers }).map(([key, label]) =>
    element("button", { onclick: () => dialog.close(key) }, label),
  );
  byId("answers").replaceChildren(...buttons);
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue)));
}
