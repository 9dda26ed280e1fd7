/* One path of TOP steps. It fails on reaching BAD, and with STUCK its end is invalid. */
#ifndef TOP
#define TOP 3
#endif
#ifndef BAD
#define BAD -1
#endif

int n;

active proctype count() {
#ifndef STUCK
end:
#endif
    do
    :: d_step { n < TOP; n++; assert(n != BAD) }
    od
}
