//! The `hosts` operations.

use crate::Operation;

pub(crate) fn operations() -> Vec<Operation> {
    Vec::new()
}
