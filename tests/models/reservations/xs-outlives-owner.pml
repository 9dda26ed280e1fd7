/* A reservation lasts after its process has gone. */
chan c = [2] of { bit };
proctype owner() { xs c; c!0 }
init { run owner(); _nr_pr == 1; c!1 }
