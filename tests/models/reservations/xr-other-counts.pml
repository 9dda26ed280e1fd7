/* `len` uses both ends. */
chan c = [2] of { bit };
active proctype owner() { xr c; skip }
active proctype other() { len(c) == 0 }
