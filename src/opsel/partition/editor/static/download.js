// Hands the document to the browser as a file. This needs no server.

import { element } from "./dom.js";
import { state } from "./state.js";

export function download() {
  const bytes = Uint8Array.from(atob(state.revision.document), (char) => char.charCodeAt(0));
  const href = URL.createObjectURL(new Blob([bytes]));
  element("a", { href, download: state.model.partName }).click();
}
