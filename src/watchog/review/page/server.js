/** Calling the server, and keeping the answers that did not reach it. */

import { byId, counted, showError } from "./dom.js";

const GONE =
  "Watchog has stopped, or was restarted. Earlier answers are safe. " +
  "Run `watchog review` again if need be, and paste the address that it prints.";
const HANDOVER = "#unsaved=";

/** The request was sound, but the server is gone or could not store it. */
class Unavailable extends Error {}

/** Each is `{ text, request }`. They come in the address where another tab handed them over. */
let unsaved = [];

export async function call(name, body = {}) {
  const response = await fetch(`api/${name}`, { method: "POST", body: JSON.stringify(body) }).catch(() => null);
  const isGone = !response || response.status === 403;
  document.body.classList.toggle("disconnected", isGone);
  if (isGone) throw new Unavailable(GONE);
  const result = await response.json().catch(() => ({ error: "Watchog failed: its terminal says why." }));
  if (response.ok) return result;
  throw new (response.status === 400 ? Error : Unavailable)(result.error);
}

/** Resolves to the next screen, or to undefined where the answer had to be kept for later. */
export async function sendAnswer(request, text) {
  const asked = JSON.stringify(request.questions[0]);
  const others = unsaved.filter((each) => JSON.stringify(each.request.questions[0]) !== asked);
  try {
    const screen = await call("answer", request);
    keep(others);
    return screen;
  } catch (error) {
    if (!(error instanceof Unavailable)) throw error;
    keep([...others, { text, request }], error.message);
  }
}

/** Resolves to the screen after the last that was saved, if any was. */
export async function sendUnsaved() {
  let screen;
  for (const { request, text } of unsaved) {
    screen = (await sendAnswer(request, text).catch((error) => keep(unsaved, error.message))) ?? screen;
  }
  return screen;
}

export const discardUnsaved = () => keep([]);
export const hasUnsaved = () => unsaved.length > 0;

function keep(answers, why) {
  unsaved = answers;
  byId("unsaved").hidden = !answers.length;
  const texts = answers.map(({ text }) => text).join("; ");
  byId("unsaved-what").textContent = `${counted(answers.length, "answer")} not saved, and kept here: ${texts}.`;
  if (why) byId("unsaved-why").textContent = why;
}

byId("reconnect").onsubmit = (event) => {
  event.preventDefault();
  const address = URL.parse(event.target.elements.address.value.trim().split(/\s/).at(-1));
  // The answers name tables and columns, so they go to no other machine.
  if (address?.protocol !== "http:" || !["127.0.0.1", "localhost"].includes(address.hostname)) {
    return showError(new Error("Paste the whole address that `watchog review` printed."));
  }
  if (address.origin + address.pathname === location.origin + location.pathname) {
    return showError(new Error("That is this page's own address: paste the new one."));
  }
  address.hash = HANDOVER + encodeURIComponent(JSON.stringify(unsaved));
  // Opened beside this tab, which keeps the answers in case the address is wrong.
  window.open(address, "_blank", "noopener");
  byId("unsaved-why").textContent = "If the new tab says that it saved them, discard them here and close this one.";
};

addEventListener("beforeunload", (event) => hasUnsaved() && event.preventDefault());

if (location.hash.startsWith(HANDOVER)) {
  const handed = location.hash.slice(HANDOVER.length);
  history.replaceState(null, "", location.pathname);
  unsaved = JSON.parse(decodeURIComponent(handed));
}
