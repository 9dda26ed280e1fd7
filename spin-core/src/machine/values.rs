//! States and values in the user's terms.

use std::fmt::{self, Write};
use std::ops::Range;

use spin_lang::Position;
use spin_lang::ir::{Kind, Storage};
use spin_lang::module::Value;

use super::dependencies::Footprint;
use super::effect::tuple;
use super::front_end::Local;
use super::state::State;
use super::{CLOCK, Channel, Format, Machine, Process, Segment, Variable};

impl State {
    /// The value of a Promela variable: a global such as `n` or `table[2].owner`, or a local such as `worker[1]:i`.
    /// For a variable of a module it is an integer, 0 or 1 for a `bool`, or the position of a variant. A `Shared` must
    /// hold an integer or a `bool`.
    ///
    /// # Panics
    /// If this state has no such variable or several, or its value is no `i32`.
    #[track_caller]
    pub fn int(&self, name: &str) -> i32 {
        if let Some((value, ty)) = self.valuation().map(|it| it.locate(name)) {
            return as_int(name, ty.ordinal(value), || value.clone());
        }
        self.note_look(Footprint::EVERYTHING);
        // This comes first, since a look at the variable of a module must be noted.
        if let Some(ordinal) = self.machine().front.ordinal(self, name) {
            return ordinal;
        }
        // PERF: a property asks in every state, and nearly always for a global, whose name need not be spelt out.
        let mut globals = self.machine().globals.variables.iter().filter(|it| it.name == name);
        if let Some(global) = globals.next() {
            let code = self.value(global, 0);
            let Format::Value(ty) = &global.format else { return code };
            assert!(globals.next().is_none(), "the model has several variables named `{name}`: read `state[handle]`");
            let Some(value) = self.machine().front.int(*ty, code) else {
                panic!("`{name}` is {}, which is no `i32`: read `state[handle]`", self.show(&global.format, code))
            };
            return value;
        }
        let owner = name.split_once('[').map(|(owner, _)| owner);
        if let Some(proctype) = self.machine().proctypes.iter().position(|it| Some(&*it.name) == owner) {
            self.machine().note_look_at(proctype);
        }
        let mut variables = Vec::new();
        for (pid, segment, base) in self.segments() {
            let prefix = pid.map(|pid| format!("{}:", self.process_name(pid))).unwrap_or_default();
            variables.extend(segment.variables.iter().map(|it| (format!("{prefix}{}", it.name), self.value(it, base))));
        }
        if let Some(&(_, value)) = variables.iter().find(|(known, _)| known == name) {
            return value;
        }
        no_variable(name, variables.iter().map(|(known, _)| known.as_str()))
    }

    /// Gives a global of Promela or of a module another value, so that a [`Monitor`](crate::Monitor) can be shown it.
    ///
    /// # Panics
    /// If there is no such variable that the model assigns, or its bytes cannot hold `value`.
    #[track_caller]
    pub fn set_int(&mut self, name: &str, value: i32) {
        let globals = self.machine().globals.variables.iter().filter(|it| !matches!(it.format, Format::Value(_)));
        let Some(variable @ &Variable { storage, width, .. }) = globals.clone().find(|it| it.name == name) else {
            no_variable(name, globals.map(|it| &*it.name))
        };
        let Storage::At(offset) = storage else { panic!("the model never assigns `{name}`, so it is a constant") };
        if let Some(bytes) = variable.wide_bytes() {
            self.bytes_mut()[bytes].copy_from_slice(&i64::from(value).to_le_bytes());
        }
        width.store(self.bytes_mut(), offset as usize, value);
        assert!(self.load(offset as usize, width) == value, "{value} does not fit `{name}`");
    }

    /// Every public way to read the state of a Rust model says here what it reads, for partial-order reduction.
    #[inline]
    pub(crate) fn note_look(&self, footprint: Footprint) {
        self.machine().read_set.add(footprint);
    }

    /// The number with this index among the globals, where the elements of an array count one by one.
    #[inline]
    pub(crate) fn global(&self, index: usize) -> i32 {
        self.value(&self.machine().globals.variables[index], 0)
    }

    /// The globals, and then the locals of each process, with their offsets.
    pub(crate) fn segments(&self) -> impl Iterator<Item = (Option<usize>, &Segment, usize)> {
        let processes = self.processes().enumerate();
        let locals =
            processes.map(|(pid, process)| (Some(pid), &self.machine().proctype(process).locals, process.locals));
        std::iter::once((None, &self.machine().globals, 0)).chain(locals)
    }

    /// `name[pid]`, as in a remote reference.
    pub(crate) fn process_name(&self, pid: usize) -> String {
        if pid == CLOCK {
            return "time".to_owned();
        }
        if pid == super::NETWORK {
            return "network".to_owned();
        }
        if let Some(name) = self.machine().front.mover(pid) {
            return name.to_owned();
        }
        let process = self.processes().nth(pid).expect("the process is live");
        format!("{}[{pid}]", self.machine().proctype(process).name)
    }

    pub(crate) fn value(&self, variable: &Variable, base: usize) -> i32 {
        self.machine().front.note_raw_look();
        match variable.storage {
            Storage::At(offset) => self.load(base + offset as usize, variable.width),
            Storage::Constant(value) => value,
        }
    }

    /// [`Self::value`] with all its bits, since a variable of a module may have 64.
    pub(crate) fn whole_value(&self, variable: &Variable, base: usize) -> i64 {
        let low = self.value(variable, base);
        variable.wide_bytes().map_or(low.into(), |bytes| load_wide(self.read(bytes.start, WIDE), 0))
    }

    /// The value of a variable as a trace shows it.
    pub(crate) fn show_variable(&self, variable: &Variable, base: usize) -> String {
        let value = self.whole_value(variable, base);
        i32::try_from(value).map_or_else(|_| value.to_string(), |value| self.show(&variable.format, value))
    }

    pub(crate) fn show(&self, format: &Format, value: i32) -> String {
        let index = (value as usize).wrapping_sub(1);
        let name = match format {
            Format::Number | Format::Wide => None,
            Format::Bool => ["false", "true"].get(value as usize).map(|&name| name.to_owned()),
            Format::Names(names) => names.get(index).map(|name| name.to_string()),
            Format::Variants(it) => it.variants.get(value as usize).map(|name| name.to_string()),
            Format::Value(ty) => Some(self.machine().front.show(*ty, value)),
            Format::Channel => self.channel(value).map(|channel| channel.name.clone()),
        };
        name.unwrap_or_else(|| value.to_string())
    }

    pub(crate) fn channel(&self, number: i32) -> Option<&Channel> {
        self.machine().channels(self.bytes()).nth((number as usize).checked_sub(1)?).map(|(channel, _)| channel)
    }

    pub(crate) fn show_fields(&self, channel: &Channel, fields: impl IntoIterator<Item = i32>) -> Vec<String> {
        channel.formats.iter().zip(fields).map(|(format, value)| self.show(format, value)).collect()
    }

    /// The fields of each message in a channel of the segment at `base`.
    pub(crate) fn messages(&self, channel: &Channel, base: usize) -> impl Iterator<Item = impl Iterator<Item = i32>> {
        let (ty, at) = (&channel.ty, base + channel.offset);
        let len = if ty.capacity == 0 { 0 } else { self.load(at, ty.length) as usize };
        (0..len).map(move |index| {
            let start = at + ty.message(index);
            ty.fields.iter().map(move |(offset, it)| self.load(start + *offset as usize, it.width))
        })
    }

    /// `name = value` for each variable that has a choice of initial values, and for each queue that starts with a request.
    pub(crate) fn chosen(&self) -> Vec<String> {
        let variables = self.machine().chosen.iter().filter_map(|&index| self.machine().globals.variables.get(index));
        let variables = variables.chain(self.filled_queues(&self.machine().globals, 0));
        variables.map(|it| format!("{} = {}", it.name, self.show_variable(it, 0))).collect()
    }

    /// Where the statement is written that a process stands before, unless there is none.
    pub(crate) fn position(&self, process: Process<'_>) -> Option<&Position> {
        process.location.edges.first().map(|edge| &self.machine().commands[edge.command].position)
    }

    pub(crate) fn local_values(&self, process: Process<'_>) -> Vec<(String, String)> {
        let front = &self.machine().front;
        let show = |it: Local<'_>| front.show(it.ty, self.load(process.locals + it.offset, it.width));
        match front.live_locals(process.location) {
            Some(locals) => locals.into_iter().map(|it| (it.name.to_owned(), show(it))).collect(),
            None => self.values(&self.machine().proctype(process).locals, process.locals),
        }
    }

    /// The name and value of each global that can change.
    pub(crate) fn global_values(&self) -> Vec<(String, String)> {
        self.values(&self.machine().globals, 0)
    }

    fn filled_queues<'s>(&'s self, segment: &'s Segment, base: usize) -> impl Iterator<Item = &'s Variable> {
        segment.queues.iter().filter(move |it| match it.storage {
            Storage::At(offset) => self.value(it, base) != it.width.load(&segment.image, offset as usize),
            Storage::Constant(_) => false,
        })
    }

    fn values(&self, segment: &Segment, base: usize) -> Vec<(String, String)> {
        let variables = segment.variables.iter().filter(|variable| matches!(variable.storage, Storage::At(_)));
        let variables = variables.chain(self.filled_queues(segment, base));
        let variables = variables.map(|it| (&it.name, self.show_variable(it, base)));
        let channels = segment.channels.iter().filter(|channel| channel.ty.capacity > 0).map(|channel| {
            let messages: Vec<_> =
                self.messages(channel, base).map(|it| tuple(&self.show_fields(channel, it))).collect();
            (&channel.name, format!("[{}]", messages.join(", ")))
        });
        // A variable that still names its own channel says nothing.
        variables
            .chain(channels)
            .filter(|(name, value)| *name != value)
            .map(|(name, value)| (name.clone(), value))
            .collect()
    }
}

impl Variable {
    /// Its bytes in a state, if it has 64 bits.
    fn wide_bytes(&self) -> Option<Range<usize>> {
        let (Format::Wide, Storage::At(offset)) = (&self.format, self.storage) else { return None };
        Some(offset as usize..offset as usize + WIDE)
    }
}

/// The `ordinal` of the variable `name` as an `i32`.
#[track_caller]
pub(crate) fn as_int(name: &str, ordinal: Option<i64>, value: impl FnOnce() -> Value) -> i32 {
    let Some(ordinal) = ordinal.and_then(|it| it.try_into().ok()) else {
        panic!("`{name}` is {}, which is no `i32`; use `get`", value())
    };
    ordinal
}

/// The bytes in a cell that no `Width` can hold.
pub(crate) const WIDE: usize = size_of::<i64>();

pub(crate) fn load_wide(state: &[u8], offset: usize) -> i64 {
    i64::from_le_bytes(*state[offset..].first_chunk().expect("a state has room for its cells"))
}

/// `number` with its digits in groups, such as "1,043".
pub(super) fn with_commas(number: u64) -> String {
    if number < 1000 { number.to_string() } else { format!("{},{:03}", with_commas(number / 1000), number % 1000) }
}

/// `name = value` for each.
pub(crate) fn equations(values: Vec<(String, String)>) -> Vec<String> {
    values.into_iter().map(|(name, value)| format!("{name} = {value}")).collect()
}

impl fmt::Debug for State {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(valuation) = self.valuation() {
            let values = valuation.names().into_iter().map(|name| format!("{name} = {}", valuation.locate(name).0));
            return write!(f, "{{ {} }}", Vec::from_iter(values).join(", "));
        }
        // A lock shows which Rust process holds it.
        if self.machine().front.has_opaque_commands() {
            (0..self.machine().proctypes.len()).for_each(|proctype| self.machine().note_look_at(proctype));
        }
        self.note_look(Footprint::EVERYTHING);
        let values = self.machine().front.assignments(self).unwrap_or_else(|| equations(self.global_values()));
        write!(f, "{{ {} }}", values.join(", "))
    }
}

#[track_caller]
pub(crate) fn no_variable<'a>(name: &str, known: impl Iterator<Item = &'a str>) -> ! {
    match spin_lang::nearest(name, known) {
        Some(nearest) => panic!("this state has no variable `{name}`; did you mean `{nearest}`?"),
        None => panic!("this state has no variable `{name}`"),
    }
}

/// The text of a `printf`. Widths and flags are skipped, as SPIN's simulator skips them.
pub(crate) fn printf(machine: &Machine, format: &str, arguments: &[(Kind, i32)]) -> String {
    let (mut text, mut chars, mut arguments) = (String::new(), format.chars(), arguments.iter());
    while let Some(next) = chars.next() {
        let conversion = if next == '%' { chars.find(|it| !matches!(it, '0'..='9' | '-' | '.' | 'l')) } else { None };
        let Some((conversion, &(kind, value))) =
            conversion.filter(|&it| it != '%').and_then(|it| Some((it, arguments.next()?)))
        else {
            text.push(next);
            continue;
        };
        let set = if let Kind::Mtype(set) = kind { set.into() } else { 0 };
        let name = machine.mtypes.get(set).and_then(|names| names.get((value as usize).wrapping_sub(1)));
        match (conversion, name) {
            ('c', _) => write!(text, "{}", char::from(value as u8)),
            ('e', Some(name)) => write!(text, "{name}"),
            ('o', _) => write!(text, "{value:o}"),
            ('u', _) => write!(text, "{}", value as u32),
            ('x', _) => write!(text, "{value:x}"),
            _ => write!(text, "{value}"),
        }
        .expect("writing to a string cannot fail");
    }
    text
}
