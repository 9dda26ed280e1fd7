/* Five workers share a lock, and each counts its turns modulo K.
 *
 * Each worker is idle or waiting, unless it is the one that holds the lock: 2^5 + 5 * 2^4 = 112 ways.
 * So there are 112 * K^5 states, and the graph has the same shape for every K.
 */
#ifndef K
#define K 6
#endif

bool locked;
bool waiting[5];
byte turns[5];

active [5] proctype worker() {
  do
  :: waiting[_pid] = true;
     d_step { !locked -> locked = true; waiting[_pid] = false };
     d_step { turns[_pid] = (turns[_pid] + 1) % K; locked = false }
  od
}
