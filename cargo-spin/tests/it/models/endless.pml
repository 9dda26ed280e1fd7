int x, y;
active proctype walk() { do :: x++ :: y++ od }
