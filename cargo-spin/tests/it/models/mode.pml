#ifndef MODE
#define MODE 1
#endif
active proctype check() { assert(MODE != 1) }
