//! What a statement did, as data. Traces, simulations and charts all tell it from this.

use std::fmt::{self, Display, Formatter};

/// One thing that a statement did. It prints as it reads in a trace.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Effect {
    /// It put a message into a channel, or offered one that the next line takes.
    Sent(Transfer),
    /// It read a message.
    Received(Transfer),
    /// It sent a message that a faulty channel lost.
    Lost(Transfer),
    /// It printed exactly this, with any line break.
    Printed(String),
    /// It emitted an event.
    Emitted {
        /// The name of the stream.
        stream: String,
        /// The event.
        event: String,
    },
    /// It gave a variable another value.
    Changed {
        /// The process whose local it is, or `None` for a global.
        pid: Option<usize>,
        /// The variable, with any index or field.
        name: String,
        /// The new value.
        value: String,
    },
    /// An operation began that a history holds against its specification.
    Invoked {
        /// The process whose operation it is, if that is another, and this statement takes its request.
        caller: Option<String>,
        /// The name of the history.
        history: String,
        /// What tells the operation from the others that are pending.
        call: usize,
        /// The operation.
        operation: String,
    },
    /// It ended one.
    Responded {
        /// The name of the history.
        history: String,
        /// The same as in its invocation.
        call: usize,
        /// What it gave.
        result: String,
        /// Whether the specification allows that.
        fits: bool,
    },
    /// It started the process of this name.
    Started(String),
    /// It removed its own process.
    Ended,
    /// Anything else, in words.
    Noted(String),
}

/// A message on its way into or out of a channel.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Transfer {
    /// The channel's name.
    pub channel: String,
    /// The channel's number, from 1, which tells apart the local channels of one name. An `mpsc` channel has none.
    pub number: Option<usize>,
    /// The fields of the message. A Rust value is one field.
    pub fields: Vec<String>,
    /// Whether the channel has no buffer, so that the send and the receive are one step.
    pub is_rendezvous: bool,
    /// How many messages the channel holds afterwards.
    pub queued: usize,
    /// Whether a receive has left the message in the channel.
    pub is_kept: bool,
}

impl Transfer {
    /// The message in one piece: its only field, or its fields in parentheses.
    pub fn message(&self) -> String {
        tuple(&self.fields)
    }

    pub(crate) fn as_send(&self) -> String {
        format!("{}!{}", self.channel, self.message())
    }

    pub(crate) fn as_receive(&self) -> String {
        format!("{}?{}", self.channel, self.message())
    }
}

pub(crate) fn tuple(fields: &[String]) -> String {
    if let [field] = fields { field.clone() } else { format!("({})", fields.join(", ")) }
}

impl Display for Effect {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Sent(transfer) => write!(f, "sends {} to {}", transfer.message(), transfer.channel),
            Self::Received(transfer) => write!(f, "receives {} from {}", transfer.message(), transfer.channel),
            Self::Lost(transfer) => write!(f, "{} loses {}", transfer.channel, transfer.message()),
            Self::Printed(text) => write!(f, "prints {:?}", text.trim_end()),
            Self::Emitted { stream, event } => write!(f, "emits {event} to {stream}"),
            Self::Changed { name, value, .. } => write!(f, "{name} = {value}"),
            Self::Invoked { caller: None, history, operation, .. } => write!(f, "invokes {operation} on {history}"),
            Self::Invoked { caller: Some(caller), history, operation, .. } => {
                write!(f, "{caller} has invoked {operation} on {history}")
            }
            Self::Responded { history, result, .. } => write!(f, "gets {result} from {history}"),
            Self::Started(process) => write!(f, "starts {process}"),
            Self::Ended => f.write_str("ends"),
            Self::Noted(text) => f.write_str(text),
        }
    }
}
