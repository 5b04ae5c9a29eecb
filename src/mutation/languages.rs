//! What differs between languages. A list is a string of tree-sitter's node kinds, with spaces between.

use crate::project::RepoPath;

pub struct Language {
    extensions: &'static str,
    /// Nothing inside these is mutated.
    pub skipped: &'static str,
    /// Nor inside a node whose text starts with one of these.
    pub skipped_starts: &'static [&'static str],
    /// Nodes with operator tokens as children.
    pub operations: &'static str,
    /// Comparisons that other languages lack, or whose opposite they spell otherwise.
    pub opposites: &'static [(&'static str, &'static str)],
    pub unary: &'static str,
    pub numbers: &'static str,
    pub strings: &'static str,
    /// The strings in a node that starts with one of these are messages for people.
    pub message_starts: &'static [&'static str],
    /// Literal lists and maps.
    pub tables: &'static str,
    pub truth: [&'static str; 2],
    /// A condition that always holds, and one that never does. `{}` is the original.
    pub forced: [&'static str; 2],
    pub branches: &'static str,
    pub loops: &'static str,
    pub functions: &'static str,
    /// Statements that may be dropped, and expressions whose statement may.
    pub droppable: &'static str,
    pub empty_statement: &'static str,
    /// How a return type starts, and an empty value of it. The last entry serves the rest, with `{}` as the type.
    pub empty_values: &'static [(&'static str, &'static str)],
    /// Matches a line of the compiler's complaint. `{}` is the file's name.
    pub build_failure: &'static str,
    /// Its compiler uses every core, and each job needs a build cache of its own.
    is_compiled: bool,
}

/// For a language without a table.
pub const ANY_BUILD_FAILURE: &str = r"(?i){}\b.*\b(error( \w+)?:|syntax error)|COMPILATION ERROR";

const PYTHON: Language = Language {
    extensions: "py",
    skipped: "type type_alias_statement import_statement import_from_statement assert_statement",
    skipped_starts: &[
        "if __name__",
        "if TYPE_CHECKING",
        "if typing.TYPE_CHECKING",
        "__all__",
        "__slots__",
        "__version__",
        "__author__",
        "Literal[",
        "TypeVar(",
        "@overload",
    ],
    operations: "binary_operator boolean_operator comparison_operator augmented_assignment",
    opposites: &[("in", "not in"), ("not in", "in"), ("is", "is not"), ("is not", "is")],
    unary: "not_operator unary_operator",
    numbers: "integer float",
    strings: "string",
    message_starts: &["raise ", "logger.", "logging.", "log.", "warnings.warn"],
    tables: "list tuple set dictionary",
    truth: ["True", "False"],
    forced: ["True", "False"],
    branches: "if_statement elif_clause conditional_expression if_clause",
    loops: "while_statement",
    functions: "function_definition lambda",
    droppable: "call await assignment augmented_assignment raise_statement delete_statement break_statement \
        continue_statement",
    empty_statement: "pass",
    empty_values: &[("", "None")],
    // A traceback's other lines end in a function's name.
    build_failure: r#"File "[^"]*\b{}", line \d+$"#,
    is_compiled: false,
};

const JAVASCRIPT: Language = Language {
    extensions: "js jsx mjs cjs",
    skipped: "import_statement type_annotation type_arguments type_parameters type_alias_declaration \
        interface_declaration ambient_declaration literal_type",
    skipped_starts: &["require(", "import(", "if (import.meta.vitest", "if (require.main"],
    operations: "binary_expression augmented_assignment_expression update_expression",
    opposites: &[("===", "!=="), ("!==", "===")],
    unary: "unary_expression",
    numbers: "number",
    strings: "string template_string",
    message_starts: &["throw ", "logger.", "log.", "console.debug", "console.warn"],
    tables: "array object",
    truth: ["true", "false"],
    forced: ["true", "false"],
    branches: "if_statement ternary_expression",
    loops: "while_statement do_statement for_statement",
    functions: "function_declaration function_expression arrow_function method_definition \
        generator_function_declaration generator_function",
    droppable: "call_expression await_expression assignment_expression augmented_assignment_expression \
        update_expression throw_statement break_statement continue_statement",
    empty_statement: "{}",
    empty_values: &[("", "undefined")],
    build_failure: r"\berror TS\d+:|Transform failed with \d+ error",
    is_compiled: false,
};

const TYPESCRIPT: Language = Language {
    extensions: "ts mts cts tsx",
    // The compiler refuses `undefined` where it is not declared, and the cast keeps the mutant viable.
    empty_values: &[("", "undefined as never")],
    ..JAVASCRIPT
};

const RUST: Language = Language {
    extensions: "rs",
    skipped: "attribute_item inner_attribute_item token_tree macro_definition type_arguments type_parameters \
        array_type extern_modifier",
    skipped_starts: &[],
    operations: "binary_expression compound_assignment_expr range_expression",
    opposites: &[],
    unary: "unary_expression",
    numbers: "integer_literal float_literal",
    strings: "string_literal raw_string_literal",
    message_starts: &["Err("],
    tables: "array_expression",
    truth: ["true", "false"],
    forced: ["true", "false"],
    branches: "if_expression match_pattern",
    loops: "while_expression",
    functions: "function_item closure_expression",
    droppable: "call_expression await_expression try_expression assignment_expression compound_assignment_expr \
        macro_invocation break_expression continue_expression",
    empty_statement: "",
    empty_values: &[("Option<", "None"), ("Result<", "Ok(Default::default())"), ("", "Default::default()")],
    build_failure: r"^error: could not compile ",
    is_compiled: true,
};

const GO: Language = Language {
    extensions: "go",
    skipped: "import_declaration type_declaration array_type type_arguments",
    skipped_starts: &[],
    operations: "binary_expression assignment_statement inc_statement dec_statement",
    opposites: &[],
    unary: "unary_expression",
    numbers: "int_literal float_literal",
    strings: "interpreted_string_literal raw_string_literal",
    message_starts: &["errors.New(", "fmt.Errorf(", "panic(", "log.", "slog."],
    tables: "literal_value",
    truth: ["true", "false"],
    // Go refuses a variable that is no longer used.
    forced: ["true || ({})", "false && ({})"],
    branches: "if_statement",
    loops: "for_clause",
    functions: "function_declaration method_declaration func_literal",
    droppable: "call_expression assignment_statement inc_statement dec_statement send_statement defer_statement \
        go_statement break_statement continue_statement",
    empty_statement: "",
    empty_values: &[
        ("error", "nil"),
        ("*", "nil"),
        ("[]", "nil"),
        ("map[", "nil"),
        ("int", "0"),
        ("uint", "0"),
        ("float64", "0"),
        ("string", "\"\""),
        ("bool", "false"),
        ("", "*new({})"),
    ],
    build_failure: r"^FAIL\s.*\[(build|setup) failed\]$",
    is_compiled: true,
};

impl Language {
    pub fn of(path: &RepoPath) -> Option<&'static Self> {
        [&PYTHON, &JAVASCRIPT, &TYPESCRIPT, &RUST, &GO]
            .into_iter()
            .find(|known| lists(known.extensions, path.extension()))
    }
}

pub fn is_compiled(path: &RepoPath) -> bool {
    Language::of(path).is_some_and(|language| language.is_compiled)
}

pub fn is_typescript(path: &RepoPath) -> bool {
    lists(TYPESCRIPT.extensions, path.extension())
}

pub fn lists(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}
