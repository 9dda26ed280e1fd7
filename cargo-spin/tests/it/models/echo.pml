/* Only one step is ever enabled, so every simulation is the same. */
chan wire = [0] of { byte };
byte heard;

active proctype caller() {
    byte n;
    n = 4;
    printf("calling ");
    printf("with %d\n", n);
    wire!n
}

active proctype listener() {
    wire?heard;
end:
    wire?_
}
