bit x;
active proctype flip() { accept: do :: x = !x od }
ltl small { [] (x < 5) }
