//! A file's text, in whichever encoding, with the number of the line that has been reached.

use std::io::{self, BufRead, ErrorKind, Read, Take};

use quick_xml::encoding::DecodingReader;

pub(crate) struct Text<R> {
    pub(crate) decoder: DecodingReader<Take<R>>,
    /// The latest piece of decoded text, of which the parser has had `taken` octets.
    piece: Vec<u8>,
    taken: usize,
    /// The lines up to `counted` in that piece. They are counted only when they are asked for.
    lines: Lines,
    counted: usize,
}

struct Lines {
    current: u32,
    is_after_return: bool,
}

impl Lines {
    fn pass(&mut self, text: &[u8]) {
        let continues_an_end = self.is_after_return && text.first() == Some(&b'\n');
        self.current += line_ends(text) - u32::from(continues_an_end);
        self.is_after_return = text.last().map_or(self.is_after_return, |&last| last == b'\r');
    }
}

/// Counts line ends, which are LF, CR, or both.
pub(crate) fn line_ends(text: &[u8]) -> u32 {
    let is_an_end = |&place: &usize| text[place] == b'\n' || text.get(place + 1) != Some(&b'\n');
    memchr::memchr2_iter(b'\r', b'\n', text).filter(is_an_end).count() as u32
}

impl<R: BufRead> Text<R> {
    pub(crate) fn new(source: R) -> Self {
        let lines = Lines { current: 1, is_after_return: false };
        let decoder = DecodingReader::new(source.take(u64::MAX));
        Self { decoder, piece: Vec::new(), taken: 0, lines, counted: 0 }
    }

    /// The line that the parser has reached.
    pub(crate) fn line(&mut self) -> u32 {
        self.lines.pass(&self.piece[self.counted..self.taken]);
        self.counted = self.taken;
        self.lines.current
    }

    #[cold]
    fn decode_next_piece(&mut self) -> io::Result<()> {
        self.line();
        match self.decoder.fill_buf() {
            Ok(piece) => piece.clone_into(&mut self.piece),
            Err(why) if why.kind() == ErrorKind::InvalidData => {
                return Err(self.reach_bad_character());
            }
            Err(why) => return Err(why),
        }
        self.decoder.consume(self.piece.len());
        self.taken = 0;
        self.counted = 0;
        Ok(())
    }

    /// The decoder reports a fault before it gives the good text that comes first. This passes
    /// that text, so that the line is the fault's own.
    fn reach_bad_character(&mut self) -> io::Error {
        self.decoder.get_mut().set_limit(0);
        self.lines.pass(self.decoder.fill_buf().unwrap_or_default());
        let encoding = self.decoder.encoding().name();
        io::Error::other(format!(
            "it has a character that is not {encoding}; name the file's real encoding in its first line, such as encoding=\"windows-1252\" or encoding=\"GB2312\""
        ))
    }
}

impl<R: BufRead> BufRead for Text<R> {
    #[inline]
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.taken == self.piece.len() {
            self.decode_next_piece()?;
        }
        Ok(&self.piece[self.taken..])
    }

    #[inline]
    fn consume(&mut self, count: usize) {
        self.taken += count;
    }
}

impl<R: BufRead> Read for Text<R> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let count = self.fill_buf()?.read(into)?;
        self.consume(count);
        Ok(count)
    }
}

/// Whether a file that begins with these octets may be XML, in any encoding.
pub fn is_xml(start: &[u8]) -> bool {
    let is_mark_or_space =
        |octet: &&u8| b"\xef\xbb\xbf\xff\xfe\0".contains(octet) || octet.is_ascii_whitespace();
    start.iter().find(|octet| !is_mark_or_space(octet)).is_none_or(|&first| first == b'<')
}
