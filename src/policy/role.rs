//! The built-in roles, as data.

use serde::{Deserialize, Serialize};

use super::{Boundary, Grant, Kind, Scope, Shell};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    Architect,
    Archaeologist,
    Mason,
    Builder,
    Saboteur,
    /// These four work on code that people own, in a copy of the project.
    Analyst,
    Tester,
    Developer,
    Judge,
}

impl Role {
    pub const ALL: [Self; 9] = [
        Self::Architect,
        Self::Archaeologist,
        Self::Mason,
        Self::Builder,
        Self::Saboteur,
        Self::Analyst,
        Self::Tester,
        Self::Developer,
        Self::Judge,
    ];

    /// The `agent_type` that Claude Code gives it.
    pub fn agent_type(self) -> &'static str {
        match self {
            Self::Architect => "unslop:architect",
            Self::Archaeologist => "unslop:archaeologist",
            Self::Mason => "unslop:mason",
            Self::Builder => "unslop:builder",
            Self::Saboteur => "unslop:saboteur",
            Self::Analyst => "unslop:analyst",
            Self::Tester => "unslop:tester",
            Self::Developer => "unslop:developer",
            Self::Judge => "unslop:judge",
        }
    }

    pub fn title(self) -> &'static str {
        match self {
            Self::Architect => "the Architect",
            Self::Archaeologist => "the Archaeologist",
            Self::Mason => "Mason",
            Self::Builder => "the Builder",
            Self::Saboteur => "the Saboteur",
            Self::Analyst => "the Analyst",
            Self::Tester => "the Tester",
            Self::Developer => "the Developer",
            Self::Judge => "the Judge",
        }
    }

    /// Claude Code accepts a type in any case, and with other separators.
    pub fn from_agent_type(written: &str) -> Option<Self> {
        let letters = |text: &'_ str| {
            text.chars().filter(|c| c.is_alphanumeric() || *c == ':').flat_map(char::to_lowercase).collect::<String>()
        };
        let written = letters(written);
        Self::ALL.into_iter().find(|role| role.agent_type() == written)
    }

    /// What it reads when it holds no ticket.
    pub fn reads(self) -> &'static [Kind] {
        use Kind::*;
        match self {
            Self::Architect => &[Spec, ChangeRequest, Principles],
            Self::Archaeologist => &[Spec, Concrete, Principles],
            Self::Mason => &[Behaviour, Tests],
            Self::Builder => &[Spec, Concrete, Principles, Config, Tests, Source],
            Self::Saboteur | Self::Analyst | Self::Tester | Self::Developer | Self::Judge => {
                &[Spec, Principles, Tests, Source]
            }
        }
    }

    /// Whether it gets `CLAUDE.md`, which may say anything about the code.
    pub fn reads_instructions(self) -> bool {
        matches!(self, Self::Analyst | Self::Tester | Self::Developer | Self::Judge)
    }

    pub fn boundary(self, reads: Scope) -> Boundary {
        let grant = match &reads {
            Scope::Ticket(grant) => Some(grant.clone()),
            _ => None::<Box<Grant>>,
        };
        Boundary {
            title: self.title().to_owned(),
            lists_names: self != Self::Mason && !matches!(reads, Scope::Unbound),
            reads,
            writes: grant.map_or(Scope::Kinds(&[]), Scope::Ticket),
            may_edit: self != Self::Mason,
            may_browse: matches!(self, Self::Analyst | Self::Developer),
            shell: if matches!(self, Self::Architect | Self::Archaeologist | Self::Mason) {
                Shell::None
            } else {
                Shell::Understood
            },
        }
    }
}
