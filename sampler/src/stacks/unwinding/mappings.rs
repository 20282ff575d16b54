//! The list in `/proc/self/maps`.

use std::ops::Range;

/// Executable memory.
#[derive(Debug, PartialEq)]
pub struct Mapping {
    pub addresses: Range<u64>,
    /// Where its file's first byte is.
    pub base: u64,
    /// Empty for generated code.
    pub path: String,
}

pub fn parse_mappings(list: &str) -> Vec<Mapping> {
    let (mut first_part, hex) = ((0, ""), |text| u64::from_str_radix(text, 16).ok());
    let mappings = list.lines().filter_map(|line| {
        let mut fields = line.splitn(6, ' ');
        let (start, end) = fields.next()?.split_once('-')?;
        let (addresses, rights, offset) =
            (hex(start)?..hex(end)?, fields.next()?, hex(fields.next()?)?);
        let path = fields.nth(2).unwrap_or_default().trim_start();
        // With large pages, a small file's later parts start at its first byte too.
        let is_later_part =
            path == first_part.1 && addresses.start.wrapping_sub(first_part.0) < 256 << 10;
        if offset == 0 && !path.is_empty() && !is_later_part {
            first_part = (addresses.start, path);
        }
        let is_module = path == "[vdso]" || path.starts_with('/') && !path.starts_with("/memfd:");
        let (base, path) = if is_module && path == first_part.1 { first_part } else { (0, "") };
        rights.contains('x').then(|| Mapping { addresses, base, path: path.into() })
    });
    mappings.collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn code_belongs_to_the_file_whose_start_comes_before_it() {
        let list = "1000-2000 r--p 00000000 fe:00 7      /opt/my app/lib.so\n\
                    2000-5000 r-xp 00001000 fe:00 7      /opt/my app/lib.so\n\
                    5000-6000 rw-p 00000000 00:00 0 \n\
                    7000-8000 r-xp 00000000 00:00 0 \n\
                    8000-9000 r-xp 00000000 00:01 9      /memfd:JITCode (deleted)\n";
        let mapping = |addresses, base, path: &str| Mapping { addresses, base, path: path.into() };
        let generated = [mapping(0x7000..0x8000, 0, ""), mapping(0x8000..0x9000, 0, "")];
        assert_eq!(parse_mappings(list)[0], mapping(0x2000..0x5000, 0x1000, "/opt/my app/lib.so"));
        assert_eq!(parse_mappings(list)[1..], generated);
    }
}
