import { byId, counted, number, percent, span } from "./dom.js";

const [LEFT, RIGHT, TOP, BOTTOM] = [32, 314, 8, 92];

export function showStatus(status, task) {
  const { n_labelled, n_skipped, n_open, named, agreement } = status.tasks[task];
  const training = byId("training");
  training.className = status.failure ? "failed" : status.training ? "busy" : "ready";
  training.replaceChildren(span("", status.failure ?? (status.training ? "Learning" : "Up to date")));
  Object.assign(byId("undo"), { disabled: !status.undo, title: status.undo ? `Undo ${status.undo.text}` : "" });
  for (const tab of document.querySelectorAll(".tabs button")) {
    const [count, its] = [tab.querySelector("small"), status.tasks[tab.dataset.task]];
    tab.ariaCurrent = tab.dataset.task === task;
    // The tabs with a count are those of a scan.
    tab.hidden = Boolean(count) && !status.is_scan && tab.dataset.task !== task;
    if (count) count.textContent = number(its.n_open);
  }
  byId("n-labelled").textContent = number(n_labelled);
  byId("n-others").textContent = `answered, ${n_skipped ? `${number(n_skipped)} skipped, ` : ""}${number(n_open)} open`;
  for (const part of document.querySelectorAll(".of-model")) part.hidden = !named;
  if (!named) return;
  byId("named").textContent = percent(named.at(-1)[1]);
  byId("agreed").textContent = agreement.length ? percent(agreement.at(-1)[1]) : "–";
  plot({ named, agreed: agreement }, Math.max(10, n_labelled));
}

/** Each series is a list of [number of labels, share]. */
function plot(series, most) {
  const x = (n) => LEFT + ((RIGHT - LEFT) * Math.min(n, most)) / most;
  const y = (share) => BOTTOM - (BOTTOM - TOP) * share;
  const axes = [0, 0.5, 1].flatMap((share) => [
    shape("line", { x1: LEFT, x2: RIGHT, y1: y(share), y2: y(share) }),
    shape("text", { x: LEFT - 5, y: y(share) + 3, "text-anchor": "end" }, percent(share)),
  ]);
  const lines = Object.entries(series).flatMap(([name, points]) => {
    const placed = points.map(([n, share]) => [x(n), y(share)]);
    const ends = placed.slice(-1).map(([cx, cy]) => shape("circle", { class: name, cx, cy, r: 3 }));
    return [shape("polyline", { class: name, points: placed.join(" ") }), ...ends];
  });
  byId("plot").replaceChildren(
    ...axes,
    shape("text", { x: LEFT, y: BOTTOM + 15 }, "0"),
    shape("text", { x: RIGHT, y: BOTTOM + 15, "text-anchor": "end" }, counted(most, "label")),
    ...lines,
  );
}

function shape(tag, attributes, text = "") {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.textContent = text;
  return element;
}
