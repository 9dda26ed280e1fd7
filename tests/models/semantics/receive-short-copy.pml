/* A receive that keeps its message may leave fields out. */
chan c = [1] of { byte, byte };
init { byte x; c!1,2; c?<x>; assert(x == 1) }
