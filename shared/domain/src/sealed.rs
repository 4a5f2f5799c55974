//! How secrets are held: encrypted in records, and masked in answers.

use serde::{Deserialize, Serialize};

use crate::input::{Invalid, ensure};

/// What the API shows in place of a secret. Sent back, it changes nothing.
pub const MASK: &str = "********";

/// Ciphertext, as it is stored.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sealed(pub String);

/// Refuses a secret that was typed or pasted beside a mask, in place of over it.
pub fn check_unmasked(field: &str, value: &str) -> Result<(), Invalid> {
    ensure(
        value == MASK || !value.contains(MASK),
        field,
        "still holds the mask; replace the whole value",
    )
}
