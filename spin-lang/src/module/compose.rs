//! Joins modules into a [`System`], and refuses those that do not fit.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::{
    Component, ComponentId, Element, Expr, ExprKind, Flag, FunctionId, Module, Role, Stage, System, Time, Type, VarId,
    Variable,
};
use crate::{Diagnostics, FileId, Span};

impl System {
    /// `modules`, stepping together. If the diagnostics have errors, the system is good only for its sources.
    ///
    /// A local or a definition keeps its name unless another variable has it too. It is then `module.name`.
    pub fn compose(modules: &[Module]) -> (Self, Diagnostics) {
        let (mut system, mut diagnostics) = (Self::default(), Diagnostics::default());
        let mut namesakes = HashMap::<_, Vec<Role>>::new();
        for variable in modules.iter().flat_map(|module| &module.variables) {
            namesakes.entry(&*variable.name).or_default().push(variable.role);
        }
        let is_private = |variable: &Variable| match (variable.role, &namesakes[&*variable.name][..]) {
            (Role::Local, [_, _, ..]) => true,
            (Role::Define, all @ [_, _, ..]) => all.iter().all(|role| matches!(role, Role::Define | Role::Local)),
            _ => false,
        };

        let mut linker = Linker::new(&mut system, &mut diagnostics);
        let mut parts = Vec::new();
        for (number, module) in (1..).zip(modules) {
            let is_unique = |name: &Arc<str>| modules.iter().filter(|it| it.name.as_ref() == Some(name)).count() == 1;
            let name = match &module.name {
                Some(name) if is_unique(name) => name.clone(),
                name => format!("{}{number}", name.as_deref().unwrap_or("module")).into(),
            };
            parts.push(linker.begin(module, name, false, is_private));
        }
        // Only now is every writer known.
        if modules.iter().all(|module| !module.mistakes.has_errors()) {
            linker.publish_free_arrays(&parts);
            let members = Vec::from_iter(parts.iter().filter(|it| it.module.is_interleaved).map(|it| it.component));
            parts.into_iter().for_each(|part| linker.finish(part, Inputs::MayBeFree));
            linker.refuse_overlaps();
            system.interleave(&members);
            system.order(&mut diagnostics);
        }
        (system, diagnostics)
    }

    /// Adds an observer as one more component. Ids that were given out before stay valid.
    ///
    /// Its inputs become the [visible](Self::visible) variables of the same names, which must have the same type or a
    /// narrower one. Its functions and parameters are shared by name. The rest is private, as `name.variable`.
    pub fn attach(&mut self, name: &str, observer: &Module, diagnostics: &mut Diagnostics) -> Option<Flag> {
        self.add_observer(name, observer, Inputs::MustMatch, diagnostics)
    }

    /// Gives the system a `parameter` of `observer`, so that all observers see one value of it though they run apart.
    pub fn adopt(&mut self, observer: &Module, parameter: &Variable) {
        let (id, file) = (VarId(self.variables.len()), self.add_source(observer));
        self.variables.push(Variable { span: Span { file, ..parameter.span }, ..parameter.clone() });
        self.initial_order.push(id);
        self.step_order.push(Stage::Settle(id));
    }

    fn add_source(&mut self, Module { sources, .. }: &Module) -> FileId {
        let own = FileId::default();
        self.sources.add(sources.name(own), sources.text(own), sources.first_line(own))
    }

    /// An observer by itself, so that all its inputs are free. Whoever steps it supplies them.
    pub fn of_observer(name: &str, observer: &Module) -> (Self, Option<Flag>, Diagnostics) {
        let (mut system, mut diagnostics) = (Self::default(), Diagnostics::default());
        let flag = system.add_observer(name, observer, Inputs::MayBeFree, &mut diagnostics);
        (system, flag, diagnostics)
    }

    fn add_observer(
        &mut self,
        name: &str,
        module: &Module,
        inputs: Inputs,
        diagnostics: &mut Diagnostics,
    ) -> Option<Flag> {
        let errors = diagnostics.error_count();
        // An observer that cannot fire keeps its values, but its `pre` must go on.
        let mut timed = (!module.delays.is_empty()).then(|| module.clone());
        if let Some(timed) = &mut timed {
            timed.keep_delays_running();
        }
        let module = timed.as_ref().unwrap_or(module);
        let mut linker = Linker::new(self, diagnostics);
        let part = linker.begin(module, name.into(), true, |_| true);
        if module.mistakes.has_errors() {
            return None;
        }
        let (file, ids) = (part.file, part.variables.clone());
        linker.finish(part, inputs);
        let commands = timed.iter().flat_map(|it| &it.transition).flat_map(|it| &it.commands);
        if let Some(choice) = commands.flat_map(|it| &it.assignments).find(|it| it.value.may_be_empty()) {
            let message = "an observer with `pre` or `->` must always step, but this set may be empty";
            diagnostics.error(Span { file, ..choice.span }, message).help("choose from `{a, b}` or `any`");
        }
        let own = |name| {
            module
                .find(name)
                .and_then(|it| ids[it.0])
                .filter(|&id| self[id].owner.is_some_and(|it| it.0 + 1 == self.components.len()))
        };
        let flag = match (own("ok"), own("alarm")) {
            (Some(id), None) if self[id].ty == Type::Bool => Flag::Ok(id),
            (None, Some(id)) if self[id].ty == Type::Bool => Flag::Alarm(id),
            (None, None) if !module.axioms.is_empty() => Flag::Axioms,
            (ok, alarm) => {
                let span = alarm.or(ok).map_or(Span { file, start: 0, end: 0 }, |id| self[id].span);
                let message = format!("the observer `{name}` needs one `bool` of its own, called `ok` or `alarm`");
                diagnostics.error(span, message).help("for a condition on each state, write `define ok = ..;`");
                return None;
            }
        };
        if diagnostics.error_count() == errors {
            self.order(diagnostics);
        }
        (diagnostics.error_count() == errors).then_some(flag)
    }
}

/// Whether an input that nothing in the system writes is free, or a mistake.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Inputs {
    MayBeFree,
    MustMatch,
}

struct Linker<'a> {
    system: &'a mut System,
    /// What inputs can bind to.
    public: HashMap<Arc<str>, VarId>,
    /// The outputs of modules that take turns, which any of those may write.
    shared: HashSet<VarId>,
    diagnostics: &'a mut Diagnostics,
}

/// A module that is half added: its own variables have their ids, and its inputs have none yet.
struct Part<'m> {
    module: &'m Module,
    component: ComponentId,
    file: FileId,
    variables: Vec<Option<VarId>>,
}

impl<'a> Linker<'a> {
    fn new(system: &'a mut System, diagnostics: &'a mut Diagnostics) -> Self {
        let public = system.visible().map(|(id, variable)| (variable.name.clone(), id)).collect();
        Self { system, public, shared: HashSet::new(), diagnostics }
    }

    fn begin<'m>(
        &mut self,
        module: &'m Module,
        name: Arc<str>,
        is_observer: bool,
        is_private: impl Fn(&Variable) -> bool,
    ) -> Part<'m> {
        let file = self.system.add_source(module);
        for mistake in module.mistakes.iter() {
            let error = self.diagnostics.error(Span { file, ..mistake.span }, &mistake.message);
            error.related =
                mistake.related.iter().map(|(span, label)| (Span { file, ..*span }, label.clone())).collect();
            error.help.clone_from(&mistake.help);
        }
        let component = ComponentId(self.system.components.len());
        self.system.components.push(Component::new(name.clone(), is_observer));
        let variables = module.variables.iter().map(|variable| {
            let mut variable = Variable { span: Span { file, ..variable.span }, value: None, ..variable.clone() };
            match variable.role {
                Role::Input => return None,
                Role::Parameter => return Some(self.publish(variable)),
                _ => variable.owner = Some(component),
            }
            if module.is_interleaved && variable.role == Role::Output && !is_observer {
                return Some(self.share_output(variable));
            } else if !is_private(&variable) {
                return Some(self.publish(variable));
            }
            Some(self.push(Variable { name: format!("{name}.{}", variable.name).into(), ..variable }))
        });
        Part { module, component, file, variables: variables.collect() }
    }

    /// Binds the inputs of `part`, and moves its expressions into the system.
    fn finish(&mut self, Part { module, component, file, variables }: Part<'_>, inputs: Inputs) {
        let meanings = variables.iter().zip(&module.variables).map(|(id, variable)| match *id {
            Some(id) => self.read(id),
            None => self.bind(Variable { span: Span { file, ..variable.span }, ..variable.clone() }, inputs),
        });
        let meanings: Vec<_> = meanings.collect();
        let functions = module.functions.iter().map(|it| self.share_function(it, file)).collect();
        let relocation = Relocation { meanings, functions, file };

        for (variable, id) in module.variables.iter().zip(&variables) {
            if let (Some(mut value), Some(id)) = (variable.value.clone(), id) {
                value.operands_mut().into_iter().for_each(|operand| relocation.apply(operand));
                let known = &mut self.system.variables[id.0];
                if known.value.as_ref().is_some_and(|first| !first.is_same(&value)) {
                    let message = format!("`{}` has another initial value elsewhere", known.name);
                    self.diagnostics
                        .error(Span { file, ..variable.span }, message)
                        .related(known.span, "it is also declared here");
                }
                known.value = Some(value);
            }
        }
        let Component { inputs, axioms, transition, .. } = &mut self.system.components[component.0];
        let bound = variables.iter().zip(&relocation.meanings).filter(|(id, _)| id.is_none());
        inputs.extend(bound.flat_map(|(_, meaning)| meaning.reads(Time::Current)));
        axioms.clone_from(&module.axioms);
        axioms.iter_mut().for_each(|axiom| relocation.apply(axiom));
        transition.clone_from(&module.transition);
        let Some(transition) = transition else { return };
        transition.span.file = file;
        for command in &mut transition.commands {
            command.span.file = file;
            if let Some(guard) = &mut command.guard {
                relocation.apply(guard);
            }
            for assignment in &mut command.assignments {
                assignment.target = variables[assignment.target.0].expect("no command assigns an input");
                assignment.span.file = file;
                assignment.value.operands_mut().into_iter().for_each(|operand| relocation.apply(operand));
            }
        }
    }

    fn push(&mut self, variable: Variable) -> VarId {
        self.system.variables.push(variable);
        VarId(self.system.variables.len() - 1)
    }

    /// Adds a variable that others can name. Only a parameter may be there already.
    fn publish(&mut self, variable: Variable) -> VarId {
        let Some(&id) = self.public.get(&variable.name) else {
            self.public.insert(variable.name.clone(), VarId(self.system.variables.len()));
            return self.push(variable);
        };
        let (first, Variable { name, span, .. }) = (&self.system[id], &variable);
        match [first.role, variable.role].map(|role| role == Role::Parameter) {
            [true, true] if first.ty == variable.ty => return id,
            [true, true] => {
                self.mismatch(&variable, &self.read(id), "a parameter has the same type wherever it is declared")
            }
            [false, false] => {
                let error = self.diagnostics.error(*span, format!("two modules write `{name}`"));
                error.related(first.span, "it is also written here").help("`rename` one of them, or make it `local`");
            }
            _ => {
                let error = self.diagnostics.error(*span, format!("`{name}` is both a parameter and a variable"));
                error.related(first.span, "it is also declared here");
            }
        }
        self.push(variable)
    }

    fn share_output(&mut self, variable: Variable) -> VarId {
        let known = self.public.get(&variable.name).copied().filter(|id| self.shared.contains(id));
        if let Some(id) = known.filter(|&id| self.system[id].ty != variable.ty) {
            self.mismatch(&variable, &self.read(id), "modules that take turns give an output that they share one type");
        }
        let id = known.unwrap_or_else(|| self.publish(variable));
        self.shared.insert(id);
        id
    }

    /// What `input` stands for.
    fn bind(&mut self, input: Variable, inputs: Inputs) -> Expr {
        let Some(source) = self.resolve(&input.name, &input.ty, inputs) else {
            if inputs == Inputs::MustMatch {
                self.unmatched(&input);
            }
            let id = self.publish(input);
            return self.read(id);
        };
        let is_free = source.reads(Time::Current).into_iter().all(|id| self.system[id].role == Role::Input);
        // Taking the narrower of two free inputs would hide some runs of the module that declares the wider.
        if is_free && inputs == Inputs::MayBeFree && source.ty != input.ty {
            self.mismatch(&input, &source, "no module writes it, so all that read it must give it the same type");
        } else if !input.ty.includes(&source.ty) {
            self.mismatch(&input, &source, "an input's type must include every value of the variable that it reads");
        }
        source
    }

    /// What is called `name`: a variable, an element of one, or an array of type `ty` whose elements are variables.
    fn resolve(&self, name: &str, ty: &Type, inputs: Inputs) -> Option<Expr> {
        let is_readable = |id: &&VarId| inputs == Inputs::MustMatch || self.system[**id].role != Role::Local;
        if let Some(&id) = self.public.get(name).filter(is_readable) {
            return Some(self.read(id));
        }
        if let Some((array, indices)) = Element::split(name)
            && let Some(&id) = self.public.get(array).filter(is_readable)
        {
            return Some(self.system[id].ty.element(indices)?.of(self.read(id)));
        }
        let Type::Array { index, element } = ty else { return None };
        let parts = index.values().map(|at| self.resolve(&format!("{name}[{at}]"), element, inputs));
        let parts: Vec<_> = parts.collect::<Option<_>>()?;
        let misfit = parts.iter().find(|part| !element.includes(&part.ty));
        let ty =
            Type::Array { index: index.clone(), element: Box::new(misfit.map_or(&**element, |it| &it.ty).clone()) };
        Some(Expr { span: parts[0].span, ty, kind: ExprKind::Array(parts) })
    }

    fn read(&self, id: VarId) -> Expr {
        let Variable { ty, span, .. } = &self.system[id];
        Expr { kind: ExprKind::Variable(id, Time::Current), ty: ty.clone(), span: *span }
    }

    /// Adds the free inputs that others read elements of, so that the order of the modules does not matter.
    fn publish_free_arrays(&mut self, parts: &[Part<'_>]) {
        let variables = parts.iter().flat_map(|part| part.module.variables.iter().map(|it| (part.file, it)));
        let inputs = variables.filter(|(_, it)| it.role == Role::Input);
        let arrays: HashSet<_> = inputs.clone().filter_map(|(_, it)| Some(Element::split(&it.name)?.0)).collect();
        for (file, input) in inputs.filter(|(_, it)| arrays.contains(&*it.name)) {
            if self.resolve(&input.name, &input.ty, Inputs::MayBeFree).is_none() {
                self.publish(Variable { span: Span { file, ..input.span }, ..input.clone() });
            }
        }
    }

    /// Refuses a variable that is named as a part of another, but is not connected with it.
    fn refuse_overlaps(&mut self) {
        for Variable { name, span, role, .. } in &self.system.variables {
            let mut wholes = name.match_indices('[').filter_map(|(at, _)| self.public.get(name[..at].trim_end()));
            let Some(whole) = wholes.next().map(|&id| &self.system[id]) else { continue };
            let help = match (role, whole.role) {
                (Role::Input, Role::Local) => "other modules cannot read a `local`; make it an `output`",
                (Role::Input, _) => "an index must be a number or a variant that lies within the array",
                (_, Role::Input) => "an array can be read from its elements only if modules write all of them",
                _ => "one module writes all of an array, or each element is written and none declares the array",
            };
            let message = format!("`{name}` cannot be connected with `{}`, which is `{}`", whole.name, whole.ty);
            self.diagnostics.error(*span, message).related(whole.span, "it is declared here").help(help);
        }
    }

    fn mismatch(&mut self, Variable { name, ty, span, .. }: &Variable, other: &Expr, help: &str) {
        let error = self.diagnostics.error(*span, format!("`{name}` is `{ty}` here, but `{}` elsewhere", other.ty));
        error.related(other.span, format!("it is `{}` here", other.ty)).help(help);
    }

    fn unmatched(&mut self, Variable { name, span, .. }: &Variable) {
        let error =
            self.diagnostics.error(*span, format!("the observer's input `{name}` matches nothing in the model"));
        let known = || self.system.visible().map(|(_, variable)| &*variable.name);
        if let Some(private) = known().find(|known| known.rsplit_once('.').is_some_and(|(_, it)| it == &**name)) {
            error.help(format!("several modules have one; `rename` the input to `{private}`, say"));
        } else if let Some(nearest) = crate::nearest(name, known()) {
            error.help(format!("did you mean `{nearest}`?"));
        }
    }

    fn share_function(&mut self, function: &super::Function, file: FileId) -> FunctionId {
        let (functions, span) = (&mut self.system.functions, Span { file, ..function.span });
        let index = functions.iter().position(|it| it.name == function.name).unwrap_or_else(|| {
            functions.push(super::Function { span, ..function.clone() });
            functions.len() - 1
        });
        let first = &functions[index];
        if (&first.parameters, &first.result) != (&function.parameters, &function.result) {
            let error =
                self.diagnostics.error(span, format!("the function `{}` has other types elsewhere", first.name));
            error.related(first.span, "it is also declared here");
        }
        FunctionId(index)
    }
}

/// Where a module's ids and spans point in the system.
struct Relocation {
    /// What each variable stands for.
    meanings: Vec<Expr>,
    functions: Vec<FunctionId>,
    file: FileId,
}

impl Relocation {
    fn apply(&self, expr: &mut Expr) {
        expr.span.file = self.file;
        match &mut expr.kind {
            &mut ExprKind::Variable(id, time) => {
                expr.kind = self.meanings[id.0].kind.clone();
                return expr.place(time, expr.span);
            }
            ExprKind::Apply(id, _) => *id = self.functions[id.0],
            _ => {}
        }
        expr.operands_mut().into_iter().for_each(|operand| self.apply(operand));
    }
}
