use std::path::{Path, PathBuf};

/// A temporary folder to build a `proc` or `sys` tree in.
pub struct Tree(tempfile::TempDir);

impl Default for Tree {
    fn default() -> Self {
        Self::new()
    }
}

impl Tree {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    fn prepare(&self, path: impl AsRef<Path>) -> PathBuf {
        let path = self.path().join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        path
    }

    /// Replaces a file in one step, as the kernel's files change.
    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) {
        let staged = tempfile::NamedTempFile::new_in(self.path()).unwrap();
        std::fs::write(&staged, content).unwrap();
        staged.persist(self.prepare(path)).unwrap();
    }

    pub fn link(&self, path: impl AsRef<Path>, target: impl AsRef<Path>) {
        std::os::unix::fs::symlink(target, self.prepare(path)).unwrap();
    }
}
