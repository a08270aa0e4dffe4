//! Finds the routines of a Pascal source.

use std::collections::HashSet;

use super::nesting::{Conditionals, Parsed, Part, Routine};
use crate::lexer::{self, Kind, Token};

const ROUTINE_WORDS: [&str; 5] = ["procedure", "function", "constructor", "destructor", "operator"];

/// What is open at a token.
#[derive(Clone, Copy)]
enum Scope {
    /// The part says which section of the routine this is.
    Routine(Part),
    /// A routine's header that gets no body. The next declaration ends it.
    Prototype,
    /// Statements of this routine.
    Block(usize),
    /// A record, class or the like, with the part that it is declared in.
    Type(Part),
    Uses,
}

#[derive(Clone, Default)]
struct State {
    scopes: Vec<Scope>,
    brackets: usize,
    in_interface: bool,
}

struct Parser<'a> {
    /// The tokens in lower case, without directives.
    words: &'a [String],
    state: State,
    routines: Vec<Routine>,
    defined: HashSet<usize>,
    inlined: HashSet<String>,
}

pub(super) fn parse(tokens: &[Token]) -> Parsed {
    let words = tokens.iter().filter(|token| token.kind != Kind::Directive);
    let words: Vec<_> =
        words.map(|word| String::from_utf8_lossy(word.body).to_lowercase()).collect();
    let (state, routines, defined, inlined) = Default::default();
    let mut parser = Parser { words: &words, state, routines, defined, inlined };
    let (mut parts, mut conditionals, mut at) = (Vec::new(), Conditionals::default(), 0);
    for token in tokens {
        parts.push(if token.kind == Kind::Directive {
            let name = token.body.splitn(2, |byte| *byte == b'$').last().unwrap_or_default();
            let is_conditional =
                conditionals.follow(&lexer::split_directive(name).0, &mut parser.state);
            if is_conditional { parser.part() } else { Part::Global }
        } else {
            at += 1;
            parser.read(at - 1, parts.last().copied())
        });
    }

    let Parser { state, mut routines, defined, inlined, .. } = parser;
    routines.iter_mut().for_each(|routine| routine.is_inlined = inlined.contains(&routine.name));
    for part in &mut parts {
        if part.routine().is_some_and(|routine| !defined.contains(&routine)) {
            *part = Part::Reference;
        }
    }
    let is_open = |scope: &Scope| matches!(scope, Scope::Block(_) | Scope::Type(_));
    (!state.scopes.iter().any(is_open)).then_some((parts, routines))
}

impl Parser<'_> {
    fn word(&self, at: usize, offset: isize) -> &str {
        at.checked_add_signed(offset).and_then(|at| self.words.get(at)).map_or("", String::as_str)
    }

    fn part(&self) -> Part {
        match self.state.scopes.last() {
            None => Part::Global,
            Some(Scope::Routine(part) | Scope::Type(part)) => *part,
            Some(Scope::Prototype | Scope::Uses) => Part::Reference,
            Some(Scope::Block(routine)) => Part::Body(*routine),
        }
    }

    /// Takes in one word, and gives its part.
    fn read(&mut self, at: usize, previous_part: Option<Part>) -> Part {
        let words = self.words;
        let (word, previous, before) = (words[at].as_str(), self.word(at, -1), self.part());
        let is_keyword = !matches!(previous, "." | "&");
        let follows_end = previous == "end";
        match (word, self.state.scopes.last().copied()) {
            (";" | ".", _) if follows_end => return previous_part.unwrap_or(before),
            ("(" | "[", _) => self.state.brackets += 1,
            (")" | "]", _) => self.state.brackets = self.state.brackets.saturating_sub(1),
            (";", Some(Scope::Uses)) => _ = self.state.scopes.pop(),
            _ if !is_keyword => {}
            ("begin" | "case" | "try" | "asm" | "record", Some(block @ Scope::Block(_))) => {
                self.state.scopes.push(block)
            }
            ("end", Some(Scope::Block(_))) => {
                self.state.scopes.pop();
                self.state.scopes.pop_if(|scope| matches!(scope, Scope::Routine(_)));
            }
            ("end", Some(Scope::Type(_))) => _ = self.state.scopes.pop(),
            (_, Some(Scope::Block(_))) => {}
            _ if self.opens_type(at) => self.state.scopes.push(Scope::Type(before)),
            ("inline", _) => self.note_inlined(at),
            (_, Some(Scope::Type(_))) => {}
            _ if self.state.brackets == 0 => {
                self.declare(at);
                return self.part();
            }
            _ => {}
        }
        before
    }

    /// Takes in a word between declarations.
    fn declare(&mut self, at: usize) {
        let words = self.words;
        let word = words[at].as_str();
        let is_prefix = |word| matches!(word, "class" | "generic");
        let is_routine = ROUTINE_WORDS.contains(&self.word(at, is_prefix(word).into()))
            && !matches!(self.word(at, -1), "=" | ":" | "to" | "of" | "class" | "generic");
        let is_section = matches!(
            word,
            "var" | "const" | "type" | "label" | "threadvar" | "resourcestring" | "implementation"
        );
        let is_block = matches!(word, "begin" | "asm" | "initialization" | "finalization");
        let is_directive = self.word(at, -1) == ";" && !matches!(self.word(at, 1), ":" | "," | "=");
        if is_routine || is_section || is_block {
            self.state.scopes.pop_if(|scope| matches!(scope, Scope::Prototype));
        }
        let open = match self.state.scopes.last() {
            Some(Scope::Routine(part)) => part.routine(),
            _ => None,
        };
        let mut set = |scope| self.state.scopes.last_mut().into_iter().for_each(|top| *top = scope);
        match (word, open) {
            ("var", Some(routine)) => set(Scope::Routine(Part::Variables(routine))),
            (_, Some(routine)) if is_section => set(Scope::Routine(Part::Header(routine))),
            ("forward" | "external", Some(_)) if is_directive => set(Scope::Prototype),
            ("uses", _) => self.state.scopes.push(Scope::Uses),
            ("interface" | "implementation", _) if self.word(at, -1) != "=" => {
                self.state.in_interface = word == "interface"
            }
            _ if is_block => {
                let routine = open.unwrap_or_else(|| self.add_routine(word.into()));
                self.routines[routine].is_called_implicitly |= open.is_none();
                self.defined.insert(routine);
                self.state.scopes.push(Scope::Block(routine));
            }
            _ if is_routine => {
                let routine = self.add_routine(self.routine_name(at).into());
                let mut qualified = words[at..].iter().take_while(|word| !ends_name(word));
                self.routines[routine].is_called_implicitly =
                    qualified.any(|word| word == "." || word == "operator");
                self.state.scopes.push(match self.state.in_interface {
                    true => Scope::Prototype,
                    false => Scope::Routine(Part::Header(routine)),
                });
            }
            _ => {}
        }
    }

    fn add_routine(&mut self, name: String) -> usize {
        let is_nested = !self.state.scopes.is_empty();
        self.routines.push(Routine { name, is_nested, ..Routine::default() });
        self.routines.len() - 1
    }

    /// The last word before the parameters, in the header that starts at `at`.
    fn routine_name(&self, at: usize) -> &str {
        let header = self.words[at..].iter().take_while(|word| !ends_name(word));
        header.last().map_or("", String::as_str)
    }

    /// `inline` may be written on the declaration and not on the definition, so every routine of
    /// that name counts as inlined.
    fn note_inlined(&mut self, at: usize) {
        let header = self.words[..at].iter().rposition(|word| ROUTINE_WORDS.contains(&&**word));
        self.inlined.extend(header.map(|header| self.routine_name(header).to_owned()));
    }

    /// Whether the word starts a type that runs until its own `end`.
    fn opens_type(&self, at: usize) -> bool {
        let (previous, next) = (self.word(at, -1), self.word(at, 1));
        // These follow a forward declaration, a class reference, or a constraint of a generic.
        if matches!(next, ";" | "of" | ">" | ",") {
            return false;
        }
        match self.word(at, 0) {
            "record" => true,
            "object" => previous != "of",
            "type" => previous == "=" && next == "helper",
            "class" | "interface" | "dispinterface" if matches!(previous, "=" | "packed") => {
                // `class(TParent);` is complete without an `end`.
                let mut rest = self.words[at..].iter().skip_while(|word| *word != ")");
                next != "(" || rest.nth(1).is_none_or(|word| word != ";")
            }
            _ => false,
        }
    }
}

fn ends_name(word: &str) -> bool {
    matches!(word, "(" | ":" | ";")
}
