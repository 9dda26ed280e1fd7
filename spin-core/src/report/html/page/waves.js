// Waveforms: a row for each variable, and a column for each state.

/** @import { Go, Trace, Variable, View } from "./data.js" */
import { stretches, valueAt } from "./data.js";
import { clamp, html, onSight, revealing, svg } from "./dom.js";

const TRACK = 34;
const RULER = 28;
const LEGEND = 190;
const NARROWEST_STATE = 44;
const WIDEST_STATE = 120;
const DIGIT = 7.25;

/**
 * @param {Trace} trace
 * @param {Go} go
 * @returns {View}
 */
export function wavesView(trace, go) {
  const states = trace.steps.length + 1;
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
  let [current, pitch] = [0, NARROWEST_STATE];

  /** @type {(variable: Variable, index: number, first: number, end: number) => SVGElement} */
  function drawTrack({ name, values }, index, first, end) {
    const [high, low] = [RULER + index * TRACK + 7, RULER + (index + 1) * TRACK - 7];
    const shapes = stretches(values, first, end).flatMap(({ start, end, value }) => {
      const [left, right, half] = [start * pitch, end * pitch, (high + low) / 2];
      if (isBit[index]) {
        const d = value === "true" ? `M${left} ${low}V${high}H${right}V${low}` : `M${left} ${low}H${right}`;
        return [svg("path", { class: `bit ${value}`, d })];
      }
      const d = `M${left} ${half}L${left + 4} ${high}H${right - 4}L${right} ${half}L${right - 4} ${low}H${left + 4}Z`;
      // The label keeps to the part of a long stretch that is in sight.
      const from = Math.max(left, element.scrollLeft);
      const room = Math.floor((right - from - 12) / DIGIT);
      const label = value.length <= room ? value : room > 0 ? `${value.slice(0, room - 1)}…` : "";
      return [svg("path", { class: "bus", d }, svg("title", {}, value)), svg("text", { x: from + 8, y: half }, label)];
    });
    return svg("g", { class: "track", "data-name": name }, shapes);
  }

  /** @returns {void} */
  function fit() {
    pitch = clamp(Math.floor((element.clientWidth - LEGEND) / states), NARROWEST_STATE, WIDEST_STATE);
    plot.setAttribute("width", String(states * pitch));
  }

  /** @returns {void} */
  function draw() {
    fit();
    const first = Math.max(Math.floor(element.scrollLeft / pitch) - 2, 0);
    const end = Math.min(first + Math.ceil(element.clientWidth / pitch) + 4, states);
    /** @type {(kind: string, start: number, end: number) => SVGElement} */
    const band = (kind, start, end) =>
      svg("rect", { class: kind, x: start * pitch, width: (end - start) * pitch, height });
    const ticks = Array.from({ length: Math.max(end - first, 0) }, (_, offset) => first + offset).flatMap((state) => [
      svg("line", { class: "tick", x1: state * pitch, x2: state * pitch, y2: height }),
      svg("text", { class: "tick", x: (state + 0.5) * pitch, y: RULER / 2 }, String(state)),
    ]);
    const [top, bottom] = [element.scrollTop / TRACK - 4, (element.scrollTop + element.clientHeight) / TRACK + 4];
    plot.replaceChildren(
      ...(trace.cycle === null ? [] : [band("cycle", trace.cycle, states)]),
      band("cursor", current, current + 1),
      ...ticks,
      ...trace.variables.flatMap((it, index) =>
        top < index && index < bottom ? [drawTrack(it, index, first, end)] : [],
      ),
    );
  }

  plot.addEventListener("click", (event) =>
    go(Math.floor((event.clientX - plot.getBoundingClientRect().left) / pitch)),
  );
  onSight(element, draw);
  return {
    element,
    show(state) {
      current = state;
      trace.variables.forEach(({ values }, index) => {
        readings[index].textContent = readings[index].title = valueAt(values, state) ?? "";
      });
      fit();
      element.scrollLeft = revealing(
        element.scrollLeft,
        element.clientWidth - LEGEND,
        state * pitch,
        (state + 1) * pitch,
      );
      draw();
    },
  };
}
