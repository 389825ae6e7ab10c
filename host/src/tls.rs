//! The cryptography behind HTTPS.

/// Call this before building an HTTP client. Calling it again does nothing.
#[expect(deprecated, reason = "the provider with post-quantum key exchange is a long C build")]
pub fn install() {
    rustls::crypto::ring::default_provider().install_default().ok();
}
