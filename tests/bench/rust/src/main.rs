//! Drives serde_json through parsing, changing and printing documents. The first argument is the number of rounds.
//! The second, if there is one, is a file with a document on each line: an array of 40 or more objects.
use serde_json::{json, Value};

fn document(seed: u64) -> String {
    let event = |i: u64| {
        let n = (seed + 1) * 7919 + i * 104729;
        json!({
            "id": n,
            "user": {"name": format!("user \"{}\"\n", n % 500), "admin": n % 7 == 0, "manager": null},
            "price": n as f64 / 64.0,
            "tags": (0..n % 5).map(|tag| format!("tag-{tag}")).collect::<Vec<_>>(),
        })
    };
    Value::Array((0..40).map(event).collect()).to_string()
}

fn main() {
    let rounds: usize = std::env::args().nth(1).map_or(100, |word| word.parse().unwrap());
    let documents: Vec<String> = match std::env::args().nth(2) {
        Some(path) => std::fs::read_to_string(path).unwrap().lines().map(String::from).collect(),
        None => (0..8).map(document).collect(),
    };
    let mut bytes = 0;
    for (round, text) in documents.iter().cycle().take(rounds).enumerate() {
        let mut value: Value = serde_json::from_str(text).unwrap();
        value[round % 40]["user"]["manager"] = json!(round);
        bytes += serde_json::to_string_pretty(&value).unwrap().len();
    }
    println!("{bytes}");
}
