//! Tells the files of libraries from the user's own, by their paths.

/// Whose a file is, from the most worth naming to the least.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Owner {
    User,
    /// It is installed. That can be the user's own model, if no frame is anywhere else.
    Package,
    /// Python's or a framework's. Every op passes through it, so its line explains nothing.
    Framework,
}

/// Where installers, and Bazel, put packages.
const INSTALL_FOLDERS: &[&str] = &["/site-packages/", "/dist-packages/", "/third_party/py/"];

const FRAMEWORKS: &[&str] = &[
    "absl",
    "equinox",
    "flax",
    "haiku",
    "jax",
    "keras",
    "optax",
    "tensorflow",
    "tf_keras",
    "transformer_engine",
];

/// Frameworks also run from checkouts, as they do in NVIDIA's containers. There a bare `flax` is not
/// enough, since users give that name to their own folders.
const CHECKOUT_FOLDERS: &[&str] = &[
    "/jax/_src/",
    "/jax/experimental/",
    "/jax/example_libraries/",
    "/flax/core/",
    "/flax/linen/",
    "/flax/nnx/",
    "/flax/training/",
    "/optax/_src/",
    "/optax/losses/",
    "/optax/transforms/",
    "/optax/tree_utils/",
    "/haiku/_src/",
    "/equinox/nn/",
    "/keras/src/",
    "/tensorflow/python/",
    "/transformer_engine/jax/",
];

/// How Python names code that has no file, but for the user's own `<stdin>`, `<string>` and cells.
const BUILT_IN_PREFIXES: &[&str] = &["<frozen ", "<embedded "];

impl Owner {
    pub(super) fn of(path: &str) -> Owner {
        let is_built_in = BUILT_IN_PREFIXES.iter().any(|it| path.starts_with(it));
        // A path can be relative, or from Windows.
        let path = format!("/{}", path.replace('\\', "/"));
        if let Some((_, inside)) = INSTALL_FOLDERS.iter().find_map(|it| path.rsplit_once(it)) {
            let package = inside.split('/').next().unwrap_or(inside);
            return match FRAMEWORKS.contains(&package) {
                true => Owner::Framework,
                false => Owner::Package,
            };
        }
        // pip writes such a script for each command of a package, and it only calls that.
        let (folder, file_name) = path.rsplit_once('/').unwrap_or_default();
        let is_launcher = folder.ends_with("/bin") && !file_name.contains('.');
        let is_python = is_built_in || is_launcher || path.contains("/lib/python3");
        match is_python || CHECKOUT_FOLDERS.iter().any(|it| path.contains(it)) {
            true => Owner::Framework,
            false => Owner::User,
        }
    }
}
