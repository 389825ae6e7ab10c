//! boon's hash maps ask `getrandom` for a seed, and a component has no source of randomness.
//! A fixed seed is enough, since the host's CPU limit ends any flood of collisions.

/// The back end that `scripts/wasm-cargo` selects with `getrandom_backend="custom"`.
#[allow(unsafe_code)]
#[unsafe(no_mangle)]
unsafe fn __getrandom_v03_custom(seed: *mut u8, length: usize) -> Result<(), getrandom::Error> {
    // SAFETY: getrandom passes a buffer that is writable for `length` bytes.
    unsafe { seed.write_bytes(0x5a, length) };
    Ok(())
}
