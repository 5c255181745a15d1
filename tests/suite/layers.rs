//! Imports go one way: a module of `src/` may only name modules of the layers before its own.

use std::path::Path;

use walkdir::WalkDir;

/// The modules of one layer do not know of each other. `docs/architecture.md` says what each is for.
const LAYERS: &[&[&str]] = &[
    &[
        "display",
        "fragments",
        "hash",
        "parallel",
        "proto",
        "runtime",
        "testing",
        "text",
    ],
    &["diagnostic", "python"],
    &["outcome"],
    &["error"],
    &["control", "selection"],
    &["storage", "tables", "wire"],
    &["formats", "write"],
    &["dataset", "import"],
    &["inputs", "upkeep"],
    &["ddl", "export", "query", "timeline"],
    &["kernel"],
    &["question"],
    &["diff", "summary"],
    &["analysis"],
    &["report"],
    &["cli", "oracle"],
];

/// The command takes everything else from the public API, as `steplake::...`.
const HELPERS_OF_THE_COMMAND: &[&str] = &["display", "testing", "text"];

fn layer_of(module: &str) -> Option<usize> {
    LAYERS.iter().position(|layer| layer.contains(&module))
}

fn leading_name(text: &str) -> &str {
    let text = text.trim_start();
    let end = text.find(|character: char| !character.is_alphanumeric() && character != '_');
    &text[..end.unwrap_or(text.len())]
}

/// The first name of each path that starts here: one for `a::b`, and two for `{a::{b, c}, d}`.
fn first_names(path: &str) -> Vec<&str> {
    let Some(group) = path.strip_prefix('{') else {
        return vec![leading_name(path)];
    };
    let mut names = vec![leading_name(group)];
    let mut depth = 0;
    for (offset, character) in group.char_indices() {
        match character {
            '{' => depth += 1,
            '}' if depth == 0 => break,
            '}' => depth -= 1,
            ',' if depth == 0 => names.push(leading_name(&group[offset + 1..])),
            _ => {}
        }
    }
    names.retain(|name| !name.is_empty());
    names
}

/// What is wrong with the imports of the file at `path`, which is relative to `src/`.
fn faults(path: &str, source: &str) -> Vec<String> {
    let module = leading_name(path);
    let Some(own_layer) = layer_of(module) else {
        return vec![format!("{path}: `{module}` is in no layer")];
    };
    let code_lines = source
        .lines()
        .filter(|line| !line.trim_start().starts_with("//"));
    let code = code_lines.collect::<Vec<_>>().join("\n");

    // `super` can climb to the root too. In the tests at a file's end, it takes one more.
    let depth = path.trim_end_matches("/mod.rs").split('/').count();
    let (own_code, tests) = code.split_once("mod tests {").unwrap_or((&code, ""));
    let own_code = own_code.replace(&"super::".repeat(depth), "crate::");
    let tests = tests.replace(&"super::".repeat(depth + 1), "crate::");
    let code = own_code + &tests;

    let mut faults = Vec::new();
    for after_root in code.split("crate::").skip(1) {
        for name in first_names(after_root) {
            let fault = match layer_of(name) {
                _ if name == module => continue,
                None => "through lib.rs, and not by its real path",
                Some(_) if module == "cli" && !HELPERS_OF_THE_COMMAND.contains(&name) => {
                    "without going through the public API"
                }
                Some(layer) if layer >= own_layer => "from a layer that is not below its own",
                Some(_) => continue,
            };
            faults.push(format!("{path} imports `{name}` {fault}"));
        }
    }
    if module != "cli" && code.contains("steplake::") {
        faults.push(format!("{path} imports through the crate's own name"));
    }
    faults
}

#[test]
fn no_module_imports_from_its_own_layer_or_a_higher_one() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut all_faults = Vec::new();
    let mut modules = Vec::new();
    for entry in WalkDir::new(&root) {
        let file = entry.unwrap().into_path();
        let path = file.strip_prefix(&root).unwrap().to_str().unwrap();
        let path = path.replace('\\', "/");
        if path.ends_with(".rs") && path != "lib.rs" && path != "main.rs" {
            all_faults.extend(faults(&path, &std::fs::read_to_string(&file).unwrap()));
            modules.push(leading_name(&path).to_owned());
        }
    }
    assert!(all_faults.is_empty(), "{}", all_faults.join("\n"));
    for listed in LAYERS.concat() {
        assert!(modules.iter().any(|found| found == listed), "no {listed}");
    }
}

#[test]
fn each_way_round_the_layers_is_caught() {
    for (path, source) in [
        ("formats/x/mod.rs", "use crate::inputs::Inputs;"),
        ("dataset/mod.rs", "use crate::import::Source;"),
        (
            "tables/a.rs",
            "use crate::{hash::{a, b},\n query::Session};",
        ),
        ("tables/a.rs", "fn f() { crate::write::encode(); }"),
        ("tables/a.rs", "use crate::Result;"),
        ("tables/a.rs", "use super::super::export::X;"),
        ("tables/mod.rs", "use super::export::X;"),
        ("tables/a.rs", "use steplake::Inputs;"),
        ("cli/list.rs", "use crate::inputs::Inputs;"),
        ("newcomer.rs", ""),
    ] {
        assert_eq!(faults(path, source).len(), 1, "{path}: {source}");
    }
    let sound = "/// See [`crate::Inputs`].\nuse crate::{error::{Error, Result}, hash};\n\
                 use super::Table;\nmod tests { use super::super::Batch; }";
    assert_eq!(faults("tables/a.rs", sound), [""; 0]);
}
