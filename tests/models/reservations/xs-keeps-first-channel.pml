/* It is the channel that is reserved, and not the variable. */
chan c = [2] of { bit };
chan d = [2] of { bit };
proctype owner(chan out) { xs out; out = d; out!0 }
init { run owner(c); d!1 }
