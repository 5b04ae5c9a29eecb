//! What a confined command may read and write. Everything else is closed.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use super::Gate;
use super::toolchains::{self, installed_copies, resolved};
use crate::project::git::Checkout;
use crate::project::{files, home};

const SYSTEM: [&str; 17] = [
    "/usr",
    "/bin",
    "/sbin",
    "/lib",
    "/lib32",
    "/lib64",
    "/opt",
    "/proc",
    "/sys",
    "/nix",
    "/gnu",
    "/snap",
    "/run/systemd/resolve",
    "/System",
    "/Library",
    "/Applications",
    "/private/var/db",
];
const DEVICES: [&str; 9] = [
    "/dev/null",
    "/dev/zero",
    "/dev/full",
    "/dev/random",
    "/dev/urandom",
    "/dev/tty",
    "/dev/ptmx",
    "/dev/pts",
    "/dev/shm",
];
/// How the names in `/etc` start that toolchains need. The rest stays closed, since root can read secrets there.
const SYSTEM_SETTINGS: &str = "ld.so passwd group host resolv nsswitch gai.conf services protocols localtime timezone \
    locale os-release debian_version lsb-release machine-id mime magic ssl pki ca-cert crypto-policies fonts terminfo \
    bash zsh gitconfig gitattributes npm pip python java maven gradle php perl ruby R ImageMagick";
const SYSTEM_SECRETS: [&str; 2] = ["/etc/ssl/private", "/etc/pki/tls/private"];

/// Below a home folder.
const HOME_SECRETS: [&str; 16] = [
    ".claude",
    ".cargo/credentials",
    ".cargo/credentials.toml",
    ".ssh",
    ".aws",
    ".gnupg",
    ".kube",
    ".docker",
    ".netrc",
    ".npmrc",
    ".pypirc",
    ".git-credentials",
    ".claude.json",
    ".config/gh",
    ".config/gcloud",
    ".gem/credentials",
];
/// Downloaded packages, which hold none of the project's text.
const DOWNLOAD_CACHES: [&str; 4] = ["go/pkg/mod", ".m2/repository", ".gradle/caches/modules-2", ".gradle/wrapper"];
const CARGO_CACHES: [&str; 5] = ["registry", "git", ".package-cache", ".package-cache-mutate", ".global-cache"];

/// Resolved paths. Each opens all that lies below it.
#[derive(Debug, Default)]
pub struct Reach {
    pub readable: Vec<PathBuf>,
    pub writable: Vec<PathBuf>,
    /// Folders whose names may be listed, because something inside them is withheld.
    pub listable: Vec<PathBuf>,
    pub network: bool,
}

impl Reach {
    pub fn of(gate: &Gate<'_>) -> Self {
        let Gate { project, config, site } = gate;
        let homes = toolchains::homes();
        let in_home =
            |names: &'static [&str]| homes.iter().flat_map(move |home| names.iter().map(|name| home.join(name)));
        let configured = |written: &String| match written.strip_prefix("~/") {
            Some(below) => Some(home::home()?.join(below)),
            None => Some(PathBuf::from(written)).filter(|path| path.is_absolute()),
        };
        let cargo =
            home::path_variable("CARGO_HOME").or_else(|| Some(home::home()?.join(".cargo"))).unwrap_or_default();
        let checkout = Checkout::containing(project.root());

        let mut closed: Vec<PathBuf> = vec![checkout.as_ref().map_or(project.root(), |found| &found.top).to_owned()];
        // The common folder's parent is the main working tree of a linked worktree.
        let common = checkout.map(|found| found.common_dir());
        closed.extend(
            common
                .iter()
                .filter(|folder| folder.ends_with(".git"))
                .filter_map(|folder| Some(folder.parent()?.to_owned())),
        );
        closed.extend(common.into_iter().chain(home::claude()).chain(home::workspaces()));
        closed.extend(in_home(&HOME_SECRETS).chain(SYSTEM_SECRETS.map(PathBuf::from)));
        closed.extend(["credentials", "credentials.toml"].map(|name| cargo.join(name)));

        let prefixes = toolchains::installations(gate, &homes);
        let copies = resolved(prefixes.iter().chain(&site.shared).flat_map(|prefix| installed_copies(gate, prefix)));
        let closed = [resolved(closed), copies.clone()].concat();

        let mut reach = Self { network: config.sandbox.network, ..Self::default() };
        let open =
            in_home(&toolchains::IN_HOME).chain(prefixes).chain(config.sandbox.read.iter().filter_map(configured));
        for path in outermost([resolved(open), system().to_vec()].concat()) {
            carve(path, &closed, &mut reach.readable, &mut reach.listable);
        }
        for path in &site.shared {
            carve(path.clone(), &copies, &mut reach.readable, &mut reach.listable);
        }
        let caches = in_home(&DOWNLOAD_CACHES)
            .chain(CARGO_CACHES.map(|name| cargo.join(name)))
            .chain(home::path_variable("GOMODCACHE"));
        for path in
            resolved(caches.chain(DEVICES.map(PathBuf::from)).chain(config.sandbox.write.iter().filter_map(configured)))
        {
            carve(path, &closed, &mut reach.writable, &mut Vec::new());
        }
        reach.writable.extend([site.top.clone(), site.scratch.clone()]);
        reach
    }
}

/// What any command may read of the system. It is looked up once.
pub fn system() -> &'static [PathBuf] {
    static PATHS: LazyLock<Vec<PathBuf>> = LazyLock::new(|| {
        let is_needed = |name: &String| SYSTEM_SETTINGS.split(' ').any(|start| name.starts_with(start));
        let settings = files::names_in("/etc".as_ref()).into_iter().filter(is_needed);
        resolved(settings.map(|name| Path::new("/etc").join(name)).chain(SYSTEM.map(PathBuf::from)))
    });
    &PATHS
}

fn outermost(mut paths: Vec<PathBuf>) -> Vec<PathBuf> {
    paths.sort();
    paths.dedup_by(|inner, outer| inner.starts_with(outer));
    paths
}

/// The kernel can only grant, so a folder with something closed inside is granted entry by entry.
fn carve(path: PathBuf, closed: &[PathBuf], granted: &mut Vec<PathBuf>, listable: &mut Vec<PathBuf>) {
    if closed.iter().any(|closed| path.starts_with(closed)) {
        return;
    }
    if !closed.iter().any(|closed| closed.starts_with(&path)) {
        return granted.push(path);
    }
    for entry in fs::read_dir(&path).into_iter().flatten().flatten() {
        // A grant on a symlink would be a grant on its target.
        if entry.file_type().is_ok_and(|kind| !kind.is_symlink()) {
            carve(entry.path(), closed, granted, listable);
        }
    }
    // Python lists a folder before it imports from it.
    if path.ends_with("site-packages") {
        listable.push(path);
    }
}
