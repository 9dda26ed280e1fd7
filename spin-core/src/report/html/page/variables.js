// The values in one state, with what the step to it has changed.

/** @import { Go, Trace, Variable, View } from "./data.js" */
import { entryAt, valueAt } from "./data.js";
import { button, html, pane, revealing, tint } from "./dom.js";

/** The characters that fit in one cell of the grid, which has a name and may have two values. */
const CELL = 16;

/**
 * @param {Trace} trace
 * @param {Go} go
 * @returns {View}
 */
export function variablesView(trace, go) {
  const scroller = html("div", { class: "scroller" });
  // Decided once, so that nothing moves from one step to the next.
  const wide = new Set(
    trace.variables.filter(({ name, values }) => values.some(([, it]) => name.length + 2 * (it?.length ?? 0) > CELL)),
  );

  /** @type {(variable: Variable, state: number) => HTMLElement[]} */
  function drawVariable(variable, state) {
    const { name, values } = variable;
    const [value, old] = [valueAt(values, state), valueAt(values, state - 1)];
    if (value === null) return [];
    const changed = state > 0 && value !== old;
    const [nextChange] = values[entryAt(values, state) + 1] ?? values[0];
    const classes = ["variable", changed ? "changed" : "", wide.has(variable) ? "wide" : ""].join(" ");
    const attributes = { class: classes, title: `Go to the next change of ${name}` };
    const before = changed && old !== null ? html("del", {}, old) : null;
    const reading = html("span", {}, before, html("code", {}, value));
    return [button({ ...attributes, "data-name": name }, () => go(nextChange), html("span", {}, name, " ="), reading)];
  }

  /** @type {(lane: number | null, state: number) => HTMLElement[]} */
  function drawScope(lane, state) {
    const rows = trace.variables.filter((it) => it.lane === lane).flatMap((it) => drawVariable(it, state));
    if (rows.length === 0) return [];
    const name = lane === null ? "globals" : trace.lanes[lane].name;
    const title = html("h4", lane === null ? {} : { class: "process", style: tint(lane) }, name);
    return [html("div", { class: "scope", "data-scope": name }, title, html("div", {}, rows))];
  }

  return {
    element: pane("variables", "Variables", scroller),
    show(state) {
      scroller.replaceChildren(...[null, ...trace.lanes.keys()].flatMap((lane) => drawScope(lane, state)));
      const changed = scroller.querySelector(".changed");
      if (changed instanceof HTMLElement) {
        const [top, bottom] = [changed.offsetTop, changed.offsetTop + changed.offsetHeight];
        scroller.scrollTop = revealing(scroller.scrollTop, scroller.clientHeight, top, bottom);
      }
    },
  };
}
