// Divides the states of a trace into the spans that a chart draws. A fold is one span, unless the reader is inside it.

/** @import { Fold, Trace } from "./data.js" */

/**
 * @typedef {{ first: number, last: number, label?: string }} Span One state, or a fold, which has a label.
 */

/**
 * Gives a function to call with each state that is shown. That calls `layOut` whenever the spans have changed.
 * @param {Trace} trace
 * @param {(spans: Span[]) => void} layOut
 * @returns {(state: number) => void}
 */
export function folding(trace, layOut) {
  /** @type {Fold | undefined} */
  let open;

  /** @returns {Span[]} */
  function spans() {
    const closed = new Map(trace.folds.filter((fold) => fold !== open).map((fold) => [fold.first, fold]));
    const all = [];
    for (let state = 0; state <= trace.steps.length; state = all[all.length - 1].last + 1) {
      all.push(closed.get(state) ?? { first: state, last: state });
    }
    return all;
  }

  layOut(spans());
  return (state) => {
    // A closed fold stands for its last state, so to arrive there does not open it.
    const around = trace.folds.find((fold) => fold.first <= state && state < fold.last + (fold === open ? 1 : 0));
    if (around === open) return;
    open = around;
    layOut(spans());
  };
}
