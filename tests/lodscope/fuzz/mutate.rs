//! Small changes to a file, of the kinds that reach deepest into a reader.

use lodscope_test_support::{Dice, pointers};
use serde_json::{Value, json};

const WORDS: [&str; 20] = [
    "0",
    "-1",
    "1",
    "2",
    "3",
    "255",
    "65536",
    "4294967295",
    "18446744073709551615",
    "1e38",
    "-1e300",
    "1e-320",
    "nan",
    "",
    "/",
    "\\",
    "\n",
    "\"",
    "é",
    "0.5",
];

fn bytes(file: &mut Vec<u8>, rng: &mut Dice) {
    let at = rng.below(file.len());
    let other = rng.below(file.len());
    let span = |from: usize, most: usize| from..(from + most).min(file.len());
    let four = span(at, 4);
    let run = span(at, rng.below(60));
    let far_run = span(other, rng.below(60));
    match rng.below(8) {
        _ if file.is_empty() => {}
        0 => file[at] ^= 1 << rng.below(8),
        1 => file[at] = rng.below(256) as u8,
        2 | 3 => {
            let words = [0, 1, u32::MAX, 1 << 31, 1 << 24, f32::MAX.to_bits(), f32::NAN.to_bits(), 1e-30f32.to_bits()];
            file[four.clone()].copy_from_slice(&rng.pick(&words).to_le_bytes()[..four.len()]);
        }
        4 => _ = file.drain(run),
        5 => _ = file.splice(at..at, file[far_run].to_vec()),
        6 => file.truncate(at),
        _ => file.swap(at, other),
    }
}

/// Replaces, repeats or drops a word or a line.
fn words(file: &mut Vec<u8>, rng: &mut Dice) {
    let ends: &[u8] = if rng.below(3) == 0 { b"\n" } else { b" \n,/" };
    let mut words: Vec<_> = file.split_inclusive(|byte| ends.contains(byte)).map(<[u8]>::to_vec).collect();
    if !words.is_empty() {
        let at = rng.below(words.len());
        words[at] = match rng.below(5) {
            0 => Vec::new(),
            1 => rng.pick(&words).clone(),
            2 => words[at].repeat(2),
            _ => [rng.pick(&WORDS).as_bytes(), &words[at][words[at].len() - 1..]].concat(),
        };
    }
    *file = words.concat();
}

fn value(document: &mut Value, rng: &mut Dice) {
    let all = pointers(document, "");
    let other = document.pointer(rng.pick(&all).as_str()).cloned().unwrap_or_default();
    let Some(value) = document.pointer_mut(rng.pick(&all).as_str()) else { return };
    match (rng.below(6), &mut *value) {
        (0, _) => *value = other,
        (1, _) => *value = rng.pick(&[json!(null), json!(""), json!([]), json!({}), json!(true), json!([[]])]).clone(),
        (_, Value::Array(items)) if !items.is_empty() => match rng.below(2) {
            0 => items.push(rng.pick(items).clone()),
            _ => _ = items.remove(rng.below(items.len())),
        },
        (_, Value::Object(fields)) if !fields.is_empty() => {
            let key = fields.keys().nth(rng.below(fields.len())).cloned().unwrap_or_default();
            fields.remove(&key);
        }
        (2 | 3, Value::Number(_)) => *value = rng.below(8).into(),
        (_, Value::Bool(flag)) => *flag ^= true,
        _ => *value = serde_json::from_str(rng.pick::<&str>(&WORDS)).unwrap_or_else(|_| json!(rng.pick(&WORDS))),
    }
}

pub(crate) fn mutated(seed: &[u8], rng: &mut Dice) -> Vec<u8> {
    let mut file = seed.to_vec();
    for _ in 0..=rng.below(3) {
        let json_bytes = file
            .get(12..16)
            .filter(|_| file.starts_with(b"glTF"))
            .map(|word| u32::from_le_bytes(word.try_into().unwrap()));
        let chunk = json_bytes.map_or(0..file.len(), |length| 20..20 + length as usize);
        match file.get(chunk.clone()).and_then(|text| serde_json::from_slice(text).ok()).filter(|_| rng.below(5) > 0) {
            Some(mut document) => {
                value(&mut document, rng);
                let text = document.to_string();
                file.splice(chunk, text.bytes());
                if json_bytes.is_some() {
                    let lengths = [file.len() as u32, text.len() as u32];
                    file[8..16].copy_from_slice(lengths.map(u32::to_le_bytes).as_flattened());
                }
            }
            None if file.is_ascii() && rng.below(4) > 0 => words(&mut file, rng),
            None => bytes(&mut file, rng),
        }
    }
    file
}
