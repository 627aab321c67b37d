//! Service units, grants, quotas and the cost of energy.
