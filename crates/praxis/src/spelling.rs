/// Adds the nearest valid name to serde's complaint about an unknown field or variant, and leaves
/// any other message as it is.
pub fn with_nearest(message: &str) -> String {
    let complaint =
        ["unknown field `", "unknown variant `"].iter().find_map(|start| message.split_once(start));
    let nearest = complaint.and_then(|(_, rest)| {
        let (wrong, rest) = rest.split_once('`')?;
        let (_, valid) = rest.lines().next()?.split_once("expected ")?;
        valid
            .trim_start_matches("one of ")
            .split([',', ' ', '`'])
            .take_while(|word| *word != "at")
            .filter(|word| !matches!(*word, "" | "or"))
            .min_by_key(|name| strsim::damerau_levenshtein(&wrong.to_lowercase(), name))
    });
    match nearest {
        Some(name) => format!("{}\ndid you mean `{name}`?", message.trim_end()),
        None => message.to_owned(),
    }
}
