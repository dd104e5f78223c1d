//! Tells addresses, which differ from one launch to the next, from constants, which must show.

use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;

const MASK: &str = "<address>";

/// Places where a number can only be an address. Each pattern's first group stays.
static CERTAIN: LazyLock<[Regex; 4]> = LazyLock::new(|| {
    [
        r"(\[(?:rel )?)(?:0x)?[0-9A-Fa-f]{7,16}h?\b",
        r"(\[rip ?)[+-] ?(?:0x)?[0-9A-Fa-f]+\b",
        r"^((?:call|j[a-z]{1,4}|bl?|b\.[a-z]{2}) (?:(?:near|short|ptr) )*)#?(?:0x)?[0-9A-Fa-f]{4,16}h?\b",
        r"^((?:adrp?|[ct]bn?z) .*, ?)#?(?:0x)?[0-9A-Fa-f]{4,16}\b",
    ]
    .map(regex)
});

/// An x64 load of a number as long as a user-space address.
static WIDE_LOAD: LazyLock<Regex> =
    LazyLock::new(|| regex(r"^mov(?:abs)? \w+, ?((?:0x)?0*([1-9A-Fa-f][0-9A-Fa-f]{10,11})h?)\b"));

/// Arm64 loads a wide number 16 bits at a time.
static PARTIAL_LOAD: LazyLock<Regex> =
    LazyLock::new(|| regex(r"(?i)^mov([zk]?) (x\d+), ?#(0x)?([0-9a-f]+)(?:,? lsl #(16|32|48))?"));

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("a valid regex")
}

/// Masks the addresses in a method's instructions, whose words stand one space apart.
pub fn mask(instructions: &mut [String]) {
    for instruction in instructions.iter_mut() {
        for place in CERTAIN.iter() {
            *instruction = place.replace_all(instruction, format!("${{1}}{MASK}")).into_owned();
        }
        if let Some(operand) = loaded_address(instruction) {
            instruction.replace_range(operand, MASK);
        }
    }
    mask_partial_loads(instructions);
}

fn loaded_address(instruction: &str) -> Option<std::ops::Range<usize>> {
    let load = WIDE_LOAD.captures(instruction)?;
    let number = u64::from_str_radix(&load[2], 16).ok()?;
    load.get(1).filter(|_| is_address(number)).map(|operand| operand.range())
}

struct Part {
    starts: bool,
    register: String,
    bits: u64,
}

fn mask_partial_loads(instructions: &mut [String]) {
    let parts = instructions.iter().map(|instruction| part(instruction)).collect_vec();
    for (start, first) in parts.iter().enumerate() {
        let Some(first) = first.as_ref().filter(|part| part.starts) else { continue };
        let rest = parts[start + 1..].iter().map_while(Option::as_ref);
        let rest = rest.take_while(|part| !part.starts && part.register == first.register).collect_vec();
        if is_address(rest.iter().fold(first.bits, |number, part| number | part.bits)) {
            for instruction in &mut instructions[start..=start + rest.len()] {
                *instruction = format!("{}, {MASK}", instruction.split(',').next().unwrap_or_default());
            }
        }
    }
}

fn part(instruction: &str) -> Option<Part> {
    let load = PARTIAL_LOAD.captures(instruction)?;
    let value = u16::from_str_radix(&load[4], if load.get(3).is_some() { 16 } else { 10 }).ok()?;
    let shift: u32 = load.get(5).map_or(Ok(0), |shift| shift.as_str().parse()).ok()?;
    Some(Part { starts: &load[1] != "k", register: load[2].to_owned(), bits: u64::from(value) << shift })
}

/// Addresses lie between 4 GiB and 256 TiB. Constants of that size are round in decimal or in binary,
/// or else odd, as multipliers are; only near the top, where static data lies, can an address be odd.
fn is_address(number: u64) -> bool {
    let is_round = number.is_multiple_of(100_000)
        || number.trailing_zeros() >= 16
        || number.trailing_ones() >= 16
        || format!("{number:x}").chars().unique().count() <= 2;
    let is_aligned = number.is_multiple_of(4) || number >= 0x7000_0000_0000;
    (1 << 32..1 << 48).contains(&number) && is_aligned && !is_round
}
