//! What the scanners look for. `docs/rules.md` is generated from this table.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::Severity;

/// All that is said about a rule.
#[derive(Debug)]
pub struct About {
    /// Its name in reports, models and `# noqa`.
    pub id: &'static str,
    /// Its Common Weakness Enumeration number.
    pub cwe: u16,
    /// Its place in the OWASP Top 10 of 2021, from 1.
    owasp: usize,
    /// The severity of a sure finding.
    pub severity: Severity,
    /// A few words.
    pub title: &'static str,
    /// What can go wrong.
    pub description: &'static str,
    /// What to do.
    pub advice: &'static str,
}

const OWASP: [&str; 10] = [
    "A01:2021 - Broken Access Control",
    "A02:2021 - Cryptographic Failures",
    "A03:2021 - Injection",
    "A04:2021 - Insecure Design",
    "A05:2021 - Security Misconfiguration",
    "A06:2021 - Vulnerable and Outdated Components",
    "A07:2021 - Identification and Authentication Failures",
    "A08:2021 - Software and Data Integrity Failures",
    "A09:2021 - Security Logging and Monitoring Failures",
    "A10:2021 - Server-Side Request Forgery",
];

macro_rules! rules {
    ($($name:ident $id:literal $cwe:literal $owasp:literal $severity:ident $title:literal $description:literal $advice:literal)*) => {
        /// A kind of finding.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub enum Rule { $(#[doc = $title] #[serde(rename = $id)] $name,)* }

        impl Rule {
            /// Every rule.
            pub const ALL: &[Self] = &[$(Self::$name,)*];
        }

        static ABOUT: &[About] = &[$(About {
            id: $id, cwe: $cwe, owasp: $owasp, severity: Severity::$severity,
            title: $title, description: $description, advice: $advice,
        },)*];
    };
}

// The injections come first, up to `MassAssignment`: they are what outside input can do.
rules! {
    SqlInjection "sql-injection" 89 3 Critical "SQL injection"
        "A query is built from text that can change its meaning, so whoever controls that text can read or change the database."
        "Pass values as parameters: `cursor.execute(\"… WHERE id = ?\", (value,))`. Take table and column names from a fixed list."
    CommandInjection "command-injection" 78 3 Critical "Command injection"
        "A command is built from text that a shell interprets, or that names the program to run."
        "Pass a list of arguments with a fixed program and no `shell=True`, or quote each value with `shlex.quote`."
    CodeInjection "code-injection" 94 3 Critical "Code injection"
        "Text is run as code."
        "Use `ast.literal_eval` or `json.loads` for data, and a dictionary of allowed functions for a choice of behaviour."
    TemplateInjection "template-injection" 1336 3 Critical "Template injection"
        "Text becomes a template's source, and a template can run code."
        "Keep the template fixed, and pass the text as one of its variables."
    UnsafeDeserialization "unsafe-deserialization" 502 8 Critical "Unsafe deserialisation"
        "This format can construct any object, so loading data from outside can run code."
        "Use JSON or `yaml.safe_load`, or check a signature before loading."
    NosqlInjection "nosql-injection" 943 3 High "NoSQL injection"
        "A value in a query can be an object or a script, such as `{\"$ne\": null}`, which changes what the query matches."
        "Convert each value to the type that you expect, as with `str(value)`, and avoid `$where`."
    LdapInjection "ldap-injection" 90 3 High "LDAP injection"
        "A directory filter is built from text that can change what it matches."
        "Escape each value with `escape_filter_chars`."
    XpathInjection "xpath-injection" 643 3 High "XPath injection"
        "An XPath expression is built from text that can change what it selects."
        "Use a variable: `tree.xpath(\"//user[@id=$id]\", id=value)`."
    Xss "xss" 79 3 High "Cross-site scripting"
        "Text reaches a page as HTML, so it can run script in a visitor's browser."
        "Render it through a template with autoescaping and without `|safe`, or escape it with `html.escape`."
    PathTraversal "path-traversal" 22 1 High "Path traversal"
        "A path is built from text that can contain `..` or be absolute, and so can reach any file."
        "Resolve the path and check `is_relative_to(base)`, or use `safe_join` or `secure_filename`."
    Ssrf "ssrf" 918 10 High "Server-side request forgery"
        "The server fetches an address whose host comes from outside, which exposes internal services."
        "Fix the scheme and host, or check the parsed host against a list."
    OpenRedirect "open-redirect" 601 1 High "Open redirect"
        "A visitor is sent to an address from outside, which lends this site's name to phishing."
        "Redirect only to your own paths, or check the parsed host against a list."
    Xxe "xxe" 611 5 High "XML external entities"
        "The parser resolves external entities, so a document can read local files or reach other hosts."
        "Leave entity resolution off, or parse with `defusedxml`."
    TrustBoundary "trust-boundary" 501 4 Medium "Unchecked input in the session"
        "Outside input is stored in the session, where other code takes it as trusted."
        "Validate the value first, or store the result of a look-up."
    MassAssignment "mass-assignment" 915 8 High "Mass assignment"
        "The client chooses which fields are set, including those such as `is_admin`."
        "Name the allowed fields, or pass the data through a schema."
    WeakHash "weak-hash" 328 2 Medium "Weak hash"
        "Collisions can be made for MD5 and SHA-1, and both are too fast for passwords."
        "Use SHA-256, and scrypt or Argon2 for passwords. Pass `usedforsecurity=False` where it is only a checksum."
    WeakCipher "weak-cipher" 327 2 Medium "Weak cipher or protocol"
        "This cipher, mode or protocol version no longer keeps data secret."
        "Use AES-GCM or ChaCha20-Poly1305, and TLS 1.2 or later."
    WeakKey "weak-key" 326 2 Medium "Short key"
        "An RSA or DSA key under 2,048 bits can be broken."
        "Generate at least 2,048 bits."
    WeakRandom "weak-random" 330 2 Medium "Predictable secret"
        "The output of `random` can be predicted, and here it becomes a token, a password or a session value."
        "Use the `secrets` module."
    TlsUnverified "tls-unverified" 295 7 High "Certificate check turned off"
        "The other side's identity is not checked, so anyone on the network can read and change the traffic."
        "Leave verification on, and name your own certificate authority if you have one."
    JwtUnverified "jwt-unverified" 347 2 High "Token signature not checked"
        "The token's claims are read without checking its signature, so anyone can forge them."
        "Decode with the key and a fixed list of `algorithms`."
    InsecureCookie "insecure-cookie" 614 5 Medium "Cookie without Secure"
        "The browser also sends this cookie over plain HTTP."
        "Set `secure=True`."
    ScriptableCookie "scriptable-cookie" 1004 5 Low "Cookie without HttpOnly"
        "Script on the page can read this cookie."
        "Set `httponly=True`."
    CsrfDisabled "csrf-disabled" 352 1 Medium "CSRF protection turned off"
        "Another site can make a signed-in visitor's browser send this request."
        "Keep the protection, or authenticate the request by a signature or a header instead of a cookie."
    OpenCors "open-cors" 942 5 Medium "CORS open to any origin"
        "Any site can read these responses in a visitor's browser."
        "List the allowed origins."
    DebugMode "debug-mode" 489 5 Medium "Debug mode"
        "Debug pages show source and settings, and Flask's lets a visitor run code."
        "Take the setting from the environment, and leave it off by default."
    PasswordStored "password-stored" 256 4 High "Password stored in clear"
        "A password is saved as it was typed, so a leak of the database reveals it."
        "Store a hash from scrypt, Argon2 or your framework's helper."
    PasswordLogged "password-logged" 532 9 Medium "Password in a log"
        "A password is written to a log or the terminal."
        "Leave it out of the message."
    ErrorExposed "error-exposed" 209 4 Medium "Error shown to the client"
        "A traceback or the text of an unexpected exception is sent to the client, and may reveal paths, queries or data."
        "Log the error, and answer with a fixed message."
    MissingAuthorization "missing-authorization" 862 1 Medium "Route without authorization"
        "This route changes state without the access check that the routes around it have."
        "Add the same decorator or dependency, or say with `# nosec` that it is public."
    WeakPasswordRule "weak-password-rule" 521 7 Medium "Weak password rule"
        "Passwords shorter than eight characters are accepted."
        "Ask for at least eight characters."
    SilencedException "silenced-exception" 390 9 Low "Silenced exception"
        "Every error is caught and dropped, so a failure or an attack leaves no trace."
        "Catch the exception that you expect, or log it."
    HardcodedSecret "hardcoded-secret" 798 7 Critical "Credential in a file"
        "Anyone who can read this file, or its history, has the credential."
        "Revoke it, and read its replacement from the environment or a secret store."
    VulnerableDependency "vulnerable-dependency" 1395 6 High "Vulnerable dependency"
        "This version has a published advisory."
        "Upgrade to a version with the fix."
    BroadExcept "broad-except" 396 4 Low "Broad except"
        "Catching every exception hides bugs, and a bare `except` also catches Ctrl-C."
        "Catch the exceptions that you can handle, or raise again."
    DebugPrint "debug-print" 215 9 Low "Debugging left in"
        "A `print` or a breakpoint in code that is not a script."
        "Use `logging`, or remove it."
}

impl Rule {
    /// All that is said about it.
    pub fn about(self) -> &'static About {
        &ABOUT[self as usize]
    }

    /// Whether it is about quality, and so left to `review`.
    pub fn is_quality(self) -> bool {
        matches!(self, Self::BroadExcept | Self::DebugPrint)
    }

    /// The reference page for all rules.
    pub fn reference() -> String {
        let entries = Self::ALL.iter().map(|rule| {
            let about = rule.about();
            let only = if rule.is_quality() { " · `review` only" } else { "" };
            let About { id, cwe, severity, title, description, advice, .. } = about;
            format!(
                "\n## {id}\n\n**{title}** · {severity} · CWE-{cwe} · {}{only}\n\n{description} {advice}\n",
                about.owasp()
            )
        });
        let intro = "# Rules\n\nThe severity is that of a sure finding; [scanning](scan.md#severity) says when one ranks lower.\n";
        [intro.to_owned()].into_iter().chain(entries).collect()
    }
}

impl About {
    /// Its OWASP category, such as `A03:2021 - Injection`.
    pub fn owasp(&self) -> &'static str {
        OWASP[self.owasp - 1]
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.about().id)
    }
}

impl FromStr for Rule {
    type Err = ();

    fn from_str(id: &str) -> Result<Self, ()> {
        Self::ALL.iter().copied().find(|rule| rule.about().id == id).ok_or(())
    }
}
