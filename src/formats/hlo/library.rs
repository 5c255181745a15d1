//! Tells the files of libraries from the user's own, by their paths.

/// Where Python, its installers and Bazel put other people's code.
const INSTALL_FOLDERS: &[&str] = &[
    "/site-packages/",
    "/dist-packages/",
    "/lib/python3",
    "/third_party/py/",
];

/// Libraries that often run from a checkout, as they do in NVIDIA's containers. A bare `flax` is
/// not enough, since users give that name to their own folders.
const LIBRARY_FOLDERS: &[&str] = &[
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

pub(super) fn is_library_file(path: &str) -> bool {
    let is_built_in = BUILT_IN_PREFIXES.iter().any(|it| path.starts_with(it));
    // A path can be relative, or from Windows.
    let path = format!("/{}", path.replace('\\', "/"));
    let mut folders = INSTALL_FOLDERS.iter().chain(LIBRARY_FOLDERS);
    is_built_in || folders.any(|folder| path.contains(folder))
}
