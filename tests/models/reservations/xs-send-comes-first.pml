/* The only other send is over before the reservation. */
chan c = [2] of { bit };
proctype owner(chan out) { xs out; out!0 }
init { c!1; run owner(c) }
