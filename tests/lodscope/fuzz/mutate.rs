//! Small changes to a file, of the kinds that reach deepest into a reader.

use serde_json::{Value, json};

use crate::tests::support::{Dice, pointers};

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

fn bytes(file: &mut Vec<u8>, dice: &mut Dice) {
    let (at, other) = (dice.below(file.len()), dice.below(file.len()));
    let span = |from: usize, most: usize| from..(from + most).min(file.len());
    let (four, run, far_run) = (span(at, 4), span(at, dice.below(60)), span(other, dice.below(60)));
    match dice.below(8) {
        _ if file.is_empty() => {}
        0 => file[at] ^= 1 << dice.below(8),
        1 => file[at] = dice.below(256) as u8,
        2 | 3 => {
            let words = [0, 1, u32::MAX, 1 << 31, 1 << 24, f32::MAX.to_bits(), f32::NAN.to_bits(), 1e-30f32.to_bits()];
            file[four.clone()].copy_from_slice(&dice.pick(&words).to_le_bytes()[..four.len()]);
        }
        4 => _ = file.drain(run),
        5 => _ = file.splice(at..at, file[far_run].to_vec()),
        6 => file.truncate(at),
        _ => file.swap(at, other),
    }
}

/// Replaces, repeats or drops a word or a line.
fn words(file: &mut Vec<u8>, dice: &mut Dice) {
    let ends: &[u8] = if dice.below(3) == 0 { b"\n" } else { b" \n,/" };
    let mut words: Vec<_> = file.split_inclusive(|byte| ends.contains(byte)).map(<[u8]>::to_vec).collect();
    if !words.is_empty() {
        let at = dice.below(words.len());
        words[at] = match dice.below(5) {
            0 => Vec::new(),
            1 => dice.pick(&words).clone(),
            2 => words[at].repeat(2),
            _ => [dice.pick(&WORDS).as_bytes(), &words[at][words[at].len() - 1..]].concat(),
        };
    }
    *file = words.concat();
}

fn value(document: &mut Value, dice: &mut Dice) {
    let all = pointers(document, "");
    let other = document.pointer(dice.pick(&all).as_str()).cloned().unwrap_or_default();
    let Some(value) = document.pointer_mut(dice.pick(&all).as_str()) else { return };
    match (dice.below(6), &mut *value) {
        (0, _) => *value = other,
        (1, _) => *value = dice.pick(&[json!(null), json!(""), json!([]), json!({}), json!(true), json!([[]])]).clone(),
        (_, Value::Array(items)) if !items.is_empty() => match dice.below(2) {
            0 => items.push(dice.pick(items).clone()),
            _ => _ = items.remove(dice.below(items.len())),
        },
        (_, Value::Object(fields)) if !fields.is_empty() => {
            let key = fields.keys().nth(dice.below(fields.len())).cloned().unwrap_or_default();
            fields.remove(&key);
        }
        (2 | 3, Value::Number(_)) => *value = dice.below(8).into(),
        (_, Value::Bool(flag)) => *flag ^= true,
        _ => *value = serde_json::from_str(dice.pick::<&str>(&WORDS)).unwrap_or_else(|_| json!(dice.pick(&WORDS))),
    }
}

pub fn mutated(seed: &[u8], dice: &mut Dice) -> Vec<u8> {
    let mut file = seed.to_vec();
    for _ in 0..=dice.below(3) {
        let json_bytes = file
            .get(12..16)
            .filter(|_| file.starts_with(b"glTF"))
            .map(|word| u32::from_le_bytes(word.try_into().unwrap()));
        let chunk = json_bytes.map_or(0..file.len(), |length| 20..20 + length as usize);
        match file.get(chunk.clone()).and_then(|text| serde_json::from_slice(text).ok()).filter(|_| dice.below(5) > 0) {
            Some(mut document) => {
                value(&mut document, dice);
                let text = document.to_string();
                file.splice(chunk, text.bytes());
                if json_bytes.is_some() {
                    let lengths = [file.len() as u32, text.len() as u32];
                    file[8..16].copy_from_slice(lengths.map(u32::to_le_bytes).as_flattened());
                }
            }
            None if file.is_ascii() && dice.below(4) > 0 => words(&mut file, dice),
            None => bytes(&mut file, dice),
        }
    }
    file
}
