//! Types and declarations: where each variable lies, and what it starts as.

use std::ops::RangeInclusive;
use std::sync::Arc;

use indexmap::IndexMap;

use super::names::Symbol;
use super::{Lowerer, Owner};
use crate::ir::{
    Cell, Channel, ChannelType, Command, Expr, Field, Initialiser, Kind, Record, Scalar, Scope, Segment, Statement,
    Storage, Type, Variable,
};
use crate::{Span, ast, limits};

impl Lowerer<'_> {
    pub(super) fn mtype(&mut self, subtype: Option<&ast::Name>, names: &[ast::Name]) {
        let set = self.mtype_set(subtype);
        for name in names.iter().rev() {
            let members = &mut self.program.mtypes[usize::from(set)];
            members.insert(name.text.clone());
            let value = members.len() as i32;
            if value == 256 {
                self.diagnostics.error(name.span, "an mtype set can have at most 255 names");
            }
            self.bind(name, Symbol::Mtype { set, value });
        }
    }

    fn mtype_set(&mut self, subtype: Option<&ast::Name>) -> u16 {
        let entry = self.program.mtypes.entry(subtype.map(|name| name.text.clone()).unwrap_or_default());
        let index = entry.index();
        entry.or_default();
        u16::try_from(index).unwrap_or_else(|_| {
            self.diagnostics.error(subtype.map(|name| name.span).unwrap_or_default(), "too many mtype sets");
            0
        })
    }

    pub(super) fn typedef(&mut self, name: &ast::Name, declared: &[ast::Variable]) {
        let mut record = Record { name: name.text.clone(), fields: IndexMap::new(), size: 0, depth: 1, spread: (0, 0) };
        for field in declared {
            let ty = self.type_of(field);
            let default = self.initialiser(field, &ty);
            let offset = record.size;
            record.size = offset.saturating_add(ty.size());
            let ((leaves, longest), (more, path)) = (record.spread, ty.spread());
            record.spread = (leaves.saturating_add(more), longest.max(field.name.text.len() + 1 + path));
            if let Type::Record(inner) = ty.elements().0 {
                record.depth = record.depth.max(inner.depth + 1);
            }
            if record.fields.insert(field.name.text.clone(), Field { ty, offset, default }).is_some() {
                self.redeclared(&field.name, Span::default());
            }
        }
        if record.fields.is_empty() || record.size > limits::SEGMENT_SIZE || record.depth > limits::RECORD_DEPTH {
            let (size, depth) = (limits::SEGMENT_SIZE, limits::RECORD_DEPTH);
            let message = format!("a typedef must take 1 to {size} bytes and nest at most {depth} deep");
            self.diagnostics.error(name.span, message);
        } else if self.records.insert(name.text.clone(), Arc::new(record)).is_some() {
            self.redeclared(name, Span::default());
        }
    }

    pub(super) fn parameter(&mut self, parameter: &ast::Variable) {
        let ty = self.type_of(parameter);
        if parameter.length.is_some() || parameter.initialiser.is_some() {
            self.diagnostics.error(parameter.name.span, "a parameter cannot be an array or have an initialiser");
        }
        if let Some(offset) = self.allocate_variable(&parameter.name, &ty) {
            self.add_variable(parameter, ty, Storage::At(offset), None);
        }
    }

    /// Declares a variable that is set when its segment is created.
    pub(super) fn declare_and_initialise(&mut self, variable: &ast::Variable) {
        for statement in self.declare(variable) {
            self.initialise(statement, &variable.name);
        }
    }

    /// Declares a variable and creates its channels and records. Returns the assignments that give it its value.
    pub(super) fn declare(&mut self, variable: &ast::Variable) -> Vec<Statement> {
        let name = &variable.name;
        let ty = self.type_of(variable);
        let initialiser = self.initialiser(variable, &ty);
        let fixed = !self.prescan.assigned.contains(&name.text);
        let channel = match &initialiser {
            Some(Initialiser::Channel(channel)) if fixed => Some(channel.clone()),
            _ => None,
        };

        if let (Type::Scalar(scalar), true, Owner::Globals) = (&ty, fixed, self.owner) {
            let value = match &initialiser {
                None => Some(0),
                Some(Initialiser::Values(values)) => values[0].constant().filter(|&it| scalar.wrap(it) == it),
                Some(Initialiser::Channel(channel)) => self.channel(name.text.to_string(), channel, name).constant(),
            };
            if let Some(value) = value {
                let symbol = self.add_variable(variable, ty, Storage::Constant(value), channel);
                self.bind(name, symbol);
                return Vec::new();
            }
        }

        let Some(offset) = self.allocate_variable(name, &ty) else {
            self.bind(name, Symbol::Refused);
            return Vec::new();
        };
        let initialiser = initialiser.unwrap_or_else(|| Initialiser::Values(vec![Expr::Constant(0)]));
        let assignments = self.create(&name.text, &ty, offset, &initialiser, name);
        let symbol = self.add_variable(variable, ty, Storage::At(offset), channel);
        self.bind(name, symbol);
        assignments
    }

    /// Arranges for the channels and record defaults of a value to be set up with the segment.
    /// Returns the assignments that `initialiser` asks for beyond that.
    fn create(
        &mut self,
        path: &str,
        ty: &Type,
        offset: u32,
        initialiser: &Initialiser,
        name: &ast::Name,
    ) -> Vec<Statement> {
        let (element, count) = ty.elements();
        let scope = self.scope();
        let at = |index: u32| offset + index * element.size();
        let cell = |index, scalar| Cell { scope, offset: at(index), indices: Vec::new(), scalar };
        let path = |index| if matches!(ty, Type::Array(..)) { format!("{path}[{index}]") } else { path.to_owned() };
        match (element, initialiser) {
            (Type::Scalar(scalar), Initialiser::Values(values)) => {
                let assign = |(index, value): (u32, &Expr)| match count - index {
                    count @ 2.. if index as usize == values.len() - 1 => {
                        Statement::Fill { first: cell(index, *scalar), count, value: value.clone() }
                    }
                    _ => Statement::Assign(cell(index, *scalar), value.clone()),
                };
                return (0..count).zip(values).map(assign).collect();
            }
            (Type::Scalar(scalar), Initialiser::Channel(channel)) => {
                for index in 0..count {
                    let number = self.channel(path(index), channel, name);
                    self.initialise(Statement::Assign(cell(index, *scalar), number), name);
                }
            }
            (Type::Record(record), _) => {
                let zero = Initialiser::Values(Vec::new());
                for index in 0..count {
                    for (field_name, field) in &record.fields {
                        // Each element has its own copy of the defaults.
                        if let Some(Initialiser::Values(values)) = &field.default
                            && !self.afford(values.iter().map(Expr::size).sum(), name.span)
                        {
                            return Vec::new();
                        }
                        let (path, default) = (format!("{}.{field_name}", path(index)), field.default.as_ref());
                        let at = at(index) + field.offset;
                        for statement in self.create(&path, &field.ty, at, default.unwrap_or(&zero), name) {
                            self.initialise(statement, name);
                        }
                    }
                }
            }
            (Type::Array(..), _) => unreachable!("an array has one dimension"),
        }
        Vec::new()
    }

    /// Makes `statement` part of creating the segment.
    fn initialise(&mut self, statement: Statement, name: &ast::Name) {
        let (cell, count, value) = match &statement {
            Statement::Assign(cell, value) => (cell, 1, value),
            Statement::Fill { first, count, value } => (first, *count, value),
            _ => unreachable!("initialisers are assignments"),
        };
        if let Some(value) = value.constant().filter(|&value| cell.scalar.wrap(value) == value) {
            let width = cell.scalar.width;
            for index in 0..count {
                width.store(&mut self.segment_mut().image, (cell.offset + index * width as u32) as usize, value);
            }
        } else {
            let text = format!("the initialiser of {}", name.text).into();
            let command = self.program.add_command(Command { statements: vec![statement], span: name.span, text });
            self.segment_mut().initialisers.push(command);
        }
    }

    /// Adds a channel to the segment, and gives its number.
    fn channel(&mut self, path: String, ty: &Arc<ChannelType>, name: &ast::Name) -> Expr {
        let index = self.segment().channels.len() as u32;
        if index == limits::CHANNELS {
            self.diagnostics.error(name.span, format!("a model can have at most {} channels", limits::CHANNELS));
            return Expr::Constant(0);
        }
        let header = u32::from(self.program.reserves);
        let offset = self.allocate(ty.size().saturating_add(header), name.span).unwrap_or_default() + header;
        self.segment_mut().channels.push(Channel { name: path, offset, ty: ty.clone() });
        match self.scope() {
            Scope::Global => Expr::Constant(index as i32 + 1),
            Scope::Local => Expr::OwnChannel(index),
        }
    }

    fn add_variable(
        &mut self,
        &ast::Variable { ref name, hidden, .. }: &ast::Variable,
        ty: Type,
        storage: Storage,
        channel: Option<Arc<ChannelType>>,
    ) -> Symbol {
        let variables = &mut self.segment_mut().variables;
        let index = variables.len();
        variables.push(Variable { name: name.text.clone(), span: name.span, ty, storage, hidden, channel });
        match self.scope() {
            Scope::Global => Symbol::Global(index),
            Scope::Local => Symbol::Local(index),
        }
    }

    fn allocate_variable(&mut self, name: &ast::Name, ty: &Type) -> Option<u32> {
        self.allocate(ty.size(), name.span).filter(|_| self.afford(ty.cost(name.text.len()), name.span))
    }

    /// Adds `size` bytes to the segment, and gives their offset.
    pub(super) fn allocate(&mut self, size: u32, span: Span) -> Option<u32> {
        let offset = self.segment().image.len() as u32;
        if offset.saturating_add(size) > limits::SEGMENT_SIZE || self.allocated.saturating_add(size) > limits::DATA_SIZE
        {
            let (segment, all) = (limits::SEGMENT_SIZE, limits::DATA_SIZE);
            self.diagnostics
                .error(span, "with this declaration a state is too large")
                .help(format!("the globals and each proctype's locals may take {segment} bytes, and {all} in all"));
            return None;
        }
        self.allocated += size;
        self.segment_mut().image.resize((offset + size) as usize, 0);
        Some(offset)
    }

    fn type_of(&mut self, variable: &ast::Variable) -> Type {
        let element = self.element_type(&variable.ty);
        let Some(length) = &variable.length else { return element };
        let element = match (element, &variable.ty) {
            // SPIN stores an array of bits as bytes, and a model can tell.
            (Type::Scalar(scalar), ast::Type::Bit | ast::Type::Bool) => Type::Scalar(Scalar { mask: 0xff, ..scalar }),
            (element, _) => element,
        };
        Type::Array(Box::new(element), self.length(length))
    }

    /// SPIN takes a variable in an array's length for the constant that it is declared with.
    fn length(&mut self, length: &ast::Expr) -> u32 {
        let value = match self.expr(length) {
            Expr::Load(Cell { scope, offset, indices, scalar }) if indices.is_empty() => {
                let segment = if scope == Scope::Global { &self.program.globals } else { self.segment() };
                let value = segment.image.get(offset as usize..).filter(|bytes| !bytes.is_empty());
                let value = value.map(|bytes| scalar.width.load(bytes, 0)).filter(|&value| value > 0);
                if let Some(value) = value {
                    let message = format!("the array's length is {value}, whatever this variable becomes");
                    self.diagnostics.warning(length.span, message).help("use a `#define`");
                }
                value
            }
            value => value.constant(),
        };
        self.in_range(value, 1..=limits::SEGMENT_SIZE, "an array's length", length.span)
    }

    fn element_type(&mut self, ty: &ast::Type) -> Type {
        Type::Scalar(match ty {
            ast::Type::Bit => Scalar::unsigned(1),
            ast::Type::Bool => Scalar { kind: Kind::Bool, ..Scalar::unsigned(1) },
            ast::Type::Byte | ast::Type::Pid => Scalar::BYTE,
            ast::Type::Short => Scalar::SHORT,
            ast::Type::Int => Scalar::INT,
            ast::Type::Unsigned { width } => Scalar::unsigned(self.constant_in(width, 1..=31, "a number of bits")),
            ast::Type::Mtype { subtype } => {
                Scalar { kind: Kind::Mtype(self.mtype_set(subtype.as_ref())), ..Scalar::BYTE }
            }
            ast::Type::Chan => Scalar { kind: Kind::Channel, ..Scalar::BYTE },
            ast::Type::Record(name) => {
                if let Some(record) = self.records.get(&name.text) {
                    return Type::Record(record.clone());
                }
                let nearest = self.nearest(name, self.records.keys());
                self.refuse_name(name, "is not a type", nearest);
                Scalar::INT
            }
        })
    }

    fn initialiser(&mut self, variable: &ast::Variable, ty: &Type) -> Option<Initialiser> {
        let (initialiser, span) = (variable.initialiser.as_ref()?, variable.name.span);
        let (&Type::Scalar(scalar), count) = ty.elements() else {
            self.diagnostics.warning(span, "a record's initialiser is ignored").help("give its fields defaults");
            return None;
        };
        let values = match initialiser {
            ast::Initialiser::Value(value) => std::slice::from_ref(value),
            ast::Initialiser::List(values) => values,
            ast::Initialiser::Channel { capacity, fields } => {
                if scalar.kind != Kind::Channel {
                    self.diagnostics.error(span, "only a `chan` can be initialised with a channel");
                }
                return Some(Initialiser::Channel(Arc::new(self.channel_type(capacity, fields, span))));
            }
        };
        if values.len() > count as usize {
            let message =
                format!("this list has {} values for {}", values.len(), crate::count(count as usize, "element"));
            self.diagnostics.warning(span, message).help("the extra values are ignored");
        }
        let values = values.iter().take(count as usize);
        Some(Initialiser::Values(values.map(|value| self.value_for(value, scalar)).collect()))
    }

    fn channel_type(&mut self, capacity: &ast::Expr, fields: &[ast::Type], span: Span) -> ChannelType {
        let capacity = self.constant_in(capacity, 0..=limits::SEGMENT_SIZE, "a channel's capacity");
        let mut types: Vec<_> = fields.iter().map(|field| self.element_type(field)).collect();
        if types.iter().map(|ty| u64::from(ty.size())).sum::<u64>() > limits::SEGMENT_SIZE.into() {
            self.diagnostics.error(span, format!("a message can take at most {} bytes", limits::SEGMENT_SIZE));
            types.clear();
        }
        ChannelType::new(capacity, self.scalars(&types, span).unwrap_or_default())
    }

    /// The types of the leaves of `types`, unless the model has grown too large.
    pub(super) fn scalars(&mut self, types: &[Type], span: Span) -> Option<Vec<Scalar>> {
        let affordable = types.iter().all(|ty| self.afford(ty.cost(0), span));
        affordable.then(|| types.iter().flat_map(Type::leaves).map(|leaf| leaf.scalar).collect())
    }

    /// The value of a constant that must lie in `range`.
    pub(super) fn constant_in(&mut self, expr: &ast::Expr, range: RangeInclusive<u32>, what: &str) -> u32 {
        let value = self.expr(expr).constant();
        self.in_range(value, range, what, expr.span)
    }

    fn in_range(&mut self, value: Option<i32>, range: RangeInclusive<u32>, what: &str, span: Span) -> u32 {
        let value = value.and_then(|value| u32::try_from(value).ok());
        value.filter(|value| range.contains(value)).unwrap_or_else(|| {
            self.diagnostics
                .error(span, format!("{what} must be a constant from {} to {}", range.start(), range.end()));
            1
        })
    }

    pub(super) fn scope(&self) -> Scope {
        if matches!(self.owner, Owner::Proctype(_)) { Scope::Local } else { Scope::Global }
    }

    /// The segment that declarations go to. A claim's variables are globals that only it can name.
    pub(super) fn segment(&self) -> &Segment {
        match self.owner {
            Owner::Proctype(id) => &self.program.proctype(id).locals,
            _ => &self.program.globals,
        }
    }

    fn segment_mut(&mut self) -> &mut Segment {
        match self.owner {
            Owner::Proctype(id) => &mut self.program.proctypes[id.0 as usize].locals,
            _ => &mut self.program.globals,
        }
    }
}
