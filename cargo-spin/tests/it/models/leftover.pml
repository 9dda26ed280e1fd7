/* A message may be left in a channel: in a global one, or with LOCAL in that of a process, which may STAY or end. */
#ifdef LOCAL
active proctype keeper() {
    chan box = [1] of { bit };
    box!1;
#ifdef STAY
end: false
#endif
}
#else
chan box = [2] of { bit };
active proctype sender() { box!1; box!0 }
active proctype receiver() {
    box?_;
    if
    :: box?_
#ifndef DRAIN
    :: skip
#endif
    fi
}
#endif
