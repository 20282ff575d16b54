use crate::logging_loader::{EXTENSIONS, MAX_TEXTURE_PX, RENDERER, loader, take_log};
use crate::*;

#[test]
fn a_bare_es_2_driver_is_asked_nothing_newer() {
    with_stopped_clock(&[ES_2], || {
        EXTENSIONS.set(Some(c""));
        MAX_TEXTURE_PX.set(Some(1024));
        let (context, mut overlay) = (Context::new([1400, 300]), overlay_with(loader));
        assert!(frame(&context, &mut overlay).shows_hud());
        tilescope::set_view(tilescope::View::Full);
        let (_, area) = frame_over(GREY, &context, &mut overlay, window(&context));
        assert_eq!(area.unwrap().width, 1024);

        let es_2_enums = {
            use glow::*;
            [
                ACTIVE_TEXTURE,
                ARRAY_BUFFER_BINDING,
                BLEND,
                BLEND_DST_ALPHA,
                BLEND_DST_RGB,
                BLEND_EQUATION_ALPHA,
                BLEND_EQUATION_RGB,
                BLEND_SRC_ALPHA,
                BLEND_SRC_RGB,
                COLOR_WRITEMASK,
                CULL_FACE,
                CURRENT_PROGRAM,
                DEPTH_TEST,
                DITHER,
                ELEMENT_ARRAY_BUFFER_BINDING,
                FRAMEBUFFER,
                FRAMEBUFFER_BINDING,
                MAX_COMBINED_TEXTURE_IMAGE_UNITS,
                MAX_TEXTURE_SIZE,
                MAX_VERTEX_ATTRIBS,
                SAMPLE_ALPHA_TO_COVERAGE,
                SAMPLE_COVERAGE,
                SCISSOR_BOX,
                SCISSOR_TEST,
                STENCIL_TEST,
                TEXTURE_BINDING_2D,
                UNPACK_ALIGNMENT,
            ]
        };
        for (name, first) in take_log() {
            match name {
                "GetIntegerv" | "IsEnabled" | "Enable" | "Disable" | "PixelStorei"
                | "BindFramebuffer" => {
                    assert!(es_2_enums.contains(&first), "{name}({first:#x})");
                }
                "IndexType" => assert_eq!(first, glow::UNSIGNED_SHORT),
                "DisableVertexAttribArray" => assert!(first < 8),
                _ => assert!(
                    !name.contains("VertexArray") && !["BindSampler", "GetQueryiv"].contains(&name)
                ),
            }
        }
    });
}

#[test]
fn the_signed_atlas_for_panfrost_gives_the_same_picture() {
    with_stopped_clock(&[], || {
        let context = Context::new([480, 272]);
        let [plain, signed] = [c"Mali-G52", c"Mali-G52 r1 (Panfrost)"].map(|renderer| {
            RENDERER.set(Some(renderer));
            frame(&context, &mut overlay_with(loader))
        });
        assert!(signed.shows_hud());
        assert!((1..=2).contains(&plain.difference(&signed)));
    });
}

fn says_so_once_and_keeps_sampling(cause: &str, make_overlay: impl FnOnce() -> Overlay) {
    let stderr = with_stopped_clock(&[ES_2], || {
        let (context, mut overlay) = (Context::new([320, 200]), make_overlay());
        for _ in 0..3 {
            assert!(!frame(&context, &mut overlay).shows_hud());
        }
        assert!(tilescope::summary().unwrap().to_json().contains("\"frames\":3,"));
    });
    if let Some(stderr) = stderr {
        let messages: Vec<_> =
            stderr.lines().filter(|line| line.starts_with("tilescope:")).collect();
        assert!(messages.len() == 1 && messages[0].contains(cause), "{stderr}");
    }
}

#[test]
fn with_tiny_textures() {
    says_so_once_and_keeps_sampling("the driver allows 512", || {
        MAX_TEXTURE_PX.set(Some(512));
        overlay_with(loader)
    });
}

#[test]
fn with_a_function_missing() {
    says_so_once_and_keeps_sampling("lacks glBlendFuncSeparate", || {
        overlay_with(
            |name| if name == c"glBlendFuncSeparate" { std::ptr::null() } else { loader(name) },
        )
    });
}

#[test]
fn with_a_loader_that_finds_nothing() {
    says_so_once_and_keeps_sampling("glGetString", || overlay_with(|_| std::ptr::null()));
}
