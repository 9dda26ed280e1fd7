int x, y;
active proctype walk() { do :: x++ :: y++ :: x < 0 && y < 0 -> break od }
