//! No modules of one folder import each other in a circle. A module's own `mod.rs` may share its
//! types with its children.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

type Module = Vec<String>;

/// Each module's source, without comments and tests.
fn sources(path: &Path, module: Module, found: &mut BTreeMap<Module, String>) {
    if path.is_file() {
        let text = std::fs::read_to_string(path).unwrap();
        let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap().lines();
        found.insert(
            module,
            code.map(|line| line.split("//").next().unwrap()).collect::<Vec<_>>().join("\n"),
        );
        return;
    }
    for entry in path.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
        match entry.file_stem().unwrap().to_str().unwrap() {
            "tests" => {}
            "mod" | "lib" | "main" => sources(&entry, module.clone(), found),
            name => sources(&entry, [&module[..], &[name.into()]].concat(), found),
        }
    }
}

/// Takes a path from the front of `text`, and spells out its braces.
fn take_paths(text: &mut &str, mut path: Module) -> Vec<Module> {
    *text = text.trim_start();
    if let Some(inside) = text.strip_prefix('{') {
        let mut paths = Vec::new();
        *text = inside;
        loop {
            paths.extend(take_paths(text, path.clone()));
            let end = text.find([',', '}']).unwrap();
            let is_last = text[end..].starts_with('}');
            *text = &text[end + 1..];
            if is_last {
                return paths;
            }
        }
    }
    let (word, rest) = text
        .split_at(text.find(|it: char| !it.is_alphanumeric() && it != '_').unwrap_or(text.len()));
    path.push(word.into());
    *text = rest.strip_prefix("::").unwrap_or(rest);
    if rest.starts_with("::") { take_paths(text, path) } else { vec![path] }
}

fn paths_after(start: &str, code: &str) -> Vec<Module> {
    let starts = code.match_indices(start).filter(|(at, _)| !code[..*at].ends_with(':'));
    starts.flat_map(|(at, _)| take_paths(&mut &code[at + start.len()..], Vec::new())).collect()
}

/// The module that defines what a path names, through any `use` in a parent.
fn resolve(mut module: Module, path: &[String], all: &BTreeMap<Module, String>) -> Module {
    for word in path {
        let inner = [&module[..], std::slice::from_ref(word)].concat();
        if word == "super" {
            module.pop();
        } else if all.contains_key(&inner) {
            module = inner;
        } else {
            let imports = paths_after("use ", &all[&module]);
            let is_from_child =
                |path: &&Module| all.contains_key(&[&module[..], &path[..1]].concat());
            let import =
                imports.iter().filter(is_from_child).find(|path| path.last() == Some(word));
            return import.map_or(module.clone(), |path| resolve(module.clone(), path, all));
        }
    }
    module
}

/// Which module imports which of its siblings.
fn imports(all: &BTreeMap<Module, String>) -> BTreeSet<(Module, Module)> {
    let mut edges = BTreeSet::new();
    for (from, code) in all {
        let parent = from[..from.len().saturating_sub(1)].to_vec();
        for (start, base) in [("crate::", Vec::new()), ("super::", parent)] {
            for to in paths_after(start, code).iter().map(|path| resolve(base.clone(), path, all)) {
                if let Some(fork) = from.iter().zip(&to).position(|(a, b)| a != b) {
                    edges.insert((from[..=fork].to_vec(), to[..=fork].to_vec()));
                }
            }
        }
    }
    edges
}

/// What is left once every import that leads into no circle has been taken away.
fn circles(mut edges: BTreeSet<(Module, Module)>) -> Vec<String> {
    let is_loose = |(from, to): &(Module, Module), edges: &BTreeSet<(Module, Module)>| {
        edges.iter().all(|it| it.0 != *to) || edges.iter().all(|it| it.1 != *from)
    };
    while let Some(edge) = edges.iter().find(|edge| is_loose(edge, &edges)).cloned() {
        edges.remove(&edge);
    }
    edges.iter().map(|(from, to)| format!("{} -> {}", from.join("::"), to.join("::"))).collect()
}

#[test]
fn no_crate_has_a_circle() {
    let mut found = Vec::new();
    for folder in ["sampler", "gl", "overlay", "capi", "injection", "preload", "cli"] {
        let mut all = BTreeMap::new();
        sources(
            &Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(folder).join("src"),
            Vec::new(),
            &mut all,
        );
        let edges = imports(&all);
        assert!(edges.len() > 3, "{folder} was not understood");
        found.extend(circles(edges).into_iter().map(|edge| format!("{folder}: {edge}")));
    }
    assert!(found.is_empty(), "{found:#?}");
}

#[test]
fn a_circle_through_a_parents_import_is_found() {
    let files = [
        ("", "pub use b::{Other, Thing};"),
        ("a", "use crate::{Thing, c};"),
        ("b", "fn f() { super::a::g() }"),
        ("c", ""),
    ];
    let all = files
        .map(|(name, code)| (name.split_terminator("::").map(String::from).collect(), code.into()));
    assert_eq!(circles(imports(&all.into())), ["a -> b", "b -> a"]);
}
