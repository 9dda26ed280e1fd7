//! Why a check cannot start.

use std::sync::Arc;

/// A problem, or the options of its check, were put together wrongly.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each variant is described by its message")]
pub enum ConfigError {
    #[error("the model has no {what} `{name}`; it has {}", list(known))]
    Unknown { what: &'static str, name: String, known: Vec<String> },
    #[error("the model already has a property, bound or assumption named `{0}`")]
    Duplicate(String),
    #[error("`{name}` cannot be checked: {cause}")]
    TooLarge {
        name: String,
        #[source]
        cause: Arc<dyn std::error::Error + Send + Sync>,
    },
    #[error("the option `{0}` cannot be made fair: it follows another choice in the same `atomic` or `d_step`")]
    OptionBehindChoice(String),
    #[error("`{name}` cannot observe this model: {cause}")]
    Observer { name: String, cause: String },
    #[error("`{name}` cannot be checked with a solver: {cause}")]
    Unsupported { name: String, cause: &'static str },
    #[error("{0}")]
    Design(String),
    #[error("{0}")]
    Cluster(String),
}

fn list(names: &[String]) -> String {
    if names.is_empty() { "none".to_owned() } else { format!("`{}`", names.join("`, `")) }
}
