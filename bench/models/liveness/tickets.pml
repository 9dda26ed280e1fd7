/* A ticket lock serves in order of arrival, so a client that holds a ticket gets its turn. */
#ifndef N
#define N 6
#endif

byte dispenser, serving, visits;
bool waiting[N];

active [N] proctype client() {
  byte ticket, work;
  do
  :: work < 2 -> work++
  :: d_step { work == 2; work = 0; ticket = dispenser; dispenser = (dispenser + 1) % N; waiting[_pid] = true };
     d_step { serving == ticket; waiting[_pid] = false; ticket = 0 };
     d_step { serving = (serving + 1) % N; visits = (visits + (_pid == 0)) % 2 }
  od
}

ltl gets_its_turn { [] (waiting[0] -> <> !waiting[0]) }
