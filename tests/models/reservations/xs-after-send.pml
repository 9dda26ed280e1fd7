/* The send may come before or after the reservation, so a reduction must try both. */
chan c = [2] of { bit };
proctype owner(chan out) { xs out; end: false }
active proctype other() { c!1 }
init { run owner(c) }
