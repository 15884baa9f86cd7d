//! Selection of the search's instruction set. Results are identical on all of them.

use fearless_simd::Level;

/// Returns the best instruction set of this processor, unless `GAMBOL_SIMD` selects a lower one.
pub fn detect_level() -> Level {
    let requested_name = std::env::var("GAMBOL_SIMD").unwrap_or_default();
    let requested =
        list_fallback_levels().into_iter().find(|(name, _)| name.eq_ignore_ascii_case(&requested_name));
    requested.map_or_else(Level::new, |(_, level)| level)
}

/// Returns the instruction sets that `GAMBOL_SIMD` can select on this processor, with their names.
pub fn list_fallback_levels() -> Vec<(&'static str, Level)> {
    let levels = [
        Some(("baseline", Level::baseline())),
        #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
        Level::new().as_avx2().map(|avx2| ("avx2", Level::Avx2(avx2))),
    ];
    levels.into_iter().flatten().collect()
}
