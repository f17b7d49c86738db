//! Fast paths. Each returns `None` to fall back to the slow path, which reports any error.

pub(super) mod construct;
pub(super) mod enum_cache;
pub(super) mod free_list;
pub(super) mod lazy;
pub(super) mod method_cache;
pub(super) mod read;
pub(super) mod record;
pub(super) mod results;
pub(super) mod scalar;
pub(super) mod small_ints;
pub(super) mod text_cache;
pub(super) mod type_cache;
pub(super) mod view;

#[test]
fn this_python_has_the_private_layouts_that_are_read() {
    let (_vm, py) = (crate::Vm::python().unwrap(), super::ffi::py());
    let has_ints = super::ffi::version::check_int_layout(py).unwrap();
    assert_eq!(has_ints, !cfg!(Py_3_15));
    assert_eq!(method_cache::check_layout(py).unwrap(), method_cache::KNOWN);
}
