// Questions, and the message that follows a step.

import { once } from "./clicks.js";
import { byId, element } from "./dom.js";
import { download } from "./download.js";

const toast = byId("toast");
let shown = null;

/** Shows why a step failed. The message stays until a later step succeeds, or until a click. */
export function complain(error) {
  const rescue = error.unreachable && element("button", { onclick: download }, "Download a copy");
  show("error", error.message, rescue);
}

/** Shows a consequence that the user could miss. It goes as a complaint does. */
export const inform = (text) => show("warning", text);

/** Returns a function that hides the present message, and spares any that came after it. */
export function dismissal() {
  const present = shown;
  return () => {
    if (shown === present) toast.hidden = true;
  };
}

function show(severity, text, button) {
  shown = element("span.grow", {}, text);
  const close = element("button.quiet", { "aria-label": "Close the message" }, "×");
  toast.replaceChildren(...[shown, button, close].filter(Boolean));
  Object.assign(toast, { className: `row ${severity}`, hidden: false, onclick: dismissal() });
}

/** Resolves to the key of the chosen answer, or to "" for Cancel and Esc. */
export function ask({ title, text, details = [], answers }) {
  const dialog = byId("question");
  byId("question-title").textContent = title;
  byId("question-text").textContent = text;
  byId("question-details").replaceChildren(...details);
  const buttons = Object.entries({ "": "Cancel", ...answers }).map(([key, label]) =>
    element("button", { autofocus: !key, onclick: once(() => dialog.close(key)) }, label),
  );
  byId("answers").replaceChildren(...buttons);
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => resolve(dialog.returnValue);
  });
}
