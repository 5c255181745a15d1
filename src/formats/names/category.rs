//! The values of `events.category` in an XSpace.

/// The call of a `tf.function`.
pub(crate) const TF_FUNCTION: &str = "tf_function";
/// Such a call that traced the function first.
pub(crate) const TF_FUNCTION_TRACED: &str = "tf_function_traced";

/// From the stat `tf_function_call`, which is `traced-xla`, `notTraced-nonXla` or the like
/// (TensorFlow, tensorflow/python/eager/polymorphic_function/polymorphic_function.py).
pub(crate) fn of_tf_function(call: &[u8]) -> &'static str {
    match call.starts_with(b"traced") {
        true => TF_FUNCTION_TRACED,
        false => TF_FUNCTION,
    }
}
