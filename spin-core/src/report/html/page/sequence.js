// The sequence chart: a lane for each process, and a row for each statement. The two sides of a rendezvous share one.

/** @import { Go, Line, Trace, View } from "./data.js" */
import { stretches } from "./data.js";
import { clamp, html, onSight, revealing, svg, tint } from "./dom.js";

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
 * @typedef {{ line: Line, step: number, row: number, label: string }} Box
 * @typedef {{ from: Box, to: Box | number, kind: "rendezvous" | "delivery" | "start" }} Arrow A start ends on a lane.
 * @typedef {{ boxes: Box[], arrows: Arrow[], firstRows: number[] }} Layout `firstRows` is by step, and has one to spare.
 */

/**
 * @param {Trace} trace
 * @returns {Layout}
 */
function layOut(trace) {
  /** @type {Layout} */
  const { boxes, arrows, firstRows } = { boxes: [], arrows: [], firstRows: [0] };
  let row = 0;
  trace.steps.forEach((lines, index) => {
    firstRows.push(row + 1);
    for (const line of lines) {
      if (!line.effects.some((effect) => effect.kind === "receive" && effect.rendezvous)) row++;
      const messages = line.effects.flatMap((effect) => effect.message ?? []).join(", ");
      const box = { line, step: index + 1, row, label: messages || trace.statements[line.statement].text || "…" };
      boxes.push(box);
      for (const { sent, rendezvous, lane } of line.effects) {
        if (typeof sent === "number")
          arrows.push({ from: boxes[sent], to: box, kind: rendezvous ? "rendezvous" : "delivery" });
        if (lane !== undefined) arrows.push({ from: box, to: lane, kind: "start" });
      }
    }
    row = Math.max(row, firstRows[index + 1]);
  });
  firstRows.push(row + 1);
  return { boxes, arrows, firstRows };
}

/**
 * @param {Trace} trace
 * @param {Go} go
 * @returns {View}
 */
export function sequenceView(trace, go) {
  const { boxes, arrows, firstRows } = layOut(trace);
  const states = trace.steps.length + 1;
  /** @type {[number, number][]} */
  const stepsByRow = firstRows.slice(0, states).map((row, step) => [row, step]);
  const names = trace.lanes.map(({ name }, lane) =>
    html("div", {}, html("b", { style: tint(lane), title: name }, name)),
  );
  const heading = html("div", { class: "lanes", style: `padding-left:${GUTTER}px` }, names);
  const sheetHeight = firstRows[states] * ROW;
  const sheet = html("div", { class: "sheet", style: `height:${sheetHeight}px` });
  const element = html("div", { class: "sequence scroller" }, heading, sheet);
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

  /** @type {(box: Box) => HTMLElement} */
  function drawBox(box) {
    const { line, step, row, label } = box;
    const kinds = line.effects.map((effect) => (effect.message ? effect.kind : ""));
    const fails = trace.fails && box === boxes.at(-1);
    const when = step === current ? "current" : step > current ? "future" : "";
    const place = `left:${centre(line.lane)}px;top:${middle(row)}px;width:${width(box)}px`;
    const title = [trace.statements[line.statement].text, ...line.effects.map((effect) => effect.text)].join("\n");
    const classes = ["box", when, fails ? "fails" : "", ...kinds].join(" ");
    return html("div", { class: classes, style: `${place};${tint(line.lane)}`, title, "data-step": step }, label);
  }

  /** @type {(arrow: Arrow) => SVGElement} */
  function drawArrow({ from, to, kind }) {
    const [lane, end, reach] = typeof to === "number" ? [to, from, 0] : [to.line.lane, to, width(to) / 2];
    const way = lane < from.line.lane ? -1 : 1;
    // A message to oneself leaves and arrives on the right.
    const arrival = lane === from.line.lane ? -1 : way;
    const [x1, y1] = [centre(from.line.lane) + (way * width(from)) / 2, middle(from.row)];
    const [x2, y2] = [centre(lane) - arrival * (reach + 7), middle(end.row)];
    const bend = Math.max(Math.abs(x2 - x1) / 2, y1 === y2 ? 0 : 18);
    const when = from.step === current || end.step === current ? "current" : end.step > current ? "future" : "";
    return svg(
      "g",
      { class: `arrow ${kind} ${when}`, style: tint(from.line.lane) },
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
    const steps = stretches(stepsByRow, top, bottom).map((stretch) => stretch.value);
    const rows = steps.map((step) => {
      const attributes = { class: `step ${step === current ? "current" : ""}`, style: rowsOf(step, step + 1) };
      return html("div", { ...attributes, "data-step": step }, step === 0 ? "start" : String(step));
    });
    const lifelines = trace.lanes.flatMap(({ places }, lane) =>
      stretches(places, steps[0] ?? 0, (steps.at(-1) ?? 0) + 1).map(({ start, end }) => {
        const [y1, y2] = [start === 0 ? 0 : middle(firstRows[start]), Math.min(middle(firstRows[end]), sheetHeight)];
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
      fit();
      const height = element.clientHeight - heading.offsetHeight;
      element.scrollTop = revealing(element.scrollTop, height, firstRows[state] * ROW, firstRows[state + 1] * ROW);
      const left = GUTTER + (trace.steps[state - 1]?.[0]?.lane ?? 0) * laneWidth;
      element.scrollLeft = revealing(element.scrollLeft, element.clientWidth, left, left + laneWidth);
      draw();
    },
  };
}
