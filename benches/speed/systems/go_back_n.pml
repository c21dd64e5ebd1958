/* The twin of go_back_n.odds. */
#define WINDOW 3
#define NUMBERS 8
#define PAST(a, b) ((a + NUMBERS - b) % NUMBERS)
#define SEND(line, number) if :: nfull(line) -> line!number :: skip fi

chan frame = [N] of { byte };
chan ack = [N] of { byte };
byte base, expected;

active proctype sender() {
    byte ahead, number;
    do
    :: atomic { ahead < WINDOW -> SEND(frame, (base + ahead) % NUMBERS); ahead++ }
    :: d_step { ahead == WINDOW -> ahead = 0 }
    :: d_step {
           ack?number -> ahead = (ahead > PAST(number, base) -> ahead - PAST(number, base) : 0);
           base = number; number = 0; assert(PAST(expected, base) <= WINDOW)
       }
    od
}

active proctype receiver() {
    byte number;
    do
    :: atomic {
           frame?number -> expected = (expected + (number == expected)) % NUMBERS; number = 0;
           assert(PAST(expected, base) <= WINDOW); SEND(ack, expected)
       }
    od
}
