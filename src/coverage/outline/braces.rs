//! Finds the functions of a source in C, C++, Rust or Go.

use super::nesting::{Conditionals, Parsed, Part, Routine};
use crate::lexer::{Kind, Token};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Grammar {
    /// Also C++.
    C,
    Rust,
    Go,
}

#[derive(Clone, Default)]
struct State {
    /// The function whose body is open.
    body: Option<usize>,
    /// The brackets that are open in that body, or in the current item.
    brackets: usize,
    /// The open namespaces, classes, `impl` blocks and the like, which hold items of their own.
    /// Each is true if its functions may override others.
    containers: Vec<bool>,
    /// The indices of the tokens of the current item, up to its body.
    item: Vec<usize>,
    /// The tokens of `item` that are outside brackets, and the outermost opening brackets.
    outer: Vec<usize>,
}

struct Parser<'a> {
    tokens: &'a [Token<'a>],
    grammar: Grammar,
    state: State,
    parts: Vec<Part>,
    routines: Vec<Routine>,
}

pub(super) fn parse(tokens: &[Token], grammar: Grammar) -> Parsed {
    let parts = vec![Part::Global; tokens.len()];
    let mut parser =
        Parser { tokens, grammar, state: State::default(), parts, routines: Vec::new() };
    let (mut conditionals, mut at) = (Conditionals::default(), 0);
    while at < tokens.len() {
        if grammar == Grammar::C && tokens[at].body == b"#" && parser.starts_line(at) {
            at = parser.directive(at, &mut conditionals);
        } else {
            parser.read(at)?;
            at += 1;
        }
    }
    parser.end_item();
    let Parser { state, parts, routines, .. } = parser;
    (state.brackets == 0 && state.containers.is_empty()).then_some((parts, routines))
}

impl Parser<'_> {
    fn starts_line(&self, at: usize) -> bool {
        at == 0 || self.tokens[at - 1].last_line < self.tokens[at].line
    }

    /// Takes in a line of the preprocessor, and gives the index of the token after it.
    fn directive(&mut self, start: usize, conditionals: &mut Conditionals<State>) -> usize {
        let is_next_line = |at: &usize| self.starts_line(*at) && self.tokens[at - 1].body != b"\\";
        let end = (start + 1..self.tokens.len()).find(is_next_line).unwrap_or(self.tokens.len());
        let name = self.tokens[start..end].get(1).map_or(&[][..], |name| name.body);
        let part = match (conditionals.follow(name, &mut self.state), self.state.body) {
            (true, Some(routine)) => Part::Body(routine),
            (false, None) if name == b"include" && self.state.item.is_empty() => Part::Reference,
            _ => Part::Global,
        };
        self.parts[start..end].fill(part);
        end
    }

    /// `None` if the token closes what is not open.
    fn read(&mut self, at: usize) -> Option<()> {
        let token = self.tokens[at].body;
        let is_outer = self.state.brackets == 0;
        if is_outer && self.grammar == Grammar::Go && self.starts_line(at) {
            self.end_item();
        }
        if let Some(routine) = self.state.body {
            self.parts[at] = Part::Body(routine);
        } else if is_outer && token == b"}" {
            self.state.containers.pop()?;
            self.end_item();
            return Some(());
        } else {
            self.state.item.push(at);
            self.state.outer.extend(is_outer.then_some(at));
        }
        match token {
            b"{" if is_outer && !self.is_data() => self.open_block(),
            b"{" | b"(" | b"[" => self.state.brackets += 1,
            b"}" | b")" | b"]" => {
                self.state.brackets = self.state.brackets.checked_sub(1)?;
                self.state.body.take_if(|_| self.state.brackets == 0);
                // A `macro_rules!`, a `const fn` or a `constexpr` function ends at its `}`.
                if token == b"}" && self.state.brackets == 0 && self.runs_at_build_time() {
                    self.end_item();
                }
            }
            b";" if is_outer => self.end_item(),
            _ => {}
        }
        Some(())
    }

    fn outer(&self) -> impl DoubleEndedIterator<Item = &Token<'_>> {
        self.state.outer.iter().map(|at| &self.tokens[*at])
    }

    fn has(&self, word: &str) -> bool {
        self.outer().any(|token| token.body == word.as_bytes())
    }

    /// Whether the `{` that was just read is a part of its item, as that of an initialiser is.
    fn is_data(&self) -> bool {
        let previous = self.outer().nth_back(1).map(|token| token.body);
        match self.grammar {
            _ if self.runs_at_build_time() => true,
            Grammar::C => self.has("=") && !self.has("operator") && !self.has("template"),
            Grammar::Rust => (self.has("=") && !self.has("fn")) || self.has("use"),
            Grammar::Go => {
                self.name().is_none() || matches!(previous, Some(b"interface" | b"struct"))
            }
        }
    }

    /// The name of the function that the current item declares, if it is one.
    fn name(&self) -> Option<&[u8]> {
        let outer: Vec<_> = self.outer().collect();
        let is_word = |token: &&&Token| token.kind == Kind::Word;
        let after = |keyword: &[u8]| outer.iter().position(|token| token.body == keyword);
        let name = match self.grammar {
            Grammar::Rust => outer.get(after(b"fn")? + 1).filter(is_word),
            Grammar::Go => outer[after(b"func").filter(|at| *at == 0)? + 1..].iter().find(is_word),
            Grammar::C => {
                let is_attribute = |name: &[u8]| matches!(name, b"__attribute__" | b"alignas");
                let calls = outer.windows(2).filter(|pair| pair[1].body == b"(");
                let name = calls.map(|pair| &pair[0]).find(|name| !is_attribute(name.body))?;
                // Only these may stand between the parameters and the `{` or `;`.
                let last = outer[outer.len() - 2].body;
                matches!(last, b"(" | b"const" | b"noexcept" | b"override" | b"final")
                    .then_some(name)
            }
        };
        name.map(|name| name.body)
    }

    fn is_called_implicitly(&self, name: &str) -> bool {
        let is_marked = |at: &usize| {
            matches!(self.tokens[*at].body, b"constructor" | b"destructor" | b"operator")
        };
        self.state.containers.last() == Some(&true)
            || match self.grammar {
                Grammar::C => self.has(":") || self.state.item.iter().any(is_marked),
                Grammar::Rust => false,
                Grammar::Go => matches!(name, "init" | "string" | "error"),
            }
    }

    /// Whether the item's body may also run while the compiler itself is built.
    fn runs_at_build_time(&self) -> bool {
        ["macro_rules", "constexpr", "consteval"].iter().any(|word| self.has(word))
            || (self.grammar == Grammar::Rust
                && self.has("fn")
                && self
                    .outer()
                    .take_while(|token| token.body != b"fn")
                    .any(|token| token.body == b"const"))
    }

    fn open_block(&mut self) {
        match self.name().map(|name| String::from_utf8_lossy(name).to_lowercase()) {
            Some(name) => {
                let routine = self.routines.len();
                let is_called_implicitly = self.is_called_implicitly(&name);
                self.routines.push(Routine { name, is_called_implicitly, ..Routine::default() });
                self.take_item(Part::Header(routine));
                (self.state.body, self.state.brackets) = (Some(routine), 1);
            }
            None => {
                let is_derived = self.has("for")
                    || self.has("trait")
                    || (self.has(":") && self.grammar == Grammar::C);
                self.take_item(Part::Global);
                self.state.containers.push(is_derived);
            }
        }
    }

    /// Ends an item without a body.
    fn end_item(&mut self) {
        let is_reference = match self.grammar {
            Grammar::Rust => self.has("use"),
            Grammar::Go => self.has("import"),
            Grammar::C => {
                let calls = self.outer().filter(|token| token.body == b"(").count();
                // A macro has only one word before its `(`, and a pointer to a function has two
                // `(`.
                let has_type = self.outer().take_while(|token| token.body != b"(").count() > 1;
                let is_plain =
                    self.state.containers.is_empty() && !self.has("=") && !self.has("typedef");
                is_plain
                    && !self.runs_at_build_time()
                    && has_type
                    && calls == 1
                    && self.name().is_some()
            }
        };
        self.take_item(if is_reference { Part::Reference } else { Part::Global });
    }

    fn take_item(&mut self, part: Part) {
        self.state.item.drain(..).for_each(|at| self.parts[at] = part);
        self.state.outer.clear();
    }
}
