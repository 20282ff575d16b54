//! The table of hooked calls, against the Khronos registry in Debian's `khronos-api`.

use std::collections::{BTreeMap, BTreeSet};

use roxmltree::{Document, Node};

/// Words in the name of every call that draws or uploads.
const WORK: &[&str] = &[
    "Draw",
    "Rect",
    "Bitmap",
    "CallList",
    "EvalMesh",
    "CopyPixels",
    "FillPath",
    "StrokePath",
    "TexImage",
    "TexSubImage",
    "TextureImage",
    "TextureSubImage",
    "BufferData",
    "BufferSubData",
    "BufferStorage",
    "MapBuffer",
    "MapNamedBuffer",
    "FlushMapped",
    "BlitFramebuffer",
    "FramebufferTexture",
    "FramebufferRenderbuffer",
];

/// Beginnings of names that have such a word, but neither draw nor take the app's data.
const NO_WORK: &[&str] = &[
    // These ask, or set state.
    "glGet",
    "glExtGet",
    "glIsPointIn",
    "glDrawBuffer",
    "glFramebufferDrawBuffer",
    "glNamedFramebufferDrawBuffer",
    "glWindowRectangles",
    // The GPU fills these from what it already has.
    "glCopyTex",
    "glCopyMultiTex",
    "glCopyBuffer",
    "glCopyNamedBuffer",
    "glNamedCopyBuffer",
    "glClearTex",
    "glClearBuffer",
    "glClearNamedBuffer",
    "glInvalidate",
    // These take over memory that something else fills.
    "glBufferStorageMem",
    "glBufferStorageExternal",
    "glNamedBufferStorageMem",
    "glNamedBufferStorageExternal",
];

struct Row {
    is_exported: bool,
    /// Those of the parameters, then of the result.
    types: Vec<String>,
}

/// What matters to the calling convention.
fn rust_class(name: &str) -> String {
    match name {
        "u32" | "i32" => "32 bits",
        "u8" => "8 bits",
        "i16" => "16 bits",
        "u64" => "64 bits",
        "" | "f32" | "f64" => name,
        _ => "address",
    }
    .into()
}

fn c_class(declaration: Node<'_, '_>) -> String {
    let text: String =
        declaration.descendants().filter(Node::is_text).flat_map(|it| it.text()).collect();
    let name = child(declaration, "ptype").and_then(|it| it.text()).unwrap_or("void");
    rust_class(match name {
        _ if text.contains('*') => "Data",
        "void" => "",
        "GLboolean" => "u8",
        "GLshort" => "i16",
        "GLfloat" => "f32",
        "GLdouble" => "f64",
        "GLuint64" => "u64",
        "GLenum" | "GLint" | "GLuint" | "GLsizei" | "GLbitfield" | "GLfixed" => "u32",
        "GLintptr" | "GLsizeiptr" | "GLintptrARB" | "GLsizeiptrARB" | "GLsync"
        | "GLeglImageOES" => "Data",
        other => panic!("the size of {other} is not known"),
    })
}

fn child<'a, 'b>(node: Node<'a, 'b>, tag: &str) -> Option<Node<'a, 'b>> {
    node.children().find(|it| it.has_tag_name(tag))
}

fn table() -> BTreeMap<&'static str, Row> {
    let mut rows = BTreeMap::new();
    macro_rules! note {
        ([$($core:ident)*] [$($other:ident)*] ($($argument:ident: $kind:ty),*) $(-> $result:ty)?) => {
            let types = [$(stringify!($kind),)* stringify!($($result)?)];
            for (name, is_exported) in [$((stringify!($core), true),)* $((stringify!($other), false),)*] {
                let row = Row { is_exported, types: types.map(rust_class).into() };
                assert!(rows.insert(name, row).is_none(), "{name} is in two rows");
            }
        };
    }
    tilescope_gl::signatures!(note);
    rows.retain(|name: &&str, _| name.starts_with("gl"));
    rows
}

fn with_registry(test: impl FnOnce(Node<'_, '_>)) {
    let text =
        std::fs::read_to_string("/usr/share/khronos-api/gl.xml").expect("khronos-api is installed");
    test(Document::parse(&text).unwrap().root_element());
}

fn commands_of<'a>(parts: impl Iterator<Item = Node<'a, 'a>>) -> BTreeSet<&'a str> {
    let commands =
        parts.flat_map(|part| part.descendants()).filter(|it| it.has_tag_name("command"));
    commands.flat_map(|command| command.attribute("name")).collect()
}

fn core_commands<'a>(registry: Node<'a, 'a>) -> BTreeSet<&'a str> {
    commands_of(registry.children().filter(|it| it.has_tag_name("feature")))
}

#[test]
fn no_call_that_draws_or_uploads_is_missing() {
    with_registry(|registry| {
        // Extensions of one vendor for desktop GL are left out.
        let is_covered = |extension: &Node<'_, '_>| {
            let [name, apis] =
                ["name", "supported"].map(|it| extension.attribute(it).unwrap_or_default());
            let is_shared = ["GL_ARB_", "GL_EXT_", "GL_KHR_"].iter().any(|it| name.starts_with(it));
            apis.contains("gles") || is_shared && apis != "disabled"
        };
        let mut commands =
            commands_of(child(registry, "extensions").unwrap().children().filter(is_covered));
        commands.extend(core_commands(registry));
        commands.retain(|name| WORK.iter().any(|word| name.contains(word)));
        commands.retain(|name| !NO_WORK.iter().any(|start| name.starts_with(start)));
        assert!(commands.len() > 200, "only {} were found", commands.len());
        let table = table();
        commands.retain(|name| !table.contains_key(name));
        assert!(commands.is_empty(), "these need a row, or a place in NO_WORK: {commands:?}");
    });
}

#[test]
fn every_row_has_the_registrys_signature_and_only_core_names_are_exported() {
    with_registry(|registry| {
        let (mut table, core) = (table(), core_commands(registry));
        for command in child(registry, "commands").unwrap().children().filter(Node::is_element) {
            let prototype = child(command, "proto").unwrap();
            let name = child(prototype, "name").unwrap().text().unwrap();
            let Some(row) = table.remove(name) else { continue };
            let parameters = command.children().filter(|it| it.has_tag_name("param"));
            assert_eq!(
                row.types,
                Vec::from_iter(parameters.chain([prototype]).map(c_class)),
                "{name}"
            );
            assert_eq!(row.is_exported, core.contains(name), "{name}");
        }
        assert!(table.is_empty(), "the registry has none of {:?}", table.keys());
    });
}
