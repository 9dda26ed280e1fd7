bit open;
bool through;

active proctype gate() { do :: open = 1 - open od }
active proctype walker() { pass: atomic { open -> through = true } }
