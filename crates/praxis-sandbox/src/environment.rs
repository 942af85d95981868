//! The variables that a command sees.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::{env, fs};

use crate::paths::{location, resolve};
use crate::policy::{Access, Rules};
use crate::{Policy, profile};

pub(crate) type Environment = BTreeMap<OsString, OsString>;

/// Each project gets its own, so that one cannot poison what another, or the user, builds with.
const CACHES: &[(&str, &str)] = &[
    ("XDG_CACHE_HOME", "xdg"),
    ("XDG_STATE_HOME", "state"),
    ("GOCACHE", "go-build"),
    ("npm_config_cache", "npm"),
    ("npm_config_userconfig", "npmrc"),
    ("PIP_CACHE_DIR", "pip"),
    ("UV_CACHE_DIR", "uv"),
    ("CCACHE_DIR", "ccache"),
    ("MPLCONFIGDIR", "matplotlib"),
];

/// Things that tools install under the user's cache folder, and must still find once that is replaced.
const INSTALLED: &[&str] =
    &["HF_HOME", "TORCH_HOME", "COREPACK_HOME", "PLAYWRIGHT_BROWSERS_PATH", "POETRY_VIRTUALENVS_PATH"];

const PROXIES: &[&str] = &["http_proxy", "https_proxy", "all_proxy", "no_proxy"];

const CREDENTIAL_WORDS: &[&str] = &["TOKEN", "SECRET", "PASSW", "KEY", "CREDENTIAL", "AUTH"];

/// The variables of this process that may be passed on.
pub(crate) fn inherited(policy: &Policy) -> Environment {
    env::vars_os().filter(|(name, value)| passes(policy, &name.to_string_lossy(), value)).collect()
}

fn passes(policy: &Policy, name: &str, value: &OsStr) -> bool {
    let matches =
        |pattern: &str| pattern.strip_suffix('*').map_or(pattern == name, |start| name.starts_with(start));
    if policy.env.iter().any(|pattern| matches(pattern)) {
        return true;
    }
    let value = value.to_string_lossy();
    let has_login = value.split_once("://").is_some_and(|(_, address)| address.contains('@'));
    let listed = profile::lines(profile::VARIABLES).flat_map(str::split_whitespace).any(matches)
        || policy.network && PROXIES.contains(&name.to_lowercase().as_str());
    listed && !has_login && !CREDENTIAL_WORDS.iter().any(|word| name.contains(word))
}

/// Points toolchains at folders that they can write to.
pub(crate) fn redirect_toolchains(environment: &mut Environment, policy: &Policy, rules: &Rules) {
    let cache = resolve(&policy.cache);
    let read_only = |path: &Path| rules.access(&resolve(&rules.workspace.join(path))) != Access::Write;
    let mut folders = CACHES.to_vec();
    for name in ["CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR"] {
        if environment.get(OsStr::new(name)).is_some_and(|folder| read_only(Path::new(folder))) {
            folders.push((name, "cargo-target"));
        }
    }
    // Offline, the user's downloads are read where they are: moving them would make Cargo rebuild everything.
    if policy.network {
        folders.push(("GOMODCACHE", "go-mod"));
        folders.push(("GOPATH", "go"));
        if let Some(cargo_home) = location("CARGO_HOME").filter(|folder| read_only(folder)) {
            share_cargo_settings(&cargo_home, &cache.join("cargo"));
            folders.push(("CARGO_HOME", "cargo"));
        }
    }

    let mut defaults: Vec<(&str, OsString)> = vec![
        // A wrapper such as sccache hands the work to a server outside the sandbox.
        ("RUSTC_WRAPPER", "".into()),
        ("npm_config_update_notifier", "false".into()),
    ];
    if !policy.network {
        defaults.push(("CARGO_NET_OFFLINE", "true".into()));
    }
    defaults.extend(folders.into_iter().map(|(name, folder)| (name, cache.join(folder).into())));
    let installed = INSTALLED.iter().filter_map(|name| Some((*name, location(name)?)));
    defaults
        .extend(installed.filter(|(_, folder)| folder.exists()).map(|(name, folder)| (name, folder.into())));
    for (name, value) in defaults {
        let users_own =
            policy.env.iter().any(|own| own == name) && environment.contains_key(OsStr::new(name));
        if !users_own {
            environment.insert(name.into(), value);
        }
    }
}

/// Keeps the user's mirrors and linker settings in force under a private `CARGO_HOME`.
fn share_cargo_settings(users: &Path, private: &Path) {
    let settings = users.join("config.toml");
    // Only in a folder made just now: a command may have replaced an older one with a link.
    if settings.exists() && fs::create_dir(private).is_ok() {
        _ = std::os::unix::fs::symlink(settings, private.join("config.toml"));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Settings;

    fn passed(settings: &Settings, name: &str, value: &str) -> bool {
        let (workspace, home) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        let policy = Policy::new(&workspace, &home, home.path().join("cache"), settings).unwrap();
        passes(&policy, name, OsStr::new(value))
    }

    #[test]
    fn toolchain_variables_pass_and_credentials_do_not() {
        let settings = Settings::default();
        for name in
            ["PATH", "VIRTUAL_ENV", "PYTHONPATH", "RUSTFLAGS", "CARGO_TARGET_DIR", "GOFLAGS", "LC_ALL"]
        {
            assert!(passed(&settings, name, "x"), "{name}");
        }
        for name in ["OPENAI_API_KEY", "SSH_AUTH_SOCK", "DATABASE_URL", "PYTHON_API_TOKEN", "https_proxy"] {
            assert!(!passed(&settings, name, "x"), "{name}");
        }
        assert!(passed(&settings, "GOPROXY", "https://proxy.example"));
        assert!(!passed(&settings, "GOPROXY", "https://me:pw@proxy.example"));
    }

    #[test]
    fn the_user_can_name_any_variable() {
        let settings = Settings { env: vec!["DATABASE_URL".into(), "APP_*".into()], ..Settings::default() };
        assert!(passed(&settings, "DATABASE_URL", "postgres://me:pw@db"));
        assert!(passed(&settings, "APP_KEY", "x"));
        assert!(!passed(&settings, "DATABASE_URL_2", "x"));
    }
}
