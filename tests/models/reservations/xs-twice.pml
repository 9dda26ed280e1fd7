/* Two processes reserve one end at the start, and never use it. */
chan c = [2] of { bit };
active [2] proctype owner() { xs c; skip }
