//! What a value could do harm as, and how it got there.

use std::ops::{BitAnd, BitOr, Not};

use bumpalo::Bump;
use ruff_text_size::TextRange;

use crate::Rule;

/// A set of rules.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Kinds(u64);

impl Kinds {
    pub const NONE: Self = Self(0);
    pub const ALL: Self = Self(u64::MAX);
    /// Not a rule: the value may still hold `..`, so its start says nothing about where it leads.
    pub const DOTS: Self = Self(1 << 63);
    /// What text from a client can do. Only structured data can inject a NoSQL operator.
    pub const REMOTE: Self =
        Self(((2 << Rule::MassAssignment as u64) - 1) & !(1 << Rule::NosqlInjection as u64) | Self::DOTS.0);
    /// Whoever runs a program may name any file or host, but running their text is still a fault.
    pub const LOCAL: Self = Self::of(&[Rule::SqlInjection, Rule::CommandInjection, Rule::CodeInjection]);
    /// Where an address leads, which is settled by how it starts.
    pub const ADDRESS: Self = Self::of(&[Rule::OpenRedirect, Rule::Ssrf]);
    /// What matters only while the text itself is kept, and not what is computed from it.
    pub const VERBATIM: Self = Self::of(&[Rule::PasswordLogged, Rule::PasswordStored, Rule::ErrorExposed]);

    pub const fn of(mut rules: &[Rule]) -> Self {
        let mut bits = 0;
        while let [rule, rest @ ..] = rules {
            bits |= 1 << *rule as u64;
            rules = rest;
        }
        Self(bits)
    }

    pub fn has(self, rule: Rule) -> bool {
        self.meets(rule.into())
    }

    /// Whether these are the kinds of text from whoever runs the program.
    pub fn is_local(self) -> bool {
        self.meets(Self::LOCAL) && !self.meets(!Self::LOCAL)
    }

    pub fn meets(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }
}

impl From<Rule> for Kinds {
    fn from(rule: Rule) -> Self {
        Self::of(&[rule])
    }
}

impl BitOr for Kinds {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitAnd for Kinds {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl Not for Kinds {
    type Output = Self;

    fn not(self) -> Self {
        Self(!self.0)
    }
}

/// For each rule that a value can break, one path by which it came.
#[derive(Debug, Clone, Copy, Default)]
pub struct Taint<'a>(&'a [Mark<'a>]);

#[derive(Debug, Clone, Copy)]
pub struct Mark<'a> {
    pub kinds: Kinds,
    pub step: &'a Step<'a>,
}

/// A place on the way from a source.
#[derive(Debug)]
pub struct Step<'a> {
    pub module: usize,
    pub range: TextRange,
    /// What happens there: `comes from`, `is assigned to`.
    pub verb: &'static str,
    pub previous: Option<&'a Step<'a>>,
}

impl<'a> Taint<'a> {
    pub const CLEAN: Self = Self(&[]);

    pub fn new(arena: &'a Bump, kinds: Kinds, step: Step<'a>) -> Self {
        Self(arena.alloc([Mark { kinds, step: arena.alloc(step) }]))
    }

    pub fn is_empty(self) -> bool {
        self.0.is_empty()
    }

    pub fn kinds(self) -> Kinds {
        self.0.iter().fold(Kinds::NONE, |kinds, mark| kinds | mark.kinds)
    }

    pub fn marks(self) -> &'a [Mark<'a>] {
        self.0
    }

    /// The last step of a path that can break `rule`.
    pub fn path(self, rule: Rule) -> Option<&'a Step<'a>> {
        self.0.iter().find(|mark| mark.kinds.has(rule)).map(|mark| mark.step)
    }

    pub fn union(self, arena: &'a Bump, other: Self) -> Self {
        if self.is_empty() || other.is_empty() {
            return if self.is_empty() { other } else { self };
        }
        let own = self.kinds();
        if !other.kinds().meets(!own) {
            return self;
        }
        let new = other.0.iter().filter(|mark| mark.kinds.meets(!own));
        Self(arena.alloc_slice_copy(&self.0.iter().chain(new).copied().collect::<Vec<_>>()))
    }

    pub fn without(self, arena: &'a Bump, kinds: Kinds) -> Self {
        if !self.kinds().meets(kinds) {
            return self;
        }
        self.map(arena, |mark| Mark { kinds: mark.kinds & !kinds, ..mark })
    }

    /// The same, after one more step.
    pub fn through(self, arena: &'a Bump, module: usize, range: TextRange, verb: &'static str) -> Self {
        self.map(arena, |mark| Mark {
            step: arena.alloc(Step { module, range, verb, previous: Some(mark.step) }),
            ..mark
        })
    }

    pub fn map(self, arena: &'a Bump, change: impl Fn(Mark<'a>) -> Mark<'a>) -> Self {
        if self.is_empty() {
            return self;
        }
        let marks: Vec<_> =
            self.0.iter().copied().map(change).filter(|mark| mark.kinds.meets(!Kinds::DOTS)).collect();
        Self(arena.alloc_slice_copy(&marks))
    }
}

impl<'a> Step<'a> {
    /// This step, and each one before it.
    pub fn backwards(&'a self) -> impl Iterator<Item = &'a Step<'a>> {
        std::iter::successors(Some(self), |step| step.previous)
    }
}
