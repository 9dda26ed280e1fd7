/* Each process reserves the channels that it is given. */
chan link[2] = [1] of { bit };
proctype node(chan out, inp) { xs out; xr inp; out!1; inp?1 }
init { run node(link[0], link[1]); run node(link[1], link[0]) }
