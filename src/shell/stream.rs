use std::rc::Rc;

/// What flows through a pipe. It is worked out only if something uses it as file names or code.
#[derive(Clone)]
pub struct Stream {
    text: Option<Rc<dyn Fn() -> Option<String>>>,
    is_piped: bool,
    is_loose: bool,
}

impl Stream {
    pub const UNKNOWN: Self = Self { text: None, is_piped: false, is_loose: false };

    pub fn lazy(produce: impl Fn() -> Option<String> + 'static) -> Self {
        let text = std::cell::LazyCell::new(produce);
        let text = Rc::new(move || (*text).clone().filter(|text| text.len() <= super::MAX_COMMAND_BYTES));
        Self { text: Some(text), is_piped: false, is_loose: false }
    }

    pub fn of(text: Option<String>) -> Self {
        text.map_or(Self::UNKNOWN, |text| Self::lazy(move || Some(text.clone())))
    }

    pub fn piped(self) -> Self {
        Self { is_piped: true, ..self }
    }

    /// ripgrep searches a pipe where it would otherwise search the current folder.
    pub fn is_piped(&self) -> bool {
        self.is_piped
    }

    /// The lines may come in another order, or some may have been read already. A walk's are
    /// loose, which also keeps a mere test from starting one.
    pub fn loose(self) -> Self {
        Self { is_loose: true, ..self }
    }

    pub fn is_loose(&self) -> bool {
        self.is_loose
    }

    pub fn joined(mut parts: Vec<Self>) -> Self {
        if parts.iter().any(|part| part.text.is_none()) {
            return Self::UNKNOWN;
        }
        if parts.len() == 1 {
            return parts.remove(0);
        }
        let is_loose = parts.iter().any(Self::is_loose);
        let joined = Self::lazy(move || {
            parts.iter().try_fold(String::new(), |text, part| {
                Some(text + &part.text()?).filter(|text| text.len() <= super::MAX_COMMAND_BYTES)
            })
        });
        Self { is_loose, ..joined }
    }

    pub fn map(&self, filter: impl Fn(String) -> Option<String> + 'static) -> Self {
        let mapped = self.text.clone().map_or(Self::UNKNOWN, |source| Self::lazy(move || filter(source()?)));
        Self { is_loose: self.is_loose, ..mapped }
    }

    /// The text, if it is sure to the byte.
    pub fn exact_text(&self) -> Option<String> {
        if self.is_loose { None } else { super::expand::known(&self.text()?) }
    }

    pub fn text(&self) -> Option<String> {
        self.text.as_ref()?()
    }
}
