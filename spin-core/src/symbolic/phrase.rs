//! A term over one state, as an expression of the module language in the user's names.

use std::collections::HashMap;

use easy_smt::SExpr;
use spin_lang::module::{System, Type};

use super::encode::Frame;
use super::terms::Terms;

/// How tightly an expression binds.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Level {
    Implication,
    Or,
    And,
    Comparison,
    Sum,
    Product,
    Prefix,
    Atom,
}

pub(super) struct Phrases<'a> {
    terms: &'a Terms,
    names: HashMap<SExpr, (String, &'a Type)>,
}

impl<'a> Phrases<'a> {
    pub(super) fn new(terms: &'a Terms, system: &'a System, frame: &Frame<SExpr>) -> Self {
        let scalars = system.variables.iter().zip(&frame.values).flat_map(|(variable, symbols)| {
            let names = cell_names(&variable.name, &variable.ty).into_iter();
            symbols.iter().copied().zip(names.map(|name| (name, variable.ty.cell())))
        });
        Self { terms, names: scalars.collect() }
    }

    pub(super) fn text(&self, term: SExpr) -> String {
        self.phrase(term).0
    }

    fn within(&self, term: SExpr, level: Level) -> String {
        match self.phrase(term) {
            (text, own) if own < level => format!("({text})"),
            (text, _) => text,
        }
    }

    fn phrase(&self, term: SExpr) -> (String, Level) {
        let Some((head, operands)) = self.terms.split(term) else {
            let name = self.names.get(&term).map(|(name, _)| name.clone());
            return (name.unwrap_or_else(|| self.terms.display(term).to_string()), Level::Atom);
        };
        let chain = |symbol: &str, level, inner| {
            (Vec::from_iter(operands.iter().map(|&it| self.within(it, inner))).join(symbol), level)
        };
        let call = |name: &str| (format!("{name}({})", chain(", ", Level::Atom, Level::Implication).0), Level::Atom);
        match (head, operands) {
            ("not", &[operand]) => match self.terms.split(operand) {
                Some((head, &[a, b])) if opposite(head).is_some() => {
                    self.comparison(opposite(head).unwrap_or(head), a, b)
                }
                Some(("not", &[inner])) => self.phrase(inner),
                _ => (format!("!{}", self.within(operand, Level::Prefix)), Level::Prefix),
            },
            (_, &[a, b]) if opposite(head).is_some() => self.comparison(head, a, b),
            ("and", _) => chain(" && ", Level::And, Level::And),
            ("or", _) => chain(" || ", Level::Or, Level::Or),
            ("=>", _) => chain(" => ", Level::Implication, Level::Or),
            ("ite", &[a, b, c]) => {
                (format!("if {} {{ {} }} else {{ {} }}", self.text(a), self.text(b), self.text(c)), Level::Implication)
            }
            ("-", &[operand]) => (format!("-{}", self.within(operand, Level::Atom)), Level::Prefix),
            ("-", _) => chain(" - ", Level::Sum, Level::Product),
            ("+", [first, rest @ ..]) => {
                let addend = |&it: &SExpr| match self.within(it, Level::Product) {
                    text if text.starts_with('-') => format!(" - {}", &text[1..]),
                    text => format!(" + {text}"),
                };
                (self.within(*first, Level::Sum) + &rest.iter().map(addend).collect::<String>(), Level::Sum)
            }
            ("*", &[a, b]) if ["-1", "-1.0"].contains(&&*self.text(a)) => self.phrase(self.terms.negate(b)),
            ("*", _) => chain(" * ", Level::Product, Level::Prefix),
            ("/", &[a, b]) => match decimal(&self.text(a), &self.text(b)) {
                Some(text) => (text, Level::Atom),
                None => chain(" / ", Level::Product, Level::Prefix),
            },
            ("int-quotient", _) => chain(" / ", Level::Product, Level::Prefix),
            ("int-remainder", _) => chain(" % ", Level::Product, Level::Prefix),
            // These two round down, and ours toward zero.
            ("mod", &[a, b]) => {
                let (a, b) = (self.within(a, Level::Product), self.within(b, Level::Prefix));
                (format!("({a} % {b} + abs({b})) % {b}"), Level::Product)
            }
            ("div", &[a, b]) => {
                let rest = self.within(self.terms.call("mod", [a, b]), Level::Product);
                (
                    format!("({} - {rest}) / {}", self.within(a, Level::Sum), self.within(b, Level::Prefix)),
                    Level::Product,
                )
            }
            ("let", &[bindings, body]) => {
                let pairs =
                    self.terms.get_list(bindings).into_iter().flatten().filter_map(|&it| self.terms.get_list(it));
                self.phrase(self.terms.substitute(body, &mut pairs.map(|pair| (pair[0], pair[1])).collect()))
            }
            ("to_real", _) => call("real"),
            _ => call(head.trim_start_matches("int-").trim_start_matches("real-")),
        }
    }

    fn comparison(&self, head: &str, a: SExpr, b: SExpr) -> (String, Level) {
        if let (Some((name, ty @ Type::Enum(_))), Some(limit)) = (self.names.get(&a), self.terms.get_i64(b)) {
            let passes = |&ordinal: &i64| match head {
                "<" => ordinal < limit,
                "<=" => ordinal <= limit,
                ">" => ordinal > limit,
                ">=" => ordinal >= limit,
                _ => (ordinal == limit) == (head == "="),
            };
            let (kept, dropped): (Vec<_>, Vec<_>) = (0..ty.count() as i64).partition(passes);
            let variants = Vec::from_iter(kept.iter().map(|&it| ty.value(it).to_string()));
            let text = match (&variants[..], &dropped[..]) {
                ([], _) | (_, []) => return (dropped.is_empty().to_string(), Level::Atom),
                ([only], _) => format!("{name} == {only}"),
                (_, &[only]) => format!("{name} != {}", ty.value(only)),
                _ => format!("{name} in {{{}}}", variants.join(", ")),
            };
            return (text, Level::Comparison);
        }
        let symbol = match head {
            "=" => "==",
            "distinct" | "xor" => "!=",
            other => other,
        };
        (format!("{} {symbol} {}", self.within(a, Level::Sum), self.within(b, Level::Sum)), Level::Comparison)
    }
}

/// The negation of a comparison.
fn opposite(head: &str) -> Option<&'static str> {
    Some(match head {
        "<" => ">=",
        "<=" => ">",
        ">" => "<=",
        ">=" => "<",
        "=" => "distinct",
        "distinct" | "xor" => "=",
        _ => return None,
    })
}

/// The quotient of two whole reals as a decimal, if that is short and exact.
fn decimal(dividend: &str, divisor: &str) -> Option<String> {
    const SCALE: u128 = 1_000_000;
    let [dividend, divisor] = [dividend, divisor].map(|it| it.strip_suffix(".0")?.parse::<u64>().ok().map(u128::from));
    let scaled = dividend? * SCALE.checked_div(divisor.filter(|it| SCALE.is_multiple_of(*it))?)?;
    let text = format!("{}.{:06}", scaled / SCALE, scaled % SCALE);
    Some(text[..text.trim_end_matches('0').len().max(text.len() - 5)].to_owned())
}

fn cell_names(name: &str, ty: &Type) -> Vec<String> {
    let Type::Array { index, element } = ty else { return vec![name.to_owned()] };
    index.values().flat_map(|at| cell_names(&format!("{name}[{at}]"), element)).collect()
}
