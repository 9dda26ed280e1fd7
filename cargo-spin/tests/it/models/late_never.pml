byte x;
active proctype count() { x = 1; x = 2 }
ltl small { [] (x < 5) }
never { do :: x == 2 -> break :: else od }
