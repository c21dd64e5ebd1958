//! The choices of one step, turned like an odometer through all of their outcomes.

#[derive(Clone, Copy)]
struct Choice {
    outcome: i64,
    last: i64,
}

#[derive(Default)]
pub struct Trail {
    choices: Vec<Choice>,
    /// How many the running step has made.
    made: usize,
    /// The choices from here on repeat an earlier outcome, since a delay ran out of others.
    repeats_from: Option<usize>,
    /// Whether the choices were given beforehand, and then whether the step has strayed from them.
    dictated: Option<bool>,
}

impl Trail {
    pub fn clear(&mut self) {
        self.choices.clear();
        (self.made, self.repeats_from, self.dictated) = (0, None, None);
    }

    pub fn dictate(&mut self, outcomes: impl Iterator<Item = i64>) {
        self.clear();
        self.choices.extend(outcomes.map(|outcome| Choice { outcome, last: outcome }));
        self.dictated = Some(false);
    }

    /// Whether the step made just the dictated choices, and each was possible.
    pub fn was_obeyed(&self) -> bool {
        self.dictated == Some(false) && self.made == self.choices.len()
    }

    pub fn made(&self) -> usize {
        self.made
    }

    /// One of the outcomes from `first` to `last`.
    #[inline(always)]
    pub fn choose(&mut self, first: i64, last: i64) -> i64 {
        self.made += 1;
        match self.choices.get(self.made - 1) {
            Some(choice) if (first..=last).contains(&choice.outcome) => return choice.outcome,
            Some(_) => {}
            None => self.choices.push(Choice { outcome: first, last }),
        }
        self.dictated = self.dictated.map(|_| true);
        first
    }

    /// Turns the choices from `first` on to their next outcomes. Gives whether there were any.
    #[inline(always)]
    fn turn(&mut self, first: usize) -> bool {
        self.made = first;
        while self.choices.len() > first
            && let Some(choice) = self.choices.last_mut()
        {
            if choice.outcome < choice.last {
                choice.outcome += 1;
                return true;
            }
            self.choices.pop();
        }
        false
    }

    /// Prepares the next outcome of the whole step. Gives whether there is one.
    #[inline(always)]
    pub fn next(&mut self) -> bool {
        self.choices.truncate(self.repeats_from.take().unwrap_or(usize::MAX));
        self.turn(0)
    }

    /// Passes over a negative delay, whose choices began at `first`. Gives whether its outcomes start over.
    pub fn redraw(&mut self, first: usize) -> bool {
        let exhausted = !self.turn(first);
        if exhausted {
            self.repeats_from.get_or_insert(first);
        }
        exhausted
    }
}
