//! Symbols as people know them.

use cpp_demangle::{DemangleOptions, Symbol};

use crate::model::MAX_TEXT_BYTES;

/// Without parameters, hashes, or the suffixes of a compiler's copies, so that they group as one.
pub fn demangle(symbol: &str) -> String {
    // Other `_ZN` names are C++.
    let is_rust = symbol.starts_with("_R") || symbol.contains("17h");
    let rust = rustc_demangle::try_demangle(symbol).ok().filter(|_| is_rust);
    let mut name = rust.map(|name| format!("{name:#}")).unwrap_or_else(|| {
        let plain = symbol.split(['.', '@']).next().unwrap_or(symbol);
        let options = DemangleOptions::new().no_params().no_return_type();
        // The demangler's sums overflow on an index that is nearly `i64::MAX`.
        let is_cpp = plain.starts_with("_Z") && !plain.contains("92233720368547758");
        let cpp = is_cpp.then(|| Symbol::new(plain).ok()).flatten();
        cpp.and_then(|it| it.demangle_with_options(&options).ok()).unwrap_or_else(|| plain.into())
    });
    name.truncate(name.floor_char_boundary(MAX_TEXT_BYTES));
    name
}

#[cfg(test)]
mod tests {
    #[test]
    fn each_language_gives_the_name_that_was_written() {
        for (symbol, name) in [
            ("decode_cover.constprop.0", "decode_cover"),
            ("f", "f"),
            ("_ZN5album7Decoder6decodeEPKhm.cold", "album::Decoder::decode"),
            ("_ZN5album4loadIiEEvT_", "album::load<int>"),
            ("_ZN5album12decode_cover17h0123456789abcdefE.llvm.77", "album::decode_cover"),
            ("_RNvCs1234_5album12decode_cover", "album::decode_cover"),
            ("_Z1fIiEvT9223372036854775807_", "_Z1fIiEvT9223372036854775807_"),
            ("_Znonsense", "_Znonsense"),
        ] {
            assert_eq!(super::demangle(symbol), name);
        }
    }
}
