//! What the exports are written from.

use super::project::on_deep_stack;
use super::{Error, Project};
use crate::diag::{self, Sources};
use crate::front::Selection;
use crate::ir::{self, net::Net};

impl Project {
    /// Applies `write` to the scenario's model and, if it is one, its net.
    pub(crate) fn write_out(
        &self,
        write: impl FnOnce(&ir::Model, Option<&Net>, &Sources) -> diag::Result<String> + Send,
    ) -> Result<String, Error> {
        let super::Input { params, properties, formulas, .. } = &self.input;
        let selection = Selection { params, varied: &[], properties, formulas, columns: None, score: None };
        let (_, text) = on_deep_stack(self.sources.clone(), |sources| {
            let model = self.parsed.model(&selection, sources)?;
            if model.chain.is_some() {
                return Err(diag::Diagnostic::unplaced("a PRISM or JANI model cannot be exported"));
            }
            write(&model, self.parsed.net.as_ref(), sources)
        })?;
        Ok(text)
    }
}
