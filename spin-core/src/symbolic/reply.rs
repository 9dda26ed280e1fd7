//! What a solver prints: S-expressions, and the exact numbers in them.

use std::fmt;
use std::io::{self, BufRead, Read};

use num_rational::BigRational;

/// A longer reply is nonsense.
const MAX_BYTES: u64 = 64 << 20;

/// So is one that nests deeper.
const MAX_DEPTH: usize = 400;

/// One answer of a solver.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Reply {
    /// A symbol, a number or a string, as it was printed.
    Atom(String),
    List(Vec<Reply>),
}

impl Reply {
    /// The next reply in `input`, or `None` if that has ended.
    pub(super) fn read(input: &mut impl BufRead) -> io::Result<Option<Self>> {
        let malformed = |what| Err(io::Error::new(io::ErrorKind::InvalidData, what));
        let (mut lists, mut atom, mut quote) = (vec![Vec::new()], Vec::new(), None);
        let mut input = input.take(MAX_BYTES);
        for byte in input.by_ref().bytes() {
            let byte = byte?;
            if quote.is_some() || !(byte.is_ascii_whitespace() || b"()".contains(&byte)) {
                if quote.take_if(|quote| *quote == byte).is_none() && b"|\"".contains(&byte) {
                    quote.get_or_insert(byte);
                }
                atom.push(byte);
                continue;
            }
            let mut items = lists.pop().expect("the outermost list is never closed");
            if !atom.is_empty() {
                items.push(Self::Atom(String::from_utf8_lossy(&std::mem::take(&mut atom)).into_owned()));
            }
            match (byte, lists.len()) {
                (b'(', MAX_DEPTH) => return malformed("a reply that nests too deep"),
                (b'(', _) => lists.extend([items, Vec::new()]),
                (b')', 0) => return malformed("a `)` that closes nothing"),
                (b')', depth) => lists[depth - 1].push(Self::List(items)),
                _ => lists.push(items),
            }
            if let [outermost] = &mut lists[..]
                && let Some(reply) = outermost.pop()
            {
                return Ok(Some(reply));
            }
        }
        if input.limit() == 0 { malformed("an endless reply") } else { Ok(None) }
    }

    pub(super) fn atom(&self) -> Option<&str> {
        if let Self::Atom(text) = self { Some(text) } else { None }
    }

    pub(super) fn list(&self) -> Option<&[Self]> {
        if let Self::List(items) = self { Some(items) } else { None }
    }

    /// The rational number that this spells, such as `7`, `0.25` or `(- (/ 1 3))`.
    pub(super) fn number(&self) -> Option<BigRational> {
        match self {
            Self::Atom(text) => {
                let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
                let digits = [whole, fraction].concat();
                digits.bytes().all(|byte| byte.is_ascii_digit()).then_some(())?;
                format!("{digits}/1{}", "0".repeat(fraction.len())).parse().ok()
            }
            Self::List(items) => match (items.first()?.atom()?, &items[1..]) {
                ("-", [operand]) => Some(-operand.number()?),
                ("/", [dividend, divisor]) => {
                    let divisor = divisor.number().filter(|divisor| *divisor != BigRational::default())?;
                    Some(dividend.number()? / divisor)
                }
                _ => None,
            },
        }
    }
}

impl fmt::Display for Reply {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Atom(text) => f.write_str(text),
            Self::List(items) => write!(f, "({})", items.iter().map(Self::to_string).collect::<Vec<_>>().join(" ")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> io::Result<Vec<Reply>> {
        let mut input = text.as_bytes();
        std::iter::from_fn(|| Reply::read(&mut input).transpose()).collect()
    }

    #[test]
    fn quotes_hide_brackets_and_spaces() {
        let replies = read("sat\n((|a ) b|\n  (as @|s \" t|_0 s)))\n(error \"no | (here\")\n").unwrap();
        let texts: Vec<_> = replies.iter().map(Reply::to_string).collect();
        assert_eq!(texts, ["sat", "((|a ) b| (as @|s \" t|_0 s)))", "(error \"no | (here\")"]);
    }

    #[test]
    fn half_an_answer_is_no_answer() {
        assert_eq!(read("unsat").unwrap(), []);
        assert_eq!(read("((x 1)\n").unwrap(), []);
        assert!(read(")").is_err());
        assert!(read(&"(".repeat(1000)).is_err());
    }

    #[test]
    fn numbers_are_exact() {
        let number = |text: &str| read(&format!("{text}\n")).unwrap()[0].number().map(|it| it.to_string());
        assert_eq!(number("0.125").unwrap(), "1/8");
        assert_eq!(number("(- (/ 21.0 63.0))").unwrap(), "-1/3");
        assert_eq!(number("(/ (- 4) 2)").unwrap(), "-2");
        assert_eq!(
            number("340282366920938463463374607431768211457").unwrap(),
            "340282366920938463463374607431768211457"
        );
        for text in ["(/ 1 0)", "(root-obj (+ (^ x 2) (- 2)) 1)", "1.41?", "true", ".", "()"] {
            assert_eq!(number(text), None, "{text}");
        }
    }
}
