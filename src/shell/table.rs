//! All that is known about programs. One that is not listed here is "cannot tell".

/// What a program does with its operands. The variants from `Copy` on have code in `commands/`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Does {
    /// Touches no file that it names.
    Nothing,
    /// Sees names, sizes and dates.
    List,
    Read,
    /// The first operand is a program or pattern; the rest are read.
    ReadAfterFirst,
    /// Reads the first operand and writes the second.
    ReadThenWrite,
    Write,
    Touch,
    Remove,
    /// Rewrites its operands unless one of these options is given.
    RewriteUnless(&'static str),
    /// Rewrites its operands if one of these options is given.
    RewriteIf(&'static str),
    /// Runs the rest as a command, after this many operands of its own.
    Wrap(usize),
    /// Runs the rest as a command, after one of these subcommands.
    WrapAfter(&'static str),
    Copy,
    Move,
    Link,
    Archive,
    Dd,
    Test,
    Tee,
    Print,
    Filter,
    Ls,
    Grep,
    Ripgrep,
    Find,
    Fd,
    Xargs,
    Parallel,
    Env,
    Shell,
    Sed,
    Awk,
    Editor,
    Script,
    Patch,
    Git,
    Guard,
    Claude,
}

/// Option lists are separated by spaces.
#[derive(Clone, Copy)]
pub struct Row {
    names: &'static str,
    pub does: Does,
    /// Options that take a value which is not a file.
    pub values: &'static str,
    /// Options whose value is a file that is read, and one that is written.
    pub reading: &'static str,
    pub writing: &'static str,
    /// Short options whose value, if any, is the rest of the word.
    pub attached: &'static str,
    /// Options without a value that would pass for abbreviations of one with.
    pub switches: &'static str,
    /// Options with which the program may do anything.
    pub opaque: &'static str,
    /// Options with which it may read anything.
    pub reads_more: &'static str,
    pub stops_at_operand: bool,
    /// It does more than this row says, such as loading plugins or configuration.
    pub is_partial: bool,
}

const fn row(names: &'static str, does: Does) -> Row {
    let stops_at_operand = matches!(
        does,
        Does::Wrap(_)
            | Does::WrapAfter(_)
            | Does::Xargs
            | Does::Parallel
            | Does::Env
            | Does::Shell
            | Does::Script
            | Does::Git
            | Does::Awk
    );
    Row {
        names,
        does,
        values: "",
        reading: "",
        writing: "",
        attached: "",
        switches: "",
        opaque: "",
        reads_more: "",
        stops_at_operand,
        is_partial: false,
    }
}

impl Row {
    const fn values(self, values: &'static str) -> Self {
        Self { values, ..self }
    }

    const fn reading(self, reading: &'static str) -> Self {
        Self { reading, ..self }
    }

    const fn writing(self, writing: &'static str) -> Self {
        Self { writing, ..self }
    }

    const fn attached(self, attached: &'static str) -> Self {
        Self { attached, ..self }
    }

    const fn switches(self, switches: &'static str) -> Self {
        Self { switches, ..self }
    }

    const fn opaque(self, opaque: &'static str) -> Self {
        Self { opaque, ..self }
    }

    const fn reads_more(self, reads_more: &'static str) -> Self {
        Self { reads_more, ..self }
    }

    const fn partial(self) -> Self {
        Self { is_partial: true, ..self }
    }
}

use Does::*;

#[rustfmt::skip]
const TABLE: &[Row] = &[
    row("cat", Filter),
    row("echo printf basename dirname realpath readlink", Print),
    row("grep egrep fgrep", Grep)
        .values("-e --regexp -m --max-count -A --after-context -B --before-context -C --context -d --directories -D --devices --include --exclude --exclude-dir --label --binary-files --group-separator")
        .reading("-f --file --exclude-from").switches("--binary"),
    row("git", Git).values("-C -c --git-dir --work-tree --namespace").opaque("-c --git-dir --work-tree --exec-path --config-env"),
    row("head tail", Filter).values("-n --lines -c --bytes -s --sleep-interval --pid"),
    row("ls", Ls).values("-I --ignore --hide -w --width -T --tabsize --sort --format --time-style"),
    row("sed gsed", Sed).values("-e --expression -l --line-length").reading("-f --file").attached("-i").opaque("-f --file"),
    row("rg", Ripgrep)
        .values("-e --regexp -g --glob --iglob -t --type -T --type-not -m --max-count -A --after-context -B --before-context -C --context -d --max-depth -E --encoding -j --threads -M --max-columns -r --replace --color --colors --sort --sortr --max-filesize --engine --context-separator --path-separator --type-add --type-clear --pre --pre-glob")
        .reading("-f --file --ignore-file").switches("--ignore").opaque("--pre --hostname-bin"),
    row("find", Find),
    row("unslop-guard", Guard),
    row("claude", Claude).partial(),

    row("test [", Test),
    row("true false sleep seq expr yes uname whoami id nproc hostname which type wait tty clear", Nothing),
    row("date", Nothing).values("-d --date").reading("-f --file -r --reference").attached("-I").opaque("-s --set"),
    row("stat du df", List).values("-c --format --printf --max-depth --exclude -t --threshold").reads_more("--files0-from -X --exclude-from"),
    row("tree", List).values("-L -I -P").writing("-o").opaque("--fromfile -R -H --gitfile --infofile"),
    row("wc", Read).reads_more("--files0-from"),
    row("nl", Read).values("-b -d -f -h -i -l -n -s -v -w"),
    row("tac rev comm cmp expand unexpand fold fmt column strings od base64 cksum paste", Read),
    row("cut tr", Filter).values("-b --bytes -c --characters -d --delimiter -f --fields --output-delimiter"),
    row("md5sum sha1sum sha256sum sha512sum shasum", Read).reads_more("-c --check"),
    row("file", Read).opaque("-f --files-from -m --magic-file -C --compile"),
    row("diff", Read).values("-U -C -I -x --exclude -L --label -W --width").reading("--from-file --to-file -X --exclude-from").opaque("-l --paginate"),
    row("sort", Filter).values("-k --key -t --field-separator -S --buffer-size --parallel").reading("--random-source").writing("-o --output").opaque("--files0-from --compress-program -T --temporary-directory"),
    row("uniq", ReadThenWrite).values("-f --skip-fields -s --skip-chars -w --check-chars"),
    row("xxd", ReadThenWrite).values("-c -g -l -s -o -n").partial(),
    row("jq", ReadAfterFirst).values("--indent").reads_more("-f --from-file --rawfile --slurpfile -L --arg --argjson --args"),
    row("awk gawk mawk nawk", Awk).values("-F --field-separator -v --assign -i --include -e --source").reading("-f --file").opaque("-f --file -i --include -e --source -l --load -E --exec -o -p -d -D -W"),

    row("tee", Tee),
    row("rm unlink", Remove),
    row("rmdir", Touch).opaque("-p --parents"),
    row("mkdir", Touch).values("-m --mode"),
    row("touch", Touch).values("-d --date -t -r --reference"),
    row("chmod chown chgrp", Touch).partial(),
    row("truncate", Write).values("-s --size -r --reference"),
    row("shred", Write).values("-n --iterations -s --size").partial(),
    row("sponge", Write),
    row("cp", Copy).values("-t --target-directory -S --suffix").opaque("-b --backup -S --suffix --parents -l --link -s --symbolic-link"),
    row("install", Copy).values("-t --target-directory -m --mode -o --owner -g --group").partial(),
    row("rsync scp", Copy).values("-e --rsh --exclude --include --filter -P").partial(),
    row("mv", Move).values("-t --target-directory -S --suffix").opaque("-b --backup -S --suffix --exchange"),
    row("ln", Link).values("-t --target-directory -S --suffix").opaque("-b --backup -S --suffix"),
    row("dd", Dd),
    row("tar gtar", Archive).values("-f --file -C --directory --exclude -T --files-from -X --exclude-from -I --transform").partial(),
    row("zip", Archive).values("-b -n -t -P -Z").partial(),
    row("patch", Patch).values("-p --strip -d --directory -F --fuzz -r --reject-file -z --suffix").reading("-i --input").writing("-o --output").partial(),
    row("curl", Nothing).values("-H --header -d --data -X --request -u --user -A").writing("-o --output").partial(),
    row("wget", Nothing).writing("-O --output-document -o --output-file").partial(),
    row("iconv", Read).values("-f -t").writing("-o --output").partial(),
    row("gzip bzip2 xz", RewriteUnless("-c --stdout -k --keep -t --test -l --list")).values("-S").partial(),
    row("dos2unix unix2dos", RewriteUnless("-i --info -n --newfile")).partial(),
    row("ed ex vi vim nvim", Editor).values("-c --cmd -u -S -p").partial(),
    row("black isort rustfmt", RewriteUnless("-c --check --diff --check-only --emit")).values("-l --line-length --config --config-path --edition --profile --exclude --extend-exclude --force-exclude -s --skip --skip-glob --extend-skip --stdin-filename").partial(),
    row("ruff", RewriteIf("--fix --fix-only")).values("--config --select --ignore --line-length --exclude --extend-exclude --stdin-filename").partial(),
    row("prettier gofmt goimports shfmt", RewriteIf("-w --write")).values("--config --parser --ignore-path --stdin-filepath").partial(),
    row("eslint biome", RewriteIf("--fix --write")).values("-c --config --ignore-pattern --ignore-path --stdin-filename").partial(),
    row("clang-format autopep8 yapf yq", RewriteIf("-i --in-place --inplace")).partial(),
    row("sd rename", RewriteUnless("-p --preview -n --nono --no-act")).partial(),
    row("rimraf trash", Remove).partial(),
    row("esbuild", Nothing).writing("--outfile").partial(),

    row("env", Env).values("-u --unset -C --chdir -S --split-string").opaque("-S --split-string"),
    row("xargs", Xargs).values("-I -n --max-args -L -P --max-procs -d --delimiter -s --max-chars -E").reading("-a --arg-file").attached("-i -l -e").opaque("--process-slot-var"),
    row("parallel", Parallel).values("-j --jobs -P -n --max-args -N -L -d --delimiter -I --colsep --halt --timeout --delay --retries --joblog --results -S").reading("-a --arg-file").partial(),
    row("fd fdfind", Fd).values("-e --extension -t --type -E --exclude -d --max-depth -j --threads").partial(),
    row("timeout", Wrap(1)).values("-k --kill-after -s --signal"),
    row("nice stdbuf", Wrap(0)).values("-n --adjustment -i -o -e"),
    row("command", Wrap(0)),
    row("time", Wrap(0)).values("-f --format").writing("-o --output"),
    row("exec nohup setsid ionice busybox chronic caffeinate", Wrap(0)).values("-a -c -n").partial(),
    row("sudo doas", Wrap(0)).values("-u --user -g --group -p").partial(),
    row("trap watch", Shell).values("-n --interval").partial(),
    row("flock", Wrap(1)).values("-w --timeout -E").partial(),
    row("npx bunx uvx", Wrap(0)).values("-p --package --from --with").partial(),
    row("uv poetry pipenv pdm hatch pipx", WrapAfter("run")).partial(),
    row("npm pnpm yarn bundle", WrapAfter("exec dlx")).partial(),
    row("bash sh dash", Shell).values("-o -O").opaque("-O -i -l --login --rcfile --init-file -f -k -a -B"),
    row("zsh ksh source .", Shell).values("-o").partial(),
    row("python pypy", Script).values("-c -m -W -X").partial(),
    row("node nodejs bun tsx deno", Script).values("-e --eval -p --print -r --require --input-type --import").partial(),
    row("perl ruby", Script).values("-e -E -I -r").attached("-i -M -m -F -C -x").partial(),
    row("php", Script).values("-r -d").partial(),
];

/// The options of git's subcommands that matter here.
pub const GIT_SUBCOMMAND: Row =
    row("", Nothing).values("-m --message -e --directory --include --exclude --output").attached("-p");

/// The row for a program. `python3.12` is `python`.
pub fn find(name: &str) -> Option<&'static Row> {
    let name =
        if name.starts_with("python") { name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.') } else { name };
    TABLE.iter().find(|row| row.names.split(' ').any(|known| known == name))
}
