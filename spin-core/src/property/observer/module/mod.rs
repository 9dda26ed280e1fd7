//! Modules as observers. Each is a [`Circuit`] of its own, whose inputs are given by a model or by live code.

mod binding;
mod monitor;
mod stepper;

use std::sync::Arc;

use spin_lang::module::{Flag, Module, Role, System, VarId, Variable};

pub use self::monitor::Inputs;
pub(crate) use self::stepper::bind;
use crate::front::modules::circuit::{Circuit, Registers};
use crate::machine::fault::Fault;

/// An observer by itself.
struct Compiled {
    circuit: Circuit,
    flag: Flag,
    /// The inputs, and the parameters that come from outside too.
    given: Vec<VarId>,
}

impl Compiled {
    /// A parameter that is not `is_known` outside takes every value of its type.
    fn new(name: &str, module: &Module, is_known: impl Fn(&str) -> bool) -> Result<Self, String> {
        let (system, flag, diagnostics) = System::of_observer(name, module);
        let Some(flag) = flag else { return Err(format!("\n{}", diagnostics.render(&system.sources, false))) };
        let is_given = |it: &Variable| it.role == Role::Input || it.role == Role::Parameter && is_known(&it.name);
        let given: Vec<_> = (0..system.variables.len()).map(VarId).filter(|&id| is_given(&system[id])).collect();
        Ok(Self { circuit: Circuit::new(Arc::new(system), &given)?, flag, given })
    }

    /// Gives `emit` each next state and whether that says yes. The registers hold the given variables of that state and,
    /// unless it `is_start`, all of the current one. Only a start can give nothing.
    fn advance(&self, is_start: bool, registers: &mut Registers, mut emit: impl FnMut(Result<(&[i64], bool), Fault>)) {
        let run = if is_start { Circuit::start } else { Circuit::step };
        run(&self.circuit, registers, &mut |registers, result| {
            let row = &*registers.next();
            emit(result.map(|()| (row, self.says_yes(row))).map_err(|sited| sited.fault));
        });
    }

    fn says_yes(&self, row: &[i64]) -> bool {
        match self.flag {
            Flag::Ok(id) => row[self.circuit.cells(id).start] != 0,
            Flag::Alarm(id) => row[self.circuit.cells(id).start] == 0,
            Flag::Axioms => true,
        }
    }
}
