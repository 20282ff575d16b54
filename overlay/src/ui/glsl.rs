//! A program's GLSL, in syntax colours.

use egui::Color32;
use egui::text::{LayoutJob, TextFormat};
use tilescope_sampler::model::Program;

use super::{theme, widgets};

const KEYWORDS: &str = "attribute break buffer case centroid const continue default discard do else \
    false flat for highp if in inout invariant layout lowp mediump out precision readonly return \
    shared smooth struct switch true uniform varying while writeonly";
const TYPES: &str =
    "void bool int uint float vec ivec uvec bvec mat sampler isampler usampler image";

fn word_color(word: &str) -> Color32 {
    // `vec3`, `mat3x4` and `sampler2D` are types, and `material` is not.
    let stem = word.split(|it: char| it.is_ascii_digit() || it.is_uppercase()).next().unwrap_or("");
    let is_type = TYPES.split(' ').any(|it| it == stem)
        && (word == stem
            || stem.ends_with("sampler")
            || word[stem.len()..].starts_with(char::is_numeric));
    match word {
        _ if word.starts_with(|it: char| it.is_ascii_digit()) => theme::TILER,
        _ if KEYWORDS.split(' ').any(|it| it == word) => theme::GPU,
        _ if is_type => theme::RENDERER,
        _ if word.starts_with("gl_") => theme::CPU,
        _ => theme::TEXT,
    }
}

/// The coloured pieces of a line. `in_comment` carries a block comment from line to line.
fn pieces<'a>(line: &'a str, in_comment: &mut bool) -> Vec<(&'a str, Color32)> {
    let (mut pieces, mut rest) = (Vec::new(), line);
    while let Some(first) = rest.chars().next() {
        let is_word =
            |it: char| it.is_alphanumeric() || it == '_' || it == '.' && first.is_ascii_digit();
        let (length, color) = if *in_comment {
            let end = rest.find("*/");
            *in_comment = end.is_none();
            (end.map_or(rest.len(), |end| end + 2), theme::FAINT)
        } else if rest.starts_with("/*") {
            *in_comment = true;
            (2, theme::FAINT)
        } else if rest.starts_with("//") {
            (rest.len(), theme::FAINT)
        } else if first == '#' {
            (rest.find(' ').unwrap_or(rest.len()), theme::SLOW_FRAME)
        } else if is_word(first) {
            let length = rest.find(|it| !is_word(it)).unwrap_or(rest.len());
            (length, word_color(&rest[..length]))
        } else {
            (first.len_utf8(), theme::LABEL)
        };
        pieces.push((&rest[..length], color));
        rest = &rest[length..];
    }
    pieces
}

pub(super) fn show(ui: &mut egui::Ui, program: Option<&Program>) {
    let shaders = program.map_or(&[][..], |it| &it.shaders);
    if shaders.is_empty() {
        widgets::heading(ui, "Start with shaders=on to see the GLSL.");
    }
    for (stage, source) in shaders {
        widgets::heading(ui, &format!("{stage} shader"));
        show_source(ui, source);
    }
}

fn show_source(ui: &mut egui::Ui, source: &str) {
    let mut in_comment = false;
    for line in source.lines() {
        let line = tilescope_sampler::diagnostics::printable(&line.replace('\t', "  "));
        let mut job = LayoutJob::default();
        for (text, color) in pieces(if line.is_empty() { " " } else { &line }, &mut in_comment) {
            job.append(text, 0.0, TextFormat::simple(theme::SMALL, color));
        }
        ui.add(egui::Label::new(job).wrap());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_get_the_colour_of_their_kind() {
        let mut in_comment = false;
        let found = pieces("uniform mat3x4 material=gl_X*1.5;/* if", &mut in_comment);
        let color = |word| found.iter().find(|(text, _)| *text == word).unwrap().1;
        assert_eq!(
            ["uniform", "mat3x4", "material", "gl_X", "1.5", " if"].map(color),
            [theme::GPU, theme::RENDERER, theme::TEXT, theme::CPU, theme::TILER, theme::FAINT]
        );
        assert_eq!(pieces("é */if", &mut in_comment), [("é */", theme::FAINT), ("if", theme::GPU)]);
    }
}
