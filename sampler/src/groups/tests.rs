use proptest::prelude::*;

use super::*;

/// Files of version 1. Every later release must read them as this one does.
const TOML: &str = r#"version = 1
pinned = ["Cost"]
graphed = ["system/CPU user"]

[[derived]]
name = "Cost"
equation = "-max([Tiler load], 0.5) / particles"
unit = "µs"
description = "Per particle, \"roughly\""

[[group]]
name = "Fill"
counters = ["Cost", "Renderer load"]
hardware_group = 2
"#;
const CSV: &str = "\u{feff}kind,name,value,unit,description
version,,1,,
derived,Cost,\"'-max([Tiler load], 0.5) / particles\",µs,\"Per particle, \"\"roughly\"\"\"
group,Fill,Cost,,
group,Fill,Renderer load,,
hardware_group,Fill,2,,
pinned,,Cost,,
graphed,,system/CPU user,,
";

#[test]
fn both_forms_say_the_same_and_are_written_as_they_were_read() {
    let groups = Groups::parse(TOML, Format::Toml).unwrap();
    assert_eq!((groups.groups[0].hardware_group, &groups.derived[0].unit[..]), (Some(2), "µs"));
    assert_eq!(groups.to_text(Format::Csv).unwrap(), CSV);
    assert_eq!(Groups::parse(CSV, Format::Csv).as_ref(), Ok(&groups));
    assert_eq!(Groups::parse(&groups.to_text(Format::Toml).unwrap(), Format::Toml), Ok(groups));
}

#[test]
fn a_csv_that_a_spreadsheet_saved_loads_the_same() {
    let saved = "sep=;\r\nMy counters;;;;;\r\n;;;;;\r\n;Name ;KIND;Value;Description;Unit;Notes\r\n\
        ;Cost;Derived;-max([Tiler load], 0.5) / particles;\"Per particle, \"\"roughly\"\"\";µs;x\r\n\
        ;\"Fill\";group; Cost \r\n\r\n;fill;group;Renderer load\r\n;Fill;Hardware group;2,00\r\n\
        ;;pinned;Cost\r\n;;graphed;system/CPU user\r\n;;;;;";
    let clean = Groups::parse(CSV, Format::Csv);
    assert_eq!(Groups::parse(saved, Format::Csv), clean);
    assert_eq!(Groups::parse(&saved.replace(';', "\t"), Format::Csv), clean);
}

#[test]
fn errors_give_the_place_and_the_cause() {
    let csv = |rows| Groups::parse(&format!("kind,name,value\r\n{rows}"), Format::Csv).unwrap_err();
    assert_eq!(
        csv("\r\nderived,a,(1+2"),
        "line 3: the equation of \"a\", at character 1: this ( is never closed"
    );
    assert!(csv("gruop,a,b").starts_with("line 2: unknown kind \"gruop\""));
    assert!(csv("novelty,a,b\nversion,,2").ends_with("use a newer Tilescope"));
    assert!(csv("derived,a,1\nderived,A,2").contains("already a derived counter named \"A\""));
    let toml = |text| Groups::parse(text, Format::Toml).unwrap_err();
    assert!(toml("\n\npined = []").starts_with("line 3: unknown field `pined`"));
    assert!(toml("version = 2\nnovelty = 1").ends_with("use a newer Tilescope"));
}

#[test]
fn files_are_saved_loaded_and_limited() {
    let folder = tempfile::tempdir().unwrap();
    let groups = Groups::parse(TOML, Format::Toml).unwrap();
    for name in ["a.toml", "a.CSV"] {
        let path = folder.path().join(name);
        assert_eq!(Groups::load(&path), Ok(None));
        groups.save(&path).unwrap();
        assert_eq!(Groups::load(&path), Ok(Some(groups.clone())));
        std::fs::write(&path, " ".repeat(MAX_FILE_BYTES + 1)).unwrap();
        assert!(Groups::load(&path).unwrap_err().contains("limit of 1 MiB"));
    }
    let many = format!("kind,name,value\n{}", "pinned,,a\n".repeat(MAX_ENTRIES + 1));
    assert_eq!(Groups::parse(&many, Format::Csv), Err(too_many()));
}

#[test]
fn toml_refuses_what_would_not_load_again_from_a_csv() {
    let toml = |text: &str| Groups::parse(text, Format::Toml);
    let group = |line| toml(&format!("[[group]]\nname = 'a'\n{line}"));
    for blank in [toml("pinned = ['']"), toml("graphed = ['a', ' ']"), group("counters = ['']")] {
        assert_eq!(blank.unwrap_err(), "a list of counters has an empty name");
    }
    assert_eq!(group("hardware_group = 1023").unwrap().groups[0].hardware_group, Some(1023));
    let refusal = group("hardware_group = 1024").unwrap_err();
    assert_eq!(refusal, "the hardware_group of \"a\" is over 1023");
}

#[test]
fn equations_follow_the_usual_precedence() {
    let value = |text| Equation::parse(text).unwrap().evaluate(|index| [6.0, f64::NAN][index]);
    for (text, expected) in [
        ("1 + 2 * 3", 7.0),
        ("8 - 2 - 1", 5.0),
        ("=12 / 3 / 2", 2.0),
        ("-(1 + a) × −2", 14.0),
        ("MIN([a [x]] b]; 1e+1) + sqrt(abs(-.25))", 6.5),
    ] {
        assert_eq!(value(text), expected, "{text}");
    }
    for gap in ["1 / (a - a)", "max(a, b)", "1 / (1 / 0)", "sqrt(-1)"] {
        assert!(value(gap).is_nan(), "{gap}");
    }
}

#[test]
fn a_bad_equation_gets_its_position_and_cause() {
    for (text, position, cause) in [
        ("", 1, "the equation ends"),
        ("größe + * 2", 9, "found '*'"),
        ("Tiler load", 7, "goes in [ ]"),
        ("2 * [Tiler", 5, "never closed"),
        ("1 + 2)", 6, "closes nothing"),
        ("a * 0,5", 6, "decimals take a point"),
        ("1.2.3", 1, "not a number"),
        ("log(2)", 1, "no function"),
        ("min(2)", 6, "second value of min"),
        (&"(".repeat(100), 33, "levels of nesting"),
        (&"1+".repeat(1000), 1001, "1000 characters"),
    ] {
        let error = Equation::parse(text).unwrap_err();
        assert!(error.position == position && error.cause.contains(cause), "{text}: {error}");
    }
}

proptest! {
    #![proptest_config(tilescope_testkit::seeded())]

    #[test]
    fn any_name_survives_an_equation_and_both_files(name in "[=@'a\\]\"-][ -~é\n]{0,12}[!-~]") {
        let equation = Equation::quote(&name);
        prop_assert_eq!(&Equation::parse(&equation).unwrap().inputs[0].reference, &name);
        let derived = vec![Derived { name: name.clone(), equation, ..Derived::default() }];
        let groups = Groups { derived, pinned: vec![name], ..Groups::default() };
        for format in [Format::Toml, Format::Csv] {
            prop_assert_eq!(Groups::parse(&groups.to_text(format).unwrap(), format), Ok(groups.clone()));
        }
    }

    #[test]
    fn an_error_is_inside_the_equation_or_just_after_it(text in "[]\\[a1e.,()+*/ é-]{0,12}") {
        if let Err(error) = Equation::parse(&text) {
            prop_assert!((1..=text.chars().count() + 1).contains(&error.position));
        }
    }
}
