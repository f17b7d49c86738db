//! The buffer protocol, in both directions.

use std::ffi::{CStr, c_int};
use std::ptr;

use pyo3::ffi::{self, Py_buffer, PyObject};

use super::Spec;
use crate::binding::{ExportedNumbers, Memory, NumberKind, Numbers};
use crate::python::prelude::*;

/// Each kind's code in the `struct` module.
const FORMATS: [(NumberKind, &CStr); 10] = {
    use NumberKind::*;
    [
        (I8, c"b"),
        (I16, c"h"),
        (I32, c"i"),
        (I64, c"q"),
        (U8, c"B"),
        (U16, c"H"),
        (U32, c"I"),
        (U64, c"Q"),
        (F32, c"f"),
        (F64, c"d"),
    ]
};

/// A buffer that must be released. It is boxed, since it may point into itself.
struct Buffer(Box<Py_buffer>);

impl Drop for Buffer {
    fn drop(&mut self) {
        // SAFETY: it was filled in, and is dropped within the call that read it, which has the GIL.
        unsafe { ffi::PyBuffer_Release(&raw mut *self.0) };
    }
}

impl Buffer {
    fn of(object: &Obj) -> Option<Self> {
        // SAFETY: the object is alive. On failure the buffer holds nothing, and an exception is set.
        unsafe {
            if ffi::PyObject_CheckBuffer(object.as_ptr()) == 0 {
                return None;
            }
            let mut buffer = Box::new(Py_buffer::new());
            if ffi::PyObject_GetBuffer(object.as_ptr(), &raw mut *buffer, ffi::PyBUF_FULL_RO) < 0 {
                ffi::PyErr_Clear();
                return None;
            }
            Some(Self(buffer))
        }
    }

    /// `None` unless it holds numbers in this machine's byte order.
    fn kind(&self) -> Option<NumberKind> {
        // SAFETY: a format is null, which means bytes, or a C string.
        let format = if self.0.format.is_null() {
            c"B"
        } else {
            unsafe { CStr::from_ptr(self.0.format) }
        };
        let own_order = if cfg!(target_endian = "little") {
            b'<'
        } else {
            b'>'
        };
        let code = match format.to_bytes() {
            [code] | [b'@' | b'=', code] => code,
            [order, code] if *order == own_order => code,
            _ => return None,
        };
        let family = match code {
            b'b' | b'h' | b'i' | b'l' | b'q' | b'n' => &FORMATS[..4],
            b'B' | b'c' | b'H' | b'I' | b'L' | b'Q' | b'N' => &FORMATS[4..8],
            b'f' | b'd' => &FORMATS[8..],
            _ => return None,
        };
        family
            .iter()
            .map(|it| it.0)
            .find(|it| it.size().cast_signed() == self.0.itemsize)
    }
}

/// Whether `object` is a buffer that refuses writes.
pub fn is_read_only(object: &Obj) -> bool {
    Buffer::of(object).is_some_and(|it| it.0.readonly != 0)
}

/// The numbers of a buffer, row by row. Those that are not in one piece are copied.
pub fn memory(object: &Obj) -> Option<Memory> {
    let buffer = Buffer::of(object).filter(|it| it.0.ndim > 0)?;
    let (kind, raw, bytes) = (buffer.kind()?, &raw const *buffer.0, buffer.0.len);
    let len = bytes.cast_unsigned() / kind.size();
    // SAFETY: the numbers belong to the buffer or to `copy`, whichever the result owns.
    unsafe {
        if ffi::PyBuffer_IsContiguous(raw, b'C' as _) != 0 {
            let (start, is_writable) = (buffer.0.buf.cast(), buffer.0.readonly == 0);
            return Some(Memory::new(
                Numbers { start, len, kind },
                is_writable,
                Box::new(buffer),
            ));
        }
        let mut copy = Vec::<u64>::new();
        copy.try_reserve_exact(bytes.cast_unsigned().div_ceil(8))
            .ok()?;
        if ffi::PyBuffer_ToContiguous(copy.as_mut_ptr().cast(), raw as _, bytes, b'C' as _) < 0 {
            ffi::PyErr_Clear();
            return None;
        }
        let start = copy.as_mut_ptr().cast();
        Some(Memory::new(
            Numbers { start, len, kind },
            false,
            Box::new(copy),
        ))
    }
}

/// What the owner of an exported buffer holds.
pub struct Export {
    _numbers: ExportedNumbers,
    pub is_sendable: bool,
    shape: isize,
    stride: isize,
}

impl Spec {
    /// Lets views of this type export their numbers.
    pub fn with_buffer(self) -> Self {
        // SAFETY: each function has its slot's signature.
        unsafe {
            self.raw_slot(ffi::Py_bf_getbuffer, get_buffer as _)
                .raw_slot(ffi::Py_bf_releasebuffer, release_buffer as _)
        }
    }
}

/// It has nothing to do. But numpy and CPython assume that the memory of a type without this slot
/// never moves, and go on using it after they have released the buffer.
extern "C" fn release_buffer(_: ObjRef<'_>, _: *mut Py_buffer) {}

/// The buffer's owner is a new object, which keeps the view's owner borrowed until it is freed.
unsafe extern "C" fn get_buffer(this: ObjRef<'_>, buffer: *mut Py_buffer, flags: c_int) -> c_int {
    // SAFETY: CPython passes a buffer to fill in.
    let buffer = unsafe { &mut *buffer };
    buffer.obj = ptr::null_mut::<PyObject>();
    trampoline_status(|vm| {
        let view = vm.view(&this)?;
        let numbers = view.export()?;
        let (Numbers { start, len, kind }, is_writable) = (numbers.numbers, numbers.is_writable);
        let wants = |flag| flags & flag == flag;
        if wants(ffi::PyBUF_WRITABLE) && !is_writable {
            return Err(pyo3::exceptions::PyBufferError::new_err(
                "this view lends only a read-only copy",
            )
            .into());
        }
        let export = std::rc::Rc::new(Export {
            _numbers: numbers,
            is_sendable: view.is_sendable(),
            shape: len.cast_signed(),
            stride: kind.size().cast_signed(),
        });
        let (shape, stride) = (&raw const export.shape, &raw const export.stride);
        let holder = shared_types().value.bind(vm.py);
        let owner =
            NativeObject::holding(vm, holder, Payload::Buffer(export), Some(this.to_owned()))?;
        let format = FORMATS
            .iter()
            .find(|it| it.0 == kind && wants(ffi::PyBUF_FORMAT));
        *buffer = Py_buffer::new();
        (buffer.buf, buffer.obj) = (start.cast(), owner.into_ptr());
        (buffer.len, buffer.itemsize) =
            ((len * kind.size()).cast_signed(), kind.size().cast_signed());
        (buffer.readonly, buffer.ndim) = ((!is_writable).into(), 1);
        buffer.format = format.map_or(ptr::null_mut(), |it| it.1.as_ptr().cast_mut());
        buffer.shape = if wants(ffi::PyBUF_ND) {
            shape.cast_mut()
        } else {
            ptr::null_mut()
        };
        buffer.strides = if wants(ffi::PyBUF_STRIDES) {
            stride.cast_mut()
        } else {
            ptr::null_mut()
        };
        Ok(())
    })
}
