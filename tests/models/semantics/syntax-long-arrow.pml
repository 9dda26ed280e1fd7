/* `-->` is an arrow, even straight after a name. */
byte x, y;
init { if :: x < 1 --> x = 2 fi; x--> y = (x --> 4 : 5); assert(x == 2 && y == 4) }
