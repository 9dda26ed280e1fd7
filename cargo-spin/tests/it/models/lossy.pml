/* If a full channel loses messages, the second to arrive is 2, 3 or none, depending on when the first is taken. */
#ifndef BAD
#define BAD 3
#endif

chan link = [1] of { byte };

active proctype sender() { link!1; link!2; link!3 }

active proctype receiver() {
    byte got;
    link?got;
    link?got;
    assert(got != BAD)
}
