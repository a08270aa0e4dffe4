//! What the parsers of all languages produce, and how they follow conditional compilation.

/// The part of a source that a token or line is in. The numbers are indices of routines.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Part {
    /// Data, a type, a constant or a macro.
    Global,
    /// An import, or a declaration of a routine that is defined elsewhere.
    Reference,
    /// A routine's header, and in Pascal its local constants and types.
    Header(usize),
    /// A Pascal routine's `var` section.
    Variables(usize),
    Body(usize),
}

impl Part {
    pub(crate) fn routine(self) -> Option<usize> {
        match self {
            Part::Header(routine) | Part::Variables(routine) | Part::Body(routine) => Some(routine),
            Part::Global | Part::Reference => None,
        }
    }
}

#[derive(Default)]
pub(crate) struct Routine {
    /// In lower case, without the name of its class.
    pub name: String,
    /// fpc credits the code of an inlined routine to the line that calls it.
    pub is_inlined: bool,
    /// It is inside another routine, so only its own file can call it.
    pub is_nested: bool,
    /// It may run although no changed line names it, as an overriding method or Go's `init` does.
    pub is_called_implicitly: bool,
    /// The indices of its lines in the outline, with those of the routines nested in it.
    pub lines: std::ops::Range<usize>,
}

/// The part of each token, and the routines. `None` if the blocks do not nest.
pub(super) type Parsed = Option<(Vec<Part>, Vec<Routine>)>;

/// The parser's state at each open `#if` or `{$if}`. Every branch starts from that state, since
/// two branches may each open the same block.
#[derive(Default)]
pub(super) struct Conditionals<State>(Vec<State>);

impl<State: Clone> Conditionals<State> {
    /// False if `directive` is not the name of a conditional directive.
    pub(super) fn follow(&mut self, directive: &[u8], state: &mut State) -> bool {
        match directive {
            b"if" | b"ifdef" | b"ifndef" | b"ifopt" => self.0.push(state.clone()),
            b"else" | b"elseif" | b"elif" => {
                self.0.last().into_iter().for_each(|at| state.clone_from(at))
            }
            b"endif" | b"ifend" => _ = self.0.pop(),
            _ => return false,
        }
        true
    }
}
