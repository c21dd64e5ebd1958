//! Names that SMV accepts.

use std::collections::HashSet;

/// The reserved words of NuSMV and nuXmv.
const RESERVED: &str = "A ABF ABG AF AG ASSIGN AX BU COMPASSION COMPID COMPUTE COMPWFF CONSTANTS CONSTARRAY CONSTRAINT \
    CTLSPEC CTLWFF DEFINE E EBF EBG EF EG EX F FAIRNESS FALSE FROZENVAR FUN G H IN INIT INVAR INVARSPEC ISA ITYPE IVAR \
    Integer JUSTICE LTLSPEC LTLWFF MAX MDEFINE MIN MIRROR MODULE NAME NEXTWFF O PRED PREDICATES PSLSPEC PSLWFF READ \
    Real S SIMPWFF SPEC T TRANS TRUE U URGENT V VAR WRITE Word X Y Z abs acos array asin atan bool boolean case clock \
    cos count esac exp extend floor in init integer ln main max min mod next of pi pow process real resize running \
    self signed sin sizeof sqrt swconst tan time toint typeof union unsigned uwconst word word1 xnor xor";

pub struct Names {
    taken: HashSet<String>,
}

impl Default for Names {
    fn default() -> Self {
        Self { taken: RESERVED.split_whitespace().map(str::to_owned).collect() }
    }
}

impl Names {
    /// A new name that is as near as can be to the wanted one: `bus[2].on` becomes `bus_2_on`.
    pub fn fresh(&mut self, wanted: &str) -> String {
        let plain = |letter: char| if letter.is_ascii_alphanumeric() { letter } else { '_' };
        let mut base: String = wanted.replace(']', "").replace('-', "m").chars().map(plain).collect();
        if !base.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_') {
            base.insert(0, '_');
        }
        let mut name = base.clone();
        for attempt in 1.. {
            if self.taken.insert(name.clone()) {
                break;
            }
            name = if attempt == 1 { format!("{base}_") } else { format!("{base}_{attempt}") };
        }
        name
    }
}
