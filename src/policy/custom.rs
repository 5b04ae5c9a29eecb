//! `.unslop/roles.yaml`: boundaries for a project's own subagents.

use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer};

use super::{Boundary, Role, Scope, Shell};
use crate::project::{Problem, Project, ROLES_FILE, RepoPath, files, text, yaml};

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct RolesFile {
    #[serde(default)]
    version: Option<u32>,
    #[serde(default)]
    roles: Option<BTreeMap<String, CustomRole>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct CustomRole {
    #[serde(default, alias = "reads", deserialize_with = "globs")]
    read: Option<Vec<String>>,
    #[serde(default, alias = "writes", deserialize_with = "globs")]
    write: Option<Vec<String>>,
    shell: Option<Shell>,
}

/// A key that is present sets a limit, even with nothing after it.
fn globs<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Vec<String>>, D::Error> {
    yaml::one_or_many(deserializer).map(Some)
}

/// The boundary that the project gives this agent type, if any. The whole file must be sound,
/// since a fault could hide any role.
pub fn custom_boundary(project: &Project, agent_type: &str) -> Result<Option<Boundary>, Problem> {
    let text = match files::read(&project.path(ROLES_FILE)) {
        Ok(bytes) => text::decode(ROLES_FILE, &bytes)?,
        Err(error) if files::is_absent(&error) => return Ok(None),
        Err(error) => return Err(Problem::new(ROLES_FILE, 1, format!("cannot read it: {error}"), "mend or remove it")),
    };
    // Only this parse refuses a role that is defined twice.
    yaml::parse::<yaml::Value>(ROLES_FILE, &text)?;
    let file = yaml::parse::<Option<RolesFile>>(ROLES_FILE, &text)?.unwrap_or_default();
    let fault = |word: &str, message: String, hint| {
        Problem::new(ROLES_FILE, text.find(word).map_or(1, |at| text::line_at(text.as_bytes(), at)), message, hint)
    };
    if file.version.is_some_and(|version| version != 1) {
        return Err(fault("version", "only version 1 is known".to_owned(), "upgrade unslop-guard"));
    }
    let roles = file.roles.unwrap_or_default();
    for (name, role) in &roles {
        if Role::from_agent_type(name).is_some() {
            return Err(fault(name, format!("`{name}` is built in"), "define roles for your own subagents only"));
        }
        if role.read.is_some() && role.shell == Some(Shell::Any) {
            return Err(fault(
                name,
                format!("`shell: any` would undo the read limit of `{name}`"),
                "use `shell: understood`",
            ));
        }
        for glob in role.read.iter().chain(&role.write).flatten() {
            if let Err(error) = fast_glob::validate(glob) {
                return Err(fault(glob, format!("bad glob `{glob}`: {error}"), "close each bracket and brace"));
            }
            if matches!(glob.trim(), "" | "!") {
                return Err(fault(
                    name,
                    format!("`{name}` has an empty glob"),
                    "quote a glob that starts with `!` or `*`",
                ));
            }
        }
    }
    let role = roles.into_iter().find(|(name, _)| name.eq_ignore_ascii_case(agent_type));
    Ok(role.map(|(name, role)| Boundary {
        title: text::one_line(&name).into_owned(),
        shell: role.shell.unwrap_or(if role.read.is_some() { Shell::Understood } else { Shell::Any }),
        reads: role.read.map_or(Scope::Anything, Scope::Globs),
        writes: role.write.map_or(Scope::Anything, Scope::Globs),
        lists_names: true,
        may_edit: true,
        may_browse: false,
    }))
}

/// A glob that names a folder covers all below it. One without a `/` matches at any depth, as in `.gitignore`.
pub(super) fn selects(globs: &[String], path: &RepoPath) -> bool {
    let decides = |written: &String| {
        let (includes, glob) = written.strip_prefix('!').map_or((true, written.as_str()), |glob| (false, glob));
        let glob = glob.trim_end_matches('/');
        let anywhere = if glob.contains('/') { "" } else { "**/" };
        let glob = format!("{anywhere}{}", glob.trim_start_matches("./").trim_start_matches('/'));
        // An exclusion must hold on a disk that ignores letter case.
        let fold = |text: &str| if includes { text.to_owned() } else { text.to_lowercase() };
        let (glob, path) = (fold(&glob), fold(path.as_str()));
        (fast_glob::glob_match(&glob, &path) || fast_glob::glob_match(format!("{glob}/**"), &path)).then_some(includes)
    };
    let only_excludes = !globs.is_empty() && globs.iter().all(|glob| glob.starts_with('!'));
    globs.iter().rev().find_map(decides).unwrap_or(only_excludes)
}
