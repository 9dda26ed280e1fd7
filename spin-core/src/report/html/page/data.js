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
 * @property {Variable[]} variables
 *
 * @typedef {{ name: string, places: History<number> }} Lane A process, and the statement that it stands before.
 * @typedef {{ lane: number | null, name: string, values: History<string> }} Variable
 *
 * @typedef {object} Line
 * @property {number} lane
 * @property {number} statement
 * @property {Effect[]} effects
 *
 * @typedef {object} Effect
 * @property {"send" | "receive" | "loss" | "start" | "change" | "other"} kind
 * @property {string} text
 * @property {string} [message] As Promela would write its send or receive.
 * @property {boolean} [rendezvous]
 * @property {number | null} [sent] For a receive, the index of the sending line among all lines.
 * @property {number} [lane] The process that was started.
 */

/**
 * Each value with the state in which it is taken on. Null stands for what does not exist then.
 * @template T
 * @typedef {[state: number, value: T | null][]} History
 */

/**
 * One way to look at a trace.
 * @typedef {{ element: HTMLElement, show: (state: number) => void }} View
 * @typedef {(state: number) => void} Go
 */

/**
 * The index of the entry that is in force in `state`, or -1.
 * @param {History<unknown>} history
 * @param {number} state
 * @returns {number}
 */
export function entryAt(history, state) {
  let [low, high] = [0, history.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (history[middle][0] <= state) low = middle + 1;
    else high = middle;
  }
  return low - 1;
}

/**
 * @template T
 * @param {History<T>} history
 * @param {number} state
 * @returns {T | null}
 */
export function valueAt(history, state) {
  return history[entryAt(history, state)]?.[1] ?? null;
}

/**
 * The stretches in which there is one value, each up to but not including `end`.
 * @template T
 * @param {History<T>} history
 * @param {number} first The first state of interest.
 * @param {number} end The state after the last.
 * @returns {{ start: number, end: number, value: T }[]}
 */
export function stretches(history, first, end) {
  const entries = history.slice(Math.max(entryAt(history, first), 0), entryAt(history, end - 1) + 1);
  return entries.flatMap(([start, value], index) =>
    value === null ? [] : [{ start: Math.max(start, first), end: entries[index + 1]?.[0] ?? end, value }],
  );
}
