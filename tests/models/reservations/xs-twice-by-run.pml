/* The second reservation comes with a `run`. */
chan c = [2] of { bit };
proctype owner(chan out) { xs out; end: false }
init { run owner(c); run owner(c) }
