//! An app that unloads its driver and loads one again, at another address.

use std::ffi::CString;
use std::path::Path;

use tilescope_sampler::model::SpanKind;
use tilescope_testkit::{Recorded, installed};

use crate::*;

#[test]
fn each_new_driver_is_hooked_and_no_old_one_is_called() {
    type TexImage = extern "system" fn(u32, i32, u32, i32, i32, i32, u32, u32, usize);
    with_stopped_clock(&[], || {
        let mut recorded = Recorded::start("");
        let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/guest/tiny_driver.c");
        for round in 1..=10 {
            let flags = ["-shared".into(), "-fPIC".into(), format!("-DPADDING={}", round << 20)];
            let file = installed::compile(&source, &format!("driver-{round}.so"), &flags);
            let file = CString::new(file.to_str().unwrap()).unwrap();
            // SAFETY: the library has the functions that its source shows, and none is used after
            // it is closed.
            unsafe {
                let driver = libc::dlopen(file.as_ptr(), libc::RTLD_NOW);
                let mut loader = tilescope::timed_loader(|name| libc::dlsym(driver, name.as_ptr()));
                let tex_image =
                    std::mem::transmute::<*const c_void, TexImage>(loader(c"glTexImage2D"));
                tex_image(
                    glow::TEXTURE_2D,
                    0,
                    glow::RGBA,
                    round,
                    1,
                    0,
                    glow::RGBA,
                    glow::UNSIGNED_BYTE,
                    0,
                );
                assert_eq!(libc::dlclose(driver), 0);
            }
        }
        let bytes = recorded.update().spans_of(SpanKind::Upload).map(|upload| upload.count);
        assert_eq!(Vec::from_iter(bytes), Vec::from_iter((1..=10).map(|round| 4 * round)));
    });
}
