//! A simulation that is steered from standard input.

use std::io::{self, BufRead, IsTerminal};
use std::path::PathBuf;

use spin_dsl::Simulation;

use crate::narrator::Narrator;
use crate::simulate::summary;
use crate::source::Source;

const HELP: &str = "\
  N            take the step with this number
  (nothing)    take a random step
  run [N]      take N random steps, or go on to the end
  undo [N]     take back the last step, or N of them
  state        show the variables, the channels and where each process is
  trace        show the steps so far
  chart        show them as a message sequence chart
  save [FILE]  save them, for `replay`
  quit         stop
A word's first letter will do, except for `save`.";

/// Obeys commands until there are no more. A bare `run` takes at most `limit` steps.
pub(crate) fn run(
    simulation: &mut Simulation,
    source: &Source,
    narrator: &mut Narrator<'_>,
    limit: usize,
) -> io::Result<()> {
    narrator.say("Type the number of a step, or `help`.")?;
    let mut session = Session { simulation, source, narrator, limit };
    let mut input = io::stdin().lock().split(b'\n');
    session.offer()?;
    loop {
        session.narrator.prompt("> ")?;
        let Some(line) = input.next().transpose()? else { return session.narrator.say("") };
        let line = String::from_utf8_lossy(&line);
        if !io::stdin().is_terminal() {
            session.narrator.say(line.trim())?;
        }
        let (command, operand) = line.trim().split_once(' ').unwrap_or((line.trim(), ""));
        if matches!(command, "q" | "quit") {
            return Ok(());
        }
        session.obey(command, operand.trim())?;
    }
}

struct Session<'a, 'n> {
    simulation: &'a mut Simulation,
    source: &'a Source,
    narrator: &'a mut Narrator<'n>,
    limit: usize,
}

impl Session<'_, '_> {
    fn obey(&mut self, command: &str, operand: &str) -> io::Result<()> {
        let count = |default| if operand.is_empty() { Some(default) } else { operand.parse().ok() };
        match (command, count(if command.starts_with('r') { self.limit } else { 1 })) {
            ("" | "r" | "run", Some(count)) => self.step_at_random(count),
            ("u" | "undo", Some(count)) => self.undo(count),
            ("r" | "run" | "u" | "undo", None) => {
                self.narrator.say(format_args!("`{operand}` is not a number of steps"))
            }
            ("s" | "state", _) => self.narrator.say(self.simulation.to_string().trim_end()),
            ("t" | "trace", _) => self.narrator.say(format!("{:#}", self.simulation.trace()).trim_end()),
            ("c" | "chart", _) => self.narrator.say(self.simulation.trace().chart().to_string().trim_end()),
            ("save", _) => self.save(operand),
            ("h" | "help" | "?", _) => self.narrator.say(HELP),
            _ => match command.parse() {
                Ok(number) => self.take(number),
                Err(_) => self.narrator.say(format_args!("`{command}` is not a command; try `help`")),
            },
        }
    }

    fn offer(&mut self) -> io::Result<()> {
        self.narrator.say("")?;
        if self.simulation.halt().is_some() {
            self.narrator.say(summary(self.simulation))?;
        }
        self.narrator.offer(&self.simulation.enabled())
    }

    fn take(&mut self, number: usize) -> io::Result<()> {
        if !(1..=self.simulation.enabled().len()).contains(&number) {
            return self.narrator.say(format_args!("there is no step [{number}]"));
        }
        self.narrator.step(self.simulation.depth() + 1, self.simulation.take(number - 1))?;
        self.offer()
    }

    fn step_at_random(&mut self, count: usize) -> io::Result<()> {
        for number in (self.simulation.depth() + 1..).take(count) {
            let Some(step) = self.simulation.step_at_random() else { break };
            self.narrator.step(number, step)?;
        }
        self.offer()
    }

    fn undo(&mut self, count: usize) -> io::Result<()> {
        let undone = (0..count).map_while(|_| self.simulation.undo()).count();
        match self.simulation.depth() {
            0 if undone == 0 => self.narrator.say("there is nothing to undo")?,
            0 => self.narrator.say("back at the start")?,
            depth => self.narrator.say(format_args!("back after step {depth}"))?,
        }
        self.offer()
    }

    fn save(&mut self, file: &str) -> io::Result<()> {
        let path = if file.is_empty() { self.source.default_trail() } else { PathBuf::from(file) };
        let note = self.simulation.trail().and_then(|trail| self.source.save(&trail, &path));
        note.map_or(Ok(()), |note| self.narrator.say(note))
    }
}
