// Puts the page together. The address keeps the property and the step, so a link can point at either.

/** @import { Property, Report, Trace, Verdict, View } from "./data.js" */
import { button, clamp, html, pane, prose } from "./dom.js";
import { historyView } from "./history.js";
import { sequenceView } from "./sequence.js";
import { sourceView } from "./source.js";
import { stepperView } from "./stepper.js";
import { variablesView } from "./variables.js";
import { wavesView } from "./waves.js";

/** So many lanes fit beside the source. */
const FEW_LANES = 4;

/** @type {Report} */
const report = JSON.parse(document.getElementById("report")?.textContent ?? "");
const source = sourceView(report);
const stage = html("main");
const choices = report.properties.map((property) =>
  button(
    { class: `property ${property.verdict}` },
    () => select(property, Infinity),
    html("span", {}, property.name),
    html("small", {}, property.verdict),
  ),
);

/** @type {(key: string) => boolean} */
let press = () => false;
let addressTimer = 0;

/**
 * @param {Property} property
 * @param {number} state
 * @returns {void}
 */
function remember({ name }, state) {
  // Browsers refuse to change the address as often as a held key repeats.
  window.clearTimeout(addressTimer);
  const address = `#${new URLSearchParams({ property: name, step: String(state) })}`;
  addressTimer = window.setTimeout(() => history.replaceState(null, "", address), 250);
}

/**
 * @param {Property | undefined} property
 * @param {number} state
 * @returns {void}
 */
function select(property, state) {
  choices.forEach((choice, index) => {
    choice.setAttribute("aria-pressed", String(report.properties[index] === property));
  });
  const title = property && html("h2", { class: property.verdict }, prose(property.sentence));
  const heading = html(
    "div",
    { class: "heading" },
    title ?? null,
    html("p", {}, prose(property?.trace?.summary ?? "")),
  );
  if (property?.trace) {
    showTrace(property, property.trace, heading, state);
    return;
  }
  press = () => false;
  stage.replaceChildren(heading, html("div", { class: "panes alone" }, source.element));
  source.show(null, 0);
  if (property) remember(property, 0);
}

/**
 * @param {Property} property
 * @param {Trace} trace
 * @param {HTMLElement} heading
 * @param {number} first The state to start at.
 * @returns {void}
 */
function showTrace(property, trace, heading, first) {
  let current = 0;
  /** @type {(state: number) => void} */
  function go(state) {
    current = clamp(Math.round(state), 0, trace.steps.length);
    for (const view of [stepper, chart, variables]) view.show(current);
    source.show(trace, current);
    remember(property, current);
  }

  /** @type {[string, View][]} */
  const charts = [["Waveforms", wavesView(trace, go)]];
  if (!trace.synchronous) charts.unshift(["Sequence", sequenceView(trace, go)]);
  for (const history of trace.histories) {
    const place = history.culprit === null ? charts.length : 0;
    charts.splice(place, 0, [`History of ${history.name}`, historyView(trace, history, go)]);
  }
  const [stepper, variables] = [stepperView(trace, go), variablesView(trace, go)];
  let [[, chart]] = charts;
  const tabs = charts.map(([name, view]) =>
    button({ "aria-pressed": String(view === chart) }, () => switchTo(view), name),
  );
  /** @type {(view: View) => void} */
  function switchTo(view) {
    chart.element.replaceWith(view.element);
    chart = view;
    tabs.forEach((tab, index) => {
      tab.setAttribute("aria-pressed", String(charts[index][1] === view));
    });
    view.show(current);
  }

  // Time runs to the right in a waveform and in a history, so those get the whole width, as many lanes do.
  const isBroad = trace.synchronous || trace.histories.length > 0 || trace.lanes.length > FEW_LANES;
  const charted = pane("chart", html("span", { class: "tabs" }, tabs), chart.element);
  stage.replaceChildren(
    heading,
    stepper.element,
    html(
      "div",
      { class: isBroad ? "panes broad" : "panes" },
      charted,
      report.excerpts.length > 0 ? source.element : null,
      variables.element,
    ),
  );
  press = stepper.press;
  go(first);
}

/** @returns {HTMLElement[]} */
function coverage() {
  if (report.unreached === null) return [];
  const statements = report.unreached.map((statement) => {
    const place = html("small", {}, `${statement.proctype}, line ${statement.line}`);
    const attributes = { class: "unreached", title: `${statement.file}:${statement.line}` };
    return button(attributes, () => source.reveal(statement), html("code", {}, statement.text), place);
  });
  const all = html("p", {}, "Every statement is reached.");
  return statements.length > 0 ? [html("h3", {}, "Never reached"), ...statements] : [html("h3", {}, "Coverage"), all];
}

/** @returns {HTMLElement} */
function sidebar() {
  /** @type {[string, string][]} */
  const keys = [
    ["← →", "step"],
    ["PgUp PgDn", "ten steps"],
    ["Home End", "first, last"],
    ["g", "go to a step"],
    ["c", "start of the cycle"],
  ];
  const help = keys.map(([names, meaning]) =>
    html(
      "p",
      {},
      html(
        "span",
        {},
        names.split(" ").map((name) => html("kbd", {}, name)),
      ),
      meaning,
    ),
  );
  return html(
    "nav",
    {},
    html("h3", {}, "Properties"),
    choices.length > 0 ? choices : html("p", {}, "None was checked."),
    coverage(),
    report.notes.length > 0 ? html("h3", {}, "Notes") : null,
    report.notes.map((note) => html("p", { class: "note" }, prose(note))),
    report.properties.some(({ trace }) => trace) ? html("div", { class: "keys" }, help) : null,
  );
}

/** @returns {HTMLElement} */
function masthead() {
  const figures = report.statistics.map(([label, value]) =>
    html("div", {}, html("dt", {}, label), html("dd", {}, value.toLocaleString())),
  );
  const verdict = html("strong", { class: `verdict ${report.verdict}` }, report.verdict);
  return html("header", {}, verdict, html("h1", {}, report.title), html("dl", {}, figures));
}

/** @returns {void} */
function followAddress() {
  const address = new URLSearchParams(location.hash.slice(1));
  /** @type {(verdict: Verdict) => Property | undefined} */
  const firstThat = (verdict) => report.properties.find((it) => it.verdict === verdict);
  const named = report.properties.find(({ name }) => name === address.get("property"));
  const worst = firstThat("violated") ?? firstThat("incomplete") ?? report.properties.find(({ trace }) => trace);
  const step = Number.parseInt(address.get("step") ?? "", 10);
  select(named ?? worst ?? report.properties[0], Number.isNaN(step) ? Infinity : step);
}

document.title = `${report.title}: ${report.verdict}`;
document.body.replaceChildren(masthead(), sidebar(), stage);
document.addEventListener("keydown", (event) => {
  const isTyping = event.target instanceof HTMLInputElement && event.target.type === "number";
  if (!(isTyping || event.altKey || event.ctrlKey || event.metaKey) && press(event.key)) event.preventDefault();
});
window.addEventListener("hashchange", followAddress);
followAddress();
