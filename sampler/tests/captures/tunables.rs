use tilescope_sampler::model::{Catalog, MAX_TUNABLES};
use tilescope_sampler::session;
use tilescope_sampler::session::tune;
use tilescope_sampler::tunables::Tunable;
use tilescope_testkit::in_own_process;

use crate::recording::start;

#[test]
fn each_edit_reaches_the_app_the_catalog_and_the_marks() {
    in_own_process(&[], || {
        let shadows = Tunable::bool("shadows", true);
        start(&[]);
        let feed = session::current().unwrap().subscribe();
        let lights = Tunable::int("lights", 4, 0..=16);
        let gain = Tunable::float("gain", 1.0, 0.0..=2.0);
        let quality = Tunable::choice("quality", 0, &["Low", "High"]);
        let title = Tunable::text("title", "");
        let edits = [(" Shadows", "FALSE "), ("lights", "+16"), ("lights", "16"), ("gain", "5e-1")];
        for (name, value) in edits.into_iter().chain([("quality", "high"), ("title", " a, b")]) {
            tune(name, value).unwrap();
        }
        assert_eq!((shadows.get(), lights.get(), gain.get(), quality.get()), (false, 16, 0.5, 1));
        assert_eq!(&*title.get(), " a, b");
        assert_eq!(Tunable::int("lights", 4, 0..=16).get(), 16);

        session::shutdown();
        let (mut catalog, mut marks) = (Catalog::default(), Vec::new());
        for batch in feed.iter() {
            batch.definitions.iter().for_each(|it| _ = catalog.apply(it));
            marks.extend(batch.marks.iter().map(|mark| mark.text.clone()));
        }
        assert_eq!(
            marks,
            ["shadows = off", "lights = 16", "gain = 0.5", "quality = High", "title =  a, b"]
        );
        let listed = catalog.tunables.iter().map(|(name, value)| format!("{name} = {value}"));
        marks.sort();
        assert_eq!(listed.collect::<Vec<_>>(), marks);
    });
}

#[test]
fn a_bad_edit_or_registration_changes_nothing_and_says_why() {
    let stderr = in_own_process(&[], || {
        let gain = Tunable::float("gain", 1.0, 0.0..=2.0);
        let error = |name, value| tune(name, value).unwrap_err().to_string();
        for bad in ["2.1", "nan", "", "1,5"] {
            assert!(error("gain", bad).ends_with("for gain; use a number from 0 to 2"));
        }
        assert_eq!(Tunable::int("gain", 7, 0..=9).get(), 7);
        assert_eq!(Tunable::int("outside", 10, 0..=9).get(), 10);
        assert_eq!(Tunable::choice("empty", 0, &[]).get(), 0);
        assert_eq!(error("outside", "1"), "unknown tunable \"outside\"; the app has gain");
        assert_eq!(gain.get(), 1.0);
        assert!((0..MAX_TUNABLES).all(|index| Tunable::bool(&index.to_string(), true).get()));
    });
    for expected in ["it already is a number", "a whole number from 0 to 9", "already 256"] {
        assert!(stderr.as_ref().is_none_or(|it| it.contains(expected)), "{stderr:?}");
    }
}
