//! No input panics the front end, and how a file was saved makes no difference.

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use super::{SAMPLE, check, valid};

const WORDS: &str = "module struct union switch case default enum bitmask bitset bitfield class \
    interface exception typedef const callback operator attribute readonly virtual override static \
    raises in out long string sequence map optional iterator void valuetype public supports component tuple set buffer range \
    path nan @min(1) @frozen @role(call) @keyword += CORBA::Policy A B A B x 0 1 -1 1.5 \
    'c' \"s\" \" ' { } { } ( ) < > [ ] ; ; ; , : :: = + / << ~ @default @name @external @ # ## \
    \n \n#define \n#if \n#else \n#endif \n#include /* */ /// \\ é";

fn words() -> impl Strategy<Value = &'static str> {
    select(Vec::from_iter(WORDS.split(' ')))
}

/// Either there is a model, or there is an error that can be shown.
fn has_an_outcome(bytes: Vec<u8>) -> bool {
    let (model, report) = check("test.idl", bytes);
    model.is_some()
        != report
            .render(false)
            .lines()
            .any(|line| line.starts_with("error"))
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn random_bytes(bytes in prop::collection::vec(any::<u8>(), 0..200)) {
        prop_assert!(has_an_outcome(bytes));
    }

    #[test]
    fn token_soup(words in prop::collection::vec(words(), 0..60)) {
        prop_assert!(has_an_outcome(words.join(" ").into()));
    }

    #[test]
    fn mutations(edits in prop::collection::vec((any::<[Index; 2]>(), words(), 0..5), 1..5)) {
        let mut pieces = Vec::from_iter(SAMPLE.split_inclusive([' ', ';', '(', ')', '<', '>']));
        for ([at, other], word, edit) in edits {
            let (at, other) = (at.index(pieces.len()), other.index(pieces.len()));
            match edit {
                0 => drop(pieces.remove(at)),
                1 => pieces.insert(at, word),
                2 => pieces[at] = word,
                3 => pieces[at] = pieces[other],
                _ => pieces.swap(at, other),
            }
        }
        prop_assert!(has_an_outcome(pieces.concat().into()));
    }
}

#[test]
fn every_encoding_gives_the_same_model() {
    let text = SAMPLE.replace("\r\n", "\n");
    let utf16 = |text: &str, unit: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(unit).collect();
    let marked = format!("\u{feff}{text}");
    let saved: [Vec<u8>; 5] = [
        marked.clone().into(),
        text.replace('\n', "\r\n").into(),
        text.replace('\n', "\r").into(),
        utf16(&marked, u16::to_le_bytes),
        utf16(&marked, u16::to_be_bytes),
    ];
    let clean = format!("{:?}", valid(text));
    for bytes in saved {
        assert_eq!(format!("{:?}", valid(bytes)), clean);
    }
    assert_eq!(
        valid(&b"/// \x80 \x93\nstruct A {};"[..]).items[0].decl.doc,
        "\u{fffd} \u{fffd}"
    );
}
