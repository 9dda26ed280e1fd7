//! The arguments of SPIN's verifier, whether they follow `-run` or `./pan`.

use std::ffi::OsString;
use std::iter::Peekable;

use spin_lang::ir::Dialect;

use super::definitions::effective_names;
use super::playback::Playback;
use super::selection::Selection;
use super::{is_among, is_flag, number, operand, unsupported};

/// The flags that change only the output of `pan`, its hashing, the order of its search or how it is compiled.
///
/// `-b` makes it an error to reach the depth limit, which is never reported as no error here. `-LN` bounds the context
/// switches, and we search all runs.
const DROPPED: &str = "-b -n -v -T -W -X -Y -w -w# -h# -hash -rhash -k# -M# -G# -R# -L# -u# -z# -P0 -T0 -T1 -t_reverse \
                       -permuted -p_permute -p_normal -p_reverse -p_randrot -p_rotate -p_rotate# -dfspar \
                       -O -O# -Os -Og -Ofast";

/// The flags of `spin -run` that stand for a definition.
const SHORTHANDS: [(&str, &str); 10] = [
    ("-bcs", "BCS"),
    ("-bfs", "BFS"),
    ("-bfspar", "BFS_PAR"),
    ("-bit -bitstate", "BITSTATE"),
    ("-collapse", "COLLAPSE"),
    ("-hc -hc#", "HC4"),
    ("-noclaim", "NOCLAIM"),
    ("-noreduce", "NOREDUCE"),
    ("-np", "NP"),
    ("-safety", "SAFETY"),
];

/// The depth limit of `pan`. An `-mN` of this or more is only there to get that out of the way, and we have none to lift.
/// Setting one would turn off partial order reduction, for just the large models that need it.
const PAN_DEPTH: usize = 10_000;

#[derive(Default)]
pub(super) struct PanFlags {
    pub(super) task: Task,
    /// Our options for `verify`.
    pub(super) options: Vec<String>,
    pub(super) selection: Selection,
    pub(super) depth: Option<usize>,
    /// `-cN`, where 0 is no limit.
    pub(super) max_errors: Option<usize>,
    /// `-e`
    pub(super) numbers_trails: bool,
    /// `-x`
    pub(super) keeps_trails: bool,
    /// `-tSUFFIX`
    pub(super) suffix: Option<String>,
    pub(super) playback: Playback,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Task {
    #[default]
    Search,
    Replay,
    Graph,
    Version,
}

impl PanFlags {
    /// The defaults of `spin -run`, which adds `-a` by itself.
    pub(super) fn after_run() -> Self {
        Self { selection: Selection { implies_acceptance: true, ..Selection::default() }, ..Self::default() }
    }

    /// Takes `words` up to the first that is neither a flag nor the value of one.
    pub(super) fn read(&mut self, words: &mut Peekable<impl Iterator<Item = OsString>>) -> Result<(), String> {
        while let Some(word) = words.next_if(is_flag) {
            match &*word.to_string_lossy() {
                flag @ ("-ltl" | "-N") => self.selection.claim = Some(operand(flag, words)?.display().to_string()),
                flag => self.flag(flag)?,
            }
        }
        Ok(())
    }

    fn flag(&mut self, flag: &str) -> Result<(), String> {
        match flag {
            "-a" => self.selection.acceptance = true,
            "-l" => self.selection.progress = true,
            "-A" => self.selection.no_assertions = true,
            "-E" => self.selection.no_end_states = true,
            "-q" => self.options.push(format!("-D{}", Dialect::END_EMPTY)),
            "-f" => self.options.push("--fair".to_owned()),
            "-i" | "-I" => self.options.push("--shorten".to_owned()),
            "-e" => (self.numbers_trails, self.max_errors) = (true, Some(0)),
            "-x" => self.keeps_trails = true,
            "-d" | "-D" => self.task = Task::Graph,
            "-V" => self.task = Task::Version,
            _ if is_among(flag, DROPPED) => {}
            _ if self.playback.take_from_pan(flag) => self.task = Task::Replay,
            _ => return self.flag_with_value(flag),
        }
        Ok(())
    }

    fn flag_with_value(&mut self, flag: &str) -> Result<(), String> {
        let name = |prefix| flag.strip_prefix(prefix).filter(|it| it.starts_with(|it: char| it.is_ascii_alphabetic()));
        let shorthand = SHORTHANDS.iter().find(|(flags, _)| is_among(flag, flags)).map(|(_, name)| *name);
        if let Some(definition) = shorthand.or(flag.strip_prefix("-D")) {
            self.define(definition)?;
        } else if let Some(depth) = number(flag, "-m") {
            self.depth = (depth < PAN_DEPTH).then_some(depth);
        } else if let Some(count) = number(flag, "-c") {
            self.max_errors = Some(count);
        } else if let Some(minutes) = number(flag, "-Q") {
            self.options.extend((minutes > 0).then(|| format!("--max-time={minutes}m")));
        } else if let Some(seed) = number(flag, "-RS") {
            self.options.push(format!("--seed={seed}"));
        } else if let Some(claim) = name("-N") {
            self.selection.claim = Some(claim.to_owned());
        } else if let Some(suffix) = name("-t") {
            self.suffix = Some(suffix.to_owned());
        } else if let Some(option) = swarm(flag) {
            self.options.push(option);
        } else if name("-F").is_none() && name("-U").is_none_or(|it| effective_names().any(|name| name == it)) {
            return Err(unsupported(flag, " as a flag of the verifier"));
        }
        Ok(())
    }
}

/// Our option for `-swarmN,M` or `-biterateN,M`, where both numbers are optional.
fn swarm(flag: &str) -> Option<String> {
    let head = flag.split(',').next()?;
    match number(head, "-swarm").or(number(head, "-biterate")) {
        Some(searches) => Some(format!("--swarm={}", searches.max(1))),
        None => is_among(head, "-swarm -biterate").then(|| "--swarm".to_owned()),
    }
}
