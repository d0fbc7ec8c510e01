//! The instruction set of the kernels, chosen once at run time.

use std::sync::LazyLock;

use pulp::Arch;

/// The widest instruction set of this processor, unless `PARETUNE_SIMD` is `off` or `avx2`.
#[inline]
pub fn arch() -> Arch {
    static ARCH: LazyLock<Arch> = LazyLock::new(|| match std::env::var("PARETUNE_SIMD").as_deref() {
        Ok("off") => Arch::Scalar,
        #[cfg(target_arch = "x86_64")]
        Ok("avx2") => pulp::x86::V3::try_new().map_or(Arch::Scalar, Arch::V3),
        _ => Arch::new(),
    });
    *ARCH
}

/// Runs `work`, an `#[inline(always)]` closure, compiled for the instruction set of [`arch`].
///
/// Never hand a closure to `arch().dispatch` directly. Without this `FnOnce` bound it is called through a
/// shim, and a large one then silently stays on the baseline instructions.
#[inline(always)]
pub fn vectorised<T>(work: impl FnOnce() -> T) -> T {
    arch().dispatch(work)
}
