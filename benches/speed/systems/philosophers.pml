/* The twin of philosophers.odds. */
bool taken[N];
byte eating;

active [N] proctype philosopher() {
#define FIRST (_pid == N - 1 -> 0 : _pid)
#define SECOND (_pid == N - 1 -> _pid : _pid + 1)
    do
    :: d_step { !taken[FIRST] -> taken[FIRST] = true };
       d_step { !taken[SECOND] -> taken[SECOND] = true; eating++; assert(eating <= N / 2) };
       d_step { taken[FIRST] = false; eating-- };
       taken[SECOND] = false
    od
}

#ifdef LIVENESS
ltl { [] <> (eating > 0) }
#endif
