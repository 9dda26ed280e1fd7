/* Peterson's filter lock. Whatever the scheduler does, somebody enters the critical section again and again. */
#ifndef N
#define N 4
#endif

byte level[N], victim[N];
byte inside, entries;

active [N] proctype worker() {
  byte rung, other;
  do
  :: rung = 1;
     do
     :: rung < N ->
        level[_pid] = rung;
        victim[rung] = _pid;
        do
        :: d_step { other < N && (other == _pid || level[other] < rung || victim[rung] != _pid) -> other++ }
        :: other == N -> break
        od;
        atomic { other = 0; rung++ }
     :: else -> break
     od;
     inside++;
     entries = (entries + 1) % 3;
     inside--;
     level[_pid] = 0
  od
}

ltl somebody_enters { [] <> (inside > 0) }
