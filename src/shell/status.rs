use std::rc::Rc;

/// Whether a command succeeded.
#[derive(Clone, Default)]
pub enum Status {
    #[default]
    Unknown,
    Known(bool),
    /// Worked out only if a branch hangs on it, since that means reading a file.
    Lazy(Rc<dyn Fn() -> Option<bool>>),
}

impl Status {
    pub fn lazy(decide: impl Fn() -> Option<bool> + 'static) -> Self {
        Self::Lazy(Rc::new(decide))
    }

    pub fn succeeded(&self) -> Option<bool> {
        match self {
            Self::Unknown => None,
            Self::Known(succeeded) => Some(*succeeded),
            Self::Lazy(decide) => decide(),
        }
    }

    pub fn negated(self) -> Self {
        self.succeeded().map(|succeeded| !succeeded).into()
    }
}

impl From<Option<bool>> for Status {
    fn from(succeeded: Option<bool>) -> Self {
        succeeded.map_or(Self::Unknown, Self::Known)
    }
}

impl PartialEq for Status {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Unknown, Self::Unknown) => true,
            (Self::Known(one), Self::Known(other)) => one == other,
            (Self::Lazy(one), Self::Lazy(other)) => Rc::ptr_eq(one, other),
            _ => false,
        }
    }
}
