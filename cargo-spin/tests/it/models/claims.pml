/* It counts to 3, and then blocks or, with LOOP, spins at an accept label. */
#ifndef BAD
#define BAD 0
#endif

byte n;

active proctype count() {
    do
    :: n < 3 -> n++
    :: else -> break
    od;
    assert(n != BAD);
#ifdef LOOP
accept:
    do :: n = 3 od
#else
    false
#endif
}

ltl small { [] (n < 9) }
ltl grows { <> (n == 7) }
