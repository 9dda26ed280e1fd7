// Moves through a trace, by buttons and by keys, and tells what each step does.

/** @import { Go, Trace, View } from "./data.js" */
import { button, clamp, html, prose, tint } from "./dom.js";

const PAGE = 10;

/**
 * @param {Trace} trace
 * @param {Go} go
 * @returns {View & { press: (key: string) => boolean }}
 */
export function stepperView(trace, go) {
  const last = trace.steps.length;
  const { cycle } = trace;
  let current = 0;
  // The last state of a lasso is the one that its cycle starts from.
  const next = () => go(current === last && cycle !== null ? cycle + 1 : current + 1);
  const slider = html("input", { type: "range", min: 0, max: last, "aria-label": "Position" });
  const field = html("input", { type: "number", min: 0, max: last, "aria-label": "Step" });
  slider.addEventListener("input", () => go(slider.valueAsNumber));
  field.addEventListener("change", () => go(Number.isNaN(field.valueAsNumber) ? current : field.valueAsNumber));
  field.addEventListener("keydown", ({ key }) => (key === "Enter" || key === "Escape") && field.blur());
  if (cycle !== null) slider.style.setProperty("--cycle-from", `${(100 * cycle) / Math.max(last, 1)}%`);

  /** @type {[keys: string[], action: () => void, name?: string, face?: string][]} */
  const commands = [
    [["Home"], () => go(0), "First state (Home)", "⇤"],
    [["ArrowLeft", "ArrowUp", "k"], () => go(current - 1), "Previous step (←)", "←"],
    [["ArrowRight", "ArrowDown", "j"], next, "Next step (→)", "→"],
    [["End"], () => go(last), "Last step (End)", "⇥"],
    [["PageUp"], () => go(current - PAGE)],
    [["PageDown"], () => go(current + PAGE)],
    [["g"], () => field.select()],
  ];
  if (cycle !== null) commands.push([["c"], () => go(cycle), "Start of the cycle (c)", "↻"]);
  const buttons = commands.map(([, action, name, face]) =>
    name && face ? button({ title: name, "aria-label": name }, action, face) : null,
  );
  // One height for the whole trace, so that the panes below keep still.
  const longest = trace.steps.reduce((most, lines) => Math.max(most, lines.length), tell(trace, last).length);
  const story = html("div", { class: "story", "aria-live": "polite", style: `--lines:${clamp(longest, 2, 4)}` });
  const counter = html("label", {}, "step", field, `of ${last}`);

  return {
    element: html(
      "div",
      { class: "stepper" },
      html("div", { class: "controls" }, html("span", {}, buttons), slider, counter),
      story,
    ),
    show(state) {
      current = state;
      slider.value = field.value = String(state);
      story.replaceChildren(...tell(trace, state));
    },
    press(key) {
      const command = commands.find(([keys]) => keys.includes(key));
      command?.[1]();
      return command !== undefined;
    },
  };
}

/**
 * @param {Trace} trace
 * @param {number} state
 * @returns {HTMLElement[]}
 */
function tell(trace, state) {
  const lines = (trace.steps[state - 1] ?? []).map(({ lane, statement, effects }) =>
    html(
      "p",
      {},
      html("b", { class: "chip", style: tint(lane) }, trace.lanes[lane].name),
      html("code", {}, trace.statements[statement].text),
      effects.map(({ kind, text }) => html("span", { class: `effect ${kind}` }, text)),
    ),
  );
  const remarks = [];
  if (state === 0) remarks.push("The first state.");
  else if (lines.length === 0) remarks.push(`State ${state}.`);
  if (state === trace.cycle && state < trace.steps.length) remarks.push("The cycle starts from this state.");
  if (state === trace.steps.length) remarks.push(...trace.remarks);
  return [...lines, ...remarks.map((remark) => html("p", { class: "remark" }, prose(remark)))];
}
