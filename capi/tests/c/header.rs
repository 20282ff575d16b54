//! Generates the header: cbindgen's declarations, then a compiled-out form of each.

use std::fmt::Write as _;

/// What a compiled-out function does where it is more than returning nothing, 0 or NULL.
fn body(name: &str, result: &str) -> String {
    let fixed = match name {
        "tilescope_timed_proc_address" => "return loader && name ? loader(name) : NULL;",
        "tilescope_get_bool"
        | "tilescope_get_int"
        | "tilescope_get_float"
        | "tilescope_get_text" => "return fallback;",
        "tilescope_get_processes" => "return 0;",
        _ if result == "size_t " => "if (buffer && capacity) *buffer = 0; return 0;",
        _ if result.ends_with('*') => "return NULL;",
        _ => "return 0;",
    };
    fixed.to_owned()
}

fn compiled_out(declaration: &str) -> String {
    let (head, parameters) = declaration.trim_end_matches(");").split_once('(').unwrap();
    let (result, name) = head.split_at(head.rfind("tilescope_").unwrap());
    let names: Vec<_> = (parameters.split(", ").filter(|parameter| *parameter != "void"))
        .map(|parameter| parameter.rsplit([' ', '*']).next().unwrap())
        .collect();
    if result == "void " {
        // The arguments are checked, and count as used, but are not evaluated.
        let (dots, arguments) = if names.is_empty() { ("", "") } else { ("...", "__VA_ARGS__") };
        return format!("#define {name}({dots}) ((void)sizeof({name}({arguments}), 0))\n");
    }
    let unused: String = names.iter().map(|name| format!("(void){name}; ")).collect();
    let body = body(name, result);
    format!(
        "static inline {result}{name}_off_({parameters}) {{\n    {unused}{body}\n}}\n#define {name} {name}_off_\n"
    )
}

pub fn generate() -> String {
    let folder = std::path::Path::new(env!("CARGO_MANIFEST_DIR"));
    let mut config = cbindgen::Config::from_file(folder.join("cbindgen.toml")).unwrap();
    let trailer = config.trailer.take().unwrap();
    let declarations = |config| {
        let mut text = Vec::new();
        let builder =
            cbindgen::Builder::new().with_config(config).with_src(folder.join("src/lib.rs"));
        builder.generate().unwrap().write(&mut text);
        String::from_utf8(text).unwrap()
    };
    let mut header = declarations(config.clone());
    config.function.args = cbindgen::Layout::Horizontal;
    header.push_str("\n#ifdef TILESCOPE_COMPILE_OUT\n");
    for line in declarations(config).lines() {
        if line.ends_with(");") && !line.starts_with("typedef") && !line.starts_with("//") {
            header.push_str(&compiled_out(line));
        }
    }
    writeln!(header, "#endif\n\n{trailer}").unwrap();
    header
}
