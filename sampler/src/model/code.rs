//! Places in the app's code, and whose code they are.

use std::fmt;
use std::sync::Arc;

/// Libraries that only carry out what their caller asked for.
const RUNTIME_FILES: &[&str] = &[
    "[vdso]",
    "ld-",
    "libasan.",
    "libc-",
    "libc.",
    "libc++",
    "libdl",
    "libgcc_s",
    "libm-",
    "libm.",
    "libpthread",
    "librt",
    "libstd-",
    "libstdc++",
    "libtilescope",
    "libtsan.",
];
/// The same, where it is linked into the program.
const RUNTIME_NAMES: &[&str] =
    &["__", "_start", "alloc::", "core::", "mio::", "nix::", "polling::", "rustix::", "std::"];
const LAMBDA_WRAPPERS: &[&str] = &["std::_Function_handler", "std::thread::_State_impl"];
const DRIVER_FILES: &[&str] = &[
    "libEGL",
    "libGAL",
    "libGL.",
    "libGLES",
    "libGLX",
    "libGLdispatch",
    "libIMGegl",
    "libgallium",
    "libgbm",
    "libgsl",
    "libmali",
    "libMali",
    "libnvidia-",
    "libsrv_um",
    "libvulkan",
];
const SYSTEM_FOLDERS: &[&str] = &["/lib", "/usr/lib", "/system/", "/apex/", "/vendor/"];

/// A program or a shared library. Code that is made at run time has one with no path.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Module {
    pub path: String,
    /// In hexadecimal; empty if it has none.
    pub build_id: String,
    pub is_program: bool,
}

impl Module {
    pub fn file_name(&self) -> &str {
        self.path.rsplit('/').next().unwrap_or_default()
    }

    pub(crate) fn is_one_of(&self, prefixes: &[&str]) -> bool {
        !self.is_program && prefixes.iter().any(|prefix| self.file_name().starts_with(prefix))
    }

    pub(crate) fn is_driver(&self) -> bool {
        self.is_one_of(DRIVER_FILES) || self.path.ends_with("_dri.so")
    }

    /// The program, and libraries from outside the system's folders.
    pub(crate) fn is_apps_own(&self) -> bool {
        self.is_program || !SYSTEM_FOLDERS.iter().any(|folder| self.path.starts_with(folder))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Function {
    pub module: Arc<Module>,
    /// Its first address, as the module's own tables count them.
    pub offset: u64,
    /// Demangled; empty unless a symbol covers it.
    pub name: String,
}

impl Function {
    /// The C, C++ or Rust library's, or Tilescope's own. Generated code cannot be named, so it too
    /// stands for its caller.
    pub(crate) fn is_runtime(&self) -> bool {
        let name = self.name.trim_start_matches(['<', '&']);
        // An optimised lambda has no frame of its own, and lives on in the name of its wrapper.
        let is_lambda =
            name.contains("{lambda") && LAMBDA_WRAPPERS.iter().any(|it| name.starts_with(it));
        self.module.path.is_empty()
            || self.module.is_one_of(RUNTIME_FILES)
            || !is_lambda && RUNTIME_NAMES.iter().any(|prefix| name.starts_with(prefix))
    }
}

/// `decode_cover`, or `libalbum.so+0x1a40` where it has no name.
impl fmt::Display for Function {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.name[..], self.module.file_name()) {
            ("", "") => out.write_str("(generated code)"),
            ("", file) => write!(out, "{file}+{:#x}", self.offset),
            (name, _) => out.write_str(name),
        }
    }
}

/// One frame of a stack.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Location {
    pub function: Arc<Function>,
    /// From the function's start to the instruction that runs, or that made the call.
    pub offset: u32,
    /// `FILE:LINE`, from a folder of symbols. Captures do not store it.
    pub source: Option<Arc<str>>,
}

/// The innermost frame comes first.
pub type Stack = Arc<[Location]>;
