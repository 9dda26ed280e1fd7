// A history on a time line: a bar for each operation, from its invocation to its response.

/** @import { Go, History, Operation, Trace, View } from "./data.js" */
import { button, html, revealing, tint } from "./dom.js";

/** The least room from one event to the next. */
const EVENT = 40;
/** A bar is as long as its text, up to this. */
const LONGEST_LABEL = 400;
const LETTER = 7.25;
const BAR_MARGIN = 20;

/**
 * Where each event is drawn, and last the edge of the chart, which pending operations reach.
 * @param {History} history
 * @returns {number[]}
 */
function spaceOut({ operations, events }) {
  const places = [EVENT / 2];
  const endingAt = Map.groupBy(operations, ({ end }) => end ?? events.length);
  for (let event = 1; event <= events.length; event++) {
    const ends = (endingAt.get(event) ?? []).map(
      ({ start, text }) => places[start] + Math.min(text.length * LETTER + BAR_MARGIN, LONGEST_LABEL),
    );
    places.push(Math.max(places[event - 1] + EVENT, ...ends));
  }
  return places;
}

/**
 * The operations of each process, in as many rows as it takes to keep them apart. One that is given up never ends.
 * @param {Operation[]} operations
 * @returns {Operation[][]}
 */
function inRows(operations) {
  /** @type {Operation[][]} */
  const rows = [];
  for (const operation of operations) {
    const row = rows.find((it) => it[0].lane === operation.lane && (it.at(-1)?.end ?? Infinity) < operation.start);
    if (row) row.push(operation);
    else rows.push([operation]);
  }
  return rows.sort(([a], [b]) => a.lane - b.lane);
}

/**
 * @param {Trace} trace
 * @param {History} history
 * @param {Go} go
 * @returns {View}
 */
export function historyView(trace, history, go) {
  const { operations, events, culprit } = history;
  const places = spaceOut(history);

  /** @type {(operation: Operation) => HTMLElement} */
  function drawBar(operation) {
    const { lane, text, start, end } = operation;
    const fails = culprit !== null && operation === operations[culprit];
    const remark = fails ? "✗ cannot be placed" : end === null ? "pending" : "";
    const style = `left:${places[start]}px;width:${places[end ?? events.length] - places[start]}px;${tint(lane)}`;
    const attributes = { class: `bar ${fails ? "fails" : remark}`, style, title: text };
    return button(attributes, () => go(events[end ?? start]), html("code", {}, text), html("small", {}, remark));
  }

  const bars = new Map(operations.map((operation) => [operation, drawBar(operation)]));
  const rows = inRows(operations);
  const names = rows.map(([{ lane }]) =>
    html("div", {}, html("b", { class: "chip", style: tint(lane) }, trace.lanes[lane].name)),
  );
  const legend = html("div", { class: "legend" }, html("div", {}, "step"), names);
  const ruler = events.map((step, event) => html("span", { style: `left:${places[event]}px` }, String(step)));
  const tracks = rows.map((row) =>
    html(
      "div",
      {},
      row.map((operation) => bars.get(operation) ?? null),
    ),
  );
  const cursor = html("hr");
  const plot = html(
    "div",
    { class: "bars", style: `width:${places[events.length]}px` },
    html("div", { class: "ruler" }, ruler),
    tracks,
    cursor,
  );
  const element = html("div", { class: "history scroller" }, html("div", {}, legend, plot));

  return {
    element,
    show(state) {
      const past = events.filter((step) => step <= state).length;
      for (const [{ start }, bar] of bars) bar.classList.toggle("future", start >= past);
      const now = past === 0 ? 0 : places[past - 1] + EVENT / 2;
      cursor.style.left = `${now}px`;
      element.scrollLeft = revealing(element.scrollLeft, element.clientWidth - legend.offsetWidth, now - EVENT, now);
    },
  };
}
