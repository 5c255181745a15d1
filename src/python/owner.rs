//! Tells the files of libraries from the user's own, by their paths.

/// Whose a file is, from the most worth naming to the least.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Owner {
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
    "torch",
    "transformer_engine",
    "triton",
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
    "/torch/_dynamo/",
    "/torch/_inductor/",
    "/torch/autograd/",
    "/torch/nn/",
    "/torch/optim/",
    "/torch/profiler/",
    "/torch/utils/",
];

/// How Python names code that has no file, but for the user's own `<stdin>`, `<string>` and cells.
const BUILT_IN_PREFIXES: &[&str] = &["<frozen ", "<embedded "];

/// The parts of Python's own library that a training loop passes through. Names that users often
/// give to their own files, such as `test` and `code`, are left out.
const STANDARD_LIBRARY: &str = "_collections_abc _weakrefset abc argparse ast asyncio bisect codecs \
    collections concurrent contextlib copy copyreg ctypes dataclasses datetime dis encodings enum fnmatch \
    functools genericpath glob gzip hashlib heapq hmac http importlib inspect io json linecache logging \
    multiprocessing ntpath os pathlib pickle posixpath queue random re runpy selectors shutil signal \
    socket ssl subprocess tarfile tempfile textwrap threading tokenize traceback typing unittest urllib \
    uuid warnings weakref zipfile";

/// Packages that are common in PyTorch jobs.
const COMMON_PACKAGES: &str = "IPython PIL accelerate albumentations apex cv2 datasets deepspeed diffusers \
    einops flash_attn ipykernel lightning lightning_fabric matplotlib megatron numpy pandas peft \
    pytorch_lightning ray scipy sglang sklearn sympy tensorboard timm tokenizers torchaudio torchmetrics \
    torchrec torchvision tornado tqdm traitlets transformers trl typing_extensions vllm wandb xformers zmq";

/// The files of JAX, TensorFlow, Keras and NumPy that a training loop passes through, but for those
/// that [`Owner::of_file_name`] tells by their form.
#[cfg(feature = "analysis")]
const FRAMEWORK_FILES: &str = "_methods ad api api_util array array_methods backprop basearray callback_list \
    compilation_cache compiler concrete_function config constant_op context core custom_derivatives \
    dispatch distribute_lib dtypes eager_function_run epoch_iterator execute func_graph function_type \
    fromnumeric lax lax_numpy layer linear_util mesh mlir named_sharding nest nest_util numeric operation ops \
    partial_eval pjit polymorphic_function profiler progbar pxla reductions sharding sharding_impls \
    source_info_util stages tensor tensor_shape tensor_spec tensor_util trace traceback_util \
    traceback_utils tracing_compilation tree tree_util type_spec ufuncs util variables xla xla_bridge";

impl Owner {
    /// For XLA's tracer, which keeps only the last part of a path.
    #[cfg(feature = "analysis")]
    pub(crate) fn of_file_name(file_name: &str) -> Owner {
        let stem = file_name.strip_suffix(".py").unwrap_or(file_name);
        let is_of_tensorflow = stem.ends_with("_ops")
            || stem.ends_with("_function")
            || stem.starts_with("type_dispatch");
        match is_of_tensorflow
            || stem == "__init__"
            || FRAMEWORK_FILES.split(' ').any(|name| name == stem)
        {
            true => Owner::Framework,
            false => Owner::of_imported(file_name),
        }
    }

    /// For PyTorch, which cuts the folders of `sys.path` from a path. Only the name of a package
    /// can then tell it from the user's code.
    pub(crate) fn of_imported(path: &str) -> Owner {
        let first_part = path.split(['/', '\\']).next().unwrap_or(path);
        let package = first_part.strip_suffix(".py").unwrap_or(first_part);
        let is_among = |names: &str| names.split(' ').any(|name| name == package);
        if FRAMEWORKS.contains(&package) || is_among(STANDARD_LIBRARY) {
            Owner::Framework
        } else if is_among(COMMON_PACKAGES) {
            Owner::Package
        } else {
            Owner::of(path)
        }
    }

    pub(crate) fn of(path: &str) -> Owner {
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
