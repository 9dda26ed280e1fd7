// The report as `../data.rs` writes it. State 0 is the initial state, and step n leads to state n.

/**
 * @typedef {object} Report
 * @property {string} title
 * @property {Verdict} verdict
 * @property {[label: string, value: string | number][]} statistics
 * @property {string[]} notes
 * @property {Property[]} properties
 * @property {Excerpt[]} excerpts
 * @property {Unreached[] | null} unreached Null unless a complete search has told.
 *
 * @typedef {"holds" | "incomplete" | "violated"} Verdict
 * @typedef {{ name: string, verdict: Verdict, sentence: string, trace: Trace | null }} Property
 * @typedef {{ file: string, line: number }} Position
 * @typedef {Position & { text: string }} Excerpt Some source, or one statement, and where it starts.
 * @typedef {Excerpt & { proctype: string }} Unreached
 */

/**
 * @typedef {object} Trace
 * @property {string} summary
 * @property {string[]} remarks What there is to say of the last state.
 * @property {number | null} cycle The state that the run comes back to.
 * @property {boolean} fails Whether the last statement fails.
 * @property {boolean} synchronous Whether it is a run of modules, which has no processes.
 * @property {Lane[]} lanes
 * @property {Excerpt[]} statements
 * @property {Line[][]} steps
 * @property {Fold[]} folds
 * @property {History[]} histories
 * @property {Variable[]} variables
 *
 * @typedef {{ name: string, places: Series<number> }} Lane A process, and the statement that it stands before.
 * @typedef {{ first: number, last: number, label: string }} Fold Steps, and the states after them, that are shown as one.
 *
 * @typedef {object} Variable
 * @property {number | null} lane
 * @property {string} name
 * @property {Series<string>} values
 * @property {[state: number, parts: string[]][]} parts What changes in it, where it is too large to tell at a glance.
 *
 * @typedef {object} History
 * @property {string} name
 * @property {Operation[]} operations In the order of their invocations.
 * @property {number[]} events The step of each invocation and each response.
 * @property {number | null} culprit The index of the operation that cannot be placed.
 *
 * @typedef {{ lane: number, text: string, start: number, end: number | null }} Operation Its ends are indices of events.
 *
 * @typedef {object} Line
 * @property {number} lane
 * @property {number} statement
 * @property {Effect[]} effects
 *
 * @typedef {object} Effect
 * @property {"send" | "receive" | "loss" | "operation" | "start" | "change" | "other"} kind
 * @property {string} text
 * @property {string} [label] That of its box in the sequence chart, if it has its own.
 * @property {boolean} [rendezvous]
 * @property {number | null} [sent] For a receive, the index of its send among all sends.
 * @property {number} [lane] The process that was started.
 * @property {number} [caller] The process whose operation begins, as the next effect receives its request.
 */

/**
 * Each value with the state in which it is taken on. Null stands for what does not exist then.
 * @template T
 * @typedef {[state: number, value: T | null][]} Series
 */

/**
 * One way to look at a trace.
 * @typedef {{ element: HTMLElement, show: (state: number) => void }} View
 * @typedef {(state: number) => void} Go
 */

/**
 * The index of the entry that is in force in `state`, or -1.
 * @param {Series<unknown>} series
 * @param {number} state
 * @returns {number}
 */
export function entryAt(series, state) {
  let [low, high] = [0, series.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (series[middle][0] <= state) low = middle + 1;
    else high = middle;
  }
  return low - 1;
}

/**
 * @template T
 * @param {Series<T>} series
 * @param {number} state
 * @returns {T | null}
 */
export function valueAt(series, state) {
  return series[entryAt(series, state)]?.[1] ?? null;
}

/**
 * The stretches in which there is one value, each up to but not including `end`.
 * @template T
 * @param {Series<T>} series
 * @param {number} first The first state of interest.
 * @param {number} end The state after the last.
 * @returns {{ start: number, end: number, value: T }[]}
 */
export function stretches(series, first, end) {
  const entries = series.slice(Math.max(entryAt(series, first), 0), entryAt(series, end - 1) + 1);
  return entries.flatMap(([start, value], index) =>
    value === null ? [] : [{ start: Math.max(start, first), end: entries[index + 1]?.[0] ?? end, value }],
  );
}
