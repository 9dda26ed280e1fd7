// The model's text: what has just run, where each process stands, and what no run reaches.

/** @import { Excerpt, Position, Report, Trace } from "./data.js" */
import { valueAt } from "./data.js";
import { button, html, pane, revealing, tint } from "./dom.js";

const KEYWORDS = `active as assert async atomic await bit bool break byte chan continue d_step define do else false fi fn
  for goto if in init inline input int let local loop ltl match module mtype next mut never od of output printf proctype pub
  return run select short skip timeout transition true typedef unless unsigned while`;
const TOKEN = new RegExp(
  String.raw`(?<comment>//.*|/\*[^]*?(?:\*/|$))|(?<string>"(?:\\.|[^"\\\n])*")|(?<number>\b\d\w*)` +
    String.raw`|(?<keyword>\b(?:${KEYWORDS.split(/\s+/).join("|")})\b)|\w+|[^]`,
  "g",
);

/**
 * The lines of `text` in colour.
 * @param {string} text
 * @returns {HTMLElement[]}
 */
function highlight(text) {
  let line = html("code");
  const lines = [line];
  for (const match of text.matchAll(TOKEN)) {
    const kind = Object.entries(match.groups ?? {}).find(([, found]) => found !== undefined)?.[0];
    match[0].split("\n").forEach((piece, index) => {
      if (index > 0) {
        line.normalize();
        line = html("code");
        lines.push(line);
      }
      line.append(kind ? html("span", { class: kind }, piece) : piece);
    });
  }
  return lines;
}

/**
 * A macro's text starts at its first token, so only its later lines have their indentation.
 * @param {Excerpt} excerpt
 * @returns {string}
 */
function dedented({ line, text }) {
  const [first, ...rest] = text.trimEnd().split(/\r?\n/);
  const indents = rest.map((it) => it.search(/\S/)).filter((indent) => indent >= 0);
  const indent = line === 1 ? 0 : indents.reduce((a, b) => Math.min(a, b), Infinity);
  return [first, ...rest.map((it) => it.slice(indent))].join("\n");
}

/** @typedef {{ listing: HTMLElement, tab: HTMLElement, rows: Map<number, HTMLElement> }} SourceFile */

/**
 * @param {Report} report
 * @returns {{ element: HTMLElement, reveal: (position: Position) => void, show: (trace: Trace | null, state: number) => void }}
 */
export function sourceView(report) {
  /** @type {Map<string, SourceFile>} */
  const files = new Map();
  const tabs = html("span", { class: "tabs" });
  const scroller = html("div", { class: "scroller" });

  /** @type {(name: string) => void} */
  function open(name) {
    for (const [known, { listing, tab }] of files) {
      tab.setAttribute("aria-pressed", String(known === name));
      if (known === name && listing.parentNode !== scroller) scroller.replaceChildren(listing);
    }
  }

  for (const name of new Set(report.excerpts.map((excerpt) => excerpt.file))) {
    /** @type {Map<number, HTMLElement>} */
    const rows = new Map();
    for (const excerpt of report.excerpts.filter(({ file }) => file === name).sort((a, b) => a.line - b.line)) {
      highlight(dedented(excerpt)).forEach((code, offset) => {
        const number = excerpt.line + offset;
        const attributes = { class: rows.size > 0 && !rows.has(number - 1) ? "line gap" : "line", "data-line": number };
        if (!rows.has(number)) rows.set(number, html("div", attributes, html("i", {}, String(number)), code));
      });
    }
    const tab = button({ title: name }, () => open(name), name.split(/[/\\]/).at(-1) ?? name);
    files.set(name, { listing: html("div", { class: "listing" }, [...rows.values()]), tab, rows });
    tabs.append(tab);
  }
  open(report.excerpts[0]?.file ?? "");

  /** @type {(position: Position) => HTMLElement | undefined} */
  const rowAt = ({ file, line }) => files.get(file)?.rows.get(line);
  for (const statement of report.unreached ?? []) {
    const row = rowAt(statement);
    if (!row) continue;
    if (row.title === "") row.append(html("span", { class: "flag" }, "unreached"));
    row.title += `never reached: ${statement.text}\n`;
    row.classList.add("unreached");
  }

  /** @type {(position: Position) => void} */
  function reveal(position) {
    const row = rowAt(position);
    if (!row) return;
    open(position.file);
    scroller.scrollTop = revealing(
      scroller.scrollTop,
      scroller.clientHeight,
      row.offsetTop,
      row.offsetTop + row.offsetHeight,
    );
  }

  /** @type {(HTMLElement | undefined)[]} */
  let marked = [];
  /** @type {HTMLElement[]} */
  let chips = [];
  return {
    element: pane("source", files.size > 0 ? tabs : "No source", scroller),
    reveal,
    show(trace, state) {
      for (const row of marked) row?.classList.remove("current", "fails");
      for (const chip of chips) chip.remove();
      if (!trace) return;

      const ran = (trace.steps[state - 1] ?? []).map((line) => trace.statements[line.statement]);
      marked = ran.map(rowAt);
      for (const row of marked) row?.classList.add("current");
      if (trace.fails && state === trace.steps.length) marked.at(-1)?.classList.add("fails");
      const places = trace.lanes.map(({ places }) => trace.statements[valueAt(places, state) ?? -1]);
      chips = trace.lanes.map(({ name }, lane) => {
        const chip = html("b", { class: "chip", style: tint(lane), title: `${name} stands before this line` }, name);
        if (places[lane]) rowAt(places[lane])?.append(chip);
        return chip;
      });
      for (const position of ran.length > 0 ? [ran[0], ran[ran.length - 1]] : places.slice(0, 1)) {
        if (position) reveal(position);
      }
    },
  };
}
