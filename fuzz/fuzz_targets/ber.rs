//! BER and data values: whatever decodes must come back from its own encoding.
#![no_main]

use triptime_wire::ber::{self, Reader};
use triptime_wire::data::{Items, encode_all};

libfuzzer_sys::fuzz_target!(|input: &[u8]| check(input));

fn check(input: &[u8]) {
    if let Ok((tag, content)) = Reader::new(input).any() {
        assert_eq!(ber::find(input, tag), Ok(content));
        ber::descend(input, &[tag, 0xa0, 0x30]).ok();
        if let (Ok(signed @ 0..), Ok(unsigned)) =
            (ber::signed::<i64>(content), ber::unsigned::<i64>(content))
        {
            assert_eq!(signed, unsigned);
        }
    }
    let (count, values) = (Items::new(input).decode_all(), Items::new(input).into_values());
    assert_eq!(count.ok(), values.as_ref().ok().map(|items| items.len() as u32));
    if let Ok(values) = values {
        let (mut first, mut second) = (Vec::new(), Vec::new());
        encode_all(&values, &mut first);
        encode_all(&Items::new(&first).into_values().expect("our own encoding"), &mut second);
        assert_eq!(first, second);
    }
}
