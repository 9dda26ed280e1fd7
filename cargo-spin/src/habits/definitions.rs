//! The definitions with which SPIN's verifier is compiled.

use spin_lang::ir::Dialect;

use super::pan_flags::PanFlags;
use super::selection::Selection;
use super::{is_among, number};
use crate::console;

/// What each definition does here, if it does anything.
const EFFECTS: [(&str, Effect); 13] = [
    ("SAFETY", Effect::Select(|it| it.safety = true)),
    ("NP", Effect::Select(|it| it.progress = true)),
    ("NOCLAIM", Effect::Select(|it| it.no_claim = true)),
    ("XUSAFE", Effect::Macro(Dialect::IGNORE_RESERVATIONS)),
    ("NOREDUCE", Effect::Option("--no-reduce")),
    ("COLLAPSE", Effect::Option("--store=tree")),
    ("MA", Effect::Option("--store=automaton")),
    ("BITSTATE", Effect::Option("--store=bitstate")),
    ("HC HC0 HC1 HC2 HC3 HC4", Effect::Option("--store=hash-compact")),
    ("MEMLIM", Effect::Number(|mebibytes| format!("--max-memory={mebibytes}MiB"))),
    ("MEMCNT", Effect::Number(|power| format!("--max-memory={}", 1u64 << power.min(62)))),
    ("NCORE", Effect::Number(|cores| format!("--threads={}", cores.max(1)))),
    ("NOSTUTTER", Effect::Refused("a run that stops always counts as repeating its last state")),
];

/// The definitions that only tune `pan` or its output. `BCS` and `NOBOUNDCHECK` make it check less, which we never do.
const DROPPED: &str = "AUTO_RESIZE BCS BFS BFS_DISK BFS_DSK_LIMIT BFS_FIFO BFS_HC BFS_LIMIT BFS_MAXPROCS BFS_PAR BFS_QSZ \
                       BFS_SEP_HASH CHECK CTL CYGWIN DEBUG DUAL_CORE FREQ FULL_TRAIL GLOB_ALPHA JOINPROCS LC MURMUR NFAIR \
                       NGQ NIBIS NOBOUNDCHECK NOCOMP NOFAIR NOFIX NOVSZ NO_RESIZE PEG PERMUTED PMAX PRINTF PUTPID P_RAND \
                       P_REVERSE QMAX QUAD_CORE RANDOMIZE RANDSTOR RANDSTORE REACH REVERSE RHASH R_XPT SC SDUMP SEPQS \
                       SEP_STATE SFH SPACE SVDUMP TRIX T_RAND T_REVERSE USE_DISK VAR_RANGES VECTORSZ VERBOSE VMAX WIN32 \
                       WIN64 W_XPT ZAPH _POSIX_SOURCE";

enum Effect {
    Select(fn(&mut Selection)),
    /// It defines this macro in the model.
    Macro(&'static str),
    Option(&'static str),
    /// It has a number, which makes an option.
    Number(fn(usize) -> String),
    Refused(&'static str),
}

/// The names that `pan.c` must look for, since C cannot list its macros.
pub(super) fn effective_names() -> impl Iterator<Item = &'static str> {
    EFFECTS.iter().flat_map(|(names, _)| names.split(' '))
}

impl PanFlags {
    /// Takes `NAME` or `NAME=VALUE`.
    pub(super) fn define(&mut self, definition: &str) -> Result<(), String> {
        let (name, value) = definition.split_once('=').unwrap_or((definition, "1"));
        match EFFECTS.iter().find(|(names, _)| is_among(name, names)).map(|(_, effect)| effect) {
            Some(Effect::Select(select)) => select(&mut self.selection),
            Some(Effect::Macro(name)) => self.options.push(format!("-D{name}")),
            Some(&Effect::Option(option)) => self.options.push(option.to_owned()),
            Some(Effect::Number(option)) => {
                self.options.push(option(number(value, "").ok_or_else(|| format!("`-D{name}` needs a number"))?));
            }
            Some(Effect::Refused(reason)) => return Err(format!("`-D{name}` is not supported: {reason}")),
            None if is_among(name, DROPPED) => {}
            None => console::warn(format_args!(
                "`-D{definition}` is ignored, since after `-run` it is for the C compiler; \
                 to define a macro of the model, put it before `-run`"
            )),
        }
        Ok(())
    }
}
