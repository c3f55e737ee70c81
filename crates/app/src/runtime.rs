//! The `runtime` operations.

use crate::Operation;

pub(crate) fn operations() -> Vec<Operation> {
    Vec::new()
}
