/* The towers of Hanoi, with each peg as a stack. Every step reads and writes at an index that varies, and no order of the
   variables keeps the stacks apart, so decision diagrams lose. There are 3^DISCS states, and one more at the start. */
#define DISCS 13

typedef Peg { byte disc[DISCS]; byte height }
Peg peg[3];

#define top(p) peg[p].disc[peg[p].height - 1]

inline move(from, to) {
    d_step {
        peg[from].height > 0 && (peg[to].height == 0 || top(from) < top(to));
        peg[to].height++;
        top(to) = top(from);
        top(from) = 0;
        peg[from].height--
    }
}

active proctype player() {
    d_step {
        do
        :: peg[0].height < DISCS -> peg[0].height++; top(0) = DISCS + 1 - peg[0].height
        :: else -> break
        od;
        skip
    };
    do
    :: move(0, 1) :: move(0, 2) :: move(1, 0) :: move(1, 2) :: move(2, 0) :: move(2, 1)
    od
}
