//! What a file holds, in a form that a run's JSON can keep.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Content {
    Text(String),
    /// One character for each byte.
    Binary {
        latin1: String,
    },
}

impl From<Vec<u8>> for Content {
    fn from(bytes: Vec<u8>) -> Self {
        let binary = |bytes: &[u8]| Self::Binary { latin1: bytes.iter().copied().map(char::from).collect() };
        String::from_utf8(bytes).map_or_else(|error| binary(error.as_bytes()), Self::Text)
    }
}

impl Content {
    pub fn to_bytes(&self) -> Vec<u8> {
        match self {
            Self::Text(text) => text.clone().into_bytes(),
            Self::Binary { latin1 } => latin1.chars().map(|c| c as u8).collect(),
        }
    }

    pub fn hash(&self) -> String {
        crate::header::hash::exact(&self.to_bytes())
    }
}
