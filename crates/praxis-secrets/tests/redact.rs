//! Credentials are generated here, so that none stands in the repository.

use praxis_secrets::{find, is_secret_field, redact};
use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::{Config, RngSeed, TestRunner};

/// A format's name, the text before the secret, and a pattern that generates the secret.
const SAMPLES: &[(&str, &str, &str)] = &[
    ("age-key", "", "AGE-SECRET-KEY-1[0-9A-Z]{58}"),
    ("airtable-token", "", r"pat[A-Za-z0-9]{14}\.[a-f0-9]{64}"),
    ("alibaba-key", "", "LTAI[A-Za-z0-9]{20}"),
    ("anthropic-key", "", "sk-ant-api03-[A-Za-z0-9_-]{93}AA"),
    ("atlassian-token", "", "ATATT3[A-Za-z0-9_-]{180}"),
    ("authorization", "Authorization: Bearer ", "[A-Za-z0-9]{40}"),
    ("authorization", "Authorization: Basic ", "[A-Za-z0-9]{38}=="),
    ("aws-access-key", "", "AKIA[A-Z2-7]{16}"),
    ("azure-key", "AccountKey=", "[A-Za-z0-9+/]{86}=="),
    ("azure-signature", "https://a.example/b?sv=1&sig=", "[A-Za-z0-9]{43}%3D"),
    ("crates-token", "", "cio[A-Za-z0-9]{32}"),
    ("databricks-token", "", "dapi[a-f0-9]{32}"),
    ("digitalocean-token", "", "dop_v1_[a-f0-9]{64}"),
    ("discord-webhook", "https://discord.com/api/webhooks/1234/", "[A-Za-z0-9_-]{68}"),
    ("docker-token", "", "dckr_pat_[A-Za-z0-9_-]{27}"),
    ("doppler-token", "", r"dp\.pt\.[A-Za-z0-9]{43}"),
    ("feishu-webhook", "https://open.feishu.cn/open-apis/bot/v2/hook/", "[a-f0-9]{8}(-[a-f0-9]{6}){4}"),
    ("github-token", "", "gh[pousr]_[A-Za-z0-9]{36}"),
    ("github-token", "", "github_pat_[A-Za-z0-9]{22}_[A-Za-z0-9]{59}"),
    ("gitlab-token", "", "glpat-[A-Za-z0-9_-]{20}"),
    ("google-api-key", "", "AIza[A-Za-z0-9_-]{35}"),
    ("google-oauth", "", "GOCSPX-[A-Za-z0-9_-]{28}"),
    ("grafana-token", "", "glsa_[A-Za-z0-9]{32}_[a-f0-9]{8}"),
    ("groq-key", "", "gsk_[A-Za-z0-9]{52}"),
    ("huggingface-token", "", "hf_[A-Za-z]{34}"),
    ("jwt", "", r"eyJ[A-Za-z0-9]{30}\.eyJ[A-Za-z0-9]{60}\.[A-Za-z0-9_-]{43}"),
    ("linear-key", "", "lin_api_[A-Za-z0-9]{40}"),
    ("mailchimp-key", "", "[a-f0-9]{32}-us[1-9]"),
    ("mailgun-key", "", "key-[a-f0-9]{32}"),
    ("new-relic-key", "", "NRAK-[A-Z0-9]{27}"),
    ("notion-token", "", "ntn_[A-Za-z0-9]{46}"),
    ("npm-token", "", "npm_[A-Za-z0-9]{36}"),
    ("openai-key", "", "sk-[A-Za-z0-9]{48}"),
    ("openai-key", "", "sk-proj-[A-Za-z0-9_-]{156}"),
    ("openai-key", "", "sk-[a-f0-9]{32}"),
    ("openrouter-key", "", "sk-or-v1-[a-f0-9]{64}"),
    ("password", "DB_PASSWORD=", "[A-Z][a-z]{6}[0-9]{2}!"),
    ("password", "the staging password is ", "[a-w]{7}[0-9]{3}"),
    ("password", "mysql --password ", "[a-w]{7}[0-9]{3}"),
    ("password", "curl -s -u admin:", "[a-w]{7}[0-9]{3}"),
    ("secret", "deploy --token ", "[a-f0-9]{40}"),
    ("perplexity-key", "", "pplx-[A-Za-z0-9]{48}"),
    ("postman-key", "", "PMAK-[a-f0-9]{24}-[a-f0-9]{34}"),
    (
        "private-key",
        "",
        "-----BEGIN RSA PRIVATE KEY-----\n([A-Za-z0-9+/]{64}\n){5}Ab==\n-----END RSA PRIVATE KEY-----",
    ),
    ("private-key", "", r"-----BEGIN PRIVATE KEY-----(\\n[A-Za-z0-9+/]{64}){5}\\n-----END PRIVATE KEY-----"),
    ("private-key", "", "-----BEGIN OPENSSH PRIVATE KEY-----(\r\n[A-Za-z0-9+/]{70}){2}"),
    ("pulumi-token", "", "pul-[a-f0-9]{40}"),
    ("pypi-token", "", "pypi-AgEIcHlwaS5vcmc[A-Za-z0-9_-]{100}"),
    ("replicate-token", "", "r8_[A-Za-z0-9]{37}"),
    ("rubygems-key", "", "rubygems_[a-f0-9]{48}"),
    ("secret", "aws_secret_access_key = ", "[A-Za-z0-9+/]{40}"),
    ("secret", "x-api-key: ", "[a-f0-9]{32}"),
    ("sendgrid-key", "", r"SG\.[A-Za-z0-9_-]{22}\.[A-Za-z0-9_-]{43}"),
    ("sentry-token", "", "sntryu_[a-f0-9]{64}"),
    ("shopify-token", "", "shpat_[a-f0-9]{32}"),
    ("slack-token", "", "xoxb-[0-9]{12}-[0-9]{12}-[A-Za-z0-9]{24}"),
    ("slack-webhook", "https://hooks.slack.com/services/", "T[A-Z0-9]{8}/B[A-Z0-9]{8}/[A-Za-z0-9]{24}"),
    ("square-token", "", "sq0csp-[A-Za-z0-9]{43}"),
    ("stripe-key", "", "[sr]k_live_[A-Za-z0-9]{24}"),
    ("supabase-token", "", "sbp_[a-f0-9]{40}"),
    ("tailscale-key", "", "tskey-auth-[A-Za-z0-9]{12}-[A-Za-z0-9]{32}"),
    ("telegram-token", "", "[0-9]{10}:AA[A-Za-z0-9_-]{33}"),
    ("terraform-token", "", r"[A-Za-z0-9]{14}\.atlasv1\.[A-Za-z0-9]{67}"),
    ("twilio-key", "", "SK[a-f0-9]{32}"),
    ("vault-token", "", r"hvs\.[A-Za-z0-9]{90}"),
    ("xai-key", "", "xai-[A-Za-z0-9]{80}"),
];

fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() }
}

fn generate(pattern: &str, runner: &mut TestRunner) -> String {
    pattern.new_tree(runner).expect("a valid pattern").current()
}

#[test]
fn each_format_is_replaced_and_the_text_around_it_is_kept() {
    let mut runner = TestRunner::new(seeded());
    for (format, before, pattern) in SAMPLES {
        for _ in 0..20 {
            let text = format!("clé 密钥 {before}{} (from the vault)", generate(pattern, &mut runner));
            let redacted = redact(&text);
            assert_eq!(
                redacted.text,
                format!("clé 密钥 {before}[REDACTED:{format}] (from the vault)"),
                "{text}"
            );
            assert_eq!(redacted.count, 1);
            assert_eq!(redact(&redacted.text).count, 0, "{}", redacted.text);
        }
    }
}

#[test]
fn only_the_password_of_a_url_is_replaced() {
    let password = generate("[a-w]{5}@[0-9]{4}", &mut TestRunner::new(seeded()));
    let text = format!("postgres://app:{password}@db.internal:5432/orders");
    assert_eq!(redact(&text).text, "postgres://app:[REDACTED:url-password]@db.internal:5432/orders");
}

#[test]
fn a_key_on_a_removed_line_of_a_diff_is_found() {
    let key = generate("sk-[A-Za-z0-9]{48}", &mut TestRunner::new(seeded()));
    assert_eq!(redact(&format!("@@ -1 +0 @@\n-{key}\n")).text, "@@ -1 +0 @@\n-[REDACTED:openai-key]\n");
}

#[test]
fn a_field_is_secret_by_its_name_and_value_together() {
    let value = generate("[A-Za-z0-9]{32}", &mut TestRunner::new(seeded()));
    assert!(is_secret_field("api_key", &value));
    assert!(!is_secret_field("commit", &value));
    assert!(!is_secret_field("api_key", "read from the environment"));
}

#[test]
fn ordinary_text_and_code_are_untouched() {
    for text in [
        "deploy task-scheduler-production-worker-pool-2024 and disk-usage-monitoring-service-v2",
        "pip install sk-learn-extensions-for-time-series",
        "Result<Vec<String>, Error>",
        "commit 9fceb02d0ae598e95dc970b74767f19372d61af8, id 550e8400-e29b-41d4-a716-446655440000",
        "password = request.form['password1']",
        "password = self.cleaned_data.get(\"password2\")",
        "password=password1, token=settings.OAUTH2_ACCESS_TOKEN",
        "password: Option<String>, api_key: SecretString",
        "password = form.field2",
        r#"sql = "SELECT 1 WHERE password='"+password+"'" + "&password="+secret2+"&x""#,
        r#"$sql = "password='".$pass1."'";"#,
        "fn open(password: *const c_char, private_key: Ed25519PrivateKey, api_key: ApiGatewayApiKey)",
        "token = readB64UrlV2FromEnv(name)",
        "docker login --password $PASSWORD, or use --password instead",
        "The password is required, and the token is refreshed-automatically-every-hour.",
        "PASSWORD=${DB_PASSWORD} API_KEY=your-api-key-goes-here-123",
        "postgres://user:password@localhost/db and redis://:$REDIS_PASSWORD@cache",
        "https://example.com:8443/a@b and git@github.com:owner/repo.git",
        "token_url = 'https://login.example.com/oauth2/v2/token'",
        "key = 'ctrl+shift+F12' and max_tokens = 20000",
        "token = parseHttpHeaderValueFromUtf8String",
        "private_key = /etc/ssl/private/server-2024.key",
        "Bearer authentication-scheme is described in RFC 6750",
        "ghp_xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx",
        "a PEM file starts with -----BEGIN PRIVATE KEY----- and a line break",
    ] {
        assert_eq!(redact(text).text, text);
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn spans_are_ordered_disjoint_and_on_character_boundaries(
        text in "(password=|token: |sk-|a://u:|@h|\"|é|密| |[A-Za-z0-9]{1,24}){0,16}"
    ) {
        let mut end = 0;
        for secret in find(&text) {
            prop_assert!(secret.span.start >= end && text.get(secret.span.clone()).is_some());
            end = secret.span.end;
        }
    }
}
