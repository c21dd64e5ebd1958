//! Models in the languages of other tools.

mod dot;
mod vhdl;

use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::diag::Diagnostic;
use crate::run::{Error, Project};
use crate::symbolic;

/// A language to export to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    /// For NuSMV and nuXmv: a Petri net or a scan cycle, with its `LTL` and `CTL` properties.
    Smv,
    /// A Petri net as a clocked circuit.
    Vhdl,
    /// For Graphviz: a drawing of a Petri net, or of a scenario's entities and channels.
    Dot,
}

impl FromStr for Format {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.to_lowercase().as_str() {
            "smv" => Ok(Self::Smv),
            "vhdl" => Ok(Self::Vhdl),
            "dot" => Ok(Self::Dot),
            _ => Err("choose from `smv`, `vhdl`, `dot`".to_owned()),
        }
    }
}

impl Project {
    /// The model in another tool's language. It need not have a property.
    ///
    /// ```
    /// use oddsmith::{Format, Input};
    ///
    /// let circuit = Input::file("scenarios/two_bit_counter.ipn").load()?.export(Format::Vhdl)?;
    /// assert!(circuit.contains("entity two_bit_counter is"));
    /// # Ok::<(), oddsmith::Error>(())
    /// ```
    pub fn export(&self, format: Format) -> Result<String, Error> {
        self.write_out(|model, net, sources| match (format, net) {
            (Format::Smv, _) => symbolic::smv(model),
            (Format::Vhdl, Some(net)) => Ok(vhdl::circuit(net)),
            (Format::Vhdl, None) => Err(Diagnostic::unplaced("only a Petri net can be exported to VHDL")
                .hint("write the controller as an `.ipn` file, or export to `smv` or `dot`")),
            (Format::Dot, Some(net)) => Ok(dot::net(net)),
            (Format::Dot, None) => Ok(dot::scenario(model, sources)),
        })
    }
}
