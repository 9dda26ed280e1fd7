//! Message sequence charts: a lane for each process, and a row for each thing that others could notice.

mod mermaid;
mod terminal;

use indexmap::IndexMap;

use super::post::Post;
use crate::machine::effect::Effect;
use crate::machine::step::{Line, Step};
use crate::trace::Trace;

/// A message sequence chart. It prints as a drawing for the terminal, and [`Self::mermaid`] gives it for a document.
///
/// It shows messages, output, changes to globals, and the start and end of processes. A rendezvous is one solid arrow.
/// A buffered message is marked where it is sent, and is a dashed arrow where it is received.
///
/// It comes from [`Trace::chart`], or is collected from the [`Step`]s of a simulation.
#[derive(Clone, Debug, Default)]
pub struct Chart {
    /// The name of each process, and its pid once that is known.
    lanes: IndexMap<String, Option<usize>>,
    rows: Vec<Row>,
    /// The lane and the step from which each message came.
    post: Post<(usize, usize)>,
    steps: usize,
    /// The number of the first step that repeats.
    cycle: Option<usize>,
    /// How the run ends.
    caption: Option<String>,
}

#[derive(Clone, Debug)]
struct Row {
    /// Counted from 1.
    step: usize,
    lane: usize,
    shape: Shape,
    label: String,
}

/// What is drawn on the lane of a row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Shape {
    /// An arrow that ends here, and comes from that lane.
    Arrow(Arrow, usize),
    /// One end of a buffered message.
    Buffer,
    Loss,
    Change,
    Remark,
    End,
    Failure,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Arrow {
    Rendezvous,
    Delivery,
    Start,
}

impl Trace {
    /// The run as a message sequence chart.
    pub fn chart(&self) -> Chart {
        let mut chart: Chart = self.steps().iter().collect();
        if let (Some(_), Some(line)) = (self.failure(), self.last_line()) {
            let lane = chart.lane(&line.process, line.pid);
            chart.add(lane, Shape::Failure, line.text.to_string());
        }
        // A process that never moves may be the very point of the run.
        for (pid, process) in self.processes.iter().enumerate() {
            chart.lane(&process.name, Some(pid));
        }
        let cycle = self.cycle_start().filter(|&start| start < self.len()).map(|start| start + 1);
        Chart { cycle, caption: Some(self.summary()), ..chart }
    }
}

impl<'a> FromIterator<&'a Step> for Chart {
    fn from_iter<Steps: IntoIterator<Item = &'a Step>>(steps: Steps) -> Self {
        let mut chart = Self::default();
        steps.into_iter().for_each(|step| chart.push(step));
        chart
    }
}

impl Chart {
    /// Adds the next step of the run.
    pub fn push(&mut self, step: &Step) {
        self.steps += 1;
        for line in &step.lines {
            let lane = self.lane(&line.process, line.pid);
            line.effects.iter().for_each(|effect| self.draw(lane, line, effect));
        }
    }

    /// Leaves out the changes to variables.
    #[must_use]
    pub fn without_changes(mut self) -> Self {
        self.rows.retain(|row| row.shape != Shape::Change);
        self
    }

    fn draw(&mut self, lane: usize, line: &Line, effect: &Effect) {
        match effect {
            Effect::Sent(transfer) => {
                self.post.send(transfer, (lane, self.steps));
                if !transfer.is_rendezvous {
                    self.add(lane, Shape::Buffer, transfer.as_send());
                }
            }
            Effect::Received(transfer) => match self.post.receive(transfer) {
                Some((from, _)) if transfer.is_rendezvous => {
                    self.add(lane, Shape::Arrow(Arrow::Rendezvous, from), transfer.as_send());
                }
                Some((from, step)) => {
                    let shape = if from == lane { Shape::Buffer } else { Shape::Arrow(Arrow::Delivery, from) };
                    self.add(lane, shape, format!("{} from step {step}", transfer.as_receive()));
                }
                None => {
                    let from = line.caller().map(|caller| self.lane(caller, None));
                    let shape = from.map_or(Shape::Buffer, |from| Shape::Arrow(Arrow::Delivery, from));
                    self.add(lane, shape, transfer.as_receive());
                }
            },
            Effect::Lost(transfer) => self.add(lane, Shape::Loss, format!("{} is lost", transfer.as_send())),
            Effect::Started(process) => {
                let started = self.lane(process, None);
                self.add(started, Shape::Arrow(Arrow::Start, lane), "starts".to_owned());
            }
            Effect::Ended => self.add(lane, Shape::End, effect.to_string()),
            Effect::Changed { pid: Some(_), .. } => {}
            Effect::Changed { name, .. } if line.tells_of(name) => {}
            Effect::Changed { .. } => self.add(lane, Shape::Change, effect.to_string()),
            Effect::Printed(text) => self.add(lane, Shape::Remark, format!("{:?}", text.trim_end())),
            Effect::Invoked { caller: Some(caller), .. } => {
                let lane = self.lane(caller, None);
                self.add(lane, Shape::Remark, effect.to_string());
            }
            Effect::Noted(_) | Effect::Emitted { .. } | Effect::Invoked { .. } | Effect::Responded { .. } => {
                self.add(lane, Shape::Remark, effect.to_string());
            }
        }
    }

    fn add(&mut self, lane: usize, shape: Shape, label: String) {
        self.rows.push(Row { step: self.steps, lane, shape, label });
    }

    fn lane(&mut self, process: &str, pid: Option<usize>) -> usize {
        let lane =
            self.lanes.get_index_of(process).unwrap_or_else(|| self.lanes.insert_full(process.to_owned(), pid).0);
        self.lanes[lane] = self.lanes[lane].or(pid);
        lane
    }

    /// The lanes from left to right, which is by pid.
    fn order(&self) -> Vec<(usize, &str)> {
        let mut order: Vec<_> = self.lanes.keys().map(String::as_str).enumerate().collect();
        order.sort_by_key(|&(lane, _)| self.lanes[lane].unwrap_or(usize::MAX));
        order
    }

    /// The rows before the cycle, and those in it.
    fn split_at_cycle(&self) -> (&[Row], &[Row]) {
        self.rows.split_at(self.rows.partition_point(|row| self.cycle.is_none_or(|first| row.step < first)))
    }
}
