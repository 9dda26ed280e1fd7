//! A three-stage pipeline with bypasses, and a bug that an adder hides.
//!
//! The pipeline must compute what a machine that runs one instruction at a time does. The bug swaps the operands when
//! the second is bypassed. A model with an adder for its ALU is proved correct, since addition commutes. With an
//! uninterpreted ALU, which stands for all of them, the bug shows within three steps.

use spin_dsl::prelude::*;

fn any_alu() -> Module {
    module! {
        function alu(int, int, int) -> int;
        input op, a, b: int;
        define result = alu(op, a, b);
    }
}

fn adder() -> Module {
    module! {
        input op, a, b: int;
        define result = a + b;
    }
}

/// Issue, execute, write back. Each instruction is `rd = op(ra, rb)`.
fn pipeline(has_bug: bool) -> Module {
    module! {
        type Register = 0..4;
        input go: bool;
        input op, ex_result: int;
        input ra, rb, rd: Register;
        output registers: [int; Register];
        output ex_valid, wb_valid: bool = false;
        output ex_rd, wb_rd: Register;
        output ex_op, ex_a, ex_b, wb_result: int;

        define read(r: Register) =
            if ex_valid && ex_rd == r { ex_result } else if wb_valid && wb_rd == r { wb_result } else { registers[r] };
        define visible = [read(0), read(1), read(2), read(3)];
        define swap = #has_bug && ex_valid && ex_rd == rb;
        transition {
            true => {
                next(ex_valid) = go; next(ex_op) = op; next(ex_rd) = rd;
                next(ex_a) = visible[if swap { rb } else { ra }];
                next(ex_b) = visible[if swap { ra } else { rb }];
                next(wb_valid) = ex_valid; next(wb_rd) = ex_rd; next(wb_result) = ex_result;
                next(registers[wb_rd]) = if wb_valid { wb_result } else { registers[wb_rd] }
            }
        }
    }
}

/// Runs each instruction at once, and holds its result back for as long as the pipeline takes.
fn reference() -> Module {
    module! {
        input go: bool;
        input ref_result: int;
        input ra, rb, rd: 0..4;
        input registers: [int; 4];
        output model: [int; 4] = registers;
        output pending, expected: int;
        define ref_a = model[ra];
        define ref_b = model[rb];
        transition {
            true => {
                next(model[rd]) = if go { ref_result } else { model[rd] };
                next(pending) = ref_result; next(expected) = pending
            }
        }
    }
}

fn processor(alu: Module, has_bug: bool) -> Model {
    let wired = |stage: &str| {
        ["a", "b", "result"].iter().fold(alu.clone(), |alu, port| alu.rename(port, &format!("{stage}_{port}")))
    };
    let mut model =
        Model::from_modules([pipeline(has_bug), wired("ex").rename("op", "ex_op"), reference(), wired("ref")]);
    model.ltl("results agree", ltl!([] (wb_valid -> wb_result == expected)));
    model
}

/// A register that nobody reads could differ for ever, so no induction succeeds without this.
fn with_lemma(mut model: Model) -> Model {
    model.lemma("registers agree", module! { input visible, model: [int; 4]; define ok = visible == model; });
    model
}

fn main() {
    println!("Without a lemma:\n{}\n", processor(any_alu(), false).checker().max_depth(2).run());
    println!("With it:\n{}\n", with_lemma(processor(any_alu(), false)).check());
    println!("The bug, with an adder:\n{}\n", with_lemma(processor(adder(), true)).check());
    println!("The bug, with any ALU:\n{}", with_lemma(processor(any_alu(), true)).check());
}

#[test]
fn the_proof_needs_its_lemma() {
    assert_eq!(processor(any_alu(), false).checker().max_depth(3).run().verdict(), Verdict::Incomplete);
    let report = with_lemma(processor(any_alu(), false)).check();
    report.assert_holds();
    assert_eq!(report.property("results agree").induction_depth(), Some(2));
}

#[test]
fn an_adder_hides_the_bug() {
    with_lemma(processor(adder(), true)).check().assert_holds();
    assert_eq!(with_lemma(processor(any_alu(), true)).check().assert_violated("results agree").len(), 3);
}
