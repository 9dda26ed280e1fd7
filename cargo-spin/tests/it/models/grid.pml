/* K counters that each take the values 0 to N, so there are (N + 1)^K states. */
#ifndef N
#define N 7
#endif
#ifndef K
#define K 4
#endif

int count[K];
#ifdef PAD
byte pad[PAD];
#endif

active [K] proctype counter() {
end:
    do
    :: d_step { count[_pid] < N -> count[_pid]++ }
    od
}

#ifdef WRONG
active proctype judge() {
end:
    atomic { count[0] + count[1] == N && count[2] == 2 -> assert(false) }
}
#endif
