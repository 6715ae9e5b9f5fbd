// Makes a click do what was meant, though the panels are drawn again after every edit.

let press = null;

export function startClicks() {
  addEventListener("pointerdown", beginPress, true);
  for (const name of ["pointerup", "pointercancel", "contextmenu"]) {
    addEventListener(name, endPress, true);
  }
  // The release is lost if it happens in another window.
  addEventListener("pointermove", (event) => event.buttons === 0 && endPress(), true);
  addEventListener("blur", endPress);
}

/**
 * Resolves once no control is held down. A browser drops the click if the control is replaced or
 * moves between press and release, so an answer from the server waits for this.
 */
export const pressEnds = () => press?.ended;

/** Ignores the second half of a double-click, which may land on what took the control's place. */
export const once = (listener) => (event) => {
  if (event.detail <= 1) listener(event);
};

function beginPress(event) {
  if (press || !event.target.closest("button, input, label")) return;
  const begun = {};
  begun.ended = new Promise((resolve) => {
    begun.end = resolve;
  });
  press = begun;
}

function endPress() {
  // The click follows the release in the same task, and must come first.
  if (press) setTimeout(press.end);
  press = null;
}
