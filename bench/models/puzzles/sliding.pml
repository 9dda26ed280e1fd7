/* Nine tiles slide about a tray of 5 by 2 squares. Half of their 10! arrangements can be reached. */
byte tile[10] = { 0, 1, 2, 3, 4, 5, 6, 7, 8, 9 };
byte gap;

inline slide(is_inside, by) {
    d_step { is_inside; tile[gap] = tile[gap + by]; gap = gap + by; tile[gap] = 0 }
}

active proctype player() {
    do :: slide(gap % 5 < 4, 1) :: slide(gap % 5 > 0, -1) :: slide(gap < 5, 5) :: slide(gap >= 5, -5) od
}
