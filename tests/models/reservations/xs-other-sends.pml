/* Two processes send on a channel that one has reserved. */
chan c = [2] of { bit };
active proctype owner() { xs c; c!0 }
active proctype other() { c!1 }
