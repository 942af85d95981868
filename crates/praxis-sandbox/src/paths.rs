//! Where a path really leads.

use std::ffi::OsStr;
use std::path::{Component, Path, PathBuf};
use std::{env, fs};

use rustix::fs::Access;

/// As many links as Linux follows in one look-up.
const MAX_LINKS: u32 = 40;

/// Follows the links and `..` in an absolute path as the kernel would, though its end need not exist.
pub(crate) fn resolve(path: &Path) -> PathBuf {
    let (mut resolved, mut links_left) = (PathBuf::new(), MAX_LINKS);
    follow(&mut resolved, path, &mut links_left);
    resolved
}

fn follow(resolved: &mut PathBuf, path: &Path, links_left: &mut u32) {
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => _ = resolved.pop(),
            _ => {
                resolved.push(component);
                if *links_left > 0
                    && let Ok(target) = fs::read_link(&*resolved)
                {
                    *links_left -= 1;
                    resolved.pop();
                    follow(resolved, &target, links_left);
                }
            }
        }
    }
}

/// Whether no link lies on the way to `path`.
pub(crate) fn is_reached_directly(path: &Path) -> bool {
    path.parent().is_some_and(|folder| resolve(folder) == folder)
}

/// Expands a leading `~` or `$VARIABLE`. `None` if that has no value.
pub(crate) fn expand(path: &Path) -> Option<PathBuf> {
    let mut components = path.components();
    let first = components.next()?.as_os_str().to_string_lossy();
    let mut expanded = match first.strip_prefix('$') {
        Some(name) => location(name)?,
        None if first == "~" => env::home_dir()?,
        None => return Some(path.to_owned()),
    };
    expanded.extend(components);
    Some(expanded)
}

/// The path that a variable names, or the one that tools assume while it is unset.
pub(crate) fn location(variable: &str) -> Option<PathBuf> {
    if let Some(path) = env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute()) {
        return Some(path);
    }
    let default = match variable {
        "XDG_CONFIG_HOME" => "~/.config",
        "XDG_DATA_HOME" => "~/.local/share",
        "XDG_CACHE_HOME" => "~/.cache",
        "CARGO_HOME" => "~/.cargo",
        "HF_HOME" => "$XDG_CACHE_HOME/huggingface",
        "COREPACK_HOME" => "$XDG_CACHE_HOME/node/corepack",
        "PLAYWRIGHT_BROWSERS_PATH" => "$XDG_CACHE_HOME/ms-playwright",
        "POETRY_VIRTUALENVS_PATH" => "$XDG_CACHE_HOME/pypoetry/virtualenvs",
        "TORCH_HOME" => "$XDG_CACHE_HOME/torch",
        _ => return None,
    };
    expand(Path::new(default))
}

/// The programs called `name` on a search path, in its order.
pub(crate) fn programs(name: &str, search_path: &OsStr, cwd: &Path) -> impl Iterator<Item = PathBuf> {
    env::split_paths(search_path)
        .map(move |folder| cwd.join(folder).join(name))
        .filter(|file| file.is_file() && rustix::fs::access(file, Access::EXEC_OK).is_ok())
}

/// Gives the owner full use of a folder whose permissions a command took away. Never follows a link.
pub(crate) fn unlock(folder: &Path) {
    use std::os::unix::fs::PermissionsExt;
    if let Ok(metadata) = fs::symlink_metadata(folder)
        && metadata.is_dir()
        && metadata.permissions().mode() & 0o700 != 0o700
    {
        // If this fails, so does the caller's next step, which reports it.
        _ = fs::set_permissions(folder, fs::Permissions::from_mode(metadata.permissions().mode() | 0o700));
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn resolving_agrees_with_the_kernel(path in r"((a|b|up|deep|loop|\.|\.\.)/){0,5}") {
            let root = tempfile::tempdir().unwrap();
            fs::create_dir_all(root.path().join("a/b")).unwrap();
            for (link, target) in [("a/up", ".."), ("deep", "a/b"), ("loop", "loop")] {
                symlink(target, root.path().join(link)).unwrap();
            }
            let path = root.path().join(path);
            let resolved = resolve(&path);
            if let Ok(real) = path.canonicalize() {
                prop_assert_eq!(resolved, real);
            }
        }
    }
}
