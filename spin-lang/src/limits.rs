//! How large a model's text may be. Past a limit it is refused at once; below them, reading it takes linear time.

use crate::diagnostic::Reported;
use crate::{Diagnostics, Span};

/// The most bytes in one file.
pub const FILE_SIZE: usize = 16 << 20;

/// The most tokens in a model, counting those of every `#include`, macro expansion and inline call each time.
/// Long text that is copied counts as several.
pub(crate) const TOKENS: usize = 4_000_000;

/// The greatest depth of the syntax tree, statements and expressions together, and of macro calls within arguments.
///
/// `a - b - c` and `a unless b unless c` are a level deeper for each operator. A chain of one associative operator,
/// such as `+` or `&&`, is built balanced, so it may have any length.
pub const NESTING: usize = 200;

/// The longest chain of files that include one another.
pub(crate) const INCLUDE_DEPTH: usize = 64;

/// The number of syntax errors after which the rest of a model is not read.
pub const ERRORS: usize = 100;

/// The most processes that can be alive at once, as in SPIN.
pub const PROCESSES: u32 = 255;

/// The most channels that can exist at once, as in SPIN.
pub const CHANNELS: u32 = 255;

/// The most bytes in the globals, or in the locals of one proctype.
pub const SEGMENT_SIZE: u32 = 8 << 20;

/// The most bytes in the globals and the locals of every proctype together.
pub(crate) const DATA_SIZE: u32 = 8 << 20;

/// The most bytes in a state: the globals and the locals of every live process.
pub const STATE_SIZE: u32 = 8 << 20;

/// The most items in what a model's text only implies: each number in a variable, each field each time that a record
/// is sent, received or passed, and each edge of each control location. Long names and indices count as several.
pub(crate) const EXPANSION: usize = 4_000_000;

/// The greatest depth of records within records.
pub(crate) const RECORD_DEPTH: usize = 32;

/// The most values in an array of a module, those of inner arrays included.
pub(crate) const ARRAY_CELLS: usize = 1 << 16;

/// The most operations in a module, counting those of a definition with parameters at each call.
pub(crate) const MODULE_SIZE: usize = 1_000_000;

/// How much of [`TOKENS`] has been used.
#[derive(Debug, Default)]
pub(crate) struct Budget {
    spent: usize,
}

impl Budget {
    /// The number of tokens that this many bytes of text count as.
    pub(crate) fn cost_of_text(bytes: usize) -> usize {
        bytes / 32
    }

    pub(crate) fn spend(&mut self, tokens: usize, span: Span, diagnostics: &mut Diagnostics) -> Result<(), Reported> {
        self.spent += tokens;
        if self.spent <= TOKENS {
            return Ok(());
        }
        diagnostics
            .error(span, format!("the model grows to more than {TOKENS} tokens here"))
            .help("every include, macro expansion and inline call counts; look for one that multiplies its text");
        Err(Reported)
    }
}
