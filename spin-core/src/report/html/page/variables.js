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
  const scopes = [null, ...trace.lanes.keys()].map((lane) => {
    const cells = trace.variables.filter((it) => it.lane === lane).map((it) => cellView(it, go));
    const title =
      lane === null
        ? html("h4", {}, "globals")
        : html("h4", { class: "process", style: tint(lane) }, trace.lanes[lane].name);
    const elements = cells.map((cell) => cell.element);
    return { cells, element: html("div", { class: "scope" }, title, html("div", {}, elements)) };
  });
  const elements = scopes.map((scope) => scope.element);
  const scroller = html("div", { class: "scroller" }, elements);

  return {
    element: pane("variables", "Variables", scroller),
    show(state) {
      for (const { cells, element } of scopes) {
        for (const cell of cells) cell.show(state);
        element.hidden = cells.every((cell) => cell.element.hidden);
      }
      const changed = scroller.querySelector(".changed");
      if (changed instanceof HTMLElement) {
        const [top, bottom] = [changed.offsetTop, changed.offsetTop + changed.offsetHeight];
        scroller.scrollTop = revealing(scroller.scrollTop, scroller.clientHeight, top, bottom);
      }
    },
  };
}

/**
 * One variable. Most steps leave it as it is, and then so does `show`.
 * @param {Variable} variable
 * @param {Go} go
 * @returns {View}
 */
function cellView({ name, values, parts }, go) {
  // Decided once, so that nothing moves from one step to the next.
  const isWide = values.some(([, value]) => name.length + 2 * (value?.length ?? 0) > CELL);
  const partsByState = new Map(parts);
  const [before, now, within] = [html("del"), html("code"), html("ins")];
  let nextChange = 0;
  const element = button(
    { class: isWide ? "variable wide" : "variable", title: `Go to the next change of ${name}`, "data-name": name },
    () => go(nextChange),
    html("span", {}, name, " ="),
    html("span", {}, before, now, within),
  );
  return {
    element,
    show(state) {
      const [value, old] = [valueAt(values, state), valueAt(values, state - 1)];
      const changed = state > 0 && value !== null && value !== old;
      [nextChange] = values[entryAt(values, state) + 1] ?? values[0];
      element.toggleAttribute("hidden", value === null);
      element.classList.toggle("changed", changed);
      const changedParts = partsByState.get(state);
      write(before, changed && !changedParts ? old : null);
      write(within, changedParts?.join("\n") ?? null);
      write(now, value);
    },
  };
}

/**
 * @param {HTMLElement} element
 * @param {string | null} text
 * @returns {void}
 */
function write(element, text) {
  if (element.textContent !== (text ?? "")) element.textContent = text;
}
