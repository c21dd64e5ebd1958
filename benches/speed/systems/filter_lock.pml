/* The twin of filter_lock.odds. */
byte level[N], victim[N], critical;

active [N] proctype process() {
    byte stage, other;
idle:
    stage = 1;
climbing:
    if
    :: d_step { stage < N -> level[_pid] = stage }
    :: d_step { stage == N -> critical++; assert(critical == 1) }; d_step { level[_pid] = 0; critical-- }; goto idle
    fi;
    d_step { victim[stage] = _pid; other = 0 };
    do
    :: d_step { other < N && (other == _pid || level[other] < stage) -> other++ }
    :: d_step { other == N || victim[stage] != _pid -> stage++ }; goto climbing
    od
}
