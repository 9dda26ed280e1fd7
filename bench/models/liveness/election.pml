/* Chang and Roberts's election on a ring, in which any station may stand. In the end there is one leader for good. */
#ifndef N
#define N 7
#endif

mtype = { candidate, elected };
chan link[N] = [N] of { mtype, byte };
byte leaders;

active [N] proctype station() {
  byte me = (_pid * 5 + 3) % N + 1, seen;
  bool standing;
  do
  :: !standing -> standing = true; link[(_pid + 1) % N]!candidate, me
  :: link[_pid]?candidate, seen ->
     if
     :: seen > me -> standing = true; link[(_pid + 1) % N]!candidate, seen
     :: seen == me -> leaders++; link[(_pid + 1) % N]!elected, me
     :: seen < me && !standing -> standing = true; link[(_pid + 1) % N]!candidate, me
     :: else
     fi;
     seen = 0
  :: link[_pid]?elected, seen ->
     if
     :: seen != me -> link[(_pid + 1) % N]!elected, seen
     :: else
     fi;
     break
  od
}

ltl one_leader { <> [] (leaders == 1) }
