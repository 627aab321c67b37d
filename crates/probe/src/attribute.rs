//! The files of `/sys` that hold one value, with the reason where there is none.

use std::str::FromStr;

use jobgauge_model::Obstacle;

use crate::Root;

impl Root {
    pub(crate) fn attribute<T: FromStr>(&self, file: &str) -> Result<T, Obstacle> {
        self.contents(file)?.trim().parse().map_err(|_| Obstacle::Unsupported)
    }

    pub(crate) fn contents(&self, file: &str) -> Result<String, Obstacle> {
        self.read(file).ok_or_else(|| {
            let refusal = self.access(file, |path| std::fs::File::open(path).err());
            match refusal.map(|error| error.kind()) {
                Some(std::io::ErrorKind::PermissionDenied) => Obstacle::Forbidden,
                Some(_) => Obstacle::Absent,
                // It opens, and its driver refuses the read.
                None => Obstacle::Unsupported,
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use std::fs::{Permissions, set_permissions};
    use std::os::unix::fs::PermissionsExt;

    use super::*;
    use crate::own_user;
    use crate::testing::tree;

    #[test]
    fn absent_forbidden_and_unsupported_are_three_answers() {
        let (_folder, root) = tree(&[("good", "7\n"), ("odd", "N/A (no PMA)\n"), ("secret", "8")]);
        set_permissions(root.path("secret"), Permissions::from_mode(0o000)).unwrap();
        let secret = if own_user() == 0 { Ok(8) } else { Err(Obstacle::Forbidden) };
        assert_eq!(
            ["good", "odd", "none", "secret"].map(|file| root.attribute::<u64>(file)),
            [Ok(7), Err(Obstacle::Unsupported), Err(Obstacle::Absent), secret]
        );
    }
}
