/* A keeper pushes four boxes about a room of 9 by 7 squares. */
#define WIDTH 9
#define FREE 0
#define WALL 1
#define BOX 2

byte room[63] = {
    1, 1, 1, 1, 1, 1, 1, 1, 1,
    1, 0, 0, 0, 1, 0, 0, 0, 1,
    1, 0, 2, 0, 2, 0, 0, 0, 1,
    1, 0, 2, 1, 2, 0, 1, 0, 1,
    1, 0, 0, 0, 0, 0, 0, 0, 1,
    1, 0, 0, 0, 1, 0, 0, 0, 1,
    1, 1, 1, 1, 1, 1, 1, 1, 1
};
byte at = 39;

inline go(by) {
    if
    :: d_step { room[at + by] == FREE; at = at + by }
    :: d_step { room[at + by] == BOX && room[at + 2 * by] == FREE; at = at + by; room[at] = FREE; room[at + by] = BOX }
    fi
}

active proctype keeper() {
    do :: go(1) :: go(-1) :: go(WIDTH) :: go(-WIDTH) od
}
