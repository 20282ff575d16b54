//! Names in scripts that our own font lacks.

use crate::*;

const CJK_FONT: &str = "/usr/share/fonts/truetype/droid/DroidSansFallbackFull.ttf";

#[test]
fn a_font_that_cannot_be_used_is_one_message_and_the_hud_goes_on() {
    let stderr = with_stopped_clock(&[], || {
        let (context, mut overlay) = (Context::new([320, 200]), overlay());
        tilescope::counter!("物理演算", 1);
        for font in [CJK_FONT, "/absent.ttf", "/dev/zero", env!("CARGO_MANIFEST_PATH")] {
            tilescope::set("font", font).unwrap();
            assert!(
                frame(&context, &mut overlay).shows_hud()
                    && frame(&context, &mut overlay).shows_hud()
            );
        }
    });
    let Some(stderr) = stderr else { return };
    let messages =
        Vec::from_iter(stderr.lines().filter(|line| line.contains("cannot use the font")));
    assert_eq!(messages.len(), 3, "{stderr}");
    for (message, cause) in
        messages.iter().zip(["No such file", "not a file of at most", "not TrueType"])
    {
        assert!(message.contains(cause), "{message}");
    }
}
