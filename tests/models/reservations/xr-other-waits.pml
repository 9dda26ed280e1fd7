/* A receive is a use even while it blocks, and the deadlock is still one. */
chan c = [2] of { bit };
active proctype owner() { xr c; skip }
active proctype other() { c?1 }
