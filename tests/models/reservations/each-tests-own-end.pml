/* `nfull` uses only the end for sending, and `nempty` only the other. */
chan c = [2] of { bit };
active proctype sender() { xs c; nfull(c) -> c!1 }
active proctype receiver() { xr c; nempty(c) -> c?1 }
