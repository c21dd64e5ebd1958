//! The operations that generated code asks of the runtime.

use crate::exec::{Class, HostOp};

macro_rules! operations {
    ($($(#[$doc:meta])* $name:ident -> $class:ident,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Op { $($(#[$doc])* $name),* }

        impl Op {
            const ALL: &[Op] = &[$(Op::$name),*];

            fn result(self) -> Class {
                match self { $(Op::$name => Class::$class),* }
            }
        }
    };
}

operations! {
    // Draws give NaN, or `BAD_INT`, for arguments that the law does not allow.
    Bernoulli -> Int,
    Uniform -> Real,
    UniformInt -> Int,
    Normal -> Real,
    ExponentialRate -> Real,
    ExponentialMean -> Real,
    Lognormal -> Real,
    Gamma -> Real,
    Weibull -> Real,
    Beta -> Real,
    Triangular -> Real,
    Poisson -> Int,
    Binomial -> Int,
    StandardNormal -> Real,
    /// `(totals, count, numbers)`: gives the number of one of the weights whose running totals lie at that address.
    Pick -> Int,
    /// Gives how many choices an enumerated step has made.
    ChoicesMade -> Int,
    /// `(choices made before)`: passes over a negative delay. Gives whether its outcomes start over.
    Redraw -> Int,

    Exp -> Real,
    Ln -> Real,
    Sin -> Real,
    Cos -> Real,
    Tan -> Real,
    Power -> Real,
    Remainder -> Real,
    /// Gives `BAD_INT` on overflow.
    IntPower -> Int,
    /// `(to, from, words)`.
    CopyWords -> Int,
    /// `(sum, old term, new term)`. Gives whether the sum is still exact enough.
    Accumulate -> Int,
    /// Refills the fuel. Gives whether to go on.
    Refuel -> Int,

    /// `(item, key)`: adds to the stack of snapshots that loops run over.
    Push -> Int,
    /// Gives the height of that stack.
    Height -> Int,
    /// `(from)`: sorts the top of the stack by key.
    Sort -> Int,
    /// `(index)`.
    Item -> Int,
    /// `(height)`.
    Truncate -> Int,
    /// `(from, words)`: puts scratch space on the stack.
    Save -> Int,
    /// `(to, words)`.
    Restore -> Int,

    /// `(slot, entity, action, delay)`.
    StartTimer -> Int,
    /// As `StartTimer`, for a delay with a continuous distribution.
    StartRandom -> Int,
    /// `(slot, law, value)`: the draw that the slot's timer has just been started with. Its arguments are in the extra
    /// words.
    NoteWait -> Int,
    /// `(slot)`.
    Cancel -> Int,
    /// `(slot, entity, action)`: makes the slot a candidate.
    Enable -> Int,
    /// `(slot, entity, action, channel)`.
    Listen -> Int,
    /// `(slot, whether its trigger reads something that is flowing)`.
    SetMoving -> Int,

    /// `(levels, entity, low, high)`: lets it wait for a shared value to reach either, or with no room between them to
    /// change at all.
    Await -> Int,
    /// `(levels, entity, value, level)`: lets it wait for a comparison to change. The extra words hold the level's
    /// error and the comparison.
    AwaitFlip -> Int,
    /// `(levels, entity)`.
    Forget -> Int,
    /// `(levels, low, high)`: puts those whose wait is over on the stack, and gives its height before.
    Release -> Int,
    /// `(levels)`. Gives how many wait, and the nearest levels below and above as the extra results.
    Nearest -> Int,
    /// `(slot, entity, action, queue)`: makes the slot a candidate whenever the queue's gate is open.
    Queue -> Int,
    /// `(queue)`. Gives one of its entities, or 0.
    FirstQueued -> Int,
    /// `(queue, whether it is open)`.
    SetGate -> Int,
    /// `(link, list or 0, entity)`: moves a link to another list of followers.
    Follow -> Int,

    /// `(type, address or 0)`. Gives the record, or 0 at a limit.
    Allocate -> Int,
    /// `(entity)`: counts it among the living.
    Join -> Int,
    /// `(entity)`.
    Leave -> Int,

    /// `(channel, duration)`: queues the next message for transmission.
    Transmit -> Int,
    /// `(channel)`. Gives how many messages are queued, in flight or waiting.
    Held -> Int,
    /// `(channel, latency)`. Gives the message's record, or 0 at a limit.
    Post -> Int,
    /// As `Post`, for the message that was just queued.
    PostQueued -> Int,
    /// `(channel)`: as `PostQueued` for a message that is lost once it has been transmitted.
    PostLost -> Int,
    /// `(channel, entity)`. Takes the oldest message, or gives 0.
    Take -> Int,
    /// `(channel, message)`.
    Remove -> Int,
    /// `(list, order)`. Gives the first message that arrived after that one, or 0.
    FirstAfter -> Int,

    /// `(property, atom, reading)`.
    Report -> Int,
    /// `(property, atom, value, slope)`: how a measured value moves from now on.
    ReportLine -> Int,
    /// `(property, atom, node)`.
    ReportCurve -> Int,
    /// `(value)`: what the value that was just reported is at this instant, where it jumps just afterwards.
    ReportInstant -> Int,
    /// `(name, value)`.
    Record -> Int,
    /// `(note, entity, target)`: writes to the log, with the values that are on top of the stack.
    Log -> Int,
    /// `(key, entity, count)`: moves to the random numbers of this occasion.
    Reseed -> Int,
    /// `(series, time, noise)`. Gives NaN outside the data, or else the value at the start of the row that the time
    /// lies in. The extra results are that row's slope, start and end.
    SeriesRow -> Real,

    /// Starts the expansion of a guard, rate or atom.
    BeginWatch -> Int,
    /// Gives how long that expansion holds.
    EndWatch -> Real,
    /// `(variable)`. Gives its value, and its size as the extra result.
    CurveValue -> Real,
    /// As `CurveValue`, and puts it on the tape. Its node is the second extra result.
    CurveLoad -> Real,
    /// `(variable, value)`: makes it constant.
    CurveSet -> Int,
    // These give a node of the tape. A view is the three operands `node, scale, value`.
    /// `(value, slope)`.
    CurveFromLine -> Int,
    /// `(view)`.
    CurveScale -> Int,
    /// `(a, ka, b, kb)`: `ka a + kb b`, less its value now.
    CurveAdd -> Int,
    /// `(a, b, value)`.
    CurveMultiply -> Int,
    /// `(a, b, value)`.
    CurveDivide -> Int,
    /// `(a, value, the operation on plain numbers)`.
    CurveFunction -> Int,
    /// `(a, value, exponent)`.
    CurvePower -> Int,
    /// `(view, noise)`. Gives the sign just after now, and how long it lasts as the extra result.
    CurveSign -> Int,
    /// `(view)`. Gives the delay to the next firing at this rate.
    Hazard -> Real,
    /// Starts the evaluation of a term of a sum of curves.
    BeginTerm -> Int,
    /// `(total, the term's home, node, whether it is new to the total)`. Gives whether the total is still exact enough.
    EndTerm -> Int,

    /// Starts the solution of a group of flows.
    BeginFlows -> Int,
    /// `(variable)`: adds it to the group.
    Enlist -> Int,
    /// `(view, how long it holds)`: the derivative of the group's next variable.
    Integrate -> Int,
    /// Ends a pass over the group's derivatives. Gives a [`Progress`](super::curves::Progress).
    EndPass -> Int,
    /// Gives the delay to the next step, and how long the solution holds as the extra result.
    EndFlows -> Real,
    /// `(network, entity)`: notes that its flows have changed.
    Disturb -> Int,
    /// `(network, whether all are needed)`: puts the entities to solve on the stack. Gives whether they are a part.
    Gather -> Int,
    /// `(network, height, span)`. Gives whether the part's solution leaves the others as they are, or else drops it.
    Confine -> Int,
}

/// The number of a weight of zero, for [`Op::Pick`].
pub const VOID: u64 = u64::MAX;

/// What an integer operation gives for bad arguments.
pub const BAD_INT: i64 = i64::MIN;

impl Op {
    #[inline(always)]
    pub fn from_code(code: u8) -> Option<Op> {
        Op::ALL.get(code as usize).copied()
    }
}

impl From<Op> for HostOp {
    fn from(op: Op) -> HostOp {
        HostOp {
            code: op as u8,
            result: op.result(),
            moves_memory: matches!(op, Op::Allocate | Op::Post | Op::PostQueued),
        }
    }
}
