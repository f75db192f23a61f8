//! Counts each thread's allocations, by Rust and by OpenSSL.
#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::ffi::{c_char, c_int, c_void};

// The declaration below links against it.
use openssl_sys as _;

thread_local! {
    static BY_RUST: Cell<u64> = const { Cell::new(0) };
    static BY_OPENSSL: Cell<u64> = const { Cell::new(0) };
}

/// This thread's counts so far: Rust's, then OpenSSL's.
pub(crate) fn so_far() -> [u64; 2] {
    [BY_RUST.get(), BY_OPENSSL.get()]
}

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

// SAFETY: every call goes to the system's allocator unchanged, and counting does not allocate.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        BY_RUST.set(BY_RUST.get() + 1);
        // SAFETY: our caller's promises are the ones it needs.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        // SAFETY: `alloc` got `memory` from it, with this layout.
        unsafe { System.dealloc(memory, layout) }
    }
}

unsafe extern "C" {
    fn CRYPTO_set_mem_functions(
        malloc: extern "C" fn(usize, *const c_char, c_int) -> *mut c_void,
        realloc: unsafe extern "C" fn(*mut c_void, usize, *const c_char, c_int) -> *mut c_void,
        free: unsafe extern "C" fn(*mut c_void, *const c_char, c_int),
    ) -> c_int;
}

/// Must come before OpenSSL's first use.
pub(crate) fn count_openssls_too() {
    // SAFETY: the three functions behave as the C library's, to which they pass.
    assert_eq!(unsafe { CRYPTO_set_mem_functions(malloc, realloc, free) }, 1);
}

extern "C" fn malloc(size: usize, _: *const c_char, _: c_int) -> *mut c_void {
    BY_OPENSSL.set(BY_OPENSSL.get() + 1);
    // SAFETY: any size is allowed.
    unsafe { libc::malloc(size) }
}

unsafe extern "C" fn realloc(
    memory: *mut c_void,
    size: usize,
    _: *const c_char,
    _: c_int,
) -> *mut c_void {
    BY_OPENSSL.set(BY_OPENSSL.get() + 1);
    // SAFETY: OpenSSL passes null or what `malloc` above gave it.
    unsafe { libc::realloc(memory, size) }
}

unsafe extern "C" fn free(memory: *mut c_void, _: *const c_char, _: c_int) {
    // SAFETY: as for `realloc`.
    unsafe { libc::free(memory) }
}
