//! The credential formats, issuers' own first and general rules last.

use crate::plausible;

/// One way in which a credential is written.
pub(crate) struct Format {
    pub name: &'static str,
    /// Every match contains one of these, in either case.
    pub cues: &'static [&'static str],
    /// Matched against bytes. The group that took part, if there is one, is the secret.
    pub pattern: &'static str,
    /// Tells a real value from a placeholder or a look-alike.
    pub accepts: fn(&str) -> bool,
}

const fn issued(name: &'static str, cues: &'static [&'static str], pattern: &'static str) -> Format {
    Format { name, cues, pattern, accepts: plausible::issued }
}

/// For a prefix that also starts ordinary names, such as `sk-learn-…`.
const fn random(name: &'static str, cues: &'static [&'static str], pattern: &'static str) -> Format {
    Format { name, cues, pattern, accepts: plausible::random }
}

#[rustfmt::skip]
pub(crate) const FORMATS: &[Format] = &[
    // A key that was cut short lacks its END or its BEGIN line, so the body is matched by its alphabet.
    issued("private-key", &["private key"], concat!(
        r"-----BEGIN [A-Z0-9 ]*PRIVATE KEY(?: BLOCK)?-----",
        r"(?:(?:\s|\\)+[+-]?(?:Proc-Type|DEK-Info|Version|Comment): [^\r\n\\]*)*",
        r#"(?:(?:[\s"'>#-]|\\)*[A-Za-z0-9+/=]{16,})+"#,
        r#"(?:(?:[\s"'>#A-Za-z0-9+/=-]|\\){0,64}?-----END [A-Z0-9 ]*PRIVATE KEY(?: BLOCK)?-----)?"#,
    )),
    issued("private-key", &["private key"], concat!(
        r"(?:[A-Za-z0-9+/=]{16,}[\r\n\\]+)+(?:[A-Za-z0-9+/=]+[\r\n\\]+)?",
        r"-----END [A-Z0-9 ]*PRIVATE KEY(?: BLOCK)?-----",
    )),
    issued("age-key", &["age-secret-key-1"], r"\bAGE-SECRET-KEY-1[0-9A-Z]{58}"),
    issued("airtable-token", &["pat"], r"\bpat[A-Za-z0-9]{14}\.[a-f0-9]{64}\b"),
    issued("alibaba-key", &["ltai"], r"\bLTAI[A-Za-z0-9]{16,20}\b"),
    issued("anthropic-key", &["sk-ant-"], r"\bsk-ant-[a-z]{3,5}\d\d-[\w-]{20,}"),
    issued("atlassian-token", &["atatt3"], r"\bATATT3[\w=-]{40,}"),
    issued("aws-access-key", &["akia", "asia", "abia", "acca"], r"\b(?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16}\b"),
    issued("azure-key", &["accountkey=", "accesskey="], r"(?:Account|SharedAccess)Key=([A-Za-z0-9+/]{40,}={0,2})"),
    issued("azure-signature", &["sig="], r"[?&]sig=([A-Za-z0-9%+/]{40,}=*)"),
    issued("crates-token", &["cio"], r"\bcio[A-Za-z0-9]{32}\b"),
    issued("databricks-token", &["dapi"], r"\bdapi[a-f0-9]{32}(?:-\d)?\b"),
    issued("digitalocean-token", &["_v1_"], r"\bdo[opr]_v1_[a-f0-9]{64}"),
    issued("discord-webhook", &["/api/webhooks/"], r"discord(?:app)?\.com/api/webhooks/\d+/([\w-]{40,})"),
    issued("docker-token", &["dckr_"], r"\bdckr_[po]at_[\w-]{20,}"),
    issued("doppler-token", &["dp."], r"\bdp\.(?:pt|st|sa|ct)\.(?:[\w-]+\.)?[A-Za-z0-9]{40,}"),
    issued("feishu-webhook", &["/bot/v2/hook/"], r"/open-apis/bot/v2/hook/([a-f0-9-]{36})"),
    issued("github-token", &["ghp_", "gho_", "ghu_", "ghs_", "ghr_"], r"\bgh[pousr]_[A-Za-z0-9]{30,}"),
    issued("github-token", &["github_pat_"], r"\bgithub_pat_\w{40,}"),
    issued("gitlab-token", &["glpat-", "glptt-", "glrt-", "gldt-"], r"\bgl(?:pat|ptt|rt|dt)-[\w-]{20,}"),
    issued("google-api-key", &["aiza"], r"\bAIza[\w-]{35,}"),
    issued("google-oauth", &["gocspx-", "ya29."], r"\b(?:GOCSPX-|ya29\.)[\w-]{24,}"),
    issued("grafana-token", &["glsa_", "glc_"], r"\bgl(?:sa_\w{32,}|c_[A-Za-z0-9+/]{32,}={0,2})"),
    issued("groq-key", &["gsk_"], r"\bgsk_[A-Za-z0-9]{40,}"),
    issued("huggingface-token", &["hf_"], r"\bhf_[A-Za-z0-9]{34,}"),
    issued("jwt", &["eyj"], r"\beyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]{8,}"),
    issued("linear-key", &["lin_api_"], r"\blin_api_[A-Za-z0-9]{40,}"),
    issued("mailchimp-key", &["-us"], r"\b[a-f0-9]{32}-us\d{1,2}\b"),
    issued("mailgun-key", &["key-"], r"(?:^|[^\w-])(key-[a-f0-9]{32})\b"),
    issued("new-relic-key", &["nrak-"], r"\bNRAK-[A-Z0-9]{27}"),
    issued("notion-token", &["ntn_", "secret_"], r"\b(?:ntn|secret)_[A-Za-z0-9]{43,}"),
    issued("npm-token", &["npm_"], r"\bnpm_[A-Za-z0-9]{36,}"),
    issued("openrouter-key", &["sk-or-v1-"], r"\bsk-or-v1-[a-f0-9]{40,}"),
    random("openai-key", &["sk-"], r"(?m)(?:^-?|[^\w-])(sk-[\w-]{20,})"),
    issued("perplexity-key", &["pplx-"], r"\bpplx-[A-Za-z0-9]{40,}"),
    issued("postman-key", &["pmak-"], r"\bPMAK-[a-f0-9]{24}-[a-f0-9]{34}"),
    issued("pulumi-token", &["pul-"], r"\bpul-[a-f0-9]{40}\b"),
    issued("pypi-token", &["pypi-age"], r"\bpypi-AgE[\w-]{50,}"),
    issued("replicate-token", &["r8_"], r"\br8_[A-Za-z0-9]{37,}"),
    issued("rubygems-key", &["rubygems_"], r"\brubygems_[a-f0-9]{48}"),
    issued("sendgrid-key", &["sg."], r"\bSG\.[\w-]{20,24}\.[\w-]{39,}"),
    issued("sentry-token", &["sntry"], r"\bsntry[su]_[\w+/=]{40,}"),
    issued("shopify-token", &["shp"], r"\bshp(?:at|ca|pa|ss)_[a-fA-F0-9]{32}"),
    issued("slack-token", &["xox", "xapp-"], r"\b(?:xox[abeprs]|xapp)-\d[A-Za-z0-9-]{18,}"),
    issued("slack-webhook", &["hooks.slack.com"], r"hooks\.slack\.com/(?:services|workflows|triggers)/([\w/]{30,})"),
    random("square-token", &["sq0", "eaaa"], r"\b(?:sq0(?:atp|csp)-[\w-]{22,}|EAAA[\w-]{60}\b)"),
    issued("stripe-key", &["k_live_", "k_test_", "whsec_"], r"\b(?:[sr]k_(?:live|test)|whsec)_[A-Za-z0-9]{20,}"),
    issued("supabase-token", &["sbp_", "sb_secret_"], r"\b(?:sbp_[a-f0-9]{40}|sb_secret_[\w-]{24,})"),
    issued("tailscale-key", &["tskey-"], r"\btskey-[a-z]+-[A-Za-z0-9]{8,}-[A-Za-z0-9]{20,}"),
    issued("telegram-token", &[":aa"], r"(?:\b|bot)(\d{8,10}:AA[\w-]{32,})"),
    issued("terraform-token", &[".atlasv1."], r"\b[A-Za-z0-9]{14}\.atlasv1\.[\w=-]{60,}"),
    issued("twilio-key", &["sk"], r"\bSK[a-f0-9]{32}\b"),
    random("vault-token", &["hvs.", "hvb."], r"\bhv[sb]\.[\w-]{24,}"),
    issued("xai-key", &["xai-"], r"\bxai-[A-Za-z0-9]{60,}"),
    Format {
        name: "url-password",
        cues: &["://"],
        pattern: r#"[A-Za-z0-9]://[^\s:/@"'<>]*:([^\s/"'<>]+)@[\w\[]"#,
        accepts: plausible::url_password,
    },
    Format {
        name: "authorization",
        cues: &["bearer ", "authorization"],
        pattern: r#"(?i)(?:\bbearer|authorization["']?\s*[:=]\s*["']?(?:basic|token)) +([\w.~+/-]{12,}=*)"#,
        accepts: plausible::token,
    },
    Format {
        name: "password",
        cues: &["passw", "passphrase", "_pwd", "_pass"],
        pattern: concat!(
            r#"(?i)(?:passw(?:or)?d|passphrase|_pwd|(?:db|smtp|mail|admin)_pass)"#,
            r#"(?:\\?["']\]?)?[ \t]*(?::=|=>|[:=]| is:? )[ \t]*"#,
            r#"(?:\\?"([^"\s\\]+)\\?"|'([^'\s]+)'|`([^`\s]+)`|([^\s"'`,;&\\]*[^\s"'`,;&\\.)]))"#,
        ),
        accepts: plausible::password,
    },
    Format {
        name: "password",
        cues: &["--passw", "curl "],
        pattern: r#"(?:--password +["']?|\bcurl [^\n|;]*?(?:-u|--user) +["']?[\w.@-]+:)([^\s"'-][^\s"'`,;)]*)"#,
        accepts: plausible::password,
    },
    Format {
        name: "secret",
        cues: &["--token", "-key ", "-secret "],
        pattern: r#"--(?:token|api-key|access-key|client-secret) +["']?([\w+/~.-]{16,}=*)"#,
        accepts: plausible::token,
    },
    Format {
        name: "secret",
        cues: &["secret", "token", "key", "credential"],
        pattern: concat!(
            r#"(?i)(?:secret|token|credentials?|(?:api|access|secret|private|signing|encryption|master|auth|license)[ _-]?key)"#,
            r#"(?:_base)?(?:\\?["']\]?)?[ \t]*(?::=|=>|[:=]| is:? )[ \t]*"#,
            r#"(?:\\?"([^"\s\\]{16,})\\?"|'([^'\s]{16,})'|`?([\w+/~.-]{15,}[\w+/~-]=*\(?))"#,
        ),
        accepts: plausible::token,
    },
    // A web app's signing key is often a phrase, and often the default of a variable.
    Format {
        name: "secret",
        cues: &["secret_key"],
        pattern: concat!(
            r#"(?:\bapp\.secret_key *=|config\[["']\w*SECRET_KEY["']\] *=|(?:getenv|environ\.get)\(["']\w*SECRET_KEY["'],)"#,
            r#" *b?["']([^"'\n]{6,})["']"#,
        ),
        accepts: plausible::url_password,
    },
];
