//! BER with one-octet tags and definite lengths.
//!
//! Reading is tolerant, because devices send long-form lengths and integers wider than they need.

use crate::{Error, Result};

/// A cursor over a run of tag-length-value elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    /// Reads `octets` from their start.
    pub fn new(octets: &'a [u8]) -> Self {
        Self(octets)
    }

    /// What has not been read yet.
    pub fn rest(&self) -> &'a [u8] {
        self.0
    }

    /// The next element's tag and content.
    #[inline]
    pub fn any(&mut self) -> Result<(u8, &'a [u8])> {
        let (tag, length, rest) = self.header()?;
        let (content, rest) = rest.split_at_checked(length).ok_or(Error::Truncated)?;
        self.0 = rest;
        Ok((tag, content))
    }

    #[inline]
    fn header(&self) -> Result<(u8, usize, &'a [u8])> {
        let (&[tag, first], rest) = self.0.split_first_chunk().ok_or(Error::Truncated)?;
        let (length, rest) = match first {
            0..=0x7f => (usize::from(first), rest),
            0x81..=0x84 => {
                let width = usize::from(first & 0x7f);
                let (digits, rest) = rest.split_at_checked(width).ok_or(Error::Truncated)?;
                (digits.iter().fold(0, |sum, &digit| sum << 8 | usize::from(digit)), rest)
            }
            _ => return Err(Error::LengthForm),
        };
        Ok((tag, length, rest))
    }

    /// The next element's content, if it has this tag.
    #[inline]
    pub fn optional(&mut self, tag: u8) -> Result<Option<&'a [u8]>> {
        if self.0.first() != Some(&tag) {
            return Ok(None);
        }
        self.any().map(|(_, content)| Some(content))
    }

    /// The next element's content, which must have this tag.
    #[inline]
    pub fn required(&mut self, tag: u8) -> Result<&'a [u8]> {
        self.optional(tag)?.ok_or(Error::Missing(tag))
    }

    /// Fails if anything is left.
    #[inline]
    pub fn finish(self) -> Result<()> {
        self.0.first().map_or(Ok(()), |&tag| Err(Error::Unexpected(tag)))
    }
}

/// The content of the first element with this tag in a run of elements.
pub fn find(elements: &[u8], tag: u8) -> Result<&[u8]> {
    let mut reader = Reader::new(elements);
    while !reader.rest().is_empty() {
        if let (found, content) = reader.any()?
            && found == tag
        {
            return Ok(content);
        }
    }
    Err(Error::Missing(tag))
}

/// Follows `tags` inwards, as [`find`] would, through elements that may end before they say.
///
/// One captured server cuts its association response short within the last bit string.
pub fn descend<'a>(elements: &'a [u8], tags: &[u8]) -> Result<&'a [u8]> {
    tags.iter().try_fold(elements, |mut elements, &tag| {
        while !elements.is_empty() {
            let (found, length, rest) = Reader::new(elements).header()?;
            let content;
            (content, elements) = rest.split_at(length.min(rest.len()));
            if found == tag {
                return Ok(content);
            }
        }
        Err(Error::Missing(tag))
    })
}

/// Any non-zero octet is true.
#[inline]
pub fn boolean(content: &[u8]) -> Result<bool> {
    match content {
        [octet] => Ok(*octet != 0),
        _ => Err(Error::Invalid("boolean")),
    }
}

/// An unsigned integer, with or without the leading zero that a set top bit calls for.
#[inline]
pub fn unsigned<T: TryFrom<u64>>(content: &[u8]) -> Result<T> {
    let invalid = Error::Invalid("unsigned integer");
    if content.is_empty() {
        return Err(invalid);
    }
    let sum =
        content.iter().try_fold(0u64, |sum, &digit| Some(sum.checked_mul(256)? | u64::from(digit)));
    sum.and_then(|sum| T::try_from(sum).ok()).ok_or(invalid)
}

/// A two's-complement integer of any width whose value fits.
#[inline]
pub fn signed<T: TryFrom<i64>>(content: &[u8]) -> Result<T> {
    let invalid = Error::Invalid("integer");
    let (&first, rest) = content.split_first().ok_or(invalid)?;
    let sum = rest.iter().try_fold(i64::from(first.cast_signed()), |sum, &digit| {
        Some(sum.checked_mul(256)? | i64::from(digit))
    });
    sum.and_then(|sum| T::try_from(sum).ok()).ok_or(invalid)
}

/// Appends BER elements to a buffer.
pub trait Writer {
    /// A tag and the shortest length; the caller appends `length` octets of content.
    fn header(&mut self, tag: u8, length: usize);

    /// The header of an element that takes exactly `total` octets (2 to 65,539), header included.
    /// Returns the content's length.
    ///
    /// No shortest length gives a total of 130 or 259, so those two use a wider one.
    fn header_of_total(&mut self, tag: u8, total: usize) -> usize;

    /// A whole element.
    fn element(&mut self, tag: u8, content: &[u8]);

    /// An element whose content `fill` appends.
    fn nested(&mut self, tag: u8, fill: impl FnOnce(&mut Self));

    /// An integer in its shortest form.
    fn integer(&mut self, tag: u8, value: impl Into<i128>);

    /// A boolean, true as 01.
    fn boolean(&mut self, tag: u8, value: bool) {
        self.element(tag, &[u8::from(value)]);
    }
}

impl Writer for Vec<u8> {
    #[inline]
    fn header(&mut self, tag: u8, length: usize) {
        write_header(self, tag, length, long_form_width(length));
    }

    fn header_of_total(&mut self, tag: u8, total: usize) -> usize {
        let width = match total {
            ..=129 => 0,
            130..=258 => 1,
            _ => 2,
        };
        let length = total - 2 - width;
        write_header(self, tag, length, width);
        length
    }

    #[inline]
    fn element(&mut self, tag: u8, content: &[u8]) {
        self.header(tag, content.len());
        self.extend_from_slice(content);
    }

    fn nested(&mut self, tag: u8, fill: impl FnOnce(&mut Self)) {
        self.extend_from_slice(&[tag, 0]);
        let start = self.len();
        fill(self);
        let length = self.len() - start;
        let width = long_form_width(length);
        if width == 0 {
            self[start - 1] = length as u8;
            return;
        }
        self[start - 1] = 0x80 | width as u8;
        self.extend_from_slice(&length.to_be_bytes()[size_of::<usize>() - width..]);
        self[start..].rotate_right(width);
    }

    fn integer(&mut self, tag: u8, value: impl Into<i128>) {
        let value = value.into();
        let sign_bits = if value < 0 { value.leading_ones() } else { value.leading_zeros() };
        let skipped = (sign_bits as usize - 1) / 8;
        // A copy of fixed size is a few instructions, and one of any other a call.
        let mut element = [0; 18];
        element[..2].copy_from_slice(&[tag, 16 - skipped as u8]);
        element[2..].copy_from_slice(&(value << (8 * skipped)).to_be_bytes());
        self.extend_from_slice(&element);
        self.truncate(self.len() - skipped);
    }
}

/// How many octets follow the first length octet.
#[inline]
fn long_form_width(length: usize) -> usize {
    if length < 0x80 { 0 } else { length.ilog2() as usize / 8 + 1 }
}

#[inline]
fn write_header(out: &mut Vec<u8>, tag: u8, length: usize, width: usize) {
    if width == 0 {
        out.extend_from_slice(&[tag, length as u8]);
        return;
    }
    out.extend_from_slice(&[tag, 0x80 | width as u8]);
    out.extend_from_slice(&length.to_be_bytes()[size_of::<usize>() - width..]);
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn encoded(value: impl Into<i128>) -> String {
        let mut out = Vec::new();
        out.integer(0x02, value);
        hex::encode(out)
    }

    #[test]
    fn integers_take_their_shortest_form() {
        assert_eq!(encoded(0), "020100");
        assert_eq!(encoded(127), "02017f");
        assert_eq!(encoded(128), "02020080");
        assert_eq!(encoded(-128), "020180");
        assert_eq!(encoded(-129), "0202ff7f");
        assert_eq!(encoded(u32::MAX), "020500ffffffff");
    }

    #[test]
    fn an_integer_too_large_for_its_field_is_refused() {
        assert!(unsigned::<u32>(&[1, 0, 0, 0, 0]).is_err());
        assert!(unsigned::<u64>(&[1; 9]).is_err());
        assert!(signed::<i64>(&[0, 0x80, 0, 0, 0, 0, 0, 0, 0]).is_err());
        assert!(unsigned::<u32>(&[]).is_err());
    }

    #[test]
    fn an_indefinite_length_is_refused() {
        assert_eq!(Reader::new(&[0x30, 0x80, 0, 0]).any(), Err(Error::LengthForm));
    }

    #[test]
    fn every_total_size_can_be_met_exactly() {
        for total in 2..2000 {
            let mut out = Vec::new();
            let length = out.header_of_total(0x89, total);
            out.resize(out.len() + length, 0);
            assert_eq!(out.len(), total);
            assert_eq!(Reader::new(&out).required(0x89).unwrap().len(), length);
        }
    }

    proptest! {
        #![proptest_config(triptime_testkit::seeded())]

        #[test]
        fn integers_round_trip(a: i64, b: u64, shift in 0..64) {
            let mut out = Vec::new();
            out.integer(1, a >> shift);
            out.integer(2, b >> shift);
            let mut reader = Reader::new(&out);
            prop_assert_eq!(signed::<i64>(reader.required(1)?)?, a >> shift);
            prop_assert_eq!(unsigned::<u64>(reader.required(2)?)?, b >> shift);
        }

        #[test]
        fn nesting_equals_writing_the_content_whole(length in prop_oneof![0..300usize, 65_000..66_000usize]) {
            let content: Vec<u8> = (0..length).map(|i| i as u8).collect();
            let (mut nested, mut whole) = (vec![7], vec![7]);
            nested.nested(0xa0, |out| out.extend_from_slice(&content));
            whole.element(0xa0, &content);
            prop_assert_eq!(nested, whole);
        }
    }
}
