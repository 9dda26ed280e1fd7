// The sequence chart: a lane for each process, and a row for each message, other statement or fold.
// The two sides of a rendezvous share one.

/** @import { Go, Line, Trace, View } from "./data.js" */
/** @import { Span } from "./folds.js" */
import { stretches } from "./data.js";
import { clamp, html, onSight, revealing, svg, tint } from "./dom.js";
import { folding } from "./folds.js";

const ROW = 30;
const GUTTER = 48;
/** Lanes share the width of the pane, between these limits. The chart scrolls before a label of usual length is cut. */
const NARROWEST_LANE = 110;
const USUAL_LANE = 180;
const WIDEST_LANE = 300;
/** The room between the boxes of two lanes, which is the length of the shortest arrow. */
const BETWEEN = 28;
/** The width of a character in a box, and what the box adds to its text. */
const CHARACTER = 6.65;
const PADDING = 16;

/**
 * @typedef {{ lane: number, span: Span, row: number, label: string, title: string, kind: string }} Box
 * @typedef {{ from: Box, to: Box | number, kind: "rendezvous" | "delivery" | "start" }} Arrow A start ends on a lane.
 *
 * @typedef {object} Layout
 * @property {Box[]} boxes
 * @property {Arrow[]} arrows
 * @property {[row: number, span: Span][]} spansByRow
 * @property {number[]} firstRows By step, with one to spare. The steps of a fold share a row.
 */

/**
 * @param {Trace} trace
 * @param {Span[]} spans
 * @returns {Layout}
 */
function layOut(trace, spans) {
  /** @type {Layout} */
  const { boxes, arrows, spansByRow, firstRows } = { boxes: [], arrows: [], spansByRow: [], firstRows: [] };
  /** @type {Box[]} */
  const sends = [];
  let row = -1;

  /** @type {(line: Line, span: Span) => void} */
  function addLine({ lane, statement, effects }, span) {
    const { text } = trace.statements[statement];
    const title = [text, ...effects.map((effect) => effect.text)].join("\n");
    const labelled = effects.filter((effect) => effect.label);
    if (labelled.length === 0) boxes.push({ lane, span, row: ++row, label: text || "…", title, kind: "" });
    for (const { kind, label = "", sent, rendezvous, caller } of labelled) {
      const before = boxes[boxes.length - 1];
      const box = { lane: caller ?? lane, span, row: rendezvous ? row : ++row, label, title, kind };
      boxes.push(box);
      if (kind === "send") sends.push(box);
      if (typeof sent === "number")
        arrows.push({ from: sends[sent], to: box, kind: rendezvous ? "rendezvous" : "delivery" });
      // No step sends the first request of a process.
      else if (sent === null && labelled.some((effect) => effect.caller !== undefined))
        arrows.push({ from: before, to: box, kind: "delivery" });
    }
    for (const effect of effects) {
      if (effect.lane !== undefined) arrows.push({ from: boxes[boxes.length - 1], to: effect.lane, kind: "start" });
    }
  }

  for (const span of spans) {
    const [top, lines] = [row + 1, trace.steps[span.first - 1] ?? []];
    spansByRow.push([top, span]);
    for (let step = span.first; step <= span.last; step++) firstRows.push(top);
    if (span.label)
      boxes.push({ lane: lines[0].lane, span, row: top, label: span.label, title: "Unfold", kind: "fold" });
    else for (const line of lines) addLine(line, span);
    row = Math.max(row, top);
  }
  firstRows.push(row + 1);
  return { boxes, arrows, spansByRow, firstRows };
}

/**
 * @param {Trace} trace
 * @param {Go} go
 * @returns {View}
 */
export function sequenceView(trace, go) {
  const states = trace.steps.length + 1;
  const names = trace.lanes.map(({ name }, lane) =>
    html("div", {}, html("b", { style: tint(lane), title: name }, name)),
  );
  const heading = html("div", { class: "lanes", style: `padding-left:${GUTTER}px` }, names);
  const sheet = html("div", { class: "sheet" });
  const element = html("div", { class: "sequence scroller" }, heading, sheet);
  let { boxes, arrows, spansByRow, firstRows } = layOut(trace, []);
  const unfoldAt = folding(trace, (spans) => {
    ({ boxes, arrows, spansByRow, firstRows } = layOut(trace, spans));
    sheet.style.height = `${firstRows[states] * ROW}px`;
  });
  const longest = boxes.reduce((most, { label }) => Math.max(most, label.length), 0);
  const narrowest = clamp(longest * CHARACTER + PADDING + BETWEEN, NARROWEST_LANE, USUAL_LANE);
  let [current, laneWidth] = [0, narrowest];

  /** @type {(lane: number) => number} */
  const centre = (lane) => GUTTER + (lane + 0.5) * laneWidth;
  /** @type {(box: Box) => number} */
  const width = (box) => Math.min(box.label.length * CHARACTER + PADDING, laneWidth - BETWEEN);
  /** @type {(row: number) => number} */
  const middle = (row) => (row + 0.5) * ROW;
  /** @type {(first: number, end: number) => string} */
  const rowsOf = (first, end) =>
    `top:${firstRows[first] * ROW}px;height:${(firstRows[end] - firstRows[first]) * ROW}px`;

  /** @type {(span: Span) => string} */
  const tense = ({ first, last }) => (first > current ? "future" : last >= current ? "current" : "");

  /** @type {(box: Box) => HTMLElement} */
  function drawBox(box) {
    const { lane, span, row, label, title, kind } = box;
    const fails = trace.fails && box === boxes.at(-1);
    const style = `left:${centre(lane)}px;top:${middle(row)}px;width:${width(box)}px;${tint(lane)}`;
    const classes = ["box", tense(span), fails ? "fails" : "", kind].join(" ");
    return html("div", { class: classes, style, title, "data-step": span.first }, label);
  }

  /** @type {(arrow: Arrow) => SVGElement} */
  function drawArrow({ from, to, kind }) {
    const [lane, end, reach] = typeof to === "number" ? [to, from, 0] : [to.lane, to, width(to) / 2];
    const way = lane < from.lane ? -1 : 1;
    // A message to oneself leaves and arrives on the right.
    const arrival = lane === from.lane ? -1 : way;
    const [x1, y1] = [centre(from.lane) + (way * width(from)) / 2, middle(from.row)];
    const [x2, y2] = [centre(lane) - arrival * (reach + 7), middle(end.row)];
    const bend = Math.max(Math.abs(x2 - x1) / 2, y1 === y2 ? 0 : 18);
    const when = tense(from.span) === "current" ? "current" : tense(end.span);
    return svg(
      "g",
      { class: `arrow ${kind} ${when}`, style: tint(from.lane) },
      svg("path", { d: `M${x1} ${y1}C${x1 + way * bend} ${y1} ${x2 - arrival * bend} ${y2} ${x2} ${y2}` }),
      svg("polygon", { points: `${x2},${y2 - 4} ${x2 + arrival * 7},${y2} ${x2},${y2 + 4}` }),
    );
  }

  /** @returns {void} */
  function fit() {
    laneWidth = clamp(Math.floor((element.clientWidth - GUTTER) / trace.lanes.length), narrowest, WIDEST_LANE);
    element.style.setProperty("--lane", `${laneWidth}px`);
    heading.style.width = sheet.style.width = `${GUTTER + laneWidth * trace.lanes.length}px`;
  }

  /** @returns {void} */
  function draw() {
    fit();
    const [top, bottom] = [element.scrollTop / ROW - 8, (element.scrollTop + element.clientHeight) / ROW + 8];
    const spans = stretches(spansByRow, top, bottom).map((stretch) => stretch.value);
    const rows = spans.map((span) => {
      const { first, last } = span;
      const attributes = { class: `step ${tense(span)}`, style: rowsOf(first, last + 1), "data-step": first };
      return html("div", attributes, first === 0 ? "start" : first === last ? String(first) : `${first}–${last}`);
    });
    const lifelines = trace.lanes.flatMap(({ places }, lane) =>
      stretches(places, spans[0]?.first ?? 0, (spans.at(-1)?.last ?? 0) + 1).map(({ start, end }) => {
        const [y1, y2] = [start === 0 ? 0 : middle(firstRows[start]), middle(firstRows[end])];
        return svg("line", { class: "lifeline", style: tint(lane), x1: centre(lane), x2: centre(lane), y1, y2 });
      }),
    );
    const inSight = arrows.filter(
      ({ from, to }) => from.row < bottom && (typeof to === "number" ? from : to).row > top,
    );
    const cycle = trace.cycle !== null && trace.cycle + 1 < states ? trace.cycle + 1 : null;
    sheet.replaceChildren(
      ...(cycle === null
        ? []
        : [html("div", { class: "cycle", style: rowsOf(cycle, states) }, html("b", {}, "↻ repeats for ever"))]),
      ...rows,
      svg("svg", {}, lifelines, inSight.map(drawArrow)),
      ...boxes.filter(({ row }) => top < row && row < bottom).map(drawBox),
    );
  }

  sheet.addEventListener("click", ({ target }) => {
    if (target instanceof HTMLElement && target.dataset.step) go(Number(target.dataset.step));
  });
  onSight(element, draw);
  return {
    element,
    show(state) {
      current = state;
      unfoldAt(state);
      fit();
      const height = element.clientHeight - heading.offsetHeight;
      element.scrollTop = revealing(element.scrollTop, height, firstRows[state] * ROW, firstRows[state + 1] * ROW);
      const left = GUTTER + (trace.steps[state - 1]?.[0]?.lane ?? 0) * laneWidth;
      element.scrollLeft = revealing(element.scrollLeft, element.clientWidth, left, left + laneWidth);
      draw();
    },
  };
}
