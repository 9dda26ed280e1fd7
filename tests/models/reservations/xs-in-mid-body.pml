/* A reservation dates from the start of its process, wherever it stands. */
chan c = [2] of { bit };
active proctype owner() { end: false; xs c; c!0 }
active proctype other() { c!1 }
