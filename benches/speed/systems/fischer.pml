/* The twin of fischer.odds. Timers count down when no process can move. */
#define WRITE 3
byte owner, critical, timer[N] = 1;
hidden byte i, least;

active [N] proctype process() {
#define DUE timer[_pid] == 0
#define MAY_WRITE(delay) d_step { DUE && owner == 0 -> timer[_pid] = delay }; break
idle:
    do
    :: d_step { DUE -> timer[_pid] = 1 }
    :: MAY_WRITE(1)
    :: MAY_WRITE(2)
    :: MAY_WRITE(3)
    od;
    atomic { DUE -> owner = _pid + 1; timer[_pid] = WRITE + 1 };
    if
    :: d_step { DUE && owner != _pid + 1 -> timer[_pid] = 1 }
    :: d_step { DUE && owner == _pid + 1 -> timer[_pid] = 1; critical++; assert(critical == 1) };
       d_step { DUE -> owner = 0; timer[_pid] = 1; critical-- }
    fi;
    goto idle
}

active proctype clock() {
    do
    :: atomic {
           timeout -> least = 255;
           for (i : 0 .. N - 1) { least = (timer[i] < least -> timer[i] : least) };
           for (i : 0 .. N - 1) { timer[i] = timer[i] - least };
           i = 0
       }
    od
}
