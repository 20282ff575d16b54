//! One text as an equation, and as a file of counter groups in each format.

#![no_main]

use tilescope_sampler::groups::{Equation, Format, Groups};

libfuzzer_sys::fuzz_target!(|text: &str| {
    match Equation::parse(text) {
        Ok(equation) => {
            let value = equation.evaluate(|index| equation.inputs[index].position as f64);
            assert!(!value.is_infinite());
        }
        Err(error) => assert!(error.position <= text.chars().count() + 1, "{error}"),
    }
    for format in [Format::Toml, Format::Csv] {
        let Ok(groups) = Groups::parse(text, format) else { continue };
        let saved = |format| Groups::parse(&groups.to_text(format).unwrap(), format);
        assert_eq!(saved(format).as_ref(), Ok(&groups));
        assert_eq!(saved(Format::Toml).as_ref(), Ok(&groups));
        // A sheet drops the spaces around a cell, but what we export must load.
        saved(Format::Csv).unwrap();
    }
});
