// Waveforms: a row for each variable, and a column for each state. A fold takes a few columns.

/** @import { Go, Trace, Variable, View } from "./data.js" */
/** @import { Span } from "./folds.js" */
import { entryAt, valueAt } from "./data.js";
import { clamp, html, onSight, revealing, svg } from "./dom.js";
import { folding } from "./folds.js";

const TRACK = 34;
const RULER = 28;
const LEGEND = 190;
/** States share the width of the pane, between these limits. The chart scrolls before a value of usual length is cut. */
const NARROWEST_STATE = 44;
const USUAL_STATE = 72;
const WIDEST_STATE = 120;
const FOLD_COLUMNS = 3;
/** The width of a character, and what a bus adds to its text. */
const DIGIT = 7.25;
const BUS_MARGIN = 12;

/**
 * The runs of neighbouring `columns` that have the same value.
 * @template T
 * @param {Span[]} columns
 * @param {number} first The first column of interest.
 * @param {number} end The column after the last.
 * @param {(span: Span) => T | null} read
 * @returns {{ start: number, end: number, value: T }[]}
 */
function runs(columns, first, end, read) {
  /** @type {{ start: number, end: number, value: T }[]} */
  const found = [];
  for (let column = first; column < end; column++) {
    const [value, latest] = [read(columns[column]), found.at(-1)];
    if (latest?.end === column && latest.value === value) latest.end++;
    else if (value !== null) found.push({ start: column, end: column + 1, value });
  }
  return found;
}

/**
 * The value of `variable` throughout `span`, or else its first and its last.
 * @param {Variable} variable
 * @param {Span} span
 * @returns {string | null}
 */
function valueIn({ values }, { first, last }) {
  const isSteady = entryAt(values, first) === entryAt(values, last);
  return isSteady ? valueAt(values, first) : `${valueAt(values, first) ?? ""} … ${valueAt(values, last) ?? ""}`;
}

/**
 * @param {Trace} trace
 * @param {Go} go
 * @returns {View}
 */
export function wavesView(trace, go) {
  const height = RULER + trace.variables.length * TRACK;
  const isBit = trace.variables.map(({ values }) =>
    values.every(([, it]) => it === null || it === "true" || it === "false"),
  );
  const readings = trace.variables.map(() => html("code"));
  const entries = trace.variables.map(({ lane, name }, index) => {
    const title = lane === null ? name : `${trace.lanes[lane].name}:${name}`;
    return html("div", { style: `height:${TRACK}px` }, html("span", { title }, title), readings[index]);
  });
  const legend = html("div", { class: "legend", style: `width:${LEGEND}px;padding-top:${RULER}px` }, entries);
  const plot = svg("svg", { height });
  const element = html("div", { class: "waves scroller" }, html("div", {}, legend, plot));
  const buses = trace.variables.filter((_, index) => !isBit[index]).flatMap(({ values }) => values);
  const longest = buses.reduce((most, [, value]) => Math.max(most, value?.length ?? 0), 0);
  const narrowest = clamp(Math.ceil(longest * DIGIT + BUS_MARGIN), NARROWEST_STATE, USUAL_STATE);
  let [current, pitch] = [0, narrowest];
  /** @type {Span[]} */
  let columns = [];
  const unfoldAt = folding(trace, (spans) => {
    columns = spans.flatMap((span) => Array(span.label ? FOLD_COLUMNS : 1).fill(span));
  });

  /** @type {(state: number) => [start: number, end: number]} */
  function columnsOf(state) {
    const start = columns.findIndex(({ last }) => state <= last);
    return [start, start + (columns[start].label ? FOLD_COLUMNS : 1)];
  }

  /** @type {(variable: Variable, index: number, first: number, end: number) => SVGElement} */
  function drawTrack(variable, index, first, end) {
    const [high, low] = [RULER + index * TRACK + 7, RULER + (index + 1) * TRACK - 7];
    const shapes = runs(columns, first, end, (span) => valueIn(variable, span)).flatMap(({ start, end, value }) => {
      const [left, right, half] = [start * pitch, end * pitch, (high + low) / 2];
      if (isBit[index] && (value === "true" || value === "false")) {
        const d = value === "true" ? `M${left} ${low}V${high}H${right}V${low}` : `M${left} ${low}H${right}`;
        return [svg("path", { class: `bit ${value}`, d })];
      }
      const d = `M${left} ${half}L${left + 4} ${high}H${right - 4}L${right} ${half}L${right - 4} ${low}H${left + 4}Z`;
      // The label keeps to the part of a long stretch that is in sight.
      const from = Math.max(left, element.scrollLeft);
      const room = Math.floor((right - from - BUS_MARGIN) / DIGIT);
      const label = value.length <= room ? value : room > 0 ? `${value.slice(0, room - 1)}…` : "";
      return [svg("path", { class: "bus", d }, svg("title", {}, value)), svg("text", { x: from + 8, y: half }, label)];
    });
    return svg("g", { class: "track", "data-name": variable.name }, shapes);
  }

  /** @returns {void} */
  function fit() {
    pitch = clamp(Math.floor((element.clientWidth - LEGEND) / columns.length), narrowest, WIDEST_STATE);
    plot.setAttribute("width", String(columns.length * pitch));
  }

  /** @returns {void} */
  function draw() {
    fit();
    const first = Math.max(Math.floor(element.scrollLeft / pitch) - 2, 0);
    const end = Math.min(first + Math.ceil(element.clientWidth / pitch) + 4, columns.length);
    /** @type {(kind: string, start: number, end: number, title?: string) => SVGElement} */
    const band = (kind, start, end, title) =>
      svg(
        "rect",
        { class: kind, x: start * pitch, width: (end - start) * pitch, height },
        title ? svg("title", {}, title) : null,
      );
    const ticks = runs(columns, first, end, (span) => span).flatMap(({ start, end, value: { first, last, label } }) => [
      ...(label ? [band("fold", start, end, label)] : []),
      svg("line", { class: "tick", x1: start * pitch, x2: start * pitch, y2: height }),
      svg(
        "text",
        { class: "tick", x: ((start + end) / 2) * pitch, y: RULER / 2 },
        label ? `${first} … ${last}` : String(first),
      ),
    ]);
    const [top, bottom] = [element.scrollTop / TRACK - 4, (element.scrollTop + element.clientHeight) / TRACK + 4];
    plot.replaceChildren(
      ...(trace.cycle === null ? [] : [band("cycle", columnsOf(trace.cycle)[0], columns.length)]),
      band("cursor", ...columnsOf(current)),
      ...ticks,
      ...trace.variables.flatMap((it, index) =>
        top < index && index < bottom ? [drawTrack(it, index, first, end)] : [],
      ),
    );
  }

  plot.addEventListener("click", (event) => {
    const span = columns[Math.floor((event.clientX - plot.getBoundingClientRect().left) / pitch)];
    if (span) go(span.first);
  });
  onSight(element, draw);
  return {
    element,
    show(state) {
      current = state;
      unfoldAt(state);
      trace.variables.forEach(({ values }, index) => {
        readings[index].textContent = readings[index].title = valueAt(values, state) ?? "";
      });
      fit();
      const [start, end] = columnsOf(state);
      element.scrollLeft = revealing(element.scrollLeft, element.clientWidth - LEGEND, start * pitch, end * pitch);
      draw();
    },
  };
}
