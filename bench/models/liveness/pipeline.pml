/* Bits flow through a chain of buffers. The buffers are finite, so a waiting item means that one comes out. */
#ifndef STAGES
#define STAGES 2
#endif
#ifndef ROOM
#define ROOM 4
#endif

chan link[STAGES + 1] = [ROOM] of { bit };
bool delivered;
bit parity;

active proctype source() {
  do
  :: link[0]!0
  :: link[0]!1
  od
}

active [STAGES] proctype stage() {
  bit item;
  do
  :: link[_pid - 1]?item -> atomic { link[_pid]!(1 - item); item = 0 }
  od
}

active proctype sink() {
  do
  :: link[STAGES]?_ -> d_step { delivered = true; parity = 1 - parity }; delivered = false
  od
}

ltl keeps_flowing { [] (len(link[0]) > 0 -> <> delivered) }
