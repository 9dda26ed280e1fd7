#ifndef N
#define N 3
#endif

int inside, visits;

active [N] proctype guest() {
    do
    :: atomic { inside < N -> inside++ };
       visits = (visits + 1) % 2;
       atomic { inside > 0 -> inside-- }
    od
}
