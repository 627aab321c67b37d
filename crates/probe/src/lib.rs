//! Reads what Linux knows about processes and the node.
