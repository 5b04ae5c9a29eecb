//! How each file type spells a one-line comment.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Comment {
    pub open: &'static str,
    pub close: &'static str,
    /// XML forbids `--` inside a comment.
    pub is_xml: bool,
}

const fn comment(open: &'static str, close: &'static str) -> Option<Comment> {
    Some(Comment { open, close, is_xml: false })
}

const XML: Option<Comment> = Some(Comment { open: "<!--", close: "-->", is_xml: true });
/// For a PHP file that does not open with PHP code. PHP swallows the line break after `?>`.
pub const PHP_OUTSIDE_CODE: Comment = Comment { open: "<?php /*", close: "*/ ?>", is_xml: false };

/// Whether the format has no comments, so that its stamp is kept in the stamp file.
pub fn is_commentless(name: &str) -> bool {
    for_file(name, b"").is_none()
}

/// The name in lower case, without an ending such as `.example` that hides the real extension.
pub(super) fn telling_name(name: &str) -> String {
    let name = name.to_ascii_lowercase();
    let inner = [".example", ".sample", ".template", ".tmpl", ".tpl", ".dist", ".in"]
        .iter()
        .find_map(|end| name.strip_suffix(end));
    inner.filter(|inner| inner.contains('.')).map(str::to_owned).unwrap_or(name)
}

/// The comment syntax for a file of this name and text.
pub fn for_file(name: &str, text: &[u8]) -> Option<Comment> {
    let name = telling_name(name);
    let (stem, extension) = name.rsplit_once('.').unwrap_or((&name, ""));
    match name.as_str() {
        "cmakelists.txt" | "robots.txt" | "constraints.txt" | "build" | "workspace" | "codeowners" | "manifest.in"
        | "makefile" | "gnumakefile" | "dockerfile" | "containerfile" | "gemfile" | "rakefile" | "vagrantfile"
        | "brewfile" | "podfile" | "procfile" | "pipfile" | "justfile" | "caddyfile" | "snakefile" | "tiltfile"
        | "crontab" => return comment("#", ""),
        "license" | "licence" | "notice" | "version" | "readme" | "go.sum" => return None,
        _ if stem.starts_with("requirements") && matches!(extension, "txt" | "in") => return comment("#", ""),
        _ if name.ends_with(".blade.php") => return comment("{{--", "--}}"),
        _ => {}
    }
    match extension {
        "json" | "arb" | "jsonl" | "ndjson" | "geojson" | "ipynb" | "webmanifest" | "avsc" | "har" | "map" | "csv"
        | "tsv" | "txt" | "lock" | "pem" | "patch" | "diff" | "srt" | "babelrc" | "eslintrc" | "prettierrc"
        | "nvmrc" | "python-version" | "node-version" | "ruby-version" => None,
        "py" | "pyi" | "pyw" | "pyx" | "pxd" | "rb" | "rake" | "gemspec" | "ru" | "sh" | "bash" | "zsh" | "ksh"
        | "csh" | "fish" | "nu" | "bats" | "yaml" | "yml" | "toml" | "pl" | "pm" | "t" | "raku" | "r" | "jl" | "ex"
        | "exs" | "cr" | "nim" | "nix" | "tf" | "tfvars" | "hcl" | "cmake" | "mk" | "mak" | "am" | "ps1" | "psm1"
        | "psd1" | "tcl" | "awk" | "sed" | "coffee" | "graphql" | "gql" | "conf" | "cfg" | "properties" | "env"
        | "envrc" | "bzl" | "bazel" | "star" | "gn" | "gd" | "mojo" | "feature" | "rego" | "robot" | "service"
        | "timer" | "socket" | "desktop" | "dockerfile" | "gitignore" | "gitattributes" | "dockerignore"
        | "npmignore" | "editorconfig" | "htaccess" | "bashrc" | "zshrc" | "profile" | "npmrc" | "flake8" | "org"
        | "po" | "just" | "capnp" | "ninja" => comment("#", ""),
        "html" | "htm" | "vue" | "svelte" | "astro" | "md" | "markdown" | "rmd" | "qmd" => comment("<!--", "-->"),
        "xml" | "svg" | "xhtml" | "xsd" | "xsl" | "xslt" | "xaml" | "plist" | "csproj" | "fsproj" | "vbproj"
        | "vcxproj" | "props" | "targets" | "resx" | "wsdl" | "rss" | "atom" | "kml" | "fxml" | "storyboard" => XML,
        "css" | "scss" | "less" | "pcss" | "ld" | "sas" | "s" => comment("/*", "*/"),
        "sql" | "psql" | "pgsql" | "lua" | "luau" | "hs" | "elm" | "purs" | "ada" | "adb" | "ads" | "vhd" | "vhdl"
        | "lean" | "idr" | "agda" | "dhall" | "cabal" | "applescript" => comment("--", ""),
        "clj" | "cljs" | "cljc" | "edn" | "lisp" | "el" | "scm" | "rkt" | "fnl" | "wat" => comment(";;", ""),
        "ini" | "asm" | "nasm" | "ll" | "ahk" => comment(";", ""),
        "erl" | "hrl" | "tex" | "sty" | "cls" | "bib" => comment("%", ""),
        "m" if !is_objective_c(text) => comment("%", ""),
        "ml" | "mli" | "sml" | "pas" | "wl" => comment("(*", "*)"),
        "f" | "for" | "f90" | "f95" | "f03" | "f08" => comment("!", ""),
        "vb" | "vbs" | "bas" | "puml" => comment("'", ""),
        "bat" | "cmd" => comment("@REM", ""),
        "vim" | "vimrc" => comment("\"", ""),
        "1" | "2" | "3" | "5" | "7" | "8" | "man" | "roff" => comment(".\\\"", ""),
        "rst" => comment("..", ""),
        "mmd" | "mermaid" => comment("%%", ""),
        "mdx" => comment("{/*", "*/}"),
        "j2" | "jinja" | "jinja2" | "twig" | "njk" => comment("{#", "#}"),
        "hbs" | "handlebars" | "mustache" => comment("{{!", "}}"),
        "gotmpl" | "gohtml" => comment("{{/*", "*/}}"),
        "erb" | "ejs" | "eex" => comment("<%#", "%>"),
        "heex" => comment("<%!--", "--%>"),
        "jsp" => comment("<%--", "--%>"),
        "cshtml" | "razor" => comment("@*", "*@"),
        "liquid" => comment("{% comment %}", "{% endcomment %}"),
        "haml" => comment("-#", ""),
        "pug" => comment("//-", ""),
        _ if matches!(stem, "dockerfile" | "makefile" | ".env") => comment("#", ""),
        _ if text.starts_with(b"<?xml") => XML,
        "" | "cgi" | "command" if text.starts_with(b"#!") && !runs_slash_language(text) => comment("#", ""),
        _ => comment("//", ""),
    }
}

/// `.m` is also MATLAB's extension.
fn is_objective_c(text: &[u8]) -> bool {
    ["#import", "#include", "@interface", "@implementation"]
        .iter()
        .any(|sign| memchr::memmem::find(text, sign.as_bytes()).is_some())
}

fn runs_slash_language(script: &[u8]) -> bool {
    let shebang = script.split(|&byte| byte == b'\n').next().unwrap_or_default();
    let mut words = shebang.trim_ascii().split(|&byte| byte == b'/' || byte == b' ');
    words.any(|word| matches!(word, b"node" | b"deno" | b"bun" | b"tsx" | b"ts-node" | b"swift" | b"php" | b"groovy"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn spelled(name: &str, text: &str) -> String {
        for_file(name, text.as_bytes()).map_or("none".to_owned(), |found| format!("{}…{}", found.open, found.close))
    }

    #[test]
    fn each_family_of_names_has_its_own_comment() {
        let cases = "CMakeLists.txt #… | Gemfile #… | LICENSE none | go.sum none | requirements-dev.txt #… | \
            requirements.in #… | requirements.json none | notes.txt none | a.blade.php {{--…--}} | a.PY #… | \
            a.vue <!--…--> | a.svg <!--…--> | a.scss /*…*/ | a.lua --… | a.clj ;;… | a.ini ;… | a.tex %… | a.ml (*…*) | \
            a.f90 !… | a.vb '… | a.bat @REM… | a.vim \"… | a.rst ..… | a.mmd %%… | a.mdx {/*…*/} | a.j2 {#…#} | \
            a.hbs {{!…}} | a.gotmpl {{/*…*/}} | a.erb <%#…%> | a.heex <%!--…--%> | a.jsp <%--…--%> | a.razor @*…*@ | \
            a.liquid {% comment %}…{% endcomment %} | a.haml -#… | a.pug //-… | Dockerfile.dev #… | .env.local #… | a.c //…";
        for (name, expected) in cases.split(" | ").filter_map(|case| case.split_once(' ')) {
            assert_eq!(spelled(name, ""), expected, "{name}");
            assert_eq!(is_commentless(name), expected == "none", "{name}");
        }
    }

    #[test]
    fn the_text_decides_where_the_name_does_not() {
        assert_eq!([spelled("a.m", "x = 1;"), spelled("a.m", "#import <A.h>")], ["%…", "//…"]);
        assert_eq!(spelled("app.config", "<?xml version=\"1.0\"?>"), "<!--…-->");
    }
}
